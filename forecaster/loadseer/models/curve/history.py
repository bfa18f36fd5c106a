"""A batch of histories as the model reads them.

They run newest first from the newest known value, so a column's number is its age. Values are told
as their distance from that value, in units of the series' usual change: its scale.
"""

from typing import NamedTuple

import numpy as np

from loadseer.models.curve.statistics import mean, or_zero, quantiles, take
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import DAY, HOUR, WEEK

LEAST_READ = 2048  # steps
LATE = 168  # steps that set the scale
FARTHEST = 3e4  # scales
GLITCH, GLITCHES = 1000, 5  # so many values may be so many times the rest, and are then left out
GLITCH_AGE = 16  # a wild value that is newer, and goes on until now, may be real


class Periods(NamedTuple):
    hour: int
    day: int
    week: int

    @classmethod
    def of(cls, step: int) -> "Periods":
        return cls(*(max(round(seconds / step), 1) for seconds in (HOUR, DAY, WEEK)))


def whole_steps_read(step: int) -> int:
    """Three weeks, and a little to check them against."""
    return max(3 * (WEEK // step + 1) + GLITCH_AGE, LEAST_READ)


class History:
    def __init__(self, oldest_first: Floats, step: int) -> None:
        """Each series has a known value. `last`, `scale`, `zero` and `gaps` are series x 1."""
        self.step, self.periods = step, Periods.of(step)
        raw, self.gaps = _newest_first(oldest_first, whole_steps_read(step))
        low, high = _bounds_without_glitches(raw)
        self.last = raw[:, :1].astype(float)
        self.scale = _scale(raw, low, high)
        self.zero = ((2 * np.minimum(low, 0) - self.last) / self.scale).clip(-FARTHEST, FARTHEST)
        self.extremes = (np.c_[high - self.last, self.last - low] / self.scale).astype(np.float32)
        raw *= (1 / self.scale).astype(raw.dtype)
        raw -= raw[:, :1].copy()
        # The last column is unknown, and stands for all that lies beyond it.
        self.values = raw.astype(np.float32, copy=False)
        known = np.isfinite(self.values)
        self._totals = _so_far(or_zero(self.values), np.float64)
        # Without gaps all series count alike.
        counts = _so_far(known[:1] if (known == known[0]).all() else known, np.int32)
        self._counts = counts if len(counts) == len(known) else counts.repeat(len(known), 0)
        self.known = self._counts[:, -1]

    def at(self, ages: Ints) -> Floats:
        """`ages` has a row for each series, or one for all."""
        return take(self.values, ages)

    def means(self, ages: Ints, span: int | Ints) -> Floats:
        """Of `span` steps back from each age; NaN where half of them are unknown."""
        total, count = (
            (take(sums, ages + span) - take(sums, ages)).astype(np.float32)
            for sums in (self._totals, self._counts)
        )
        count[2 * count <= span] = np.nan
        return total / count


def _newest_first(values: Floats, depth: int) -> tuple[Floats, Ints]:
    """Up to `depth` steps back from the newest that is known, and how many are missing since."""
    width = max(min(values.shape[1], depth), LEAST_READ)
    history = np.empty((len(values), width + 1), np.result_type(values, np.float32))
    kept = values[:, ::-1][:, :width]
    history[:, : kept.shape[1]], history[:, kept.shape[1] :] = kept, np.nan
    gaps = np.zeros((len(values), 1), int)
    for row in np.flatnonzero(~np.isfinite(values[:, -1])):
        backwards = values[row, ::-1]
        gaps[row] = gap = np.isfinite(backwards).argmax()
        kept = backwards[gap : gap + width]
        history[row, : len(kept)], history[row, len(kept) :] = kept, np.nan
    return history, gaps


def _bounds_without_glitches(history: Floats) -> tuple[Floats, Floats]:
    """Makes gaps of them: a counter that jumps under rate() would spoil the scale for days."""
    low, high = (pick.reduce(history, 1).astype(float) for pick in (np.fmin, np.fmax))
    near_the_peak = np.maximum(high, -low) / GLITCH
    at_a_glance = (np.abs(history[:, :LATE]) >= near_the_peak[:, None]).sum(1)
    for row in np.flatnonzero(at_a_glance <= GLITCHES):
        values = history[row]
        values[np.isinf(values)] = np.nan
        top = -np.partition(-np.abs(values), GLITCHES)[GLITCHES]
        is_glitch = (np.abs(values) / GLITCH > top) & (top > 0)
        is_glitch[: GLITCH_AGE * is_glitch[0]] = False
        values[is_glitch] = np.nan
        low[row], high[row] = np.fmin.reduce(values), np.fmax.reduce(values)
    return low[:, None], high[:, None]


def _scale(history: Floats, low: Floats, high: Floats) -> Floats:
    """The usual change in a step, which one extreme value moves little."""
    unit = np.maximum(np.maximum(high, -low), 1e-31)  # so that single precision can hold the rest
    changes = np.abs(np.diff(history[:, : 4 * LATE] / unit.astype(history.dtype)))
    changes = changes.astype(np.float32, copy=False)
    for row in np.flatnonzero(np.isfinite(changes).sum(1) < LATE):  # look beyond a long gap
        older = np.abs(np.diff(history[row] / unit[row]))
        older = older[np.isfinite(older)][: changes.shape[1]]
        changes[row, : len(older)], changes[row, len(older) :] = older, np.nan
    usual = np.nan_to_num(mean(changes))[:, None]
    late = quantiles(changes[:, :LATE], 0.75)[0][:, None]
    late = np.where(np.isnan(late), usual, late + 0.03 * usual)
    reach = np.maximum(high - history[:, :1], history[:, :1] - low) / unit
    floor = np.where(usual > 0, 1e-4, 1e-2) * reach + 1e-7
    scale: Floats = (late**0.75 * (usual + 0.03 * late) ** 0.25 + floor) * unit
    return scale


def _so_far(values: Floats, kind: type) -> Floats:
    sums: Floats = np.empty((len(values), values.shape[1] + 1), kind)
    sums[:, 0], sums[:, 1:] = 0, values
    return np.cumsum(sums, 1, out=sums)
