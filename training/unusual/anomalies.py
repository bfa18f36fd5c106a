"""Series with their publishers' labels, and how flagged steps are scored against those."""

import csv
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadseer.hosts.trace import read_trace
from loadseer.series.arrays import Ints
from loadseer.series.labelled import Grid
from loadseer.series.values import Series

GRID = Grid(step=300, steps_ahead=12, capacity=8640)
HOUR, UNSCORED = 12, 7 * 288  # steps
LATE, EXCUSED_BEFORE, EXCUSED_AFTER = 2, 2, 6  # steps around an anomaly


class Labelled(NamedTuple):
    values: Series
    anomalies: Ints  # anomalies x (first, last) place

    def finds(self, places: Ints) -> Ints:
        """Pairs of a flagged place's number and the number of an anomaly that it finds."""
        first, last = self.anomalies.T
        return np.argwhere((places[:, None] >= first) & (places[:, None] <= last + LATE))

    def false_ones(self, places: Ints) -> Ints:
        """The numbers of the flagged places that are near no anomaly."""
        first, last = (self.anomalies + np.array([-EXCUSED_BEFORE, EXCUSED_AFTER])).T
        return np.flatnonzero(~((places[:, None] >= first) & (places[:, None] <= last)).any(axis=1))


class Tally(NamedTuple):
    anomalies: int
    found: int
    false_hours: int

    @property
    def f1(self) -> float:
        return 2 * self.found / (self.anomalies + self.found + self.false_hours)


def read_labelled(folder: Path, family: str) -> list[Labelled]:
    spans = defaultdict(list)
    for row in csv.DictReader((folder / f"{family}.anomalies.csv").read_text().splitlines()):
        spans[row["host"]].append([int(row[end]) // GRID.step for end in ("first", "last")])
    return [
        Labelled(one.load, np.array(spans[one.host.name], int).reshape(-1, 2))
        for one in read_trace(folder / f"{family}.5m.csv.gz", step=GRID.step).hosts
    ]


def tally(flagged: Iterable[tuple[Labelled, Ints]]) -> Tally:
    """Each series' first week is not scored."""
    counts = np.zeros(3, int)
    for series, places in flagged:
        begins = series.values.first + UNSCORED
        places, is_scored = places[places >= begins], series.anomalies[:, 0] >= begins
        found = is_scored[np.unique(series.finds(places)[:, 1])]
        false = np.unique(places[series.false_ones(places)] // HOUR)
        counts += is_scored.sum(), found.sum(), len(false)
    return Tally(*counts.tolist())
