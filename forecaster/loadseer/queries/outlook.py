"""What is concluded about a query's results: all that gauges, JSON and pages show."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadseer.engine.limits import LIKELY
from loadseer.engine.track_record import capacity_for
from loadseer.engine.unusual import FEWEST_DAYS, Judgement
from loadseer.hosts.outlook import State
from loadseer.queries.definition import Definition
from loadseer.queries.history import ResultHistory
from loadseer.queries.settings import DIRECTIONS, Direction, Reduce
from loadseer.series.arrays import Floats
from loadseer.series.calendar import DAY
from loadseer.series.labelled import Grid
from loadseer.text.prose import format_duration, format_span

FEWEST_TRIALS = 2


@dataclass(frozen=True, slots=True, eq=False)
class Projection:
    """A result's forecast. It is kept until a step ends, or a reading shows it to be outdated."""

    predictor: str
    origin: int  # Unix time: the end of the last finished step, or of the one under way
    step: int
    bands: Mapping[Reduce, Floats]  # (lower, median, upper) x steps, from one step on
    peak: Floats  # percentiles of the highest value
    chances: Mapping[Direction, Floats]  # of passing that limit up to each step
    likely_at: Mapping[Direction, float]  # Unix time at which that passes a half, or NaN
    is_warm: bool
    trials: int  # in its track record; with fewer than two it has none, and the next two are NaN
    relative_error: float
    coverage: float

    def time_of(self, ahead: int) -> int:
        return self.origin + ahead * self.step


class Crossing(NamedTuple):
    direction: Direction
    limit: float
    is_past: bool  # by the newest reading
    chances: Floats | None  # up to each step ahead; None until there is a forecast
    time: float  # Unix time at which it is expected, or of the reading that is past it; else NaN

    def chance_by(self, ahead: int) -> float:
        """0 steps ahead is the present, and -1 the horizon. NaN is unknown."""
        if self.is_past or ahead == 0:
            return float(self.is_past)
        return math.nan if self.chances is None else float(self.chances[ahead - (ahead > 0)])

    def seconds_from(self, now: float) -> float:
        """0 only while it is past the limit."""
        return (
            0 if self.is_past else self.time if math.isnan(self.time) else max(self.time - now, 1)
        )


@dataclass(frozen=True, slots=True)
class ResultOutlook:
    history: ResultHistory
    projection: Projection | None  # None until its history has come and its turn with it
    valid_until: float
    judgement: Judgement | None = None  # of its last finished step, if the series has `unusual`

    def usual(self, now: float) -> Judgement | None:
        return None if now > self.valid_until else self.judgement

    def state(self, now: float) -> State:
        if now > self.valid_until:
            return "stale"
        return "ok" if self.projection and self.projection.is_warm else "warming_up"

    @property
    def crossings(self) -> list[Crossing]:
        """One for each limit that it has."""
        history, projection, crossings = self.history, self.projection, []
        for direction in DIRECTIONS:
            if not math.isnan(limit := history.limit(direction)):
                chances = projection.chances.get(direction) if projection else None
                time = projection.likely_at.get(direction, math.nan) if projection else math.nan
                if is_past := history.is_past(direction):
                    time = history.data_time
                crossings.append(Crossing(direction, limit, is_past, chances, time))
        return crossings

    @property
    def first_crossing(self) -> Crossing | None:
        """The limit that is passed first, or else the one that is likeliest to be."""
        return min(self.crossings, key=_urgency, default=None)

    def urgency(self, now: float) -> tuple[bool, float, float]:
        """Sorts by how soon a limit is passed, then by its chance, and stale results last."""
        crossing = self.first_crossing
        time, doubt = _urgency(crossing) if crossing else (math.inf, 1)
        return self.state(now) == "stale", time, doubt


def needed_for_a_record(grid: Grid) -> str:
    """
    >>> needed_for_a_record(Grid(3600, 168, 504))
    'a history setting of 29d or more'
    """
    least = capacity_for(FEWEST_TRIALS, grid.steps_ahead)
    if grid.capacity < least:
        unit = DAY if least * grid.step > DAY else grid.step
        history = math.ceil(least * grid.step / unit) * unit
        return f"a history setting of {format_duration(history)} or more"
    return f"more than {format_span(FEWEST_TRIALS * grid.horizon)} of history, for two trials"


def needed_for_a_score(grid: Grid) -> str:
    """
    >>> needed_for_a_score(Grid(300, 12, 288))
    'a history setting of more than 3d'
    """
    if grid.capacity * grid.step <= FEWEST_DAYS * DAY:
        return f"a history setting of more than {FEWEST_DAYS}d"
    return f"a last step that is not ignored, and the same time on {FEWEST_DAYS} earlier days"


def _urgency(crossing: Crossing) -> tuple[float, float]:
    time = 0 if crossing.is_past else math.inf if math.isnan(crossing.time) else crossing.time
    return time, -float(np.nan_to_num(crossing.chance_by(-1)))


def likely_at(chances: Floats, origin: int, step: int) -> float:
    likely = chances > LIKELY
    return origin + (int(likely.argmax()) + 1) * step if likely.any() else math.nan


@dataclass(frozen=True)
class QueryOutlook:
    definition: Definition
    time: int = 0  # of the cycle that made it
    results: tuple[ResultOutlook, ...] = ()
    notices: tuple[str, ...] = ()
    answered: bool | None = None  # None before the first cycle
    prometheus_up: bool | None = None
