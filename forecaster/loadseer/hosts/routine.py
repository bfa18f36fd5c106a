"""Whether an overload recurs at its time, and keeps to its usual size and end."""

import math
from calendar import day_name
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from loadseer.hosts.alerting import KEEP_FIRING_FOR, stretches
from loadseer.series.arrays import Bools, Floats
from loadseer.series.calendar import DAY
from loadseer.series.ignored import touched
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid
from loadseer.series.values import Series

DAYS, WEEKS = 14, 5  # that are looked back on
EARLY, LATE = 1800, 3600  # seconds by which a run may miss its time
NEAR = 0.8  # of the threshold: a daily rise to this is the same job, on a lighter day
LARGER = 1.5  # than the usual peak
LONGER, GRACE = 0.25, 900  # past the usual end: that share of the usual length, or these seconds
CONSTANT_DAYS, CONSTANT_SHARE = 3, 0.9
_BACK = np.r_[1 : DAYS + 1, DAYS + 7 : 7 * WEEKS + 1 : 7]  # days

Growth = Literal["", "size", "end"]


@dataclass(frozen=True)
class Routine:
    recurs: bool | None  # None with too little history to tell
    evidence: str  # in words, to follow the overload's times and a comma
    start: float  # Unix time: as measured, or else as usual, or else as forecast
    earlier: tuple[tuple[float, float], ...] = ()  # the start and end of the runs that it repeats
    usual_end: float = math.nan
    outgrows: Growth = ""
    precedents: int = 0  # earlier days with an overload at about the times that are forecast
    usual_length: float = 0  # seconds above the limit without a break, of one that is ahead

    @property
    def is_unusual(self) -> bool:
        return self.recurs is False or bool(self.outgrows)


def routine_of(
    signal: Series,
    origin: float,
    grid: Grid,
    limit: float,
    seconds_until: float,
    ignored: Intervals = NEVER,
) -> Routine:
    """Of the overload that is present, or that is forecast in `seconds_until`."""
    step, last = grid.step, math.ceil(origin / grid.step)
    first = max(last - min((7 * WEEKS + 2) * DAY // step, grid.capacity - 1), signal.first)
    measured = values = signal.window(first, last)
    if ignored:
        values = np.where(touched(ignored, np.arange(first, last + 1) * step, step), np.nan, values)
    history = _History(values, (first - 1) * step, origin, grid)
    runs = history.runs(limit)
    is_present = seconds_until == 0
    if is_present:
        begun = replace(history, values=measured).runs(limit).start if ignored else runs.start
        start = float(begun[-1]) if len(begun) else history.last_place
    else:
        start = (origin + seconds_until - step) // step * step
    # The step under way is a moving mean, which can rise higher than any on the grid.
    finished = measured[: len(measured) - bool(origin % step)]
    level = float(np.nansum(finished[-1:])) if is_present else math.nan

    if constant := _constant(history, runs, start, level):
        return constant
    days = _Days(history, runs, start)
    if is_present:
        return _judged(history, days, limit, level)
    reach = origin - EARLY, origin + grid.horizon + EARLY
    routine = _judged(history, days, limit, level)
    lengths = np.array([history.unbroken(*run, limit) for run in routine.earlier] or [0])
    return replace(
        routine, precedents=days.overloaded_within(*reach), usual_length=_middle(lengths)
    )


class _Runs(NamedTuple):
    start: Floats  # Unix times
    end: Floats


@dataclass(frozen=True)
class _History:
    values: Floats
    since: float  # Unix time at which the first step starts
    origin: float
    grid: Grid

    @property
    def last_place(self) -> float:
        return self.origin // self.grid.step * self.grid.step

    def runs(self, level: float) -> _Runs:
        """A dip that would not end an alert does not end a run."""
        step = self.grid.step
        start, end = (self.since + step * edges for edges in stretches(self.values > level))
        joined = np.flatnonzero(start[1:] - end[:-1] <= KEEP_FIRING_FOR)
        return _Runs(np.delete(start, joined + 1), np.delete(end, joined))

    def between(self, start: float, end: float) -> Floats:
        first, stop = (max(int(time - self.since) // self.grid.step, 0) for time in (start, end))
        return self.values[first:stop]

    def knows(self, times: Floats) -> Bools:
        places = ((times - self.since) // self.grid.step).astype(int)
        inside = (places >= 0) & (places < len(self.values))
        return np.asarray(inside & np.isfinite(self.values[places * inside]))

    def unbroken(self, start: float, end: float, level: float) -> int:
        """The longest stretch above that level, in seconds."""
        starts, stops = stretches(self.between(start, end) > level)
        return int((stops - starts).max(initial=0)) * self.grid.step

    def peak(self, start: float, end: float) -> float:
        """A brief run may have been split between two steps."""
        values = self.between(start, end)
        return float(values.sum() if len(values) <= 2 else np.fmax.reduce(values))


def _constant(history: _History, runs: _Runs, start: float, level: float) -> Routine | None:
    """A host that is nearly always overloaded has no usual end."""
    now = history.last_place
    since = max(now - CONSTANT_DAYS * DAY, history.since)
    overloaded = (runs.end.clip(since, now) - runs.start.clip(since, now)).sum()
    if overloaded < CONSTANT_SHARE * DAY:
        return None
    known = np.isfinite(history.between(since, now)).sum() * history.grid.step
    older = history.between(since, now - (now - since) / 3)
    if overloaded < CONSTANT_SHARE * known or not np.isfinite(older).any():
        return None
    days = round((now - since) / DAY)
    evidence = f"as for nearly all of the last {f'{days} days' if days > 1 else 'day'}"
    outgrows: Growth = "size" if level > LARGER * np.fmax.reduce(older) else ""
    return Routine(True, evidence, start, outgrows=outgrows)


class _Count(NamedTuple):
    among: Bools
    hits: int
    known: int
    words: str

    @property
    def recurs(self) -> bool:
        return self.hits >= 2 and self.hits >= self.known / 2


class _Days:
    """What happened at one time of day on earlier days, the nearest first."""

    def __init__(self, history: _History, runs: _Runs, time: float, by_start: bool = False) -> None:
        calendar, step = history.grid.calendar, history.grid.step
        self.time, self._runs = time, runs
        on_utc, offset = time - _BACK * DAY, calendar.offset(time)
        on_the_wall = on_utc + offset - calendar.offsets(on_utc)
        run, hit = _nearest(runs, on_the_wall, step, by_start)
        self.then = on_the_wall
        if (on_utc != on_the_wall).any():  # the job may keep to UTC when the clocks change
            utc_run, utc_hit = _nearest(runs, on_utc, step, by_start)
            self.then, run = np.where(hit, on_the_wall, on_utc), _Runs(*np.where(hit, run, utc_run))
            hit = hit | utc_hit
        self.run, self.hit = run, hit
        days = int(time + offset) // DAY - np.r_[0, _BACK]
        holidays = calendar.are_holidays(days) if calendar.holidays else np.zeros(len(days), bool)
        self._weekdays, self._holidays = (days + 3) % 7, holidays  # 1970 began on a Thursday
        self.known = hit | (history.knows(on_the_wall) & ~holidays[1:])

    def overloaded_within(self, since: float, until: float) -> int:
        shift = self.then - self.time
        begun = self._runs.start.searchsorted(until + shift)
        return int((begun > self._runs.end.searchsorted(since + shift)).sum())

    def count(self, among: Bools, noun: str, most: int = DAYS) -> _Count:
        among = among & (among.cumsum() <= most)
        hits, known = int(self.hit[among].sum()), self.known[among]
        span = int(np.flatnonzero(known).max(initial=-1)) + 1
        if span == 1:
            return _Count(among, hits, 1, f"the last {noun.replace('days', 'day')}")
        return _Count(among, hits, int(known.sum()), f"{hits or 'none'} of the last {span} {noun}")

    @property
    def daily(self) -> _Count:
        return self.count(_BACK <= DAYS, "days")

    @property
    def weekly(self) -> _Count:
        return self.count(_BACK % 7 == 0, f"{day_name[self._weekdays[0]]}s")

    def alike(self) -> Iterator[tuple[Bools, str]]:
        """Cron knows no holidays, so a holiday is like its weekday, and like days off."""
        is_off = ((self._weekdays >= 5) | self._holidays)[1:]
        if self._weekdays[0] < 5:
            yield (_BACK <= DAYS) & ~is_off, "working days"
        if self._weekdays[0] >= 5 or self._holidays[0]:
            yield (_BACK <= DAYS) & is_off, "days off"

    def skipped(self) -> _Count | None:
        """Days like this one, if the overload has passed them over since its second time."""
        established = _BACK[self.hit][:-1].max(initial=0) > _BACK
        if self._holidays[0]:
            return None
        for count in (*(self.count(*kind) for kind in self.alike()), self.weekly):
            passed_over = (count.among & established & self.known).any()
            if passed_over and not count.hits and count.known >= 2:
                return count
        return None

    def pattern(self) -> _Count | None:
        """The plainest that holds. A new job makes one in three days, or in two weeks."""
        if self.skipped():
            return None
        kinds = [(_BACK <= DAYS, "days"), *self.alike()]
        counts = [*(self.count(*kind) for kind in kinds), self.weekly]
        recurring = [count for count in counts if count.recurs]
        best = max(recurring, key=lambda one: min(one.hits / one.known, 0.8), default=None)
        weeks = self.count(_BACK % 7 == 0, f"{day_name[self._weekdays[0]]}s", 2)
        streaks = [*((self.count(*kind, 3), 3) for kind in kinds), (weeks, 2)]
        return best or next((count for count, length in streaks if count.hits == length), None)


def _nearest(runs: _Runs, times: Floats, step: int, by_start: bool) -> tuple[_Runs, Bools]:
    """For each time, the run that holds it or starts closest to it, and whether that is close."""
    if not len(runs.start):
        return _Runs(times, times), np.zeros(len(times), bool)
    late = times[:, None] - runs.start
    inside = (late >= 0) & (times[:, None] < runs.end) & (not by_start)
    close = inside | ((late >= -max(EARLY, step)) & (late <= max(LATE, step)))
    best = np.where(close, abs(late) * ~inside, np.inf).argmin(axis=1)
    return _Runs(runs.start[best], runs.end[best]), np.asarray(close.any(axis=1))


def _judged(history: _History, days: _Days, limit: float, level: float) -> Routine:
    if count := days.pattern():
        return _repeating(history, days, count, f"as on {count.words}", level)
    near = _Days(history, history.runs(NEAR * limit), days.time, by_start=True)
    if count := near.pattern():
        evidence = f"with a rise to about its threshold at this time on {count.words}"
        return _repeating(history, near, count, evidence, level)
    daily, weekly = days.daily, days.weekly
    if not daily.known or any(one.hits == one.known == 1 for one in (daily, weekly)):
        return Routine(None, "with too little history to tell whether that is routine", days.time)
    if daily.known == 1:
        return Routine(False, "unlike the one earlier day that is known", days.time)
    count = days.skipped() if daily.recurs else None
    words = (count or daily).words
    only = "" if words.startswith("none") else "only "
    return Routine(False, f"which has happened at this time on {only}{words}", days.time)


def _repeating(history: _History, days: _Days, count: _Count, words: str, level: float) -> Routine:
    hits, is_present = count.among & days.hit, not math.isnan(level)
    earlier = tuple(zip(days.run.start[hits].tolist(), days.run.end[hits].tolist(), strict=True))
    starts, ends = (edge[hits] + days.time - days.then[hits] for edge in days.run)
    start = days.time if is_present else max(_middle(starts), history.last_place)
    usual_start, length = _middle(starts), _middle(ends - starts)
    delay = min(max(start - usual_start, 0), LATE)

    def most(values: Floats) -> float:
        """One earlier incident must not raise it, but a weekly full run does."""
        highest = np.sort(values)[-2 if len(values) >= 5 else -1]
        on_this_weekday = values[_BACK[hits] % 7 == 0]
        return float(max(highest, on_this_weekday.min() if len(on_this_weekday) else highest))

    outgrows: Growth = ""
    if is_present:
        grace = max(LONGER * length, GRACE, history.grid.step)
        if level > LARGER * most(np.array([history.peak(*run) for run in earlier])):
            outgrows = "size"
        elif history.origin > most(ends) + delay + grace:
            outgrows = "end"
    return Routine(True, words, start, earlier, _middle(ends) + delay, outgrows)


def _middle(values: Floats) -> float:
    """One of them, so that a time stays on the grid."""
    return float(np.sort(values)[len(values) // 2])
