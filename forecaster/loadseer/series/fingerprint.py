"""Numbers that change whenever a stretch of history does, so that results can be cached by them.

A fingerprint is a sum of one term for each fact, so any stretch costs one subtraction. It is the
same in every process.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loadseer.series.arrays import Floats, Ints
from loadseer.series.past import Past
from loadseer.series.tasks import Tasks

Hashes = NDArray[np.uint64]
NOTHING_KNOWN = 0
_ROWS_IN_CACHE = 4  # of the processor


def scramble(*columns: NDArray[Any]) -> Hashes:
    """A hash of each row of some columns of numbers."""
    state = np.uint64(0x9E3779B97F4A7C15)
    mixed: Hashes = np.full(np.broadcast(*columns).shape, state)
    for column in columns:
        mixed ^= np.asarray(column, np.float64).view(np.uint64)
        for _ in range(2):
            mixed ^= mixed >> np.uint64(32)
            mixed *= state
    return mixed


def fingerprints(
    past: Past, origins: Ints, depth: int, watched: Sequence[Tasks | None], *settings: Floats
) -> Hashes:
    """Series x origins: the `depth` steps up to each origin, with any tasks and settings."""
    of_values = _of_values(past, origins, depth)
    prints = of_values + scramble(*settings)[:, None]
    for row, tasks in enumerate(watched):
        if tasks is not None and len(origins):
            prints[row] += _of_tasks(tasks, origins * past.step, depth * past.step, past.step)
    return np.where(of_values == 0, np.uint64(NOTHING_KNOWN), prints)


def _of_values(past: Past, origins: Ints, depth: int) -> Hashes:
    stops = origins - past.first_index + 1
    ends = np.stack([stops - depth, stops]).clip(0, past.values.shape[1])
    edges, places = np.unique(ends, return_inverse=True)
    sums = np.zeros((len(past), max(len(edges), 1)), np.uint64)
    if len(edges) > 1:
        values = np.asarray(past.values[:, edges[0] : edges[-1]], np.float32)
        weights = scramble(past.first_index + np.arange(edges[0], edges[-1])) | np.uint64(1)
        for first in range(0, len(past), _ROWS_IN_CACHE):
            rows = slice(first, first + _ROWS_IN_CACHE)
            terms = (~values[rows].view(np.uint32)).astype(np.uint64)  # a zero is a fact too
            if (unknown := np.isnan(values[rows])).any():
                terms[unknown] = 0
            terms *= weights
            sums[rows, 1:] = np.add.reduceat(terms, edges[:-1] - edges[0], axis=1)
    starts, stops = np.moveaxis(sums.cumsum(axis=1)[:, places.reshape(ends.shape)], 1, 0)
    return np.asarray(stops - starts)


def _of_tasks(tasks: Tasks, times: Ints, span: int, step: int) -> Hashes:
    runs = scramble(tasks.start, tasks.seen) + tasks.kinds.hashes[tasks.kind]
    running = scramble(tasks.start, tasks.cores)
    ends = scramble(tasks.end, tasks.cpu_seconds) * (running | np.uint64(1))
    prints = np.ones(len(times), np.uint64)  # watching no tasks differs from not watching
    if len(readings := tasks.readings):
        # Only a run without readings, as from a file, shows its cores from the start.
        running[readings["run"]] = 0
        read = scramble(readings["time"], readings["cpu_seconds"], readings["cores"])
        prints += _sums_until(readings["time"], read, times)
        prints -= _sums_until(readings["time"], read, times - step)
    prints += _sums_until(tasks.seen, runs + running, times)
    prints += _sums_until(tasks.end, ends - running, times)
    prints -= _sums_until(tasks.end, runs + ends, times - span)
    return prints


def _sums_until(times: Floats, terms: Hashes, limits: Ints) -> Hashes:
    """`limits` ascend. Most times lie before or after them all, and need no search."""
    is_early = times <= limits[0]
    among = np.flatnonzero(~is_early & (times <= limits[-1]))
    sums = np.zeros(len(limits), np.uint64)
    sums[0] = terms @ is_early
    np.add.at(sums, limits.searchsorted(times[among]), terms[among])
    return sums.cumsum()
