"""All that a predictor is handed: a batch of series, up to an origin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from loadseer.series.arrays import Floats, Ints
from loadseer.series.block import Block
from loadseer.series.calendar import PLAIN, Calendar
from loadseer.series.ignored import tasks_outside, touched
from loadseer.series.labelled import Grid, LabelledSeries
from loadseer.series.tasks import Tasks


@dataclass(frozen=True)
class Past:
    """From `ranges` to `tasks`, fields are those of `LabelledSeries`, with an entry for each."""

    values: Floats  # series x steps, NaN where unknown
    origin: float  # Unix time of the last column, which may come less than a step after the rest
    step: int  # seconds
    capacity: int  # the configured history, in steps; `values` may hold fewer
    ranges: Floats
    above: Floats
    below: Floats
    cpus: Floats
    tasks: tuple[Tasks | None, ...]
    calendar: Calendar = PLAIN

    @classmethod
    def of(cls, block: Block, batch: Sequence[LabelledSeries], grid: Grid) -> "Past":
        """What was known at the origin that a batch shares: the one door to the predictors."""
        origin = batch[0].origin
        last = math.ceil(origin / grid.step)
        since = (last - grid.capacity) * grid.step
        above, below, cpus = np.array([(one.above, one.below, one.cpus) for one in batch], float).T
        values = block.window([one.key for one in batch], last, grid.capacity)
        _blank_what_is_ignored(values, batch, grid.step)
        tasks = (one.tasks and tasks_outside(one.tasks, one.ignored, origin) for one in batch)
        return cls(
            values,
            origin,
            grid.step,
            grid.capacity,
            np.array([one.range for one in batch], float),
            above,
            below,
            cpus,
            tuple(one and one.between(since, origin) for one in tasks),
            grid.calendar,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def last_index(self) -> int:
        """The last column's place on the grid: steps since 1970."""
        return math.ceil(self.origin / self.step)

    @property
    def first_index(self) -> int:
        return self.last_index - int(self.values.shape[1]) + 1

    @cached_property
    def latest(self) -> Floats:
        """Each series' last known value."""
        latest = self.values[:, -1].astype(float)
        for row in np.flatnonzero(np.isnan(latest)):
            latest[row] = self.values[row, -1 - np.isfinite(self.values[row, ::-1]).argmax()]
        return latest

    def at(self, indices: Ints) -> Floats:
        """Each series' values at some places on the grid, NaN outside its history."""
        columns = indices - self.first_index
        inside = (columns >= 0) & (columns < self.values.shape[1])
        return np.where(inside, self.values[:, np.where(inside, columns, 0)], np.nan)

    def recent(self, count: int) -> Floats:
        """The last `count` columns, NaN where a history is shorter."""
        return self.at(np.arange(1 - count, 1) + self.last_index).astype(float)

    def in_range(self, values: Floats) -> Floats:
        """Values of any shape, with the series along the first axis, held to their ranges."""
        least, greatest = self.ranges.T.reshape(2, -1, *(1,) * (values.ndim - 1))
        return np.clip(values, least.astype(values.dtype), greatest.astype(values.dtype))

    def take(self, rows: Ints) -> "Past":
        return replace(
            self,
            values=self.values[rows],
            cpus=self.cpus[rows],
            ranges=self.ranges[rows],
            above=self.above[rows],
            below=self.below[rows],
            tasks=tuple(self.tasks[row] for row in rows),
        )

    def earlier(self, index: int, depth: int) -> "Past":
        """The `depth` steps up to an earlier place on the grid, with nothing of what followed."""
        stop = max(index - self.first_index + 1, 0)
        origin = index * self.step
        since = origin - depth * self.step
        return replace(
            self,
            values=self.values[:, max(stop - depth, 0) : stop],
            origin=origin,
            tasks=tuple(tasks and tasks.between(since, origin) for tasks in self.tasks),
        )


def _blank_what_is_ignored(values: Floats, batch: Sequence[LabelledSeries], step: int) -> None:
    """A series that would be left with nothing keeps its newest value."""
    if not any(one.ignored for one in batch):
        return
    origin = batch[0].origin
    ends = np.minimum((np.arange(1 - values.shape[1], 1) + math.ceil(origin / step)) * step, origin)
    masks = {times: touched(times, ends, step) for times in {one.ignored for one in batch} if times}
    for row, one in zip(values, batch, strict=True):
        if one.ignored:
            known, blank = np.isfinite(row), masks[one.ignored].copy()
            if blank[known].all():
                blank[np.flatnonzero(known)[-1:]] = False
            row[blank] = np.nan
