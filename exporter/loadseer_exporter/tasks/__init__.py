"""Tasks: the processes whose CPU share has passed 5% at least once."""
