"""How `auto` learns from its own misses on each host.

Bands here are hosts x forecasts x (lower, median, upper) x steps: the trials, oldest first, then
the present forecast. Each is adjusted by the trials before it alone, so the trials stay honest.
"""

import numpy as np

from loadseer.arrays import Floats, ratio
from loadseer.selection.trials import Trials

CURVE_WINNING = (1.0, 3.0)  # its lead over the task model at which it gets no weight, and all
CLEAR_CHANGE = 2  # widths of the task model's band
SMALL_CHANGE = 0.25  # of the load
LOSING = (2.0, 3.5)  # LAST's lead at which leaning on it starts, and at which it is total
MISS_RATE = 0.2  # of an 80% band
WIDENING = 2.0  # the band's log width, for each unit of excess miss rate
DOUBT = 24  # trials' worth of belief that the band is right as it is


def lead(challenger: Floats, holder: Floats, trials: Trials) -> Floats:
    """Hosts x forecasts: how surely one median has been closer than another, as a z-score.

    A single trial, however bad, counts for 1 at most.
    """
    actual = trials.actual
    gains = np.nansum(np.abs(actual - holder[:, :-1]) - np.abs(actual - challenger[:, :-1]), axis=2)
    return np.nan_to_num(ratio(_so_far(gains), np.sqrt(_so_far(gains**2))))


def weight_of_curve(by_curve: Floats, by_tasks: Floats, last: Floats, trials: Trials) -> Floats:
    """Hosts x forecasts x steps, from 0 to 1. The task model has the rest.

    The curve model gains weight as it proves better. It also has all of it where it alone expects
    a clear change, as for a nightly job of processes that are too short to be tasks.
    """
    proven = np.interp(lead(by_curve[:, :, 1], by_tasks[:, :, 1], trials), CURVE_WINNING, (0, 1))
    lower, _, upper = np.moveaxis(by_tasks, 2, 0)
    tasks_expect_none = (lower <= last) & (last <= upper)
    change = np.abs(by_curve[:, :, 1] - last)
    clear_change = change > CLEAR_CHANGE * (upper - lower) + SMALL_CHANGE * last
    return np.where(tasks_expect_none & clear_change, 1, proven[:, :, None])


def leaning_on_last(bands: Floats, last: Floats, trials: Trials) -> Floats:
    """Where LAST has been winning, the median moves to it, and the band reaches out to hold it."""
    share = np.interp(lead(last, bands[:, :, 1], trials), LOSING, (0, 1))[:, :, None]
    lower, median, upper = np.moveaxis(bands, 2, 0)
    median = np.where(np.isnan(last), median, (1 - share) * median + share * last)
    return np.stack([np.minimum(lower, median), median, np.maximum(upper, median)], axis=2)


def with_corrected_width(bands: Floats, trials: Trials) -> Floats:
    """Wider where the band has missed more than it should.

    It is never narrowed: many loads sit exactly on a bound, and would all fall outside.
    """
    actual, steps = trials.actual, trials.actual.shape[2]
    missed = (actual < bands[:, :-1, 0]) | (actual > bands[:, :-1, 2])
    counted = _so_far(np.isfinite(actual).sum(axis=2) / steps)
    excess = (_so_far(missed.sum(axis=2) / steps) - MISS_RATE * counted) / (counted + DOUBT)
    growth = np.expm1(WIDENING * np.maximum(excess, 0))[:, :, None, None]
    return np.maximum(bands + growth * (bands - bands[:, :, 1:2]), 0)


def chance_above(band: Floats, thresholds: Floats) -> Floats:
    """Hosts x steps: the least chance of passing the threshold that one band implies.

    A median just under the threshold implies no more than the top does: loads often stay put.

    >>> chance_above(np.array([[[0, 1, 2, 4], [1, 2, 4, 5], [3, 4, 6, 6]]]), np.array([3]))
    array([[0. , 0.1, 0.7, 0.9]])
    """
    lower, median, upper = np.moveaxis(band - thresholds[:, None, None], 1, 0)
    likely = 0.5 + 0.4 * np.fmin(ratio(median, median - lower), 1)
    return np.where(median > 0, likely, 0.1 * (upper > 0))


def _so_far(by_trial: Floats) -> Floats:
    """For each forecast, the sum over the trials before it."""
    return np.pad(by_trial.astype(float).cumsum(axis=1), ((0, 0), (1, 0)))
