"""The jobs that have not ended, and the order in which they get their turn."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loadseer.jobs import arrays
from loadseer.jobs.log import Job

MAX_PLANNED = 10_000  # waiting jobs
MAX_THROTTLED = 500  # of those, from an array that runs only a few tasks at once
_RUNS = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?")

Nodes = Mapping[str, int]  # the usable CPUs of each


class Listed(NamedTuple):
    """A job, or the waiting tasks of an array, with what the scheduler says of it."""

    job: Job
    priority: float = 0.0
    blocked: bool = False  # held, suspended, or waiting for something that we cannot foresee
    leaving: bool = False  # it is over, and its CPUs are about to be free
    passed_over: bool = False  # the scheduler has looked at it, and found no room
    not_before: float = -math.inf
    after: tuple[str, ...] = ()  # jobs, or whole arrays, that must end first
    singleton: bool = False  # so must its user's earlier jobs of the same name
    at_limit_of: str = ""  # "user" or "group": it takes the place of one of their running jobs
    nodes: tuple[str, ...] = ()

    @property
    def started(self) -> bool:
        return math.isfinite(self.job.start)

    @property
    def state(self) -> str:
        return "blocked" if self.blocked else "running" if self.started else "waiting"

    @property
    def partitions(self) -> list[str]:
        return self.job.queue.split(",")

    @property
    def array(self) -> str:
        """Its own id, if it is no part of an array."""
        return self.job.id.partition("_")[0]

    @property
    def cpus(self) -> float:
        return self.job.cpus if self.job.cpus > 0 else 1.0


class Queue(NamedTuple):
    time: float
    rows: Sequence[Listed]


class Task(NamedTuple):
    """A single job."""

    id: str
    row: int  # in the queue
    listed: Listed


def line_up(queue: Queue) -> tuple[list[Task], set[str]]:
    """The jobs that run, then those that wait; and the partitions of any there was no room for."""
    tasks: dict[str, Task] = {}
    room, cut_short = MAX_PLANNED, set()
    for row, listed in sorted(enumerate(queue.rows), key=lambda pair: _turn(pair[1])):
        if listed.blocked:
            continue
        count = count_of(listed.job.id)
        if not listed.started:
            count = min(count, MAX_THROTTLED) if arrays.throttle(listed.job.id) else count
            if count > room:
                cut_short.update(listed.partitions)
            count = min(count, room)
            room -= count
        for job_id in itertools.islice(arrays.tasks(listed.job.id), count):
            tasks.setdefault(job_id, Task(job_id, row, listed))
    return list(tasks.values()), cut_short


def count_of(listed: str) -> int:
    """How many jobs an id stands for. An array may have millions.

    >>> count_of("600_[1,3-9:2%2]"), count_of("600_4")
    (5, 1)
    """
    runs = _RUNS.findall(listed.partition("[")[2].partition("%")[0])
    counts = (len(range(int(a), int(b or a) + 1, int(step or 1))) for a, b, step in runs)
    return max(sum(counts), 1)


def _turn(listed: Listed) -> tuple[bool, float, float, list[int]]:
    numbers = [int(digits) for digits in re.findall(r"[0-9]+", listed.job.id[:40])]
    return not listed.started, -listed.priority, listed.job.submit, numbers
