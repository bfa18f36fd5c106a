"""What earlier days say is usual at this time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from loadseer.engine.unusual.cases import DAYS, FORTNIGHT, Cases
from loadseer.series.arrays import Bools, Floats, ratio
from loadseer.series.ranks import highest, median

FEWEST_DAYS = 3  # on which this time is known, for a step to be judged
NEW_LEVEL_DAYS = 2  # these last days count whatever their kind, so a new level is usual after them
_MOST_FACTOR = 5  # between kinds of day; a greater one would make much of little
_AGES = np.arange(1, DAYS + 1)
_SAME_WEEKDAY = slice(6, None, 7)


class Days:
    """Its arrays are of cases x days, from yesterday back."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self._is_off, self._on_holiday = cases.is_off[:, 1:], cases.is_holiday[:, :1]
        self._is_alike = self._is_off == cases.is_off[:, :1]
        self._is_at_holiday = np.asarray(cases.is_holiday[:, :2].any(axis=1))
        self._counts = self._is_at_holiday[:, None] | ~cases.is_holiday[:, 1:]
        self._values = cases.earlier(0, 0)[:, :, 0]
        self._nearby: dict[int, list[Floats]] = {}

    @property
    def are_enough(self) -> Bools:
        return np.asarray(np.isfinite(self._values).sum(axis=1) >= FEWEST_DAYS)

    @property
    def is_first_day_off(self) -> Bools:
        seen = (self._is_off & np.isfinite(self._values)).any(axis=1)
        return np.asarray(self.cases.is_off[:, 0] & ~seen)

    @cached_property
    def middle(self) -> Floats:
        """The last week's median, and what this weekday has had on top of it week after week."""
        values = self._values + self._to_this_kind[0]
        weeks = median(values.reshape(len(values), -1, 7))
        extra = np.where(self._counts, values, np.nan)[:, _SAME_WEEKDAY] - weeks
        agreed = np.clip(0, np.fmin.reduce(extra, axis=1), np.fmax.reduce(extra, axis=1))
        agreed[np.isfinite(extra).sum(axis=1) < 2] = 0
        return np.asarray(np.where(np.isnan(weeks[:, 0]), median(values), weeks[:, 0]) + agreed)

    def band(self) -> Floats:
        """Cases x (lower, median, upper)."""
        lower, upper = (sign * self.reach(sign * self._values, sign) for sign in (-1, 1))
        return np.stack([np.fmin(lower, self.middle), self.middle, np.fmax(upper, self.middle)], 1)

    def reach(self, heights: Floats, sign: int = 0) -> Floats:
        """The height that recurs: on two days of this kind, or on this weekday.

        Give the `sign` by which heights are levels times it, and none if they are no levels. A
        holiday may be like any one day, since some series take no notice of it, and the day after
        it like any one working day, such as a Monday.
        """
        heights = np.where(self._counts, heights, np.nan)
        shift, factor = self._to_this_kind
        as_this_kind = np.fmax(heights + sign * shift, heights * factor) if sign else heights
        moved = np.where(self._on_holiday, heights, as_this_kind)
        pooled = self._is_alike | self._on_holiday | (_AGES <= NEW_LEVEL_DAYS)
        pool = np.where(pooled, moved, np.nan)[:, :FORTNIGHT]
        is_thin = np.isfinite(pool).sum(axis=1) < FEWEST_DAYS
        twice = highest(pool, 2 - self._is_at_holiday)
        twice[is_thin] = highest(moved[is_thin], 2)
        return np.asarray(np.fmax(twice, _recurring(heights[:, _SAME_WEEKDAY])))

    def on_most_days(self, heights: Floats) -> Floats:
        """The height that is reached on most days of this kind, or has been on the last two."""
        alike = np.where(self._is_alike & self._counts, heights, np.nan)[:, :FORTNIGHT]
        return np.asarray(np.fmax(median(alike), heights[:, :NEW_LEVEL_DAYS].min(axis=1)))

    def greatest(self, measure: Callable[[Floats], Floats], before: int) -> Floats:
        """Each day's greatest of a measure within the slack, by the wall clock or by UTC.

        The measure reads `before` steps before the one that it is of, and steps come first in it.
        """
        if before not in self._nearby:
            slack, clocks = self.cases.slack, filter(None, [self.cases, self.cases.on_utc()])
            windows = (one.earlier(slack + before, slack) for one in clocks)
            self._nearby[before] = [np.moveaxis(one, 2, 0).copy() for one in windows]
        return np.asarray(np.fmax.reduce(np.concatenate(list(map(measure, self._nearby[before])))))

    @cached_property
    def _to_this_kind(self) -> tuple[Floats, Floats]:
        """What makes a day off a working day, or the other way: a shift, or else a factor.

        A day off is set against the working days around it, so that a trend is no difference. One
        that has them on one side only would show a trend or a new level, so it is the last resort.
        """
        working = np.where(self._is_off, np.nan, self._values)
        padded = np.pad(working, ((0, 0), (2, 2)), constant_values=np.nan)
        sides = padded[:, 4:], padded[:, :-4]
        off = np.where(self._is_off, self._values, np.nan)
        is_between = np.isfinite(off + sides[0] + sides[1])
        off[~is_between & is_between.any(axis=1, keepdims=True)] = np.nan
        around = np.clip(off, np.fmin(*sides), np.fmax(*sides))
        shift = np.nan_to_num(median(around - off))[:, None]
        factor = median(ratio(around, off))[:, None]
        factor[(factor < 1 / _MOST_FACTOR) | (factor > _MOST_FACTOR)] = np.nan
        return (
            np.where(self._is_alike, 0, np.where(self._is_off, shift, -shift)),
            np.where(self._is_alike, 1, np.where(self._is_off, factor, 1 / factor)),
        )


def _recurring(weeks: Floats) -> Floats:
    """With under three weeks, a weekly job cannot be told from something that happened once."""
    return highest(weeks, 1 + (np.isfinite(weeks).sum(axis=1) > 2))
