"""The shipped alert rules, replayed: what would have been sent, and what it was worth."""
