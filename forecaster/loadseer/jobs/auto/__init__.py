"""Our best job predictor: a life table of like jobs, which a small network weighs."""
