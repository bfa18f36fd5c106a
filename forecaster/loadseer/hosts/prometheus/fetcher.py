"""History and readings for many hosts at once."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial
from itertools import product

import numpy as np

from loadseer.hosts.host import LOAD, RUN_QUEUE, Conditions, HostKey
from loadseer.hosts.prometheus.joining import Machine
from loadseer.hosts.prometheus.queries import TASK_METRICS, ExporterQueries, queries_of
from loadseer.hosts.prometheus.sightings import task_log_of
from loadseer.hosts.prometheus.targets import Target
from loadseer.hosts.settings import HostSelection
from loadseer.hosts.throttling import LEAST_WAITING, held, is_doubtful
from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.decoding import Result
from loadseer.prometheus.ranges import BoundedClient
from loadseer.series.arrays import Floats, ratio
from loadseer.series.task_log import TaskLog
from loadseer.series.values import NOT_NEGATIVE, Series

USUAL_CPUS = 8
USUAL_TASKS = 20
IMPOSSIBLE_SHARE = 2  # of a host's CPUs; scrapes that come unevenly give a little over 1

READINGS = ("cpus", "watches_tasks", "rough_runnable", *(f.name for f in fields(Conditions)))

Found = Mapping[HostKey, list[Result]]  # by target


class RoundedTimesError(PrometheusError):
    """The server moves the times of a range to multiples of its step."""


class Fetcher:
    def __init__(self, client: Client, selection: HostSelection, step: int) -> None:
        self.client = client
        self._bounded = BoundedClient(client)
        self._selection = selection
        self._step = step
        self._queries = {queries.source: queries for queries in queries_of(selection, step)}

    def readings(self, machines: Sequence[Machine], at: float) -> dict[HostKey, dict[str, float]]:
        """What each host's exporters said last before `at`, by the name of the query."""
        times = range(int(at), int(at) + 1)
        readings: dict[HostKey, dict[str, float]] = {m.host.key: {} for m in machines}
        for source, queries in self._queries.items():
            for name in filter(queries.__contains__, READINGS):
                found = self._fetch(queries, name, machines, times, series_per_host=1)
                for key, results in _by_machine(machines, source, found):
                    for result in results:
                        if 0 <= result.values[0] < math.inf:
                            readings[key][name] = float(result.values[0])
            if source == "node_exporter":
                self._hold_runnable(queries, machines, times, readings)
        for reading, name in product(readings.values(), ("idle_cpus", "stolen_cpus")):
            if reading.get(name, 0) > IMPOSSIBLE_SHARE * reading.get("cpus", math.inf):
                del reading[name]  # a counter has leapt
        return readings

    def _hold_runnable(
        self,
        queries: ExporterQueries,
        machines: Sequence[Machine],
        times: range,
        readings: Mapping[HostKey, dict[str, float]],
    ) -> None:
        busy = [m for m in machines if readings[m.host.key].get("runnable", 0) > LEAST_WAITING]
        found = self._fetch(queries, "running_now", busy, times, series_per_host=1)
        running = {
            key: ones[-1].values[0] for key, ones in _by_machine(busy, queries.source, found)
        }
        runnable, cpus, load = (
            np.array([readings[key].get(name, math.nan) for key in running])
            for name in ("runnable", "cpus", "load1")
        )
        in_use = np.array(list(running.values()))
        for key, value in zip(
            running, held(runnable, in_use, ratio(in_use, cpus), load), strict=True
        ):
            readings[key]["runnable"] = float(value)

    def user_cpus(self, machines: Sequence[Machine], at: int) -> dict[HostKey, dict[str, float]]:
        used: dict[HostKey, dict[str, float]] = defaultdict(dict)
        if queries := self._queries.get("loadseer"):
            found = self._fetch(queries, "user_cpus", machines, range(at, at + 1), USUAL_TASKS)
            for key, results in _by_machine(machines, "loadseer", found):
                for labels, _, values in results:
                    if 0 < values[0] < math.inf:
                        used[key][labels.get("user", "")] = float(values[0])
        return used

    def series(
        self, name: str, machines: Sequence[Machine], ends: range, cpus: float = USUAL_CPUS
    ) -> dict[HostKey, Series]:
        """The steps that end at these times, for hosts that have about `cpus` CPUs each."""
        series: dict[HostKey, Series] = defaultdict(Series)
        for source, queries in self._queries.items():
            if name in queries:
                size = 3 * cpus if (source, name) == ("node_exporter", RUN_QUEUE) else 1
                found = self._merged(queries, name, machines, ends, size)
                if name == RUN_QUEUE and name not in queries.overridden:
                    found |= self._held_run_queues(queries, found, machines, ends, cpus)
                for key, newer in found.items():
                    series[key] = series[key].merged(newer)
        for machine in machines:
            if machine.members and name == LOAD:
                series[machine.host.key] = self._total_load(machine.members, ends)
        return series

    def _merged(
        self,
        queries: ExporterQueries,
        name: str,
        machines: Sequence[Machine],
        ends: range,
        series_per_host: float,
    ) -> dict[HostKey, Series]:
        series: dict[HostKey, Series] = defaultdict(Series)
        found = self._fetch(queries, name, machines, ends, series_per_host)
        for key, results in _by_machine(machines, queries.source, found):
            for result in results:
                series[key] = series[key].merged(self._series(result, ends))
        return series

    def _held_run_queues(
        self,
        queries: ExporterQueries,
        queues: Mapping[HostKey, Series],
        machines: Sequence[Machine],
        ends: range,
        cpus: float,
    ) -> dict[HostKey, Series]:
        """Each question goes only to the hosts that the last one has left in doubt."""

        def ask(name: str, keys: Collection[HostKey], size: float) -> dict[HostKey, Floats]:
            asked = [machine for machine in machines if machine.host.key in keys]
            found = self._merged(queries, name, asked, ends, size)
            return {key: found[key].window(queues[key].first, queues[key].last) for key in keys}

        busy = {key for key, queue in queues.items() if (queue.values > LEAST_WAITING).any()}
        size = cpus if queries.source == "node_exporter" else 3
        running = ask("running", busy, size)
        doubted = {key for key in busy if is_doubtful(queues[key].values, running[key]).any()}
        share, load = ask("peak_busy_share", doubted, size), ask("peak_load", doubted, 1)
        return {
            key: Series.of(
                queues[key].first, held(queues[key].values, running[key], share[key], load[key])
            )
            for key in doubted
        }

    def sample_times(self, machines: Sequence[Machine], ends: range) -> dict[HostKey, Floats]:
        """The time of each host's newest sample at each of these times; NaN without one."""
        newest = {machine.host.key: np.full(len(ends), np.nan) for machine in machines}
        for source, queries in self._queries.items():
            if "hosts" in queries:
                found = self._fetch(queries, "hosts", machines, ends, 1, "timestamp({})")
                for key, results in _by_machine(machines, source, found):
                    for _, times, values in results:
                        if not np.isin(times, ends).all():
                            raise RoundedTimesError(
                                f"{self.client.url} rounds the times of a query to its step, so "
                                "nothing is replayed between steps; ask the querier behind it"
                            )
                        np.fmax.at(newest[key], np.searchsorted(ends, times), values)
        return newest

    def _series(self, result: Result, ends: range) -> Series:
        step, (_, times, values) = self._step, result
        if len(times) == len(ends) and times.tolist() == list(ends):  # as nearly always
            return Series.of(math.ceil(ends[0] / step), values, NOT_NEGATIVE)
        # A back end that aligns, or is wrong, may answer for other times.
        asked = (result.times > ends[0] - step) & (result.times <= ends[-1])
        places = np.ceil(result.times[asked] / step).astype(int)
        return Series.averaging(places, result.values[asked], NOT_NEGATIVE)

    def _total_load(self, members: Sequence[Machine], ends: range) -> Series:
        alike = defaultdict(list)
        for target in (member.targets[0] for member in members):
            alike[target.source, target.host.identity].append(target.host.instance)
        parts = [Series()]
        for (source, identity), instances in alike.items():
            query = partial(self._queries[source].total_load, identity)
            parts += [
                self._series(one, ends) for one in self._bounded.results(query, instances, ends, 1)
            ]
        first = math.ceil(ends[0] / self._step)
        loads = np.array([part.window(first, first + len(ends) - 1) for part in parts])
        return Series.of(first, np.where(np.isnan(loads).all(axis=0), np.nan, np.nansum(loads, 0)))

    def task_logs(
        self, machines: Sequence[Machine], ends: range
    ) -> Iterator[tuple[HostKey, TaskLog]]:
        if queries := self._queries.get("loadseer"):
            spacing = queries.task_spacing
            times = range(ends[0] - self._step + spacing, ends[-1] + 1, spacing)
            by_field: dict[HostKey, dict[str, list[Result]]] = defaultdict(dict)
            for field, metric in TASK_METRICS.items():
                found = self._fetch(queries, metric, machines, times, USUAL_TASKS)
                for key, results in _by_machine(machines, "loadseer", found):
                    by_field[key].setdefault(field, []).extend(results)
                machines = [machine for machine in machines if machine.host.key in by_field]
            for key, answers in by_field.items():
                yield key, task_log_of(answers)

    def _fetch(
        self,
        queries: ExporterQueries,
        name: str,
        machines: Sequence[Machine],
        times: range,
        series_per_host: float,
        around: str = "{}",
    ) -> Found:
        def query(instances: Sequence[str]) -> str:
            return around.format(queries.promql(name, instances))

        targets: dict[HostKey, Target] = {
            target.host.key: target
            for machine in machines
            for target in machine.targets
            if target.source == queries.source
        }
        found = defaultdict(list)
        instances = {instance for instance, _ in targets}
        for result in self._bounded.results(query, instances, times, series_per_host):
            key = self._selection.key_of(result.labels)
            if key in targets and targets[key].owns(result.labels):
                found[key].append(result)
        for key, results in found.items():  # today's labels last, so that their values win
            results.sort(
                key=lambda result: targets[key].host.labels.items() <= result.labels.items()
            )
        return found


def _by_machine(
    machines: Sequence[Machine], source: str, found: Found
) -> Iterator[tuple[HostKey, list[Result]]]:
    for machine in machines:
        for target in machine.targets:
            if target.source == source and target.host.key in found:
                yield machine.host.key, found[target.host.key]
