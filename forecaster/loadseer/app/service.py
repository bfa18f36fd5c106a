"""The loop of `serve` and `up`: poll the feed, forecast, publish a snapshot, keep the state."""

import gc
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from loadseer.app.comparing import Comparer
from loadseer.app.config import Config
from loadseer.app.pacing import (
    FETCH_SECONDS,
    FIRST_FETCH_SECONDS,
    SETTLE_SECONDS,
    TRIAL_SECONDS,
    due_after,
    next_save,
)
from loadseer.app.series_service import SeriesService, SeriesSetup
from loadseer.engine.budget import Budget
from loadseer.engine.cache import OriginCache
from loadseer.engine.kept_trials import load_trials, save_trials, trials_path
from loadseer.hosts.feed import Feed, Poll
from loadseer.hosts.placement.ranking import Reservations
from loadseer.hosts.state import save_archive
from loadseer.queries.outlook import QueryOutlook
from loadseer.web.gauges import render_forecasts
from loadseer.web.routes import routes
from loadseer.web.snapshot import Health, Snapshot
from loadseer_common import __version__
from loadseer_common.errors import UserError
from loadseer_common.lifecycle import wait_for
from loadseer_common.web import WebServer
from loadseer_common.web_body import Chunk

LOOK_SECONDS = 5  # between looks for news, or longer where cycles are slow
OVERDUE = (
    "forecasts have turned stale while a cycle is overdue; "
    "check how fast Prometheus answers, and the log for failed cycles"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setup:
    """All that a reload replaces."""

    config: Config
    feed: Feed
    state_file: Path | None = None
    series: Sequence[SeriesSetup] = ()


class Service:
    def __init__(self, setup: Setup) -> None:
        gc.set_threshold(50_000, 20)  # or each cycle goes through all of a large fleet's objects
        self.snapshot = Snapshot(setup.config.display)
        self._setup = setup
        self._forecaster = setup.config.forecaster()
        self.comparer = Comparer()
        self._lacks_comparisons = True
        self._lacks_trials = self._was_complete = False
        self._load_trials()
        self._changes: list[Callable[[Setup], Setup]] = []
        self._failures = Counter({"cycle": 0, "prometheus": 0, "predictor": 0, "state": 0})
        self._next_save = -math.inf
        self._saving = threading.RLock()
        self._publishing = threading.Lock()
        self.series = SeriesService(setup.series, self._publish_series, self._count_failures)

    @property
    def _refresh(self) -> int:
        return self._setup.config.display.refresh

    @property
    def _trials(self) -> dict[str, OriginCache]:
        return self._forecaster.engine.trial_caches(self._forecaster.predictor)

    def _load_trials(self) -> None:
        if self._setup.state_file:
            try:
                load_trials(trials_path(self._setup.state_file), self._trials)
            except UserError as error:
                log.warning("%s. Track records are worked out anew", error)

    def run(self, stop: threading.Event) -> None:
        now: int | None = int(time.time())
        while now is not None:
            started, goes_on = time.monotonic(), False
            try:
                goes_on = self.cycle(now)
            except Exception:
                log.exception("a forecast cycle failed; the last forecasts stay")
                self._count_failures("cycle", 1)
            rest = max(LOOK_SECONDS, 2 * (time.monotonic() - started))
            now = self._wait(stop, now, 0 if goes_on else rest)

    def change(self, replacing: Callable[[Setup], Setup]) -> None:
        """Any thread may ask for another setup. It is made before the next cycle, which is due."""
        self._changes.append(replacing)

    def report(self, **health: Any) -> None:
        with self._publishing:
            self.snapshot = replace(self.snapshot, health=replace(self.snapshot.health, **health))

    def _publish_series(self, outlooks: dict[str, QueryOutlook], gauges: tuple[Chunk, ...]) -> None:
        with self._publishing:
            self.snapshot = replace(self.snapshot, series=outlooks, series_gauges=gauges)

    def _count_failures(self, stage: str, count: int) -> None:
        with self._publishing:
            self._failures[stage] += count
        self.report(failures=dict(self._failures))

    def keep_ageing(self, stop: threading.Event) -> None:
        while not stop.wait(self._refresh):
            self.age(time.time())

    def age(self, now: float) -> None:
        """Turn hosts stale in time, even while a cycle waits for slow answers or keeps failing."""
        with self._publishing:
            snapshot = self.snapshot
            last_cycle = snapshot.health.cycle_timestamp_seconds or now
            if now - last_cycle < 2 * self._refresh + SETTLE_SECONDS:
                return
            aged = snapshot.outlook.as_of(now)
            if aged.states != snapshot.outlook.states:
                gauges = Chunk(render_forecasts(aged, snapshot.display))
                notices = tuple(dict.fromkeys((*snapshot.notices, OVERDUE)))
                self._publish(replace(snapshot, outlook=aged, gauges=gauges, notices=notices))

    def cycle(self, now: int) -> bool:
        """Returns whether to go on without giving Prometheus a rest.

        That is so after the first forecasts, and while only trials are left to do.
        """
        self._make_changes()
        started, display = time.monotonic(), self._setup.config.display
        is_first = not self.snapshot.outlook.hosts
        fetch_for = min(self._refresh / 3, FIRST_FETCH_SECONDS if is_first else FETCH_SECONDS)
        poll = self._setup.feed.poll(now, lambda: time.monotonic() < started + fetch_for)
        self._failures["prometheus"] += poll.prometheus_up is False
        compared = self.comparer.results
        self._forecaster.engine.budget = self._budget(poll, is_first)
        self._was_complete = poll.is_complete
        outlook = self._forecaster.outlook(poll.histories, now, poll.totals, poll.block, compared)
        self._failures["predictor"] += (
            self._forecaster.engine.new_failures() + self.comparer.new_failures()
        )
        self._lacks_comparisons = not any(compared)
        lacked, self._lacks_trials = (
            self._lacks_trials,
            not all(host.is_record_whole for host in outlook.hosts),
        )
        gauges = Chunk(render_forecasts(outlook, display))

        with self._publishing:
            before, took = self.snapshot.health, time.monotonic() - started
            if poll.prometheus_up and before.prometheus_up is False:
                log.info("Prometheus answers again")
            reloaded = before.config_last_reload_successful
            health = Health(poll.prometheus_up, now, took, dict(self._failures), reloaded)
            series = self.snapshot.series, self.snapshot.series_gauges
            self._publish(Snapshot(display, outlook, gauges, poll.notices, health, *series))
        self.comparer.offer(self._forecaster, poll.histories, started + self._refresh / 2)
        has_caught_up = lacked and not self._lacks_trials
        if poll.histories and (has_caught_up or time.monotonic() >= self._next_save):
            self.save()
        if not poll.is_complete:
            return is_first and bool(outlook.hosts)
        return self._lacks_trials and poll.prometheus_up is not False

    def _budget(self, poll: Poll, is_first: bool) -> Budget:
        """Forecasts are published first. Trials made before all history is here are made again."""
        least, most = TRIAL_SECONDS
        if not poll.is_complete:
            return Budget(0 if is_first else least)
        has_news = is_first or not self._was_complete
        return Budget(least if has_news else min(max(self._refresh / 3, least), most))

    def save(self) -> None:
        with self._saving:
            started, path = time.monotonic(), self._setup.state_file
            if path is None:
                return
            try:
                save_archive(path, self._setup.feed.archive())
                save_trials(trials_path(path), self._trials)
            except OSError as error:
                if not self._failures["state"]:
                    log.error("cannot save %s: %s; forecasts go on", path, error.strerror)
                self._failures["state"] += 1
            self._next_save = next_save(started)

    def _make_changes(self) -> None:
        while self._changes:
            with self._saving:
                self.save()  # the change may drop history that the old settings' file should keep
                self._setup = self._changes.pop(0)(self._setup)
            self._forecaster = self._setup.config.forecaster(self._forecaster.engine)
            self.comparer.results = []
            self.series.change(self._setup.series)

    def _publish(self, snapshot: Snapshot) -> None:
        for notice in snapshot.notices:
            if notice not in self.snapshot.notices:
                log.warning("%s", notice)
        self.snapshot = snapshot

    def _wait(self, stop: threading.Event, previous: int, look_every: float) -> int | None:
        """The time of the next cycle, once it has come."""
        next_look = time.monotonic() + look_every
        while not stop.wait(min(self._refresh / 10, 0.5)):
            if due := due_after(previous, self._refresh):
                return due
            if self._changes or (self._lacks_comparisons and any(self.comparer.results)):
                self._lacks_comparisons = False
                return int(time.time())
            if time.monotonic() >= next_look:
                if self._lacks_trials or self._has_news():
                    return int(time.time())
                next_look = time.monotonic() + look_every
        return None

    def _has_news(self) -> bool:
        try:
            return self._setup.feed.has_news()
        except Exception:
            log.exception("a look for new hosts failed; the regular cycles go on")
            return False


def serve_until_stopped(
    service: Service,
    address: str,
    stop: threading.Event,
    *helpers: Callable[[threading.Event], None],
    web_config: Path | None,
    reservations: Reservations | None = None,
    reload: Callable[[], None] | None = None,
) -> None:
    # Daemons, so that a request which hangs cannot hold up the exit.
    workers = [
        threading.Thread(target=work, args=[stop], daemon=True)
        for work in (service.run, service.keep_ageing, service.comparer.run, *helpers)
    ]

    def workers_run() -> bool:
        return all(worker.ident is None or worker.is_alive() for worker in workers)

    served = routes(lambda: service.snapshot, workers_run, reservations, reload)
    with WebServer(address, served, web_config, stop) as server:
        log.info("loadseer %s serves %s/", __version__, server.url)
        for worker in workers:
            worker.start()
        service.series.start()
        wait_for(stop)
        service.save()
        service.series.stop()
