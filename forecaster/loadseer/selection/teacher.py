"""Which module the selector should have picked (Sugaya et al. 2008, sections 3 and 4)."""

import numpy as np

from loadseer.arrays import Floats, Ints, ratio
from loadseer.history.past import Past

NEAR_TIE = 0.1  # a module must take this share off LAST's error to be taught


def errors_until_launch(past: Past, origins: Ints, forecasts: Floats) -> Floats:
    """Equation 8: the mean error over the steps before a new task starts; NaN without any.

    `forecasts` is hosts x origins x methods x steps, and the result lacks the last axis.
    """
    targets = origins[:, None] + np.arange(1, forecasts.shape[-1] + 1)
    actual = past.at(targets)
    for row, tasks in enumerate(past.tasks):
        if tasks is not None:
            following = np.searchsorted(tasks.start, origins * past.step, side="right")
            launch = np.append(tasks.start, np.inf)[following]
            actual[row, targets * past.step > launch[:, None]] = np.nan
    misses = np.abs(actual[:, :, None] - forecasts)
    return ratio(np.nansum(misses, axis=-1), np.isfinite(misses).sum(axis=-1))


def best_module(errors: Floats) -> Ints:
    """The module with the least error, and the first, LAST, on a near tie.

    >>> best_module(np.array([[1.0, 0.95, 2.0], [1.0, 0.7, 0.6], [0.0, 0.0, 0.0]]))
    array([0, 2, 0])
    """
    clearly_better = errors.min(axis=-1) < (1 - NEAR_TIE) * errors[..., 0]
    return np.where(clearly_better, errors.argmin(axis=-1), 0)
