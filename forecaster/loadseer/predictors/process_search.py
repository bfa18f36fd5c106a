"""Similarity among the instants when today's tasks were running (Sugaya et al. 2008, 2.1)."""

from collections.abc import Iterator

import numpy as np

from loadseer.arrays import Bools
from loadseer.history.fingerprint import Hashes, kind_hashes
from loadseer.history.past import Past
from loadseer.history.tasks import Tasks
from loadseer.predictors.base import Forecast
from loadseer.predictors.similarity import follow_nearest, window_errors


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
    kinds = kind_hashes(tasks)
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
