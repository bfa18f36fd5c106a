"""The feed of `up`: this host, read from an exporter in the same process."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from prometheus_client.registry import Collector

from loadseer.hosts.archive import PARTS, Archive, Record
from loadseer.hosts.feed import Poll
from loadseer.hosts.host import (
    BUILT_IN,
    LEAST_USER_CPUS,
    LOAD,
    RUN_QUEUE,
    USER_WINDOW,
    Conditions,
    Host,
)
from loadseer.hosts.prometheus.queries import TASK_METRICS
from loadseer.hosts.throttling import held
from loadseer.series.arrays import Floats, ratio
from loadseer.series.intervals import Intervals
from loadseer.series.labelled import Grid
from loadseer.series.task_log import SIGHTING, TaskLog, TaskSeries
from loadseer.series.values import NOT_NEGATIVE, Series
from loadseer_exporter import names

# The most old steps that go for each new one, so that a wrong clock cannot wipe out the history.
TRIM_STEPS = 2
SAMPLE_SECONDS = 5  # the kernel updates the load average no more often
_FIELD_OF = {metric: field for field, metric in TASK_METRICS.items()}


@dataclass(frozen=True)
class _Scrape:
    time: float
    uptime: float  # for rates: the wall clock may step
    nodename: str
    values: Mapping[tuple[str, ...], float]  # by name, then the values of its labels
    tasks: Mapping[TaskSeries, Mapping[str, float]]

    def value(self, *key: str) -> float:
        return self.values.get(key, math.nan)


@dataclass(frozen=True)
class _Sample:
    scrape: _Scrape
    run_queue: float  # the mean since the sample before
    conditions: Conditions


class ThisHostFeed:
    def __init__(self, exporter: Collector, grid: Grid, stored: Archive) -> None:
        self._exporter = exporter
        self._grid = grid
        self._archive = stored  # holds finished steps only
        self._key = next(iter(stored.records), Host("").key)
        record = stored.records.setdefault(self._key, Record(Host("")))
        fetched = record.fetched[LOAD]
        self._finished = fetched.spans[-1][1] if fetched else 0
        self._trim_from = load.last if (load := stored.series(self._key, LOAD)) else math.inf
        self._samples = [_earlier_sample(*values) for values in record.samples.tolist()]
        self._lately: list[_Scrape] = []
        self._lock = threading.Lock()

    def sample(self, now: float) -> None:
        scrape = _scrape(self._exporter, now)
        with self._lock:
            self._samples = self._samples or self._stand_ins(now)
            before = self._samples[-1].scrape if self._samples else scrape
            # After the clock steps back, the steps that seemed to be over are sampled anew.
            self._samples = [one for one in self._samples if one.scrape.time < now]
            self._samples.append(_sample(before, scrape))
            since = scrape.uptime - USER_WINDOW
            self._lately = [one for one in (*self._lately, scrape) if one.uptime >= since]
            self._finished = min(self._finished, math.ceil(now / self._grid.step) - 1)

    def poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        step = self._grid.step
        with self._lock:
            self._finish_steps(now // step)
            recent = [one for one in self._samples if now - step < one.scrape.time <= now]
            head = _step(recent if now % step else [], now, step)
            history = self._archive.history(
                self._key,
                step,
                now,
                *head,
                conditions=self._samples[-1].conditions,
                user_cpus=_user_cpus(self._lately[0], self._lately[-1]),
            )
        if history is None:
            return Poll(notices=("this host's load cannot be read; the log has the cause",))
        return Poll((history,), block=self._archive.block)

    def has_news(self) -> bool:
        return False

    def archive(self) -> Archive:
        """With the step under way, so that a restart loses nothing."""
        with self._lock:
            copy = Archive()
            copy.absorb(self._archive)
            copy.records[self._key].gone = False
            for _, samples in self._unfinished_steps():
                self._add_step(copy, samples, samples[-1].scrape.time)
            read = [(s.scrape.time, s.conditions.load1, s.run_queue) for s in self._samples]
            copy.records[self._key].samples = np.array(read).reshape(-1, 3)
        return copy

    def _stand_ins(self, now: float) -> list[_Sample]:
        """For a file that has only the mean of its last step: as if it had held until now."""
        step, place = self._grid.step, math.ceil(now / self._grid.step)
        means = [self._archive.series(self._key, name).window(place, place)[0] for name in BUILT_IN]
        times = np.arange(now, (place - 1) * step, -min(SAMPLE_SECONDS, step / 2))[:0:-1]
        is_under_way = self._finished < place and np.isfinite(means[0])
        return [_earlier_sample(time, *means) for time in times.tolist() if is_under_way]

    def _unfinished_steps(self) -> list[tuple[int, list[_Sample]]]:
        by_step = groupby(self._samples, lambda one: math.ceil(one.scrape.time / self._grid.step))
        return [(index, list(samples)) for index, samples in by_step if index > self._finished]

    def _add_step(self, archive: Archive, samples: Sequence[_Sample], end: float) -> None:
        values, sightings = _step(samples, end, self._grid.step)
        for name, series in values.items():
            archive.write(self._key, name, series)
        archive.records[self._key].add_tasks(sightings)

    def _finish_steps(self, last: int) -> None:
        step, newest = self._grid.step, self._samples[-1].scrape
        for index, samples in self._unfinished_steps():
            if index <= last:
                self._add_step(self._archive, samples, index * step)
                self._trim_from += TRIM_STEPS
        self._finished, self._trim_from = last, min(self._trim_from, last)
        self._samples = [
            one for one in self._samples[:-1] if one.scrape.time > (last - 1) * step
        ] + self._samples[-1:]
        host = Host(newest.nodename, nodename=newest.nodename)
        self._archive.hand_over(self._key, host)
        self._key, record = host.key, self._archive.records[host.key]
        record.host, record.cpus = host, newest.value(names.CPUS)
        record.watches_tasks = newest.value(names.SOURCE_UP, names.TASKS_SOURCE) == 1
        record.fetched = dict.fromkeys(PARTS, Intervals.of(1, last))
        self._archive.trim(self._key, int(self._trim_from), self._grid)


def _scrape(exporter: Collector, now: float) -> _Scrape:
    nodename, values = "", {}
    tasks: dict[TaskSeries, dict[str, float]] = defaultdict(dict)
    for family in exporter.collect():
        for name, labels, value, *_ in family.samples:
            if name in _FIELD_OF:
                series = TaskSeries(*(labels[label] for label in TaskSeries._fields))
                tasks[series][_FIELD_OF[name]] = value
            elif name == names.HOST_INFO:
                nodename = labels["nodename"]
            else:
                values[name, *labels.values()] = value
    return _Scrape(now, time.monotonic(), nodename, values, tasks)


def _earlier_sample(time: float, load: float, run_queue: float) -> _Sample:
    """One from before a restart."""
    load, run_queue = (value if value >= 0 else math.nan for value in (load, run_queue))
    return _Sample(_Scrape(time, math.nan, "", {}, {}), run_queue, Conditions(load1=load))


def _sample(before: _Scrape, scrape: _Scrape) -> _Sample:
    def rate(*key: str) -> float:
        elapsed = scrape.uptime - before.uptime
        return (scrape.value(*key) - before.value(*key)) / elapsed if elapsed else math.nan

    conditions = Conditions(
        load1=scrape.value(names.LOAD1),
        runnable=scrape.value(names.VMSTAT_R),
        idle_cpus=rate(names.CPU_SECONDS, "idle")
        + np.nan_to_num(rate(names.CPU_SECONDS, "iowait")),
        stolen_cpus=rate(names.CPU_SECONDS, "steal"),
        fair_share=scrape.value(names.FAIR_SHARE),
        fair_cpus=scrape.value(names.FAIR_CPUS),
        own_group=scrape.value(names.LOGIN_OWN_GROUP),
        login_quota=scrape.value(names.LOGIN_QUOTA),
        swapped_pages=rate(names.SWAPPED_PAGES, "in") + rate(names.SWAPPED_PAGES, "out"),
        memory_total=scrape.value(names.MEMORY_TOTAL),
        memory_available=scrape.value(names.MEMORY_AVAILABLE),
        memory_stall=rate(names.PRESSURE_SECONDS, "memory", "some"),
    )
    run_queue = rate(names.RUNNABLE_SECONDS)
    return _Sample(scrape, conditions.runnable if math.isnan(run_queue) else run_queue, conditions)


def _user_cpus(before: _Scrape, scrape: _Scrape) -> dict[str, float]:
    if before.value(names.SOURCE_UP, names.TASKS_SOURCE) != 1:
        return {}
    elapsed = scrape.uptime - before.uptime
    used = {
        key[1]: seconds - before.values.get(key, 0)
        for key, seconds in scrape.values.items()
        if key[0] == names.USER_CPU_SECONDS
    }
    return {user: part / elapsed for user, part in used.items() if part > LEAST_USER_CPUS * elapsed}


def _step(samples: Sequence[_Sample], end: float, step: int) -> tuple[dict[str, Series], TaskLog]:
    """The one step that ends at `end`."""
    places = np.full(len(samples), math.ceil(end / step))
    newest = {
        # One that left without an end, as a wrapper does at its exec, is not running at `end`.
        (series, task["start"]): {
            **task,
            "time": end if one is samples[-1] or "end" in task else one.scrape.time,
        }
        for one in samples
        for series, task in one.scrape.tasks.items()
    }
    logs = []
    for (series, _), task in newest.items():
        sighting = tuple(task.get(name, math.nan) for name in SIGHTING.names or ())
        logs.append(TaskLog.of_series(series, np.array([sighting], SIGHTING)))
    loads = np.array([one.conditions.load1 for one in samples], float)
    read = {LOAD: loads, RUN_QUEUE: _held_run_queues(samples, loads)}
    values = {name: Series.averaging(places, read[name], NOT_NEGATIVE) for name in read}
    return values, TaskLog.merging(logs)


def _held_run_queues(samples: Sequence[_Sample], loads: Floats) -> Floats:
    cpus = np.array([one.scrape.value(names.CPUS) for one in samples], float)
    running = np.maximum(cpus - np.array([one.conditions.idle_cpus for one in samples]), 0)
    peaks = (np.fmax.reduce(one, initial=np.nan) for one in (ratio(running, cpus), loads))
    return held(np.array([one.run_queue for one in samples]), running, *peaks)
