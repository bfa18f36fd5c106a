"""Statistics of the known values along the last axis. Numpy's own are many times slower."""

import numpy as np

from loadseer.series.arrays import Bools, Floats, Ints


def take(values: Floats | Ints, columns: Ints) -> Floats:
    """From each row; the last column stands for all beyond it.

    `columns` has a row for each, or one for all.
    """
    if len(columns) == 1:
        return np.asarray(values.take(columns[0], 1, mode="clip"))
    rows, width = values.shape
    starts = np.arange(0, values.size, width).reshape(rows, *(1,) * (columns.ndim - 1))
    return np.asarray(values.take(np.minimum(columns, width - 1) + starts))


def quantiles(values: Floats, *shares: float) -> list[Floats]:
    """NaN where nothing is known.

    >>> quantiles(np.array([[4, np.nan, 1, 2]]), 0.5, 0.75)
    [array([2.]), array([3.])]
    """
    ordered = np.sort(values)
    top = np.maximum(total(ordered == ordered) - 1, 0)
    if top.ndim > 1 and (top == top[:1]).all():  # as when no series has a gap
        top, ordered = top[0], ordered.reshape(len(ordered), -1)
    else:
        ordered = ordered.ravel()
    starts = np.arange(0, ordered.shape[-1], values.shape[-1]).reshape(top.shape)
    found = []
    for share in shares:
        place = top * share
        whole = np.floor(place)
        below, part = starts + whole.astype(int), place - whole
        first, second = ordered.take(below, -1), ordered.take(below + (part > 0), -1)
        found.append(first + part * (second - first))
    return found


def mean(values: Floats) -> Floats:
    count = total(values == values)
    return total(or_zero(values)) / np.where(count > 0, count, np.nan)


def total(values: Floats | Bools) -> Floats:
    """Of all values, as a product, since numpy sums a short axis slowly."""
    size = values.shape[-1]
    totals = values.reshape(-1, size).astype(np.float32, copy=False) @ np.ones(size, np.float32)
    return totals.reshape(values.shape[:-1])


def or_zero(values: Floats) -> Floats:
    """In place of NaN. On the bits, this takes a third of the time of `np.where`."""
    return np.asarray(values.view(f"u{values.itemsize}") * (values == values)).view(values.dtype)
