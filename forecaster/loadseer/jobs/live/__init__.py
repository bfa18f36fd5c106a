"""A cluster as it is now: its queue, and when each job is expected to start and end."""
