"""Commands that retrain the shipped weights. Not part of the installed package."""
