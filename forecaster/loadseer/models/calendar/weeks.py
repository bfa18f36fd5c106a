"""History as weeks of days, and what a series does on its days off."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from loadseer.series.arrays import Bools, Floats, Ints, ratio
from loadseer.series.calendar import DAY
from loadseer.series.past import Past
from loadseer.series.ranks import median

WEEKS = 5  # whole ones, beside the one under way
MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
# A day stands out at so many times the usual change between two working days. A disk that fills
# evenly, and is emptied before each weekend, comes to 2.
CLEAR = 2.25
MOST_OF_A_DAY = 0.75  # with fewer values, its level is unknown
NOTICEABLE = 0.1  # of the greatest difference between a working day and a day off
_FIRST_MONDAY = 4  # days after 1970 began


def wall_times(past: Past, ends: Floats | Ints) -> Floats:
    """The middles of the steps that end then, on the clock as it is set at the origin."""
    return np.asarray(ends - past.step / 2 + past.calendar.offset(past.origin - past.step / 2))


@dataclass(frozen=True)
class Weeks:
    values: Floats  # series x weeks x weekdays x times of day
    is_holiday: Bools  # weeks x weekdays
    today: int  # counted through the weeks
    places: Ints  # of the history's newest columns, counted through the weeks and times of day

    @classmethod
    def of(cls, past: Past) -> Self:
        today = int(wall_times(past, np.array(past.origin)) // DAY)
        first = today - (today - _FIRST_MONDAY) % 7 - 7 * WEEKS
        ends = np.arange(past.first_index, past.last_index + 1) * past.step
        days, seconds = np.divmod(wall_times(past, ends) - first * DAY, DAY)
        count, slots = 7 * (WEEKS + 1), math.ceil(DAY / past.step)
        places = (days * slots + seconds // past.step).astype(int)[days >= 0]
        # The step under way may be mostly of the day before its place.
        places[-1:] = np.minimum(places[-1:], (today - first + 1) * slots - 1)
        values = np.full((len(past), count * slots), np.nan, past.values.dtype)
        values[:, places[-1]] = past.values[:, -1]
        values[:, places[:-1]] = past.values[:, len(ends) - len(places) : -1]
        is_holiday = past.calendar.are_holidays(first + np.arange(count)).reshape(-1, 7)
        return cls(values.reshape(len(past), -1, 7, slots), is_holiday, today - first, places)

    @cached_property
    def has_days_off(self) -> Bools:
        return np.asarray(abs(self._day_off[1]) > CLEAR * self._usual_change)

    def as_working_days(self, history: Floats) -> Floats:
        """With holidays as that weekday usually is.

        Of a series with no days off, a holiday that is over and stood out is left out.
        """
        values = self.values.copy()
        for week, weekday in np.argwhere(self.is_holiday):
            day, number = values[:, week, weekday], 7 * week + weekday
            usual = median(self._ordinary[:, :, weekday], axis=1)
            if weekday < SATURDAY:
                usual = np.where(np.isnan(usual), self._working_day, usual)
            np.copyto(day, usual, where=self._differs & np.isfinite(day + usual))
            if number < self.today:
                day[~self.has_days_off & self._stands_out(number)] = np.nan
        return self._onto(history, values)

    def as_days_off(self, history: Floats) -> Floats:
        """With every day but the holidays as one of its days off.

        They take turns, so that their noise does not look like a pattern.
        """
        known = np.isfinite(_level(self._days_off))
        newest_first = WEEKS - np.argsort(~known[:, ::-1], axis=1, kind="stable")
        ages = self.today - np.arange(self.is_holiday.size)
        turns = ages % np.maximum(known.sum(axis=1, keepdims=True), 1)
        weeks = np.take_along_axis(newest_first, turns, axis=1)
        stand_ins = np.take_along_axis(self._days_off, weeks[:, :, None], axis=1)
        replaced = self._differs[:, None, None] & np.isfinite(self._ordinary)
        values = np.where(replaced, stand_ins.reshape(replaced.shape), self.values)
        return self._onto(history, values, keeps_older=False)

    def _onto(self, history: Floats, values: Floats, keeps_older: bool = True) -> Floats:
        older = history[:, : history.shape[1] - len(self.places)]
        newer = values.reshape(len(values), -1)[:, self.places]
        # The step under way may share its place with the last whole one.
        was = self.values.reshape(len(values), -1)[:, self.places[-1]]
        is_same = (newer[:, -1] == was) | np.isnan(was)
        newer[is_same, -1] = history[is_same, -1]
        whole = np.concatenate([older, newer], axis=1) if keeps_older else newer
        # A predictor needs one value at least.
        is_empty = np.isnan(whole).all(axis=1, keepdims=True)
        return np.where(is_empty, history[:, history.shape[1] - whole.shape[1] :], whole)

    @cached_property
    def _ordinary(self) -> Floats:
        return np.where(self.is_holiday[:, :, None], np.nan, self.values)

    @cached_property
    def _levels(self) -> Floats:
        """Series x weeks x weekdays, of ordinary days."""
        return np.where(self.is_holiday, np.nan, _level(self.values))

    @cached_property
    def _usual_change(self) -> Floats:
        """From Monday to Thursday, which are working days wherever Saturday or Sunday is off."""
        levels = self._levels[:, :, :FRIDAY]
        change = median(abs(np.diff(levels)).reshape(len(levels), -1), axis=1)
        return np.asarray(change + 1e-4 * np.fmax.reduce(abs(levels), axis=(1, 2)))  # rounding

    @cached_property
    def _day_off(self) -> tuple[Ints, Floats]:
        """For each series Saturday or Sunday, and how far it is beyond the working days around it.

        It is the quieter, since the other may be a half day or have a weekly job. To be above the
        working days counts only if both are.
        """
        levels = self._levels
        before = _first_known(levels[:, :-1, THURSDAY], levels[:, :-1, WEDNESDAY])[:, :, None]
        after = _first_known(levels[:, 1:, MONDAY], levels[:, 1:, TUESDAY])[:, :, None]
        weekends = levels[:, :-1, SATURDAY:]
        # A trend passes between the two sides, and so is no difference.
        between = np.clip(weekends, np.minimum(before, after), np.maximum(before, after))
        beyond = median(weekends - between, axis=1)
        return SATURDAY + np.nan_to_num(beyond, nan=np.inf).argmin(axis=1), np.fmin(*beyond.T)

    @cached_property
    def _days_off(self) -> Floats:
        """Series x weeks x times of day."""
        return self._ordinary[np.arange(len(self.values)), :, self._day_off[0]]

    @cached_property
    def _working_day(self) -> Floats:
        days = self._ordinary[:, :, :FRIDAY]
        return median(days.reshape(len(days), -1, days.shape[3]), axis=1)

    @cached_property
    def _differs(self) -> Bools:
        """Series x times of day at which days off matter. Jobs at other times stay as they are."""
        gap = abs(self._working_day - median(self._days_off, axis=1))
        noticeable = gap > NOTICEABLE * np.fmax.reduce(gap, axis=1, keepdims=True)
        return np.asarray(self.has_days_off[:, None] & noticeable)

    def _stands_out(self, number: int) -> Bools:
        """Against the three days before it."""
        count = len(self.values)
        before = self._levels.reshape(count, -1)[:, max(number - 3, 0) : number]
        level = _level(self.values[:, number // 7, number % 7])
        nearest = np.fmin.reduce(abs(level[:, None] - before), axis=1, initial=np.nan)
        return np.asarray(nearest > CLEAR * self._usual_change)


def _level(days: Floats) -> Floats:
    known = np.isfinite(days).sum(axis=-1)
    enough = known >= MOST_OF_A_DAY * days.shape[-1]
    return ratio(np.nansum(days, axis=-1, dtype=float), known * enough)


def _first_known(values: Floats, others: Floats) -> Floats:
    return np.where(np.isnan(values), others, values)
