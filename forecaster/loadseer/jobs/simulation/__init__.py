"""Replay a log's queue, to see what runtime estimates would do to waits."""
