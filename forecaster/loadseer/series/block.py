"""The values of all series on one grid, each in a row with room for the steps to come.

A cycle writes only what is new. A `Series` that is handed out is a view of a row, and no other
series is ever given that row.
"""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from loadseer.series.arrays import Floats
from loadseer.series.labelled import SeriesKey
from loadseer.series.values import NO_VALUES, Series

SPARE_STEPS = 288  # at most; a row is made anew when they are used up


class Block:
    def __init__(self, series: Mapping[SeriesKey, Series] | None = None) -> None:
        self._series = dict(series or {})  # each gets its row when it is first written to
        self._heads: dict[SeriesKey, Series] = {}
        self._rows: dict[SeriesKey, Series] = {}  # which may start and end with gaps

    def __getitem__(self, key: SeriesKey) -> Series:
        """Its finished steps, if it has any. Any thread may ask."""
        return self._series.get(key, NO_VALUES)

    def write(self, key: SeriesKey, newer: Series) -> None:
        """Where both know a step, `newer` is right."""
        if newer:
            if self._heads.get(key, NO_VALUES).first <= newer.last:
                self._drop_head(key)
            self._series[key] = self._put(key, newer)

    def with_head(self, key: SeriesKey, head: Series | None) -> Series:
        """With the step under way, whose value the engine sees until the next call or write."""
        self._drop_head(key)
        if not head:
            return self[key]
        whole, self._heads[key] = self._put(key, head), head
        return whole

    def window(self, keys: Sequence[SeriesKey], last: int, most: int) -> Floats:
        """Series x steps: a copy of at most so many steps up to `last`, NaN where unknown."""
        held = (self[key] or self._heads.get(key) for key in keys)
        first = max(min([last, *(one.first for one in held if one)]), last - most + 1)
        window = np.empty((len(keys), last + 1 - first), np.float32)
        for cells, key in zip(window, keys, strict=True):
            self._rows.get(key, self[key]).copy_into(cells, first)
        return window

    def keep_since(self, key: SeriesKey, first: int) -> None:
        if (held := self[key]) and held.first < first:
            self._series[key] = held.between(first, held.last)
            if key in self._rows:
                held.values[: first - held.first] = np.nan

    def replace(self, key: SeriesKey, whole: Series) -> None:
        self._series[key] = Series(whole.first, whole.values.copy())
        self._heads.pop(key, None)
        self._rows.pop(key, None)

    def set_aside(self, key: SeriesKey) -> None:
        """Give up its row. It then takes only the room of its own values, until it is next used."""
        self.replace(key, self[key])

    def remove(self, key: SeriesKey) -> None:
        for by_key in (self._series, self._heads, self._rows):
            by_key.pop(key, None)

    def _put(self, key: SeriesKey, newer: Series) -> Series:
        row = self._rows.get(key)
        if not row or newer.first < row.first or newer.last > row.last:
            self._make_row(key, newer)
        cells = self._view(key, newer.first, newer.last).values
        np.copyto(cells, newer.values, where=~np.isnan(newer.values))
        held = self[key] or newer
        return self._view(key, min(held.first, newer.first), max(held.last, newer.last))

    def _make_row(self, key: SeriesKey, newer: Series) -> None:
        parts = [one for one in (self[key], self._heads.get(key), newer) if one]
        first, last = min(one.first for one in parts), max(one.last for one in parts)
        # A snapshot holds on to the old row. So a fleet's rows must not all run out in one cycle.
        spare = random.randint(SPARE_STEPS // 2, SPARE_STEPS)
        before = self._rows.get(key, self[key])
        self._rows[key] = Series(first, before.window(first, last + spare))
        if held := self[key]:
            self._series[key] = self._view(key, held.first, held.last)

    def _drop_head(self, key: SeriesKey) -> None:
        held, head = self[key], self._heads.pop(key, None)
        if head and not held.first <= head.first <= held.last:
            self._view(key, head.first, head.last).values[:] = np.nan

    def _view(self, key: SeriesKey, first: int, last: int) -> Series:
        row = self._rows[key]
        return Series(first, row.values[first - row.first : last + 1 - row.first])
