"""A labelled series, and the grid that it lies on."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from loadseer.series.calendar import PLAIN, Calendar
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.tasks import Tasks
from loadseer.series.values import ANY_NUMBER, Range

SeriesKey = tuple[tuple[str, str], ...]  # its labels

MAX_STEP = 86400
MAX_STEPS_AHEAD = 720
MAX_CAPACITY = 1_000_000


class Grid(NamedTuple):
    """Times are places on a grid: whole steps since 1970. A value is of the step ending there."""

    step: int  # seconds
    steps_ahead: int  # that are forecast
    capacity: int  # steps of history that are kept
    calendar: Calendar = PLAIN

    @property
    def horizon(self) -> int:
        return self.steps_ahead * self.step


@dataclass(frozen=True, eq=False, slots=True)
class LabelledSeries:
    """All that the engine is told of a series, beside its values. NaN is none, or unknown."""

    key: SeriesKey
    origin: float  # Unix time at which its newest value ends, maybe between two places
    range: Range = ANY_NUMBER
    above: float = math.nan  # limits
    below: float = math.nan
    # Context, for a series that tasks make up.
    cpus: float = math.nan
    tasks: Tasks | None = None
    ignored: Intervals = NEVER  # Unix seconds that no predictor is shown
