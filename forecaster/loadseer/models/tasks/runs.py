"""One host's runs, indexed so that like runs, and the cores in use, are found without a scan."""

import numpy as np

from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.tasks import Tasks

SHORTEST = 1e-3  # seconds; keeps logarithms of ages finite
HANDOVER = 0.02  # a successor may start this share of a run's duration before its end


class RunGroups:
    """Rows grouped by a label, each group in order of start."""

    def __init__(self, label: Ints) -> None:
        self.label = label.astype(np.int64)
        self._keys = np.sort(self.label << 32 | np.arange(len(label)))
        self.order = self._keys & 0xFFFFFFFF

    def around(self, rows: Ints, count: int) -> tuple[Ints, Bools]:
        """`count` rows of each row's group, newest first, and which of them are real others.

        A few started after it. The rest thin out towards the group's first row, so that a crowd
        of copies that still run cannot hide those that have ended.
        """
        group = self.label[rows, None] << 32
        first = self._keys.searchsorted(group)
        own = self._keys.searchsorted(group | rows[:, None])
        last = np.minimum(own + count // 6, self._keys.searchsorted(group + (1 << 32)) - 1)
        rank = np.arange(count)
        spare = np.maximum(last - first + 1 - count, 0)
        place = last - rank - (spare * (rank / count) ** 6).astype(np.int64)
        return self.order[np.maximum(place, first)], (place >= first) & (place != own)

    def first_from(self, rows: Ints, earliest: Ints) -> tuple[Ints, Bools]:
        """The first row of each row's group from row `earliest` on, and whether there is one."""
        label = self.label[rows]
        found = self.order.take(self._keys.searchsorted(label << 32 | earliest), mode="clip")
        return found, (self.label[found] == label) & (found >= earliest)


class Runs:
    """Times are seconds after now, so the past is negative."""

    def __init__(self, tasks: Tasks, now: float) -> None:
        self.start = np.minimum(tasks.start - now, -SHORTEST)
        self.running = tasks.end > now
        self.stop = np.minimum(tasks.end - now, 0)  # its end, or now
        self.elapsed = np.maximum(self.stop - self.start, SHORTEST)
        self.cores = tasks.cores.astype(np.float64)
        self.kinds = RunGroups(tasks.kind)
        self.users = RunGroups(tasks.kinds.users[tasks.kind])

    def successor(self, rows: Ints) -> tuple[Ints, Bools]:
        """The run that each one's user started next after its end, and whether there is one."""
        earliest = self.start.searchsorted(self.stop[rows] - HANDOVER * self.elapsed[rows])
        return self.users.first_from(rows, np.maximum(earliest, rows + 1))


class Usage:
    """Exact from `since` to now; later times get the present level. Times are as in `Runs`."""

    def __init__(self, runs: Runs, since: float, among: Bools | bool = True) -> None:
        rows = np.flatnonzero(among & (runs.stop > since))
        ended = rows[~runs.running[rows]]
        time = np.concatenate([[since], np.maximum(runs.start[rows], since), runs.stop[ended]])
        change = np.concatenate([[0], runs.cores[rows], -runs.cores[ended]])
        order = np.argsort(time, kind="stable")
        self._time, self._level = time[order], change[order].cumsum()
        self._used = np.concatenate([[0], (self._level[:-1] * np.diff(self._time)).cumsum()])

    def at(self, times: Floats) -> Floats:
        return self._level[self._time.searchsorted(times, side="right") - 1]

    def means(self, edges: Floats) -> Floats:
        """Between neighbours along the last axis."""
        last = self._time.searchsorted(edges, side="right") - 1
        used = self._used[last] + self._level[last] * (edges - self._time[last])
        means: Floats = np.diff(used) / np.diff(edges)
        return means
