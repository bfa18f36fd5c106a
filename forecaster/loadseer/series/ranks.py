"""Statistics of the known values along an axis. numpy's own are slow, and warn of empty slices."""

import numpy as np

from loadseer.series.arrays import Floats, Ints


def median(values: Floats, axis: int = -1) -> Floats:
    ordered, known = _ordered(values, axis)
    return np.asarray(_at(ordered, (known - 1) // 2, axis) / 2 + _at(ordered, known // 2, axis) / 2)


def quantile(values: Floats, share: float, axis: int = -1) -> Floats:
    ordered, known = _ordered(values, axis)
    return _at(ordered, np.rint(share * (known - 1)).astype(int), axis)


def highest(values: Floats, rank: int | Ints, axis: int = -1) -> Floats:
    """Where fewer are known, the lowest.

    >>> highest(np.array([[5, np.nan, 9, 1], [np.nan, 4, np.nan, np.nan]]), rank=2)
    array([5., 4.])
    """
    ordered, known = _ordered(values, axis)
    return _at(ordered, known - rank, axis)


def mean(values: Floats, axis: int = -1) -> Floats:
    known = np.isfinite(values)
    return np.asarray(np.where(known, values, 0).sum(axis) / known.sum(axis, values.dtype))


def middle(one: Floats, two: Floats, three: Floats) -> Floats:
    return np.asarray(np.fmax(np.fmin(one, two), np.fmin(np.fmax(one, two), three)))


def running_least(values: Floats, steps: int) -> Floats:
    """Of each run of so many along the first axis.

    >>> running_least(np.array([4, 2, np.nan, 7, 5, 6]), steps=3)
    array([2., 2., 5., 5.])
    """
    covered = 1
    while more := min(covered, steps - covered):
        values, covered = np.fmin(values[more:], values[:-more]), covered + more
    return values


def _ordered(values: Floats, axis: int) -> tuple[Floats, Ints]:
    return np.sort(values, axis), np.isfinite(values).sum(axis)


def _at(ordered: Floats, places: Ints, axis: int) -> Floats:
    at = np.expand_dims(np.maximum(places, 0), axis)
    return np.take_along_axis(ordered, at, axis).squeeze(axis)
