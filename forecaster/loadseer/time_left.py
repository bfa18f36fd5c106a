"""One answer to "how much longer will it run?", for a host's tasks and for a cluster's jobs."""

from dataclasses import dataclass
from typing import Protocol

from loadseer.arrays import Floats, Ints
from loadseer.history.tasks import Tasks


@dataclass(frozen=True)
class TimeLeft:
    """An entry for each run that was asked about. Times are seconds from now."""

    run: Ints  # its row among the tasks or jobs
    median: Floats
    upper: Floats  # nine in ten such runs have ended by then
    past_runs: Ints  # ended runs of its kind; without any, its user's and others' are the guide


class TimeLeftModel(Protocol):
    def __call__(self, tasks: Tasks, now: float) -> TimeLeft:
        """Of every running task, for tasks as they were known at `now`."""
