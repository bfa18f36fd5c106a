"""What followed the past windows that look most like the present (Sugaya et al. 2008, 2.1)."""

import numpy as np

from loadseer.arrays import Bools, Floats
from loadseer.history.past import Past
from loadseer.predictors.base import Forecast, from_changes

WIDTH = 3  # D: differences in a window
NEIGHBOURS = 5  # N: continuations that are averaged


def similarity(past: Past, steps: int) -> Forecast:
    return follow_nearest(past, steps, window_errors(past, steps))


def window_errors(past: Past, steps: int) -> Floats:
    """Equation 1 for the window that ends at each column.

    It is infinite where the window has a gap, or its continuation has not happened yet.
    """
    errors = np.full(past.values.shape, np.inf, past.values.dtype)
    count = past.values.shape[1] - WIDTH - steps
    if count > 0:
        changes = np.diff(past.values)
        present = np.nan_to_num(changes[:, -WIDTH:])
        total = sum(np.abs(changes[:, i : i + count] - present[:, i, None]) for i in range(WIDTH))
        np.fmin(total, np.inf, out=errors[:, WIDTH : WIDTH + count])
    return errors


def follow_nearest(past: Past, steps: int, errors: Floats) -> Forecast:
    """Equations 2 and 3. Of equally near windows the newest wins; with none, the load stays."""
    newest_first = errors[:, ::-1].copy()
    hosts, last_column = np.arange(len(past)), errors.shape[1] - 1
    total, found = np.zeros((len(past), steps)), np.zeros(len(past))
    for _ in range(NEIGHBOURS):
        age = newest_first.argmin(axis=1)
        usable: Bools = np.isfinite(newest_first[hosts, age])
        newest_first[hosts, age] = np.inf
        columns = (last_column - age[usable])[:, None] + np.arange(steps + 1)
        total[usable] += np.nan_to_num(np.diff(past.values[hosts[usable, None], columns]))
        found += usable
    return from_changes(past, total / np.maximum(found, 1)[:, None])
