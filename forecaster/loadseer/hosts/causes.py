"""Which tasks bring an overload. A task that merely runs at the time is not blamed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from loadseer.series.arrays import Floats
from loadseer.series.tasks import Tasks

MATERIAL = 0.25  # of the CPUs: what a task must add to be named
MOST_NAMED = 2
LONGEST_NAME = 60  # characters
STEPS = 3  # into an overload, and before it, that are compared
TOGETHER = 10  # seconds within which copies count as one start
ON_TIME = 0.05  # of a period


class Culprit(NamedTuple):
    user: str
    name: str
    copies: int

    def __str__(self) -> str:
        r"""
        >>> print(Culprit("ada", "tar\n-x", 1), Culprit("ada", "make", 4), sep=", ")
        tar?-x, make ×4
        """  # noqa: RUF002
        name = "".join(one if one.isprintable() else "?" for one in self.name[:LONGEST_NAME])
        return name + (f" \N{MULTIPLICATION SIGN}{self.copies}" if self.copies > 1 else "")


class Programs:
    """A host's runs by user and name, since a nightly job's arguments often hold the date."""

    def __init__(self, tasks: Tasks, now: float, cpus: float, step: int) -> None:
        numbers: dict[tuple[str, str], int] = defaultdict(lambda: len(numbers))
        of_kind = np.array([numbers[kind.user, kind.name] for kind in tasks.kinds], int)
        seen = tasks.seen <= now
        self._names, self._program = list(numbers), of_kind[tasks.kind[seen]]
        self._start, self._end, self._cores = tasks.start[seen], tasks.end[seen], tasks.cores[seen]
        self._watched_since = tasks.seen.min(initial=now)
        self._now, self._least, self._step = now, MATERIAL * cpus, step

    def behind(self, overloads: Sequence[tuple[float, float]]) -> list[Culprit]:
        """Those whose use rose with most of these earlier overloads."""
        watched = [(start, end) for start, end in overloads if end > self._watched_since]
        if not watched:
            return []
        spans = [(start, min(end, start + STEPS * self._step)) for start, end in watched]
        rises = [self._used(*span) - self._before(span[0]) for span in spans]
        copies = [self._copies(*span) for span in spans]
        return self._named(np.median(rises, axis=0), np.median(copies, axis=0))

    def begun_with(self, start: float, time: float) -> list[Culprit]:
        """Those that use more at that time than before the overload's start."""
        during = self._used(time - 1, time)
        if not (found := self._named(during - self._before(start), self._copies(time - 1, time))):
            # Brief tasks may all have just ended.
            span = max(start, time - self._step), time
            found = self._named(self._used(*span) - self._before(start), self._copies(*span))
        return found

    def beyond(self, overloads: Sequence[tuple[float, float]], time: float) -> list[Culprit]:
        """Those that use more at that time than they did in these earlier overloads."""
        usual = [self._used(*span) for span in overloads if span[1] > self._watched_since]
        if not usual:
            return []
        more = self._used(time - 1, time) - np.median(usual, axis=0)
        return self._named(more, self._copies(time - 1, time))

    def due_at(self, time: float) -> list[Culprit]:
        """Those that have started three times at even intervals, and are next due about then."""
        added, copies = np.zeros((2, len(self._names)))
        for program in np.unique(self._program[self._cores >= self._least / 16]):
            rows = np.flatnonzero(self._program == program)
            leads = np.flatnonzero(np.diff(self._start[rows], prepend=-np.inf) > TOGETHER)[-3:]
            if len(leads) == 3:
                starts, round_ = self._start[rows[leads]], rows[leads[-1] :]
                before, period = np.diff(starts)
                is_due = abs(starts[-1] + period - time) <= 2 * self._step
                if is_due and abs(before - period) <= ON_TIME * period:
                    added[program], copies[program] = self._cores[round_].sum(), len(round_)
        return self._named(added, copies)

    def _before(self, start: float) -> Floats:
        """The step just before an overload may hold the first of it."""
        return self._used(start - (STEPS + 1) * self._step, start - self._step)

    def _used(self, start: float, end: float) -> Floats:
        """Each program's mean cores."""
        rows = np.flatnonzero((self._start < end) & (self._end > start))
        seconds = np.minimum(self._end[rows], end) - np.maximum(self._start[rows], start)
        used = np.bincount(self._program[rows], self._cores[rows] * seconds, len(self._names))
        return np.asarray(used / max(end - start, 1))

    def _copies(self, start: float, end: float) -> Floats:
        """Of each program, at the middle of that time."""
        running = (self._start < (start + end) / 2) & (self._end > (start + end) / 2)
        return np.bincount(self._program[running], minlength=len(self._names)).astype(float)

    def _named(self, added: Floats, copies: Floats) -> list[Culprit]:
        least = max(self._least, added.max(initial=0) / 2)
        most = np.argsort(-added, kind="stable")[:MOST_NAMED]
        found = [(*self._names[one], copies[one]) for one in most.tolist() if added[one] >= least]
        return [Culprit(user, name, max(round(count), 1)) for user, name, count in found]
