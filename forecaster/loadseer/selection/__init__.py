"""Learning from past origins: which predictor to trust, and how far."""
