"""Replaying a trace through the engine, and scoring what it would have said."""
