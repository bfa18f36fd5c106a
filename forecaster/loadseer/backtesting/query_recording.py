"""A query's results, for a replay."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from loadseer.backtesting.recording import Recording, Watch, Words
from loadseer.engine.unusual import replayed_scores
from loadseer.queries.forecaster import labelled_series
from loadseer.queries.settings import DIRECTIONS, Direction, Reduce
from loadseer.queries.trace import QueryTrace
from loadseer.series.block import Block
from loadseer.series.past import Past
from loadseer.series.values import Series

FURTHER = (0.5, 0.9)  # for a series, these quantiles of the values that were past its limit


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
