"""What followed the past windows that look most like the present (Sugaya et al. 2008, 2.1).

`process_search` looks only among the instants when today's tasks were running.
"""

from collections.abc import Iterator

import numpy as np

from loadseer.models.base import EVERYTHING, Forecast, from_changes, reads
from loadseer.series.arrays import Bools, Floats
from loadseer.series.fingerprint import Hashes
from loadseer.series.past import Past
from loadseer.series.tasks import Tasks

WIDTH = 3  # D: differences in a window
NEIGHBOURS = 5  # N: continuations that are averaged


@reads(EVERYTHING)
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
    rows, last_column = np.arange(len(past)), errors.shape[1] - 1
    total, found = np.zeros((len(past), steps)), np.zeros(len(past))
    for _ in range(NEIGHBOURS):
        age = newest_first.argmin(axis=1)
        usable: Bools = np.isfinite(newest_first[rows, age])
        newest_first[rows, age] = np.inf
        columns = (last_column - age[usable])[:, None] + np.arange(steps + 1)
        total[usable] += np.nan_to_num(np.diff(past.values[rows[usable, None], columns]))
        found += usable
    return from_changes(past, total / np.maximum(found, 1)[:, None])


@reads(EVERYTHING, context=True)
def process_search(past: Past, steps: int) -> Forecast:
    errors = window_errors(past, steps)
    for row, tasks in enumerate(past.tasks):
        if tasks is None:
            continue  # the last stage, which is similarity
        for candidates in _stages(past, tasks, steps):
            if np.isfinite(errors[row, candidates]).any():
                errors[row, ~candidates] = np.inf
                break
    return follow_nearest(past, steps, errors)


def _stages(past: Past, tasks: Tasks, steps: int) -> Iterator[Bools]:
    """The set Q at each of its three stages, less the instants that another task followed."""
    width = past.values.shape[1]
    # A task runs at the columns from its start up to, but not at, its end.
    start, end = (
        np.clip(np.ceil(times / past.step) - past.first_index, 0, width).astype(int)
        for times in (tasks.start, tasks.end)
    )
    kinds = tasks.kinds.hashes[tasks.kind]
    is_current = np.isin(tasks.kind, tasks.kind[tasks.running])

    def sum_over_running(terms: Hashes) -> Hashes:
        changes = np.zeros(width + 1, np.uint64)
        np.add.at(changes, start, terms)
        np.subtract.at(changes, end, terms)
        return changes[:width].cumsum()

    launches = np.bincount(start[~is_current], minlength=width + steps).cumsum()
    undisturbed = launches[steps : width + steps] == launches[:width]
    yield undisturbed & (sum_over_running(kinds) == kinds[tasks.running].sum())
    yield undisturbed & (sum_over_running(is_current.astype(np.uint64)) > 0)
    yield undisturbed
