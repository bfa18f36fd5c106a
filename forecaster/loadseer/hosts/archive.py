"""What a feed has gathered about its hosts. This is what the state folder keeps."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from loadseer.hosts.host import BUILT_IN, LOAD, Host, HostHistory, HostKey, series_key
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.intervals import Intervals
from loadseer.series.labelled import Grid
from loadseer.series.task_log import TaskLog
from loadseer.series.values import Series

TASKS = "tasks"
PARTS = (*BUILT_IN, TASKS)  # of a host's history; each is fetched on its own
# What running tasks had used at each step takes much room, and no trial goes further back.
READING_STEPS = 3000
_NO_TASKS = TaskLog()


def _for_each_part() -> dict[str, Intervals]:
    return dict.fromkeys(PARTS, Intervals())


@dataclass(slots=True)
class Record:
    """All about one host but its values, which are in the archive's block."""

    host: Host
    cpus: float = math.nan
    watches_tasks: bool = False
    task_log: TaskLog = _NO_TASKS
    fetched: dict[str, Intervals] = field(default_factory=_for_each_part)
    gone: bool = False  # it is no longer published, but may come back
    # For `up`: the time, load and run queue of the newest samples. Below 0 is unknown.
    samples: Floats = field(default_factory=lambda: np.empty((0, 3)))
    # The rest lasts only as long as the process.
    partly_fetched: dict[str, Intervals] = field(default_factory=_for_each_part)
    reporting: bool = False  # at the last fetch of what is new
    stale_for: float = math.inf  # seconds, while Prometheus answered

    def add_tasks(self, sightings: TaskLog) -> None:
        if sightings.series:
            self.task_log = TaskLog.merging([self.task_log, sightings])


@dataclass
class Archive:
    records: dict[HostKey, Record] = field(default_factory=dict)
    block: Block = field(default_factory=Block)
    selection: str | None = None  # the settings under which Prometheus was asked, in JSON

    def series(self, key: HostKey, name: str) -> Series:
        return self.block[series_key(key, name)]

    def write(self, key: HostKey, name: str, newer: Series) -> None:
        self.block.write(series_key(key, name), newer)

    @property
    def present(self) -> dict[HostKey, Record]:
        return {key: record for key, record in self.records.items() if not record.gone}

    def absorb(self, older: "Archive") -> None:
        """Take in what another archive on this grid has, and this one lacks.

        A host that only the older one has counts as gone, until it is seen again.
        """
        for key, theirs in dict(older.records).items():
            ours = self.records.setdefault(key, replace(theirs, task_log=_NO_TASKS, gone=True))
            ours.task_log = TaskLog.merging([theirs.task_log, ours.task_log])
            ours.fetched = {part: ours.fetched[part] | theirs.fetched[part] for part in PARTS}
            for name in BUILT_IN:
                whole = older.series(key, name).merged(self.series(key, name))
                self.block.replace(series_key(key, name), whole)

    def hand_over(self, key: HostKey, heir: Host) -> None:
        """A host turns out to be another, as when it is renamed or its exporters are joined."""
        if key != heir.key and key in self.records:
            before = self.records[key]
            record = self.records.setdefault(
                heir.key, replace(before, host=heir, task_log=_NO_TASKS)
            )
            record.add_tasks(before.task_log)
            for name in BUILT_IN:
                self.write(heir.key, name, self.series(key, name))
            self.remove(key)

    def set_aside(self, key: HostKey) -> None:
        self.records[key].gone = True
        for name in BUILT_IN:
            self.block.set_aside(series_key(key, name))

    def clear(self, key: HostKey, part: str) -> None:
        record = self.records[key]
        record.fetched[part] = record.partly_fetched[part] = Intervals()
        self.block.remove(series_key(key, part))
        if part == TASKS:
            record.task_log = _NO_TASKS

    def remove(self, key: HostKey) -> None:
        self.records.pop(key, None)
        for name in BUILT_IN:
            self.block.remove(series_key(key, name))

    def trim(self, key: HostKey, last: int, grid: Grid) -> None:
        """Keep only the grid's capacity of steps up to `last`."""
        record, first = self.records[key], last - grid.capacity + 1
        too_old = Intervals.of(0, first - 1)
        for asked in (record.fetched, record.partly_fetched):
            asked |= {part: asked[part] - too_old for part in PARTS}
        for name in BUILT_IN:
            self.block.keep_since(series_key(key, name), first)
        readings_since = (last - min(READING_STEPS, grid.capacity)) * grid.step
        record.task_log = record.task_log.since((first - 1) * grid.step, readings_since)

    def history(
        self,
        key: HostKey,
        step: int,
        now: float,
        head: Mapping[str, Series] | None = None,
        sightings: TaskLog | None = None,
        sample_time: float = math.inf,
        **present: Any,
    ) -> HostHistory | None:
        """None without any load.

        `head` and `sightings` are of the step that ends `now`, between two places on the grid. It
        is put at the next place, and not kept. `present` has further fields of the history.
        """
        record = self.records[key]
        if not (head and head.get(LOAD)):
            head, sightings = {}, None
        load, run_queue = (self.block.with_head(series_key(key, n), head.get(n)) for n in BUILT_IN)
        if not load:
            return None
        origin = min(load.last * step, now)
        log = TaskLog.merging([record.task_log, sightings]) if sightings else record.task_log
        return HostHistory(
            record.host,
            load,
            origin,
            data_time=sample_time if origin - step < sample_time < origin else origin,
            run_queue=run_queue,
            cpus=record.cpus,
            tasks=log.tasks(origin) if record.watches_tasks else None,
            **present,
        )

    def histories(self, step: int, now: float) -> list[HostHistory]:
        """Of finished steps."""
        return list(filter(None, (self.history(key, step, now) for key in sorted(self.present))))
