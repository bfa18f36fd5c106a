"""A predictor's track record: its trials, or forecasts at recent origins, beside what followed."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from loadseer.engine.budget import Budget
from loadseer.engine.cache import OriginCache, spaced_origins
from loadseer.models.base import Forecast, Predictor
from loadseer.series.arrays import Bools, Floats, Ints, ratio
from loadseer.series.past import Past

TRIALS = 24
LONG_HORIZON, LONG_TRIALS = 24, 4  # from so many steps, so many trials may take half the history


@dataclass(frozen=True)
class TrackRecord:
    origins: Ints  # places on the grid, oldest first
    bands: Floats  # series x origins x (lower, median, upper) x steps
    actual: Floats  # series x origins x steps; NaN where it, or the value at the origin, is unknown
    last: Floats  # series x origins x 1: the value at the origin
    is_whole: Bools  # for each series: whether no trial has had to wait

    @property
    def trials(self) -> Ints:
        """For each series, how many can be scored."""
        count: Ints = np.isfinite(self.actual).any(axis=2).sum(axis=1)
        return count

    @property
    def misses(self) -> Floats:
        return self.actual - self.bands[:, :, 1]

    @property
    def relative_error(self) -> Floats:
        """Each series' error over LAST's; NaN with nothing to compare."""
        errors = np.nansum(np.abs(self.misses), axis=(1, 2))
        return ratio(errors, np.nansum(np.abs(self.actual - self.last), axis=(1, 2)))

    @property
    def coverage(self) -> Floats:
        inside = (self.bands[:, :, 0] <= self.actual) & (self.actual <= self.bands[:, :, 2])
        return ratio(inside.sum(axis=(1, 2)), np.isfinite(self.actual).sum(axis=(1, 2)))


def _spacing(steps: int) -> int:
    """Trials do not overlap, and the one step between them moves each to another minute."""
    return steps + 1


def trial_count(capacity: int, steps: int) -> int:
    count = min(TRIALS, max(capacity // 8 // _spacing(steps), 1))
    if steps >= LONG_HORIZON:
        return max(count, min(LONG_TRIALS, capacity // 2 // _spacing(steps)))
    return count


def capacity_for(trials: int, steps: int) -> int:
    """The least that gives so many trials.

    >>> least = capacity_for(2, 168)
    >>> least, trial_count(least, 168), trial_count(least - 1, 168)
    (676, 2, 1)
    """
    return trials * _spacing(steps) * (2 if steps >= LONG_HORIZON and trials <= LONG_TRIALS else 8)


class Tracked:
    """A predictor that also gives its track record."""

    def __init__(self, predictor: Predictor, live: Predictor | None = None) -> None:
        """`live` gives the same forecasts, and is quicker when it is asked in every cycle."""
        self._predictor = live or predictor
        self._cache = OriginCache(lambda *given: predictor(*given).band, predictor.reads_context)
        self.caches = [self._cache]  # of trials

    def __call__(self, past: Past, steps: int) -> Forecast:
        return self._predictor(past, steps)

    def with_record(
        self, past: Past, steps: int, budget: Budget | None = None
    ) -> tuple[Forecast, TrackRecord]:
        """Trials that do not fit in the `budget` wait for a later call."""
        spacing, count = _spacing(steps), trial_count(past.capacity, steps)
        # The last column may be a step still under way, so no trial is scored on it.
        origins = spaced_origins(past.last_index - spacing, spacing, count)
        depth = max(past.capacity - (count + 1) * spacing, 1)
        depth = min(depth, self._predictor.steps_read(past.step))
        last = past.at(origins)[:, :, None]
        actual = past.at(origins[:, None] + np.arange(1, steps + 1))
        upcoming = origins[-1:] + spacing
        wanted = np.r_[origins, upcoming] if _has_had_its_turn(past, upcoming, steps) else origins
        bands, done = self._cache.within(budget or Budget(), past, steps, wanted, depth, (3, steps))
        actual[np.isnan(last[:, :, 0]) | ~done[:, :count]] = np.nan
        is_whole = np.asarray(done[:, :count].all(axis=1))
        record = TrackRecord(origins, bands[:, :count], actual, last, is_whole)
        return self._predictor(past, steps), record


class Banded(Tracked):
    """A point predictor gets a band from its own recent errors."""

    def with_record(
        self, past: Past, steps: int, budget: Budget | None = None
    ) -> tuple[Forecast, TrackRecord]:
        forecast, record = super().with_record(past, steps, budget)
        medians = np.concatenate([record.bands[:, :, 1], forecast.median[:, None]], axis=1)
        # Each trial gets the band that the trials before it would have given.
        misses = record.misses
        offsets = np.stack([_offsets(misses[:, :count]) for count in range(medians.shape[1])], 1)
        bands = past.in_range(medians[:, :, None] + offsets)
        banded = replace(forecast, lower=bands[:, -1, 0], upper=bands[:, -1, 2])
        return banded, replace(record, bands=bands[:, :-1])


def _has_had_its_turn(past: Past, upcoming: Ints, steps: int) -> bool:
    """Batches take turns to work out the next trial early, or one cycle would cost double."""
    turn = zlib.crc32(past.at(upcoming).tobytes()) % steps
    return bool(past.last_index - upcoming[0] > turn)


def _offsets(misses: Floats) -> Floats:
    """Series x (lower, median, upper) x steps: the misses that have a tenth beyond them."""
    offsets = np.zeros((len(misses), 3, misses.shape[2]))
    if misses.shape[1]:
        ordered, known = np.sort(misses, axis=1), np.isfinite(misses).sum(axis=1, keepdims=True)
        beyond = np.maximum((known + 1) // 10 - 1, 0)
        offsets[:, :1] = np.fmin(np.take_along_axis(ordered, beyond, axis=1), 0)
        offsets[:, 2:] = np.fmax(np.take_along_axis(ordered, known - 1 - beyond, axis=1), 0)
    return offsets
