"""The values of one series, on the grid of steps since 1970."""

import math
from dataclasses import dataclass, field

import numpy as np

from loadseer.series.arrays import Floats, Ints, ratio

Range = tuple[float, float]  # the least and the greatest that a series can be
ANY_NUMBER: Range = (-np.inf, np.inf)
NOT_NEGATIVE: Range = (0, np.inf)
LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False, slots=True)
class Series:
    """Starts and ends with a known value, or is empty. NaN marks the gaps between."""

    first: int = 0
    values: Floats = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def of(cls, first: int, values: Floats, within: Range = ANY_NUMBER) -> "Series":
        """From values of which any may be unknown. One outside the range counts as a gap."""
        known = (values >= within[0]) & (values <= within[1]) & (abs(values) <= LARGEST)
        gapped = cls(first, np.where(known, values, np.nan).astype(np.float32))
        return gapped.between(first, gapped.last)

    @classmethod
    def averaging(cls, indices: Ints, values: Floats, within: Range = ANY_NUMBER) -> "Series":
        """From samples in any order, with the mean of those that share a step.

        >>> Series.averaging(np.array([9, 7, 7]), np.array([5.0, 1.0, 2.0]))
        Series(first=7, values=array([1.5, nan, 5. ], dtype=float32))
        """
        known = np.isfinite(values)
        if not known.any():
            return cls()
        first = int(indices[known].min())
        places = indices[known] - first
        counts = np.bincount(places)
        return cls.of(first, ratio(np.bincount(places, values[known]), counts), within)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def last(self) -> int:
        return self.first + len(self) - 1

    def window(self, first: int, last: int) -> Floats:
        """The values from `first` to `last`, NaN where there are none."""
        window = np.empty(last - first + 1, np.float32)
        self.copy_into(window, first)
        return window

    def copy_into(self, cells: Floats, first: int) -> None:
        """Fill them with the values from `first` on, and NaN where there are none."""
        start = max(self.first - first, 0)
        part = self.values[max(first - self.first, 0) :][: max(len(cells) - start, 0)]
        stop = start + len(part)
        cells[:start], cells[start:stop], cells[stop:] = np.nan, part, np.nan

    def merged(self, newer: "Series") -> "Series":
        """Both series in one; where both know a step, `newer` is right."""
        if not self or not newer:
            return self or newer
        first, last = min(self.first, newer.first), max(self.last, newer.last)
        values = newer.window(first, last)
        return Series(first, np.where(np.isnan(values), self.window(first, last), values))

    def between(self, first: int, last: int) -> "Series":
        """A part of it, which shares its memory."""
        skipped = max(first - self.first, 0)
        part = self.values[skipped : max(last + 1 - self.first, 0)]
        if len(part) and math.isfinite(part[0]) and math.isfinite(part[-1]):
            return Series(self.first + skipped, part)
        known = np.isfinite(part)
        if not known.any():
            return Series()
        start, stop = int(known.argmax()), len(known) - int(known[::-1].argmax())
        return Series(self.first + skipped + start, part[start:stop])


NO_VALUES = Series()
