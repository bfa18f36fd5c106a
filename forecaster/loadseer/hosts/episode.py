"""The overload that a host is in or is likely to have: when, how surely, and why."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np

from loadseer.engine.engine import SeriesOutlook
from loadseer.engine.limits import LimitRisk
from loadseer.hosts.alerting import overload_length, stretches
from loadseer.hosts.causes import Culprit, Programs
from loadseer.hosts.host import HostHistory
from loadseer.hosts.routine import Routine, routine_of
from loadseer.series.arrays import Floats
from loadseer.series.calendar import DAY
from loadseer.series.labelled import Grid
from loadseer.text.prose import counted

RISING_STEPS, RISING_SHARE = 6, 0.1  # of the threshold, gained over so many steps
RECENTLY = 3600  # seconds
_OUTGROWN = {"": "", "size": ", but far higher", "end": ", but for longer"}


@dataclass(frozen=True)
class Episode:
    has_begun: bool
    start: float  # Unix time
    end: float  # NaN if none is in sight
    chance: float
    length: float  # seconds, as `min_duration` counts them
    routine: Routine
    culprits: list[Culprit]
    # It follows the times and a comma. It is a label, so it holds nothing that moves within a step.
    reason: str
    zone: timezone  # as it is at the start
    origin: float

    @property
    def sentence(self) -> str:
        """The alerts' template says the same."""
        start, end, zone = self._clock(self.start), self._clock(self.end), self.zone.tzname(None)
        if self.has_begun:
            times = f"Since {start} {zone}" + (f" and expected until {end}" if end else "")
        else:
            times = f"Expected {start} to {end}" if end else f"Expected from {start}"
            times += f" {zone} ({min(self.chance, 0.99):.0%})"
        return f"{times}{'' if end else ' with no end in sight'}, {self.reason}"

    def _clock(self, time: float) -> str:
        if math.isnan(time):
            return ""
        layout = "%b %d %H:%M" if abs(time - self.origin) > DAY / 2 else "%H:%M"
        return datetime.fromtimestamp(time, self.zone).strftime(layout)


def episode_of(
    history: HostHistory, name: str, forecast: SeriesOutlook, grid: Grid
) -> Episode | None:
    """On the series of that name. None unless an overload is present or likely."""
    risk, signal, origin = forecast.above, history.series(name), history.origin
    if not risk or math.isnan(risk.seconds_until):
        return None
    routine = routine_of(signal, origin, grid, risk.limit, risk.seconds_until, history.ignored)
    end = routine.usual_end
    if routine.outgrows == "end":
        end = math.nan  # a forecast goes by the same earlier days, and expects it at any moment
    elif routine.outgrows or not end > max(origin, routine.start):
        # Whoever is woken may go back to sleep on this, so an even chance is not enough.
        curves = forecast.band[2 if risk.is_past and routine.is_unusual else 1 :]
        end = _forecast_end(curves, risk, origin, routine.start, grid.step)
    length = overload_length(signal, origin, grid.step, forecast.median, risk.limit)
    culprits, cause = _cause(history, routine, risk.is_past, grid.step)
    if not (culprits or risk.is_past or routine.recurs):
        cause = _sign(history, name, risk.limit, grid.step)
    sentences = routine.evidence + _OUTGROWN[routine.outgrows], cause, counted(history.cpus, "CPU")
    moment = datetime.fromtimestamp(routine.start, ZoneInfo(grid.calendar.zone))
    return Episode(
        risk.is_past,
        routine.start,
        end,
        float(risk.chance[-1]),
        max(length, routine.usual_length),
        routine,
        culprits,
        " ".join(f"{one}." for one in sentences if one),
        timezone(moment.utcoffset() or timedelta(), moment.tzname() or ""),
        origin,
    )


def _forecast_end(curves: Floats, risk: LimitRisk, origin: float, start: float, step: int) -> float:
    """Where the timing is unsure the median stays low, and only the band's top shows the end."""
    first = 0 if risk.is_past else max(math.ceil((start - origin) / step) + 1, 0)
    for values in curves:
        stops = stretches(values[first:] > risk.limit)[1] + first
        if len(stops):
            end = round(origin / step + max(stops[0] - 1, 1)) * step
            return math.nan if stops[0] == len(values) else max(end, start + step)
    return start + step


def _cause(
    history: HostHistory, routine: Routine, has_begun: bool, step: int
) -> tuple[list[Culprit], str]:
    if history.tasks is None:
        return [], "Its tasks are not watched" if has_begun and not routine.recurs else ""
    origin, start = history.origin, routine.start
    programs = Programs(history.tasks, origin, history.cpus, step)
    if not has_begun:
        found = programs.behind(routine.earlier) or programs.due_at(start)
        return found, _said(found, "is due then", "are due then")
    # As of the last whole step, so that tasks which come and go do not change the reason.
    time = origin // step * step if origin // step * step > start else origin
    if routine.outgrows and (found := programs.beyond(routine.earlier, time)):
        return found, _said(found, "uses more than usual", "use more than usual")
    found = programs.begun_with(start, time)
    return found, _said(found, "brought it", "brought it") or "No single task explains it"


def _said(culprits: list[Culprit], of_one: str, of_several: str) -> str:
    names = " and ".join(map(str, culprits))
    return names and f"{names} {of_several if culprits[1:] else of_one}"


def _sign(history: HostHistory, name: str, limit: float, step: int) -> str:
    """What else speaks for an overload, in the whole steps so far."""
    last, signal, words = int(history.origin // step), history.series(name), name.replace("_", " ")
    if (signal.window(last - RECENTLY // step + 1, last) > limit).any():
        return "It was overloaded within the last hour"
    recent = signal.window(last - RISING_STEPS, last)
    if recent[-1] - recent[0] > RISING_SHARE * limit and (np.diff(recent) > 0).mean() > 0.8:
        return f"Its {words} has been rising steadily"
    if recent[-1] > (1 - RISING_SHARE) * limit:
        return f"Its {words} is already close to the threshold"
    return "There is no evidence of a cause"
