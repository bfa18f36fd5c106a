"""A Prometheus exporter for a host's load, run queue, CPU time and tasks."""

__version__ = "0.1.0"
