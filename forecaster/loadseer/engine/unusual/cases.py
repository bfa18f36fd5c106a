"""Steps that are to be judged, each with the same time on earlier days.

All evidence is read through `Cases`, which shows a step nothing later than itself, and nothing
older than the configured history. So a replay may hold every step of a series at once.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.calendar import DAY
from loadseer.series.past import Past

DAYS = 28  # that are looked back
FORTNIGHT = 14
SLACK = 1800  # seconds by which something may come early or late
LEAD_IN = 32  # steps: the most that is read before a day's slack
_SATURDAY = 2  # days after 1970 began


def steps_read(step: int) -> int:
    return math.ceil((DAYS * DAY + 2 * 3600 + 2 * SLACK) / step) + LEAD_IN


@dataclass(frozen=True)
class Cases:
    """Where an array has days, the first is the case's own, and the next is the day before."""

    values: Floats  # series x steps, after a margin of NaN
    step: int
    capacity: int
    rows: Ints
    columns: Ints
    lags: Ints  # cases x days: steps back to the same time on the wall clock
    is_off: Bools  # cases x days: a Saturday, a Sunday or a holiday
    is_holiday: Bools
    steps_today: Ints  # since midnight, with the case itself

    @classmethod
    def of(cls, past: Past, rows: Ints, places: Ints, capacity: int) -> Self:
        step, calendar = past.step, past.calendar
        times, of_case = np.unique(places, return_inverse=True)
        back = np.arange(DAYS + 1) * DAY
        middles = (times[:, None] - 0.5) * step
        offsets = calendar.offsets(middles - back)
        lags = np.rint((back + offsets - offsets[:, :1]) / step).astype(int)
        days = ((middles + offsets[:, :1] - back) // DAY).astype(int)
        is_holiday = calendar.are_holidays(days)
        is_off = is_holiday | ((days - _SATURDAY) % 7 < 2)
        steps_today = ((middles + offsets)[:, 0] % DAY // step).astype(int) + 1
        margin = math.ceil((DAY + 4 * SLACK) / step) + 2 * LEAD_IN
        values = np.full((len(past), margin + past.values.shape[1]), np.nan, np.float32)
        values[:, margin:] = past.values
        columns = places - past.first_index + margin
        by_case = lags[of_case], is_off[of_case], is_holiday[of_case], steps_today[of_case]
        return cls(values, step, capacity, rows, columns, *by_case)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def day(self) -> int:
        """In steps."""
        return round(DAY / self.step)

    @property
    def slack(self) -> int:
        """In steps."""
        return min(math.ceil(SLACK / self.step), self.day // 4)

    def take(self, chosen: Ints | Bools | slice) -> Self:
        names = ("rows", "columns", "lags", "is_off", "is_holiday", "steps_today")
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def on_utc(self) -> Self | None:
        """For what ignores a clock change. None if there is none in reach."""
        lags = np.rint(np.arange(DAYS + 1) * DAY / self.step).astype(int)
        if (self.lags == lags).all():
            return None
        return replace(self, lags=np.broadcast_to(lags, self.lags.shape))

    def today(self, before: int) -> Floats:
        """Cases x steps, of which the last is the case itself."""
        return self._windows(self.lags[:, :1], before, 0)[:, 0]

    def earlier(self, before: int, after: int, days: int = DAYS) -> Floats:
        """Cases x days from yesterday back x steps around the same time."""
        return self._windows(np.maximum(self.lags[:, 1 : days + 1], after + 1), before, after)

    def whole_days(self, before: int) -> Floats:
        """Cases x days x steps: a fortnight cut at this time of day, each day with a lead-in."""
        return self._windows(self.lags[:, : FORTNIGHT + 1], self.day - 1 + before, 0)

    def _windows(self, lags: Ints, before: int, after: int) -> Floats:
        starts = np.maximum(self.columns[:, None] - lags - before, 0)
        view = sliding_window_view(self.values, before + 1 + after, axis=1)
        windows: Floats = view[self.rows[:, None], starts]
        if lags.max(initial=0) + before >= self.capacity:
            windows[lags[:, :, None] - np.arange(-before, after + 1) >= self.capacity] = np.nan
        return windows
