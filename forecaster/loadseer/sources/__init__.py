"""Where history comes from: Prometheus, this host or a trace file."""
