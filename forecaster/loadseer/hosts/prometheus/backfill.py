"""Keeps the archive filled: what is new first, then further and further back."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

from loadseer.hosts.archive import PARTS, TASKS, Archive, Record
from loadseer.hosts.host import LOAD, RUN_QUEUE, HostKey
from loadseer.hosts.prometheus.fetcher import USUAL_CPUS, Fetcher
from loadseer.hosts.prometheus.joining import Machine
from loadseer.prometheus.ranges import MAX_HOSTS
from loadseer.series.intervals import Intervals
from loadseer.series.labelled import Grid

FIRST_STEPS, FIRST_RUN_QUEUE_STEPS = 36, 12  # for a new host's first forecast
OLDER_STEPS = 2016  # in each later round, or fewer for hosts with many CPUs
OVERLAP_STEPS = 2  # asked for again, in case samples arrived late
LONGEST_GAP_STEPS = 288  # a longer one is fetched as older history is, after the first forecasts
LONGEST_REOPEN_SECONDS = 3600
# The run queue costs Prometheus two series for each CPU. The forecast, its trials and the search
# for a routine read no more of it than the longer of these.
READ_SECONDS, READ_STEPS = 40 * 86400, 3000

Machines = Mapping[HostKey, Machine]


class Backfill:
    def __init__(
        self, fetcher: Fetcher, grid: Grid, archive: Archive, only_what_is_read: bool = False
    ) -> None:
        read = max(READ_SECONDS // grid.step, READ_STEPS) if only_what_is_read else grid.capacity
        self._depths = dict.fromkeys(PARTS, grid.capacity) | {RUN_QUEUE: min(read, grid.capacity)}
        self.archive = archive
        self._records = archive.records
        self._fetcher = fetcher
        self._grid = grid
        self._reopened_at = self._reopen_wait = 0

    def read(self, machines: Machines, at: float) -> dict[HostKey, dict[str, float]]:
        """The hosts' readings at some time; their records keep what lasts."""
        readings = self._fetcher.readings(list(machines.values()), at)
        for key, reading in readings.items():
            record = self._records[key]
            record.cpus = reading.get("cpus") or record.cpus
            record.watches_tasks = bool(reading.get("watches_tasks", record.watches_tasks))
        return readings

    def read_live(self, machines: Machines, now: float) -> dict[HostKey, dict[str, float]]:
        """Also starts a record for each new host, and brings the others' names up to date."""
        for key, machine in machines.items():
            record = self._records.setdefault(key, Record(machine.host))
            record.host, record.gone = machine.host, False
        return self.read({key: one for key, one in machines.items() if one.live}, now)

    def read_silent(self, machines: Machines) -> None:
        """Hosts that have stopped reporting are read as they last were."""
        by_time: dict[int, dict[HostKey, Machine]] = defaultdict(dict)
        for key, machine in machines.items():
            if (load := self.archive.series(key, LOAD)) and not machine.live:
                by_time[max(load.last - 1, load.first) * self._grid.step][key] = machine
        for time, silent in by_time.items():
            self.read(silent, time)

    def fetch_newer(self, machines: Machines, last: int) -> None:
        plans = defaultdict(list)
        for (key, machine), part in product(machines.items(), PARTS):
            record, load = self._records[key], self.archive.series(key, LOAD)
            asked = record.fetched[part] | record.partly_fetched[part]
            at_first = FIRST_RUN_QUEUE_STEPS if part == RUN_QUEUE else FIRST_STEPS
            newest = min(asked.spans[-1][1], last) if asked else last - at_first
            if asked and machine.live and not record.reporting and load:
                # Its silence may have been a backlog of remote writes, or our clock being ahead.
                newest = min(newest, load.last)
            first = newest + 1 - OVERLAP_STEPS
            if machine.live and last - first > LONGEST_GAP_STEPS:
                newest, first = first - 1, last + 1 - at_first
            record.fetched[part] &= Intervals.of(0, newest)
            plans[part, max(first, self._oldest(last, part))].append(machine)
        for (part, first), alike in plans.items():
            self._fetch(part, alike, first, last)
        for key, record in self._records.items():
            record.reporting = key in machines and machines[key].live

    def fetch_older(self, machines: Machines, last: int, run_queue: bool = True) -> Iterator[int]:
        """Each turn makes one round of requests, and yields the steps of parts that it covered.

        The run queue comes last, since it costs the most.
        """
        while gaps := self.newest_gaps(machines, last):
            cheap = {of: gap for of, gap in gaps.items() if of[1] != RUN_QUEUE}
            if not (cheap or run_queue):
                return
            gaps, cpus = (cheap, USUAL_CPUS) if cheap else (gaps, self._mean_cpus(machines))
            stop = max(end for _, end in gaps.values())
            behind = {of: start for of, (start, end) in gaps.items() if end == stop}
            steps = math.ceil(OLDER_STEPS * min(USUAL_CPUS / cpus, 1))
            first = max(stop + 1 - steps, min(behind.values()))
            hosts = list(dict.fromkeys(key for key, _ in behind))
            for skipped in range(0, len(hosts), MAX_HOSTS):
                keys, covered = hosts[skipped : skipped + MAX_HOSTS], 0
                for part in PARTS:
                    batch = [machines[key] for key in keys if (key, part) in behind]
                    self._fetch(part, batch, first, stop)
                    covered += len(batch) * (stop + 1 - first)
                yield covered

    def newest_gaps(
        self, machines: Machines, last: int
    ) -> dict[tuple[HostKey, str], tuple[int, int]]:
        """For each part of each host that has not been asked for in full."""
        wanted, gaps = {part: Intervals.of(self._oldest(last, part), last) for part in PARTS}, {}
        for key, part in product(machines, PARTS):
            record = self._records[key]
            if missing := wanted[part] - record.fetched[part] - record.partly_fetched[part]:
                gaps[key, part] = missing.spans[-1]
        return gaps

    def reopen_partial_answers(self, now: int, least_wait: int) -> None:
        """Older ones at longer and longer intervals, as they may be most of the history."""
        old = Intervals.of(0, now // self._grid.step - FIRST_RUN_QUEUE_STEPS - OVERLAP_STEPS)
        self._keep_partial_answers(old)
        if not self.has_partial_history:
            self._reopen_wait = 0
        elif not 0 <= now - self._reopened_at < self._reopen_wait:
            self._keep_partial_answers(Intervals())
            self._reopened_at = now
            self._reopen_wait = min(max(2 * self._reopen_wait, least_wait), LONGEST_REOPEN_SECONDS)

    @property
    def has_partial_history(self) -> bool:
        return any(any(record.partly_fetched.values()) for record in self.archive.present.values())

    def _keep_partial_answers(self, within: Intervals) -> None:
        for record, part in product(self._records.values(), PARTS):
            if record.partly_fetched[part]:
                record.partly_fetched[part] &= within

    def _oldest(self, last: int, part: str) -> int:
        return max(last - self._depths[part] + 1, 1)

    def _mean_cpus(self, keys: Iterable[HostKey]) -> float:
        counts = [cpus for key in keys if (cpus := self._records[key].cpus) > 0]
        return sum(counts) / len(counts) if counts else USUAL_CPUS

    def _fetch(self, part: str, machines: Sequence[Machine], first: int, last: int) -> None:
        fetcher, step, span = self._fetcher, self._grid.step, Intervals.of(first, last)
        ends = range(first * step, last * step + 1, step)
        for skipped in range(0, len(machines), MAX_HOSTS):
            batch = machines[skipped : skipped + MAX_HOSTS]
            keys, partial_before = [one.host.key for one in batch], fetcher.client.partial_answers
            if part == TASKS:
                for key, sightings in fetcher.task_logs(batch, ends):
                    self._records[key].add_tasks(sightings)
                    # Series of tasks prove that they are watched, if the exporter has not said so.
                    self._records[key].watches_tasks |= bool(sightings.series)
            else:
                for key, series in fetcher.series(part, batch, ends, self._mean_cpus(keys)).items():
                    self.archive.write(key, part, series)
            for record in map(self._records.__getitem__, keys):
                in_full = fetcher.client.partial_answers == partial_before
                (record.fetched if in_full else record.partly_fetched)[part] |= span
                record.partly_fetched[part] -= record.fetched[part]
