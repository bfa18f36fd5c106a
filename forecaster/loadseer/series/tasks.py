"""The tasks that ran on one host, and how much of that was known at a given time."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from loadseer.series.arrays import Bools, Floats, Ints

# What a running task had used at some time. `run` is a row of `Tasks`.
READING = np.dtype([("run", "i4"), ("time", "f8"), ("cpu_seconds", "f4"), ("cores", "f4")])


class TaskKind(NamedTuple):
    """Runs with equal kinds are the paper's "like tasks"."""

    user: str
    name: str
    args_hash: str = ""


class Kinds(tuple[TaskKind, ...]):
    """A host's kinds seldom change, so what follows from them is kept from cycle to cycle."""

    @cached_property
    def hashes(self) -> NDArray[np.uint64]:
        """They are the same in every process."""
        texts = ("\0".join(kind).encode(errors="replace") for kind in self)
        return np.fromiter(map(xxh3_64_intdigest, texts), np.uint64)

    @cached_property
    def users(self) -> Ints:
        """Kinds of one user have one number."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(kind.user, len(numbers)) for kind in self], int)


@dataclass(frozen=True)
class Tasks:
    """A row for each run, in order of start. Times are Unix seconds."""

    kinds: Kinds
    kind: Ints  # index into `kinds`
    start: Floats
    seen: Floats  # when the run became known: a process can idle for hours before it is a task
    end: Floats  # infinite while it runs
    cores: Floats  # in use now, or the mean of a finished run
    cpu_seconds: Floats  # so far, or in all
    readings: NDArray[Any] = field(default_factory=lambda: np.empty(0, READING))  # by time

    def __len__(self) -> int:
        return len(self.start)

    @property
    def running(self) -> Bools:
        return np.isinf(self.end)

    def between(self, since: float, now: float) -> "Tasks":
        """The runs that lasted beyond `since`, as they looked at `now`."""
        keep = (self.seen <= now) & (self.end > since)
        running = self.end > now
        first, last = np.searchsorted(self.readings["time"], [since, now], side="right")
        readings = self.readings[first:last]
        readings = readings[keep[readings["run"]]]

        cores = self.cores.copy()
        cpu_seconds = np.where(running, cores * (now - self.start), self.cpu_seconds)
        newest_first = readings[running[readings["run"]]][::-1]
        runs, newest = np.unique(newest_first["run"], return_index=True)
        reading = newest_first[newest]
        cores[runs] = reading["cores"]
        cpu_seconds[runs] = reading["cpu_seconds"] + reading["cores"] * (now - reading["time"])

        readings["run"] = (np.cumsum(keep) - 1)[readings["run"]]
        return replace(
            self,
            kind=self.kind[keep],
            start=self.start[keep],
            seen=self.seen[keep],
            end=np.where(running, np.inf, self.end)[keep],
            cores=cores[keep],
            cpu_seconds=cpu_seconds[keep],
            readings=readings,
        )


@dataclass(frozen=True, kw_only=True)
class PooledTasks(Tasks):
    """The tasks of several hosts. Each still competes only for the CPUs of its own."""

    member: Ints  # index into `member_cpus`
    member_cpus: Floats

    def between(self, since: float, now: float) -> Tasks:
        kept = self.member[(self.seen <= now) & (self.end > since)]
        return Tasks.between(replace(self, member=kept), since, now)
