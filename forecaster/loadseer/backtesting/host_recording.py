"""Hosts' load and run queues, for a replay."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from loadseer.backtesting.recording import Origins, Recording, Watch, Words
from loadseer.engine.unusual import replayed_scores
from loadseer.hosts.alerting import overload_length
from loadseer.hosts.between_steps import Moments, Progress
from loadseer.hosts.host import LOAD, HostHistory, past_of
from loadseer.hosts.routine import Routine, routine_of
from loadseer.hosts.settings import FleetRules
from loadseer.hosts.trace import Trace
from loadseer.hosts.usual import concern_in_a_trace
from loadseer.queries.settings import Direction
from loadseer.series.arrays import Floats
from loadseer.series.labelled import Grid
from loadseer.series.past import Past
from loadseer.series.values import Series
from loadseer.text.prose import counted

FRESH_STEPS = 3  # after which the shipped rules take a host's forecast to be stale
HIGHER = (4 / 3, 2)  # times the configured threshold: those that it is compared with


def higher_thresholds(per_cpu: float | None) -> list[float]:
    """
    >>> higher_thresholds(1.5), higher_thresholds(0.7)
    ([2.0, 3.0], [0.93, 1.4])
    """
    return [float(f"{per_cpu * factor:.2g}") for factor in HIGHER] if per_cpu else []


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
