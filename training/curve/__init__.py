"""Trains the curve model: `python -m training.curve DATA_FOLDER`."""
