"""Trains the networks of `loadseer.predictors.survival`: `python -m training.tasks DATA_FOLDER`."""
