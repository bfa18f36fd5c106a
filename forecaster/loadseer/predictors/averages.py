"""MEAN and MEDIAN of the last few values (Sugaya et al. 2008, section 4)."""

from collections.abc import Callable

import numpy as np

from loadseer.arrays import Floats
from loadseer.history.past import Past
from loadseer.predictors.base import Forecast, flat

LONGEST_WINDOW = 12


def mean(past: Past, steps: int) -> Forecast:
    return flat(_over_best_window(past, np.mean), steps)


def median(past: Past, steps: int) -> Forecast:
    return flat(_over_best_window(past, np.median), steps)


def _over_best_window(past: Past, average: Callable[..., Floats]) -> Floats:
    """Use the window that would best have predicted the present value; the shortest of equals."""
    newest_first = past.recent(LONGEST_WINDOW + 1)[:, ::-1]
    widths = range(1, LONGEST_WINDOW + 1)
    trials = np.stack([average(newest_first[:, 1 : width + 1], axis=1) for width in widths], axis=1)
    levels = np.stack([average(newest_first[:, :width], axis=1) for width in widths], axis=1)
    errors = np.abs(trials - newest_first[:, :1])
    best = np.where(np.isnan(errors), np.inf, errors).argmin(axis=1)  # no window spans a gap
    chosen = levels[np.arange(len(past)), best]
    return np.where(np.isnan(chosen), past.latest, chosen)
