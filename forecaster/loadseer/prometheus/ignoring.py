"""Reads the times that `calendar.ignore` leaves out, and keeps them for as long as history."""

import hashlib
import logging
import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from loadseer.prometheus.client import Client, PrometheusError, QueryError
from loadseer.prometheus.decoding import Result
from loadseer.prometheus.marks import NO_MARKS, Marks
from loadseer.prometheus.ranges import BoundedClient
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid, SeriesKey
from loadseer.series.store import read_state, write_state
from loadseer_common.errors import UserError

LONGEST_SPACING = 300  # seconds between evaluations
ROUND = 2000  # evaluations in one request
SERIES_READ = 100  # what is assumed, to size requests
LATE = 3  # the newest evaluations are made again, since samples may come late
FETCH_SECONDS = 10  # the most that a cycle spends on older times
WAIT_SECONDS = 5  # for another thread's answer, before the last one is used
SAVE_SECONDS = 3600  # between saves that hold no new mark

Reading = tuple[Marks, tuple[str, ...]]  # with notices
Ignoring = Callable[[int | None], Reading]  # as of a Unix time; without one, the last reading

log = logging.getLogger(__name__)


def nothing_ignored(now: int | None) -> Reading:
    return NO_MARKS, ()


def spacing_for(grid: Grid) -> int:
    return min(grid.step, LONGEST_SPACING)


class IgnoredTimes:
    """Shared by the threads of all hosts and series whose steps allow the same spacing.

    What is marked at an evaluation began after the one before and ends before the next, so it
    marks the time on both sides.
    """

    def __init__(self, query: str, spacing: int, folder: Path | None = None) -> None:
        self._query, self._spacing = query, spacing
        self._marked: dict[SeriesKey, Intervals] = {}  # Unix seconds
        self._fetched = NEVER  # evaluations, counted from 1970
        self._depth = 0  # evaluations that the longest history needs
        self._last: Reading = NO_MARKS, ()
        self._complete_at: int | None = None
        self._reading = threading.Lock()
        self._saved: dict[SeriesKey, Intervals] = {}
        self._next_save = -math.inf
        self._save_has_failed = False
        digest = hashlib.sha256(query.encode()).hexdigest()[:8]
        self._path = folder and folder / f"ignored-{digest}-{spacing}s.npz"
        try:
            if self._path and (stored := read_state(self._path, _decoded)):
                self._marked, self._fetched = stored
                self._last = Marks(self._marked), ()
        except UserError as error:
            log.warning("%s. Until then, ignored times are not kept", error)
            self._path = None

    def reader(self, client: Client, grid: Grid, seconds: float = FETCH_SECONDS) -> Ignoring:
        """For one thread. A query that fails is a notice, and what is known still applies."""
        depth, bounded = grid.capacity * grid.step // self._spacing + 1, BoundedClient(client)
        if depth > self._depth:
            self._depth, self._complete_at = depth, None

        def read(now: int | None) -> Reading:
            if now is not None and self._reading.acquire(timeout=WAIT_SECONDS):
                try:
                    if now != self._complete_at:
                        self._last = self._read(client, bounded, now, time.monotonic() + seconds)
                finally:
                    self._reading.release()
            return self._last

        return read

    def _read(self, client: Client, bounded: BoundedClient, now: int, until: float) -> Reading:
        notices: tuple[str, ...] = ()
        present, self._complete_at = [], now
        try:
            present = results_now(client, self._query, now)
            if not self._fetch(client, bounded, now // self._spacing, until):
                self._complete_at = None
        except PrometheusError as error:
            notices = (f"calendar.ignore cannot be read, so new times are not left out: {error}",)
        self._save()
        # The present is not kept, or a restart would change what is ignored.
        marked, end = dict(self._marked), math.ceil(now / self._spacing) * self._spacing
        for key in map(_key, present):
            marked[key] = marked.get(key, NEVER) | Intervals.of(end - self._spacing + 1, end)
        return Marks(marked), notices

    def _fetch(self, client: Client, bounded: BoundedClient, last: int, until: float) -> bool:
        """The newest times first. Whether it got to the oldest."""
        spacing, wanted = self._spacing, Intervals.of(max(last - self._depth, 0), last)
        while missing := wanted - self._fetched:
            first, stop = missing.spans[-1]
            first, partial_before = max(first, stop - ROUND + 1), client.partial_answers
            times = range((first - LATE) * spacing, stop * spacing + 1, spacing)
            for result in bounded.results(lambda _: self._query, [""], times, SERIES_READ):
                key = _key(result)
                self._marked[key] = self._marked.get(key, NEVER) | _around(result, spacing)
            if client.partial_answers != partial_before:
                raise PrometheusError(f"{client.url} gives partial answers")
            self._fetched |= Intervals.of(first, stop)
            if stop == last:
                self._let_go(last)
            if time.monotonic() > until:
                break
        return not wanted - self._fetched

    def _let_go(self, last: int) -> None:
        """From its own newest mark, so that a wrong clock cannot wipe out what it knows."""
        span = self._depth * self._spacing
        newest = max((one.spans[-1][1] for one in self._marked.values()), default=0)
        since = min(newest, last * self._spacing) - span
        kept = {
            key: Intervals(tuple(one for one in marked.spans if one[1] >= since))
            for key, marked in self._marked.items()
        }
        self._marked = {key: marked for key, marked in kept.items() if marked}
        self._fetched &= Intervals.of(last - self._depth, last)

    def _save(self) -> None:
        """Stored history may outlive what Prometheus knows of maintenance."""
        if not self._path or (self._marked == self._saved and time.monotonic() < self._next_save):
            return
        marked = [{"labels": dict(key), "spans": one.spans} for key, one in self._marked.items()]
        try:
            write_state(self._path, {"marked": marked, "fetched": self._fetched.spans}, {})
        except OSError as error:
            if not self._save_has_failed:
                log.error("cannot save %s: %s; forecasts go on", self._path, error.strerror)
            self._save_has_failed = True
        self._saved, self._next_save = dict(self._marked), time.monotonic() + SAVE_SECONDS


def results_now(client: Client, query: str, now: int) -> list[Result]:
    kind, results = client.evaluate(query, now)
    if kind != "vector":
        raise QueryError(
            f"it gives a {kind}; write a query that has a result only during maintenance, "
            "such as maintenance_mode == 1"
        )
    return results


def _key(result: Result) -> SeriesKey:
    return tuple(sorted(result.labels.items()))


def _around(result: Result, spacing: int) -> Intervals:
    times = np.rint(result.times).astype(int)
    runs = np.split(times, np.flatnonzero(np.diff(times) > 2 * spacing) + 1)
    return Intervals(
        tuple((int(run[0]) - spacing + 1, int(run[-1]) + spacing) for run in runs if len(run))
    )


def _decoded(index: Any, _: object) -> tuple[dict[SeriesKey, Intervals], Intervals]:
    def intervals(spans: Any) -> Intervals:
        return NEVER | Intervals(tuple((int(first), int(last)) for first, last in spans))

    marked = {tuple(sorted(one["labels"].items())): one["spans"] for one in index["marked"]}
    return {key: intervals(one) for key, one in marked.items() if one}, intervals(index["fetched"])
