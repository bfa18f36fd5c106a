"""The feed of `serve`."""

import logging
import math
import random
import time
from collections.abc import Callable, Mapping
from dataclasses import fields, replace

import numpy as np

from loadseer.hosts.archive import Archive
from loadseer.hosts.feed import Poll
from loadseer.hosts.host import BUILT_IN, LOAD, RUN_QUEUE, Conditions, HostHistory, HostKey
from loadseer.hosts.ignoring import ignored_on, ignored_on_all, marked
from loadseer.hosts.prometheus.backfill import Backfill, Machines
from loadseer.hosts.prometheus.departures import Departures
from loadseer.hosts.prometheus.fetcher import Fetcher
from loadseer.hosts.prometheus.joining import Machine, join
from loadseer.hosts.prometheus.plausibility import (
    counter_notices,
    empty_group_notices,
    history_found,
    too_many_hosts,
)
from loadseer.hosts.prometheus.query_faults import query_faults
from loadseer.hosts.prometheus.reachability import failed_scrapes, unreached
from loadseer.hosts.prometheus.shards import Shard
from loadseer.hosts.prometheus.targets import Directory
from loadseer.hosts.settings import FleetRules, HostSelection
from loadseer.hosts.totals import is_total
from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.ignoring import Ignoring, nothing_ignored
from loadseer.prometheus.marks import Marks
from loadseer.series.labelled import Grid
from loadseer.series.task_log import TaskLog
from loadseer.series.values import Series

WHOLE_FLEET = Shard()
FIRST_RETRY_SECONDS = 2
SLOW_SECONDS = 1
MOST_NOTICES = 10  # about single hosts; one mistake in a config can give each host its own

log = logging.getLogger(__name__)


class PrometheusFeed:
    def __init__(
        self,
        client: Client,
        selection: HostSelection,
        rules: FleetRules,
        grid: Grid,
        refresh: int,
        archive: Archive,
        shard: Shard = WHOLE_FLEET,
        ignoring: Ignoring = nothing_ignored,
    ) -> None:
        self._client = client
        self._selection = selection
        self._rules = rules
        self._grid = grid
        self._refresh = refresh
        self._archive = archive
        self._shard = shard
        self._ignoring = ignoring
        self._directory = Directory(client, selection, grid)
        self._fetcher = Fetcher(client, selection, grid.step)
        self._backfill = Backfill(self._fetcher, grid, archive, only_what_is_read=True)
        for key, record in dict(archive.records).items():
            if not shard.keeps(record.host, rules.groups):
                archive.remove(key)
        self._last = self._result(
            archive.histories(grid.step, time.time()), [], prometheus_up=False
        )
        self._departures = Departures(archive, rules, grid)
        self._patience = rules.states.stale_steps * grid.step + rules.states.gone_after
        self._lately_seen: set[HostKey] = set()  # at the start
        self._started_at = 0
        self._failed_polls = 0
        self._next_look = -math.inf
        self._is_first_poll = True
        self._has_more_to_fetch = True
        self._history_was_announced = False

    def poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        try:
            self._last = self._poll(now, time_is_left)
            self._failed_polls, self._next_look = 0, -math.inf
        except PrometheusError as error:
            self._departures.note_outage()
            self._back_off()
            marks, _ = self._ignoring(None)  # stored hosts have not yet been told
            self._last = replace(
                self._last,
                histories=marked(self._last.histories, marks),
                notices=(str(error),),
                prometheus_up=False,
            )
        return self._last

    def has_news(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        try:
            changed = self._directory.has_changed(time.time())
        except PrometheusError:
            self._back_off()
            return bool(self._last.prometheus_up)
        return changed or not self._last.prometheus_up or self._has_more_to_fetch

    def archive(self) -> Archive:
        return self._archive

    def _back_off(self) -> None:
        """With jitter, so that shards and replicas do not all come back at once."""
        longest = min(FIRST_RETRY_SECONDS * 2 ** min(self._failed_polls, 10), self._refresh)
        self._next_look = time.monotonic() + random.uniform(longest / 2, longest)
        self._failed_polls += 1

    def _result(self, found: list[HostHistory], notices: list[str], prometheus_up: bool) -> Poll:
        hosts = tuple(history for history in found if not is_total(history.host))
        totals = tuple(history for history in found if is_total(history.host))
        of_shard = totals if self._shard.count > 1 else None
        is_complete = not (prometheus_up and self._has_more_to_fetch)
        return Poll(
            hosts, tuple(notices), prometheus_up, of_shard, self._archive.block, is_complete
        )

    def _poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        backfill, last = self._backfill, now // self._grid.step
        partial_before = self._client.partial_answers
        found, notices = join(self._directory.look(now))
        notices += empty_group_notices([one.host for one in found.values()], self._rules.groups)
        notices, machines = _few(self._directory.notices + notices), self._wanted(found, now)
        if refusal := too_many_hosts(len(machines), self._rules.max_hosts):
            self._has_more_to_fetch = False
            return replace(self._last, notices=(refusal,), prometheus_up=True)
        if found_in_full := self._client.partial_answers == partial_before:
            backfill.reopen_partial_answers(now, self._refresh)
        readings = backfill.read_live(machines, now)
        user_cpus = self._fetcher.user_cpus([one for one in machines.values() if one.live], now)
        failed = failed_scrapes(self._client, self._selection, now) if machines else ()
        reach = unreached(machines, failed, found_in_full)
        started = time.monotonic()
        backfill.fetch_newer(machines, last)
        # Where even the newest run queues are slow to come, the first forecasts do without older.
        run_queue = not self._is_first_poll or time.monotonic() - started < SLOW_SECONDS
        heads, sightings = self._step_under_way(machines, now, readings)
        if self._is_first_poll:
            backfill.read_silent(machines)
            self._is_first_poll = False
        notices += self._fetch_older(machines, last, run_queue, time_is_left)
        notices += query_faults(
            self._client, self._selection, self._grid.step, machines.values(), now
        )

        # Nothing fails from here on, so the last poll's values are no longer needed.
        for machine in found.values():
            for target in machine.targets:  # it may have passed for a host of its own
                if machine.host.key in machines:
                    self._archive.hand_over(target.host.key, machine.host)
                elif target.host.key != machine.host.key:
                    self._archive.remove(target.host.key)
        histories, unfetched = {}, {key for key, _ in backfill.newest_gaps(machines, last)}
        for key in self._archive.present:
            # From the host's own newest data, so that a wrong clock cannot wipe out its history.
            load = self._archive.series(key, LOAD)
            self._archive.trim(key, min(load.last, last) if load else last, self._grid)
            histories[key] = self._archive.history(
                key,
                self._grid.step,
                now,
                heads.get(key),
                sightings.get(key),
                machines[key].sample_time if key in machines else math.inf,
                conditions=_conditions(readings.get(key, {})),
                user_cpus=user_cpus.get(key, {}),
                reach=reach.get(key, "answering") if key in machines else "silent",
                is_fetched=key not in unfetched,
            )
        in_full = self._client.partial_answers == partial_before
        has_gaps = not in_full or backfill.has_partial_history
        is_complete = not (has_gaps or unfetched)
        live = {key for key, machine in machines.items() if machine.live}
        marks, faults = self._ignoring(now)
        notices += faults
        present = [
            self._with_members(one, machines.get(one.host.key), marks, now)
            if is_total(one.host)
            else one
            for one in marked(self._departures.without_gone(histories, live, now, in_full), marks)
        ]

        if has_gaps:
            notices.append(f"{self._client.url} gives partial answers; gaps are fetched later")
        if is_complete:  # until then, a group's total needs its former members
            former = (
                m for key, m in found.items() if key not in machines and self._is_gone(m, now)
            )
            self._directory.forget([target for machine in former for target in machine.targets])
        if not present:
            notices.append(self._nothing_found(machines))
        elif is_complete and not self._history_was_announced:
            log.info("found %s", history_found(present, self._grid))
            self._history_was_announced = True
        return self._result(present, notices + counter_notices(present), prometheus_up=True)

    def _step_under_way(
        self, machines: Machines, now: int, readings: Mapping[HostKey, Mapping[str, float]]
    ) -> tuple[dict[HostKey, dict[str, Series]], dict[HostKey, TaskLog]]:
        """For hosts with samples since the last place on the grid, the step that ends `now`."""
        step = self._grid.step
        begun = [m for m in machines.values() if now % step and m.sample_time > now - now % step]
        ends = range(now, now + 1, step)
        loads, queues = (self._fetcher.series(name, begun, ends) for name in BUILT_IN)
        for key, load in loads.items():
            # A host that is younger than a step has no mean over one, but it has a reading.
            if not queues.get(key) and len(self._archive.series(key, LOAD)) <= 1:
                runnable = readings.get(key, {}).get("runnable", math.nan)
                queues[key] = Series.of(load.first, np.array([runnable]))
        heads = {key: {LOAD: load, RUN_QUEUE: queues[key]} for key, load in loads.items()}
        return heads, dict(self._fetcher.task_logs(begun, ends))

    def _wanted(self, found: Machines, now: int) -> Machines:
        """This shard's hosts that report, or have stopped and are not yet gone."""
        if self._is_first_poll:
            self._lately_seen = self._directory.reporting_since(self._patience, now)
            self._started_at = now
        known = self._archive.present.keys() | (self._lately_seen if self._is_first_poll else ())
        share = self._shard.share_of(found, self._rules.groups)
        return {key: machine for key, machine in share.items() if machine.live or key in known}

    def _is_gone(self, machine: Machine, now: int) -> bool:
        """For hosts of any shard. The time of a sample from before our start is not known."""
        seen = self._started_at if machine.host.key in self._lately_seen else -math.inf
        return not machine.live and max(seen, machine.sample_time) < now - self._patience

    def _with_members(
        self, total: HostHistory, machine: Machine | None, marks: Marks, now: int
    ) -> HostHistory:
        """Prometheus adds up the members that have a sample in the step."""
        members = [one for one in machine.members if not self._is_gone(one, now)] if machine else []
        return replace(
            total,
            members_until=tuple(m.sample_time + self._grid.step for m in members),
            ignored=ignored_on_all(ignored_on(member.host, marks) for member in members),
        )

    def _fetch_older(
        self, machines: Machines, last: int, run_queue: bool, time_is_left: Callable[[], bool]
    ) -> list[str]:
        """Failing to get old history must not hold up forecasts from the new."""
        try:
            for _ in self._backfill.fetch_older(machines, last, run_queue):
                if not time_is_left():
                    break
        except PrometheusError as error:
            self._has_more_to_fetch = False  # for now: the next regular poll tries again
            return [f"older history is missing: {error}"]
        self._has_more_to_fetch = bool(self._backfill.newest_gaps(machines, last))
        return []

    def _nothing_found(self, machines: Machines) -> str:
        if not any(machine.live for machine in machines.values()):
            if self._directory.live_series and self._shard.count > 1:
                return f"none of the hosts falls to shard {self._shard.number}; use fewer shards"
            return self._directory.nothing_found()
        return "hosts were found, but none has a load that is a number; check the `load` query"


def _few(notices: list[str]) -> list[str]:
    if (more := len(notices) - MOST_NOTICES) > 0:
        return [*notices[:MOST_NOTICES], f"{more:,} more such faults are not shown"]
    return notices


def _conditions(readings: Mapping[str, float]) -> Conditions:
    known = {"runnable": readings.get("rough_runnable", math.nan), **readings}
    return Conditions(**{f.name: known[f.name] for f in fields(Conditions) if f.name in known})
