"""Trains the network that weighs a sudden leap."""
