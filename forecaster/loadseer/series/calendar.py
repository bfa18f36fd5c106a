"""The calendar that cron and people follow: a time zone, and holidays."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np

from loadseer.series.arrays import Bools, Floats, Ints

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86400, 7 * 86400
_EPOCH = date(1970, 1, 1)
_SPAN = 365 * DAY  # of which a zone's changes are looked up at once
_LAST_DAY = (date(9000, 1, 1) - _EPOCH).days  # a wrong clock must not overflow a date


@dataclass(frozen=True)
class Calendar:
    zone: str = "UTC"
    holidays: str | tuple[date, ...] = ()  # a country such as DE or DE-BY, or the days themselves

    def changes(self, since: float, until: float) -> list[int]:
        """The Unix times at which the clocks are changed.

        >>> Calendar("Europe/Berlin").changes(1_770_000_000, 1_800_000_000)
        [1774746000, 1792890000]
        """
        if self.zone == "UTC":
            return []
        spans = range(int(since // _SPAN), int(until // _SPAN) + 1)
        return [at for span in spans for at in _changes(self.zone, span) if since < at <= until]

    def offset(self, time: float) -> int:
        """Seconds by which the wall clock is ahead of UTC."""
        return _offset(self.zone, time)

    def offsets(self, times: Floats) -> Ints:
        changes = self.changes(times.min(), times.max())
        offsets = np.array([self.offset(time) for time in (times.min(), *changes)])
        return offsets[np.searchsorted(changes, times, side="right")]

    def are_holidays(self, days: Ints) -> Bools:
        """Days are counted from 1970.

        >>> Calendar(holidays="DE-BY").are_holidays(np.array([20458, 20459]))  # 5 and 6 January
        array([False,  True])
        """
        dates = self.holidays
        if isinstance(dates, str):
            first, last = (_date(day).year for day in (days.min(), days.max()))
            dates = sum((public_holidays(dates, year) for year in range(first, last + 1)), ())
        return np.isin(days, [(one - _EPOCH).days for one in dates])


PLAIN = Calendar()


@cache
def public_holidays(place: str, year: int) -> tuple[date, ...]:
    """Raises `ValueError` for a country or a subdivision that the library lacks."""
    import holidays  # only those who name a country pay for it

    country, _, subdivision = place.partition("-")
    known = holidays.registry.EntityLoader.get_country_codes()
    if country not in known:
        raise ValueError(
            f"{place!r} is no country; write its ISO code, such as DE or DE-BY, "
            "or a list of dates, such as [2026-12-24, 2026-12-31]"
        )
    try:
        return tuple(holidays.country_holidays(country, subdivision or None, year))
    except NotImplementedError:
        parts = holidays.country_holidays(country).subdivisions
        cure = f"choose from {', '.join(parts)}" if parts else f"write {country} alone"
        raise ValueError(f"{country} has no subdivision {subdivision!r}; {cure}") from None


def _date(day: float) -> date:
    return _EPOCH + timedelta(days=min(max(int(day), 0), _LAST_DAY))


def _offset(zone: str, time: float) -> int:
    moment = datetime.fromtimestamp(min(max(time, 0), _LAST_DAY * DAY), ZoneInfo(zone))
    return int((moment.utcoffset() or timedelta()).total_seconds())


@cache
def _changes(zone: str, span: int) -> tuple[int, ...]:
    """`zoneinfo` does not list them."""
    days = range(span * _SPAN - 1, (span + 1) * _SPAN - 1, DAY)
    return tuple(
        day + bisect_left(range(day, day + DAY), True, key=lambda at: _offset(zone, at) != before)
        for day in days
        if (before := _offset(zone, day)) != _offset(zone, day + DAY)
    )
