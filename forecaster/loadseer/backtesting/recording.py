"""What is replayed: hosts' load or any series, seen in one way."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from loadseer.engine.unusual import replayed_scores
from loadseer.hosts.alerting import overload_length
from loadseer.hosts.between_steps import Moments, Progress
from loadseer.hosts.host import LOAD, HostHistory, past_of
from loadseer.hosts.routine import Routine, routine_of
from loadseer.hosts.settings import FleetRules
from loadseer.hosts.trace import Trace
from loadseer.hosts.usual import concern_in_a_trace
from loadseer.queries.forecaster import labelled_series
from loadseer.queries.settings import DIRECTIONS, Direction, Reduce
from loadseer.queries.trace import QueryTrace
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.labelled import Grid
from loadseer.series.past import Past
from loadseer.series.values import NOT_NEGATIVE, Range, Series
from loadseer.text.prose import Unit, amount, counted, quantity

Origins = list[tuple[int, int]]  # a place in the recording, and a time: Unix seconds plus its shift

FRESH_STEPS = 3  # after which the shipped rules take a host's forecast to be stale
HIGHER = (4 / 3, 2)  # times the configured threshold: those that it is compared with
FURTHER = (0.5, 0.9)  # for a series, these quantiles of the values that were past its limit


def higher_thresholds(per_cpu: float | None) -> list[float]:
    """
    >>> higher_thresholds(1.5), higher_thresholds(0.7)
    ([2.0, 3.0], [0.93, 1.4])
    """
    return [float(f"{per_cpu * factor:.2g}") for factor in HIGHER] if per_cpu else []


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


class HostRecording(Recording):
    trace: Trace
    published, is_load = LOAD, True
    words = Words("host", "hosts", "load", "overload", "busiest")

    def __init__(
        self,
        trace: Trace,
        grid: Grid,
        rules: FleetRules,
        refresh: int | None = None,
        selector: str = "",
    ) -> None:
        """Without the `refresh` of `serve`, it is taken to forecast once a step."""
        self.trace, self.grid, self._rules = trace, grid, rules
        self.overload, self.selector = rules.overload, selector
        self.fresh_for = min(
            rules.states.stale_steps * grid.step, max(FRESH_STEPS * grid.step, 300)
        )
        self.names = [history.host.name for history in trace.hosts]
        self.warm_up_steps = rules.states.warm_up_steps
        self._thresholds = list(map(rules.overload.threshold_of, trace.hosts))
        self._moments: dict[int, Moments] = {}
        self.finest = self.pace = grid.step
        if trace.fine:
            self.finest, refresh = trace.fine.spacing, refresh or grid.step
            self.pace = min(max(round(self.finest / refresh), 1) * refresh, grid.step)

    def as_served(self, origins: Origins, progress: Progress) -> Origins:
        step, between = self.grid.step, defaultdict(list)
        for place, time in origins:
            if time % step:
                between[place].append(time)
        if not (self.trace.fine and between):
            return super().as_served(origins, progress)
        wanted = [(self.trace.hosts[place], np.unique(times)) for place, times in between.items()]
        found = self.trace.fine.moments(wanted, self.grid, progress)
        self._moments = dict(zip(between, found, strict=True))
        known = {(place, t) for place, one in self._moments.items() for t in one.times.tolist()}
        return [(at, time if (at, time) in known else time - time % step) for at, time in origins]

    def values_from(self, place: int, signal: str, origin: int) -> Floats:
        if origin % self.grid.step:
            return self._moments[place].scored_from(signal, origin, self.grid.step)
        return super().values_from(place, signal, origin)

    def _history(self, place: int, origin: int) -> HostHistory:
        if origin % self.grid.step:
            return self._moments[place].history_at(origin, self.grid.step)
        # The same tasks at every origin, or the engine would work out its trials twice.
        return self._moments[place].history if place in self._moments else self.trace.hosts[place]

    def series(self, place: int, signal: str) -> Series:
        return self.trace.hosts[place].series(signal)

    def watches(self, place: int, origin: int) -> list[Watch]:
        if math.isnan(threshold := self._thresholds[place]):
            return []
        index = math.ceil(origin / self.grid.step)
        signal = self._rules.overload_signal(self._history(place, origin), index)
        return [Watch(signal, "above", threshold)]

    def alerts_on(self, place: int) -> bool:
        return super().alerts_on(place) and self.overload.alerts_for(self.trace.hosts[place].host)

    def has_tasks(self, place: int) -> bool:
        return bool(self.trace.hosts[place].tasks)

    def min_duration(self, place: int) -> int:
        return self.overload.min_duration_of(self.trace.hosts[place].host)

    def length(self, place: int, watch: Watch, origin: int, median: Floats) -> float:
        signal = self._history(place, origin).series(watch.signal)
        return overload_length(signal, origin, self.grid.step, median, watch.limit)

    def routine(self, place: int, origin: int, limit: float, seconds_until: int) -> Routine:
        history, (watch,) = self._history(place, origin), self.watches(place, origin)
        signal = history.series(watch.signal)
        return routine_of(signal, origin, self.grid, limit, seconds_until, history.ignored)

    def further_limits(self, place: int, direction: Direction) -> list[float]:
        history = self.trace.hosts[place]
        per_cpu = self.overload.per_cpu(history.host)
        return [threshold * history.cpus for threshold in higher_thresholds(per_cpu)]

    def past(self, places: Sequence[int], signal: str, origin: int) -> Past:
        histories = [self._history(place, origin) for place in places]
        thresholds = [self._thresholds[place] for place in places]
        return past_of(histories, signal, origin, self.grid, thresholds)

    def unusual_scores(self, place: int) -> Iterator[tuple[int, float]]:
        history = self.trace.hosts[place]
        concern = concern_in_a_trace(history, self.grid.step)
        return replayed_scores(history.load, self.grid, concern, history.ignored)

    def caveats(self, predictors: Sequence[str]) -> list[str]:
        def on(count: int) -> str:
            return "" if count == len(hosts) else f" on {counted(count, 'host')}"

        hosts, found = self.trace.hosts, []
        if uncounted := sum(math.isnan(history.cpus) for history in hosts):
            found.append(
                f"Overload is not scored{on(uncounted)}: there is no CPU count. "
                "Give one with --cpus."
            )
        if silenced := sum(not self.alerts_on(place) for place in range(len(hosts))) - uncounted:
            found.append(f"Overload is not scored{on(silenced)}: the config switches it off.")
        unwatched = sum(history.tasks is None for history in hosts)
        if unwatched and {"process_search", "runtime", "nn_selector"}.intersection(predictors):
            found.append(
                f"With no tasks{on(unwatched)}, process_search and runtime fall back to similarity."
            )
        return found


class QueryRecording(Recording):
    """Its signals are what a step is reduced to: its mean, max or min."""

    trace: QueryTrace
    is_load = False
    words = Words("series", "series", "values", "limit", "largest")

    def __init__(self, trace: QueryTrace) -> None:
        definition = self._definition = trace.definition
        self.trace, self.grid, self.published = trace, definition.grid, definition.reduce
        self.names, self._results = list(trace.results), list(trace.results.values())
        self.warm_up_steps = definition.states.warm_up_steps
        self.finest = self.pace = self.grid.step
        self.fresh_for = max(definition.fresh_for, self.grid.step)
        self.unit, self.bounds = definition.settings.unit, definition.settings.bounds
        self._reduces: dict[str, Reduce] = {
            reduce: reduce for reduce in definition.forecast_reduces
        }
        self._blocks: dict[str, Block] = {}
        for reduce in definition.forecast_reduces:
            self._blocks[reduce] = Block({one.key: one.steps[reduce] for one in self._results})

    def series(self, place: int, signal: str) -> Series:
        return self._blocks[signal][self._results[place].key]

    def watches(self, place: int, origin: int) -> list[Watch]:
        return [
            Watch(self._definition.judged_on(direction), direction, float(np.float32(limit)))
            for direction in DIRECTIONS
            if not math.isnan(limit := self._results[place].limit(direction))
        ]

    def further_limits(self, place: int, direction: Direction) -> list[float]:
        return self._further_limits.get(direction, [])

    @cached_property
    def _further_limits(self) -> dict[Direction, list[float]]:
        """Only of a limit that all share. They are short numbers, and inside the range."""
        further, places = {}, range(len(self.names))
        watches = {watch for place in places for watch in self.watches(place, 0)}
        for watch in watches:
            is_shared = sum(one.direction == watch.direction for one in watches) == 1
            if not (is_shared and self._definition.settings.limit(watch.direction) is not None):
                continue
            everything = (self.series(place, watch.signal).values for place in places)
            passed = np.concatenate([one[watch.excess(one) > 0] for one in everything])
            if not len(passed):
                continue
            levels = [share if watch.direction == "above" else 1 - share for share in FURTHER]
            found = np.quantile(passed, levels)
            limits = np.array([f"{one:.3g}" for one in found], np.float32).astype(float)
            inside = (self.bounds[0] < limits) & (limits < self.bounds[1])
            limits = limits[inside & (watch.excess(limits) > 0)]
            further[watch.direction] = list(dict.fromkeys(limits.tolist()))
        return further

    def past(self, places: Sequence[int], signal: str, origin: int) -> Past:
        reduce, index = self._reduces[signal], origin // self.grid.step
        batch = [labelled_series(self._definition, self._results[p], reduce, index) for p in places]
        return Past.of(self._blocks[signal], batch, self.grid)

    def unusual_scores(self, place: int) -> Iterator[tuple[int, float]]:
        concern, ignored = self._definition.concern, self._results[place].ignored
        return replayed_scores(self.values(place), self.grid, concern, ignored)

    def caveats(self, predictors: Sequence[str]) -> list[str]:
        limits, found = list(map(self._definition.settings.limit, DIRECTIONS)), []
        free = sum(not self.watches(place, 0) for place in range(len(self.names)))
        if free == len(self.names) and not any(limits):
            found.append("Alerts are not scored: there is no limit. Give --above or --below.")
        elif free:
            found.append(f"Alerts are not scored on {self.words.counted(free)} with no limit.")
        if any(isinstance(limit, str) for limit in limits):
            found.append("A limit that is a query is taken to have always had its present value.")
        return found
