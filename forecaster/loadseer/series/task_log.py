"""Which tasks ran when, pieced together from sightings that arrive in any order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadseer.series.arrays import Bools, Ints
from loadseer.series.tasks import READING, Kinds, TaskKind, Tasks

# One look at a task's series. `end` is NaN while it runs, and `cores` once it has ended.
SIGHTING = np.dtype(
    [("time", "f8"), ("start", "f8"), ("end", "f8"), ("cpu_seconds", "f4"), ("cores", "f4")]
)
# A run is its series plus its start. The last four fields are from its newest sighting
# that has them.
RUN = np.dtype(
    [
        ("series", "i4"),
        ("start", "f8"),
        ("first_seen", "f8"),
        ("time", "f8"),
        ("end", "f8"),
        ("cpu_seconds", "f4"),
        ("cores", "f4"),
    ]
)
_MOMENT = 0.001


class TaskSeries(NamedTuple):
    user: str
    name: str
    args_hash: str
    slot: str


class SeriesTable(tuple[TaskSeries, ...]):
    """Logs hand it on while no series comes or goes, with what has been worked out from it."""

    @cached_property
    def numbers(self) -> dict[TaskSeries, int]:
        return {one: number for number, one in enumerate(self)}

    @cached_property
    def kinds(self) -> tuple[Kinds, Ints]:
        """And the place of each series' kind among them."""
        numbers: dict[TaskKind, int] = {}
        places = [numbers.setdefault(TaskKind(*one[:3]), len(numbers)) for one in self]
        return Kinds(numbers), np.array(places, int)

    def joined_by(self, others: Iterable[TaskSeries]) -> "SeriesTable":
        new = {one for one in others if one not in self.numbers}
        return SeriesTable(sorted([*self, *new])) if new else self


@dataclass(frozen=True, eq=False)
class TaskLog:
    series: SeriesTable = field(default_factory=SeriesTable)
    runs: NDArray[Any] = field(default_factory=lambda: np.empty(0, RUN))  # by start
    readings: NDArray[Any] = field(default_factory=lambda: np.empty(0, READING))  # by time

    @classmethod
    def of_series(cls, series: TaskSeries, sightings: NDArray[Any]) -> "TaskLog":
        runs, readings = np.zeros(len(sightings), RUN), np.zeros(len(sightings), READING)
        for name in ("time", "start", "end", "cpu_seconds", "cores"):
            runs[name] = sightings[name]
        runs["first_seen"] = sightings["time"]
        readings["run"] = np.arange(len(sightings))
        for name in ("time", "cpu_seconds", "cores"):
            readings[name] = np.nan_to_num(sightings[name])
        return cls(SeriesTable([series]), runs, readings[np.isnan(sightings["end"])])

    @classmethod
    def merging(cls, logs: Sequence["TaskLog"]) -> "TaskLog":
        """One row for each run. Of two sightings at one time, the later log's is right."""
        if not any(len(log.runs) for log in logs):
            return cls()
        series = logs[0].series.joined_by(one for log in logs[1:] for one in log.series)
        all_runs, all_readings, rows = [], [], 0
        for log in logs:
            runs, readings = log.runs.copy(), log.readings.copy()
            if log.series is not series:
                numbers = np.array([series.numbers[one] for one in log.series], int)
                runs["series"] = numbers[runs["series"]]
            readings["run"] += rows
            rows += len(runs)
            all_runs.append(runs)
            all_readings.append(readings)
        runs, readings = np.concatenate(all_runs), np.concatenate(all_readings)

        order = np.lexsort((runs["time"], runs["series"], runs["start"]))
        runs = runs[order]
        newest = _last_of_each(runs["start"], runs["series"])
        _fill_gaps(runs, is_first=np.roll(newest, 1))
        merged = runs[newest]
        merged["first_seen"] = np.minimum.reduceat(
            runs["first_seen"], np.flatnonzero(np.roll(newest, 1))
        )
        readings["run"] = (newest.cumsum() - newest)[np.argsort(order)][readings["run"]]
        readings = readings[np.lexsort((readings["run"], readings["time"]))]
        return cls(series, merged, readings[_last_of_each(readings["time"], readings["run"])])

    def since(self, runs_since: float, readings_since: float) -> "TaskLog":
        kept = self._keeping(self.runs["time"] > runs_since)
        return TaskLog(
            kept.series, kept.runs, kept.readings[kept.readings["time"] > readings_since]
        )

    def tasks(self, now: float) -> Tasks:
        """Given the sightings up to `now`: a run that was not seen then is over."""
        log = self._without_moves()
        runs = log.runs
        kinds, kind_of_series = log.series.kinds
        vanished = np.where(runs["time"] < now, runs["time"] + _MOMENT, np.inf)
        # A host's clock may be ahead of that of whoever looked.
        start = np.minimum(runs["start"], runs["first_seen"])
        reported = np.minimum(runs["end"], runs["time"])
        end = np.maximum(np.where(np.isnan(reported), vanished, reported), start)
        cpu_seconds = np.nan_to_num(runs["cpu_seconds"]).astype(float)
        mean_cores = cpu_seconds / np.maximum(end - start, 1)
        return Tasks(
            kinds=kinds,
            kind=kind_of_series[runs["series"]],
            start=start,
            seen=runs["first_seen"].copy(),
            end=end,
            cores=np.where(np.isinf(end), np.nan_to_num(runs["cores"]), mean_cores),
            cpu_seconds=cpu_seconds,
            readings=log.readings,
        )

    def _without_moves(self) -> "TaskLog":
        """A restarted exporter may give a running task another slot. It is still one run."""
        runs, readings = self.runs.copy(), self.readings.copy()
        moved = np.zeros(len(runs), bool)
        shares_start = np.isin(runs["start"], runs["start"][1:][np.diff(runs["start"]) == 0])
        unfinished = np.flatnonzero(shares_start & np.isnan(runs["end"]))
        for old in unfinished[np.argsort(runs["time"][unfinished], kind="stable")]:
            # The look that first finds it in its new slot may still find it in the old one. An end
            # at that look may be of the new slot's previous run.
            arrived = (runs["first_seen"] > runs["first_seen"][old]) & np.isnan(runs["end"])
            outlasts = runs["time"] > runs["time"][old]
            later = (runs["first_seen"] >= runs["time"][old]) & (outlasts | arrived)
            kind = self.series[runs["series"][old]][:3]
            for new in np.flatnonzero(later & ~moved & (runs["start"] == runs["start"][old])):
                if self.series[runs["series"][new]][:3] == kind:
                    runs["first_seen"][new] = runs["first_seen"][old]
                    readings["run"][readings["run"] == old] = new
                    moved[old] = True
                    break
        return TaskLog(self.series, runs, readings)._keeping(~moved)

    def _keeping(self, keep: Bools) -> "TaskLog":
        if keep.all():
            return self
        runs, readings = self.runs[keep], self.readings[keep[self.readings["run"]]]
        readings["run"] = (keep.cumsum() - 1)[readings["run"]]
        used, runs["series"] = np.unique(runs["series"], return_inverse=True)
        if len(used) == len(self.series):
            return TaskLog(self.series, runs, readings)
        return TaskLog(SeriesTable(self.series[number] for number in used), runs, readings)


def _fill_gaps(sightings: NDArray[Any], is_first: Bools) -> None:
    """Gives a sighting what it lacks from the last one of its run that had it.

    Thanos takes each series from either of two replicas, so a task's series come and go apart.
    """
    rows = np.arange(len(sightings))
    for fields in (("end", "cores"), ("cpu_seconds",)):  # a task has either an end or cores
        is_told = np.any([np.isfinite(sightings[name]) for name in fields], axis=0)
        source = np.maximum.accumulate(np.where(is_told | is_first, rows, 0))
        for name in fields:
            sightings[name] = sightings[name][source]


def _last_of_each(*sorted_keys: NDArray[Any]) -> Bools:
    last = np.ones(len(sorted_keys[0]), bool)
    last[:-1] = np.any([key[1:] != key[:-1] for key in sorted_keys], axis=0)
    return last
