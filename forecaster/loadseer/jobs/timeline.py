"""Which like jobs had ended, or started, by a given time. Predictors see the past through this."""

import numpy as np

from loadseer.jobs.log import JobLog
from loadseer.series.arrays import Bools, Floats, Ints


class Timeline:
    """Jobs grouped by a label, each group in order of an event."""

    def __init__(self, label: Ints, time: Floats, among: Bools) -> None:
        rows = np.flatnonzero(among)
        rows = rows[np.argsort(time[rows], kind="stable")]
        self._label, self._times = label, time[rows]
        keys = np.sort(label[rows] << 32 | np.arange(len(rows)))
        self._keys, self._rows = keys, np.append(rows[keys & 0xFFFFFFFF], 0)

    @classmethod
    def of_ends(cls, log: JobLog, label: Ints) -> "Timeline":
        return cls(label, log.end, log.ran)

    def count(self, rows: Ints, now: Floats) -> Ints:
        first, stop = self._span(rows, now)
        return stop - first

    def latest(self, rows: Ints, now: Floats, count: int, reach: int = 0) -> tuple[Ints, Bools]:
        """`count` jobs of each row's group, newest first, and which of them exist.

        With a `reach`, they thin out so as to pass over up to that many others.
        """
        first, stop = (edge[:, None] for edge in self._span(rows, now))
        rank = np.arange(count)
        place = stop - 1 - rank
        if reach:
            spare = np.minimum(np.maximum(stop - first - count, 0), reach)
            place -= ((1 + spare) ** ((rank / max(count - 1, 1)) ** 2) - 1).astype(np.int64)
        return self._rows[np.maximum(place, 0)], place >= first

    def shares(self, flags: Bools, rows: Ints, now: Floats, count: int) -> Floats:
        """Flags x rows: how many of the group's last `count` jobs have each, from 0 to nearly 1."""
        first, stop = self._span(rows, now)
        first = np.maximum(first, stop - count)
        if len(rows) * count < len(self._rows):  # for a few rows, a running total costs more
            spans = zip(first.tolist(), stop.tolist(), strict=True)
            counts = np.array([flags.take(self._rows[a:b], axis=1).sum(axis=1) for a, b in spans]).T
        else:
            totals = np.pad(flags[:, self._rows[:-1]].cumsum(axis=1, dtype="i4"), ((0, 0), (1, 0)))
            counts = totals[:, stop] - totals[:, first]
        shares: Floats = counts / (stop - first + 1)
        return shares

    def _span(self, rows: Ints, now: Floats) -> tuple[Ints, Ints]:
        group = self._label[rows] << 32
        happened = self._times.searchsorted(now, side="right")
        return self._keys.searchsorted(group), self._keys.searchsorted(group | happened)


class GrowingTimeline(Timeline):
    """One that is told of events as they happen. Each job has room for one."""

    def __init__(self, label: Ints) -> None:
        self._label, self._times = label, np.full(len(label), np.inf)
        self._keys = np.sort(label << 32 | 0xFFFFFFFF)
        self._rows = np.zeros(len(label) + 1, np.int64)
        self._free = self._keys.searchsorted(np.arange(label.max() + 1) << 32).tolist()
        self._events = 0

    def add(self, row: int, time: float) -> None:
        group = self._label.item(row)
        place = self._free[group]
        self._keys[place], self._rows[place] = group << 32 | self._events, row
        self._times[self._events] = time
        self._free[group] += 1
        self._events += 1
