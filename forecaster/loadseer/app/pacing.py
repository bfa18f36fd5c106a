"""When cycles run, and when their state is saved."""

import time

SETTLE_SECONDS = 5  # for the samples of a moment to reach Prometheus
FETCH_SECONDS = 20  # the most that a cycle spends on older history
FIRST_FETCH_SECONDS = 10  # while no host is published
# The CPU time that a cycle spends on track records: until all history is here, and at most.
TRIAL_SECONDS = (2, 20)
SAVE_SECONDS = (60, 3600)  # the range between saves; slow saves are rare


def due_after(previous: int, refresh: int) -> int | None:
    """The time of the next regular cycle, once it has come. Replicas choose the same times."""
    due = int((time.time() - min(SETTLE_SECONDS, refresh / 4)) // refresh) * refresh
    return due if due > previous or time.time() < previous else None  # the clock may step back


def next_save(started: float) -> float:
    """On the monotonic clock, for a save that has just ended."""
    least, most = SAVE_SECONDS
    return started + min(max(1000 * (time.monotonic() - started), least), most)
