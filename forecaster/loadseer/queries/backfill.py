"""Keeps a query's archive filled: what is new first, then further and further back."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from loadseer.prometheus.client import Client
from loadseer.prometheus.decoding import Result
from loadseer.prometheus.ranges import MAX_HOSTS, MAX_RAW_SAMPLES, SCRAPE_SECONDS, BoundedClient
from loadseer.queries.archive import Part, QueryArchive, ResultRecord
from loadseer.queries.definition import Definition, Labels
from loadseer.queries.settings import Reduce
from loadseer.series.intervals import Intervals
from loadseer.series.values import Series

OVERLAP_SECONDS = 600  # asked for again with each new step, in case samples arrived late
LONGEST_BACKLOG_STEPS = 288
ROUND_STEPS = (24, 2016)  # the range; a round is about one request, so that a cycle can end
SERIES_READ = 3  # for each result: what is assumed, to size requests
REOPEN_SECONDS = (60, 3600)  # the range of waits before partial answers are asked for again


class QueryBackfill:
    def __init__(
        self,
        client: Client,
        definition: Definition,
        archive: QueryArchive,
        owns: Callable[[Labels], bool],
    ) -> None:
        self._client = client
        self._bounded = BoundedClient(client)
        self._definition = definition
        self._archive = archive
        self._owns = owns
        self._partly_fetched: dict[Part, Intervals] = defaultdict(Intervals)
        self._reopen_at = self._reopen_wait = 0

    @property
    def has_partial_history(self) -> bool:
        return any(self._partly_fetched.values())

    def instance_of(self, found: Labels) -> str:
        return found.get("instance", "") if self._definition.preset else ""

    def reopen(self, instance: str, since: float, now: int) -> None:
        """Silence may have been a backlog of remote writes, so it is asked for again."""
        step = self._definition.grid.step
        kept = Intervals.of(0, max(int(since // step), now // step - LONGEST_BACKLOG_STEPS))
        for reduce in self._definition.reduces:
            self._archive.fetched[reduce, instance] &= kept

    def reopen_all(self, instance: str) -> None:
        for reduce in self._definition.reduces:
            self._archive.fetched.pop((reduce, instance), None)

    def rounds(self, sizes: Counter[str], now: int) -> Iterator[tuple[int, int]]:
        """Each turn fetches the newest gap of some instances. `sizes` counts their results.

        It yields the steps that it covered, and those that were missing before it.
        """
        self._reopen_partial_answers(now)
        while gaps := self._gaps(sizes, now):
            missing = sum(b + 1 - a for spans in gaps.values() for a, b in spans.spans)
            stop = max(spans.spans[-1][1] for spans in gaps.values())
            behind = [part for part, spans in gaps.items() if spans.spans[-1][1] == stop]
            for reduce in self._definition.reduces:
                instances = [instance for of, instance in behind if of == reduce]
                instances.sort(key=lambda instance: gaps[reduce, instance].spans[-1][0])
                for skipped in range(0, len(instances), MAX_HOSTS):
                    batch = instances[skipped : skipped + MAX_HOSTS]
                    series = SERIES_READ * max(sum(map(sizes.__getitem__, batch)), 1)
                    first = self._first_of_round(gaps[reduce, batch[0]].spans[-1], series)
                    self._fetch(reduce, batch, first, stop, series)
                    covered = min(len(batch) * (stop + 1 - first), missing)
                    yield covered, missing
                    missing -= covered

    def is_complete(self, sizes: Counter[str], now: int) -> bool:
        return not self._gaps(sizes, now)

    def _gaps(self, sizes: Counter[str], now: int) -> dict[Part, Intervals]:
        grid, fetched = self._definition.grid, self._archive.fetched
        last = now // grid.step
        wanted = Intervals.of(max(last - grid.capacity + 1, 1), last)
        parts = ((reduce, instance) for reduce in self._definition.reduces for instance in sizes)
        gaps = {part: wanted - fetched[part] for part in parts}
        gaps = {part: gap and gap - self._partly_fetched[part] for part, gap in gaps.items()}
        return {part: gap for part, gap in gaps.items() if gap}

    def _first_of_round(self, gap: tuple[int, int], series: int) -> int:
        step, (fewest, most) = self._definition.grid.step, ROUND_STEPS
        steps = min(max(MAX_RAW_SAMPLES / series / max(step / SCRAPE_SECONDS, 1), fewest), most)
        overlap = min(math.ceil(OVERLAP_SECONDS / step), fewest // 2)
        return max(gap[0] - overlap, gap[1] + 1 - int(steps), 1)

    def _reopen_partial_answers(self, now: int) -> None:
        """At longer and longer intervals, as they may be most of the history."""
        if not self.has_partial_history:
            self._reopen_wait = 0
        elif not 0 < self._reopen_at - now <= self._reopen_wait:
            self._partly_fetched.clear()
            least, most = REOPEN_SECONDS
            self._reopen_wait = min(max(2 * self._reopen_wait, least), most)
            self._reopen_at = now + self._reopen_wait

    def _fetch(
        self, reduce: Reduce, instances: Sequence[str], first: int, last: int, series: int
    ) -> None:
        step, partial_before = self._definition.grid.step, self._client.partial_answers
        query = partial(self._definition.promql_of_steps, reduce)
        ends = range(first * step, last * step + 1, step)
        for result in self._bounded.results(query, instances, ends, series / len(instances)):
            if self._owns(result.labels):
                self._keep(reduce, result, ends)
        in_full = self._client.partial_answers == partial_before
        held = self._archive.fetched if in_full else self._partly_fetched
        for instance in instances:
            held[reduce, instance] |= Intervals.of(first, last)

    def _keep(self, reduce: Reduce, result: Result, ends: range) -> None:
        definition, records, step = self._definition, self._archive.records, ends.step
        # A back end that aligns, or is wrong, may answer for other times.
        usable = (result.times > ends[0] - step) & (result.times <= ends[-1])
        usable &= np.isfinite(result.values)
        places = np.ceil(result.times[usable] / step).astype(int)
        steps = Series.averaging(
            places, np.clip(result.values[usable], *definition.settings.bounds)
        )
        key = definition.key_of(result.labels)
        # Former results are kept, as they may return. The newest come first, and fill the room.
        if steps and key not in records and len(records) < 2 * definition.max_series:
            time = steps.last * step
            records[key] = ResultRecord(result.labels, float(steps.values[-1]), time, math.nan)
        if key in records:
            block = self._archive.blocks[reduce]
            held = block[key].window(steps.first, steps.last)
            if not ((held == steps.values) | np.isnan(steps.values)).all():
                records[key].revision += 1
            if records[key].silent_for == 0:
                block.write(key, steps)
            else:  # it takes no row, which would be as long as the whole history
                block.replace(key, block[key].merged(steps))
