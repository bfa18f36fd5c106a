"""What is replayed: hosts' load or any series, seen in one way."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from loadseer.hosts.between_steps import Progress
from loadseer.hosts.trace import Trace
from loadseer.queries.settings import Direction
from loadseer.queries.trace import QueryTrace
from loadseer.series.arrays import Floats
from loadseer.series.labelled import Grid
from loadseer.series.past import Past
from loadseer.series.values import NOT_NEGATIVE, Range, Series
from loadseer.text.prose import Unit, amount, quantity

Origins = list[tuple[int, int]]  # a place in the recording, and a time: Unix seconds plus its shift


class Watch(NamedTuple):
    """A limit, and the signal on which it is judged."""

    signal: str
    direction: Direction
    limit: float

    def excess(self, values: Floats | float) -> Floats:
        """How far they are past the limit."""
        above: Floats = np.asarray(values, float) - self.limit
        return above if self.direction == "above" else -above


class Words(NamedTuple):
    one: str
    many: str
    values: str
    limit: str
    largest: str

    def counted(self, count: int) -> str:
        return f"{count:,} {self.one if count == 1 else self.many}"


class Recording(ABC):
    """A host or a series goes by its place in `names`, and has one signal or more."""

    trace: Trace | QueryTrace
    grid: Grid
    names: Sequence[str]
    published: str  # the signal whose forecast is scored
    warm_up_steps: int
    words: Words
    unit: Unit = ""
    bounds: Range = NOT_NEGATIVE
    is_load: bool
    # Seconds between origins: the least that its source allows, and as `serve` would make them.
    finest: int
    pace: int
    fresh_for: int  # seconds for which the rules go by a forecast, if no newer one comes

    def values(self, place: int) -> Series:
        return self.series(place, self.published)

    def time_of(self, origin: int) -> int:
        """As its source has it."""
        return origin - self.trace.shift

    def as_served(self, origins: Origins, progress: Progress) -> Origins:
        """For each, the origin of what `serve` would then have shown. Only those can be replayed.

        That is the end of the step before, where no sample has come since.
        """
        return [(place, time - time % self.grid.step) for place, time in origins]

    def values_from(self, place: int, signal: str, origin: int) -> Floats:
        """Of the step that ends at the origin, and of each step ahead."""
        index = origin // self.grid.step
        return self.series(place, signal).window(index, index + self.grid.steps_ahead)

    def figure(self, value: float) -> str:
        """Never with an exponent."""
        if self.is_load:
            return "<0.001" if 0 < value < 0.001 else amount(value)
        if abs(value) < 1e-9 * self.sizes.max():
            value = 0
        if 0 < abs(value) < 1e-4 and self.unit != "ratio":
            digits = np.format_float_positional(value, 2, fractional=False, trim="-")
            return quantity(0, self.unit).replace("0", digits)
        return quantity(value, self.unit)

    @cached_property
    def sizes(self) -> Floats:
        """How large each one's values get, but for glitches."""
        series = map(self.values, range(len(self.names)))
        return np.array([np.nanquantile(abs(one.values), 0.99) if one else 0 for one in series])

    def alerts_on(self, place: int) -> bool:
        return bool(self.watches(place, 0))

    def has_tasks(self, place: int) -> bool:
        return False

    def min_duration(self, place: int) -> int:
        return 0

    def length(self, place: int, watch: Watch, origin: int, median: Floats) -> float:
        """Of what is past the limit or is expected to be, as `min_duration` sees it."""
        return math.inf

    @abstractmethod
    def further_limits(self, place: int, direction: Direction) -> list[float]:
        """Those that its own is compared with."""

    @abstractmethod
    def series(self, place: int, signal: str) -> Series: ...

    @abstractmethod
    def watches(self, place: int, origin: int) -> list[Watch]: ...

    @abstractmethod
    def past(self, places: Sequence[int], signal: str, origin: int) -> Past:
        """What `serve` would have handed the engine."""

    @abstractmethod
    def unusual_scores(self, place: int) -> Iterator[tuple[int, float]]:
        """The time and the score of each step that has one."""

    @abstractmethod
    def caveats(self, predictors: Sequence[str]) -> list[str]:
        """What it lacks, or assumes."""
