"""Training of the job predictor `auto`."""
