"""The sidecar on large fleets, and over a long time."""
