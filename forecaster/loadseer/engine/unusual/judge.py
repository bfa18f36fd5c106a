"""Scores the newest finished step of live series, or every step of a history, in the same way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from loadseer.engine.engine import BATCH
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.calendar import DAY
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid, LabelledSeries, SeriesKey
from loadseer.series.past import Past
from loadseer.series.values import Series

Side = Literal["up", "down", "both"]


class Concern(NamedTuple):
    side: Side = "both"
    idle: float = 0  # what stays below this, in the series' own unit, is never unusual


class Judgement(NamedTuple):
    time: int  # at which the step that was judged ends
    value: float  # of that step
    band: tuple[float, float, float]  # what is usual then: lower, median and upper
    score: float  # above 1 is unusual


class Judge:
    """Serves one grid. What it keeps between calls is only a cache."""

    def __init__(self, grid: Grid, concern: Concern) -> None:
        self.grid, self.concern = grid, concern

    def __call__(
        self, block: Block, series: Sequence[LabelledSeries]
    ) -> dict[SeriesKey, Judgement]:
        """Without those whose last finished step is unknown or ignored, or that are too new."""
        by_time, found = defaultdict(list), {}
        for one in series:
            time = int(one.origin // self.grid.step) * self.grid.step
            by_time[time].append(replace(one, origin=time, tasks=None))
        for time, alike in by_time.items():
            for first in range(0, len(alike), BATCH):
                batch = alike[first : first + BATCH]
                past = Past.of(block, batch, self.grid)
                band, scores = _judged(past, 1, self.concern)
                for row in np.flatnonzero(np.isfinite(scores[:, 0])):
                    value, usual = float(past.values[row, -1]), tuple(band[row, :, 0].tolist())
                    found[batch[row].key] = Judgement(time, value, usual, float(scores[row, 0]))
        return found


def replayed_scores(
    values: Series, grid: Grid, concern: Concern, ignored: Intervals = NEVER
) -> Iterator[tuple[int, float]]:
    """The time and the score of each step that has one, as a `Judge` would have given it then."""
    series = LabelledSeries((), values.last * grid.step, ignored=ignored)
    past = Past.of(Block({(): values}), [series], grid._replace(capacity=len(values)))
    scores = _judged(past, len(values), concern)[1][0]
    for column in np.flatnonzero(np.isfinite(scores)).tolist():
        yield (values.first + column) * grid.step, float(scores[column])


def _judged(past: Past, count: int, concern: Concern) -> tuple[Floats, Floats]:
    places = past.last_index + np.arange(1 - count, 1)
    lags = np.rint(np.arange(1, 8) * DAY / past.step).astype(int)
    days = np.sort(past.at(places - lags[:, None]), axis=1)
    known = np.isfinite(days).sum(axis=1, keepdims=True)
    band = np.take_along_axis(days, (known - 1).clip(0) * np.arange(3)[:, None] // 2, axis=1)
    values, (lower, median, upper) = past.at(places), band.swapaxes(0, 1)
    miss = (values - median) / (2 * (upper - lower) + 0.05 * abs(median) + 1e-30)
    scores = {"up": miss.clip(0), "down": (-miss).clip(0), "both": abs(miss)}[concern.side]
    scores = np.where(np.maximum(abs(values), abs(median)) < concern.idle, 0, scores.clip(0, 100))
    return band, np.where(known[:, 0] >= 2, scores + 0 * values, np.nan)
