"""Our best forecast: the curve model and the task model, adapted to each series' recent past.

Bands here are series x forecasts x (lower, median, upper) x steps: the trials, oldest first, then
the present forecast. Each is adjusted by the trials before it alone, so the trials stay honest.
"""

from dataclasses import replace

import numpy as np

from loadseer.engine.budget import Budget
from loadseer.engine.limits import implied_chance
from loadseer.engine.track_record import Tracked, TrackRecord
from loadseer.models.base import Forecast, Predictor
from loadseer.models.calendar import by_the_calendar, by_the_clock
from loadseer.models.curve import curve, remembering_curve
from loadseer.models.tasks import task_model
from loadseer.series.arrays import Floats, ratio
from loadseer.series.past import Past

CURVE_WINNING = (1.0, 3.0)  # its lead over the task model at which it gets no weight, and all
CLEAR_CHANGE = 2  # widths of the task model's band
SMALL_CHANGE = 0.25  # of the last value
LOSING = (2.0, 3.5)  # LAST's lead at which leaning on it starts, and at which it is total
MISS_RATE = 0.2  # of an 80% band
WIDENING = 2.0  # the band's log width, for each unit of excess miss rate
DOUBT = 24  # trials' worth of belief that the band is right as it is


class Auto:
    def __init__(self, by_curve: Predictor = curve, by_tasks: Predictor = task_model) -> None:
        live = remembering_curve() if by_curve is curve else by_curve
        self._by_curve = Tracked(by_the_calendar(by_curve), by_the_calendar(live))
        self._by_tasks = Tracked(by_the_clock(by_tasks))
        self.caches = self._by_curve.caches + self._by_tasks.caches

    def __call__(self, past: Past, steps: int) -> Forecast:
        return self.with_record(past, steps)[0]

    def with_record(
        self, past: Past, steps: int, budget: Budget | None = None
    ) -> tuple[Forecast, TrackRecord]:
        by_curve, record = self._by_curve.with_record(past, steps, budget)
        bands, chance, _ = _bands(by_curve, record)
        last = np.concatenate([record.last, past.latest[:, None, None]], axis=1)
        rows = np.flatnonzero([bool(tasks) for tasks in past.tasks])
        if len(rows):
            with_tasks = past if len(rows) == len(past) else past.take(rows)
            task_bands, task_chance, task_record = _bands(
                *self._by_tasks.with_record(with_tasks, steps, budget)
            )
            record.is_whole[rows] &= task_record.is_whole
            record.actual[rows] += 0 * task_record.actual  # a trial needs both models
            weight = weight_of_curve(bands[rows], task_bands, last[rows], task_record)
            bands[rows] = task_bands + weight[:, :, None] * (bands[rows] - task_bands)
            chance[rows] = task_chance + weight[:, -1] * (chance[rows] - task_chance)

        bands = past.in_range(with_corrected_width(leaning_on_last(bands, last, record), record))
        lower, median, upper = np.moveaxis(bands[:, -1], 1, 0)
        chance = np.maximum(chance, implied_chance(bands[:, -1], past.above, past.latest))
        chance = np.maximum.accumulate(chance, axis=1)
        forecast = replace(by_curve, median=median, lower=lower, upper=upper, chance_above=chance)
        return forecast, replace(record, bands=bands[:, :-1])


def _bands(forecast: Forecast, record: TrackRecord) -> tuple[Floats, Floats, TrackRecord]:
    assert forecast.chance_above is not None
    bands = np.concatenate([record.bands, forecast.band[:, None]], axis=1)
    return bands, forecast.chance_above, record


def lead(challenger: Floats, holder: Floats, record: TrackRecord) -> Floats:
    """Series x forecasts: how surely one median has been closer than another, as a z-score.

    A single trial, however bad, counts for 1 at most.
    """
    actual = record.actual
    gains = np.nansum(np.abs(actual - holder[:, :-1]) - np.abs(actual - challenger[:, :-1]), axis=2)
    return np.nan_to_num(ratio(_so_far(gains), np.sqrt(_so_far(gains**2))))


def weight_of_curve(
    by_curve: Floats, by_tasks: Floats, last: Floats, record: TrackRecord
) -> Floats:
    """Series x forecasts x steps, from 0 to 1. The task model has the rest.

    The curve model gains weight as it proves better. It also has all of it where it alone expects
    a clear change, as for a nightly job of processes that are too short to be tasks.
    """
    proven = np.interp(lead(by_curve[:, :, 1], by_tasks[:, :, 1], record), CURVE_WINNING, (0, 1))
    lower, _, upper = np.moveaxis(by_tasks, 2, 0)
    tasks_expect_none = (lower <= last) & (last <= upper)
    change = np.abs(by_curve[:, :, 1] - last)
    clear_change = change > CLEAR_CHANGE * (upper - lower) + SMALL_CHANGE * np.abs(last)
    return np.where(tasks_expect_none & clear_change, 1, proven[:, :, None])


def leaning_on_last(bands: Floats, last: Floats, record: TrackRecord) -> Floats:
    """Where LAST has been winning, the median moves to it, and the band reaches out to hold it."""
    share = np.interp(lead(last, bands[:, :, 1], record), LOSING, (0, 1))[:, :, None]
    lower, median, upper = np.moveaxis(bands, 2, 0)
    median = np.where(np.isnan(last), median, (1 - share) * median + share * last)
    return np.stack([np.minimum(lower, median), median, np.maximum(upper, median)], axis=2)


def with_corrected_width(bands: Floats, record: TrackRecord) -> Floats:
    """Wider where the band has missed more than it should.

    It is never narrowed: many loads sit exactly on a bound, and would all fall outside.
    """
    actual, steps = record.actual, record.actual.shape[2]
    missed = (actual < bands[:, :-1, 0]) | (actual > bands[:, :-1, 2])
    counted = _so_far(np.isfinite(actual).sum(axis=2) / steps)
    excess = (_so_far(missed.sum(axis=2) / steps) - MISS_RATE * counted) / (counted + DOUBT)
    growth = np.expm1(WIDENING * np.maximum(excess, 0))[:, :, None, None]
    return bands + growth * (bands - bands[:, :, 1:2])


def _so_far(by_trial: Floats) -> Floats:
    """For each forecast, the sum over the trials before it."""
    return np.pad(by_trial.astype(float).cumsum(axis=1), ((0, 0), (1, 0)))
