"""A fleet that moves on minute by minute, as a feed would hold it."""

import math
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.fleets import STEP
from loadseer.app.config import Config
from loadseer.app.service import Service, Setup
from loadseer.hosts.archive import Archive, Record
from loadseer.hosts.feed import NoHosts, Poll
from loadseer.hosts.host import LOAD, HostHistory
from loadseer.series.values import Series


class LiveFleet(NoHosts):
    """Its own work stands for the fetching, and is not counted."""

    def __init__(self, config: Config, fleet: Iterable[HostHistory], start: int) -> None:
        self._grid, self._archive, self._coming = config.grid, Archive(), {}
        self._spent, place = 0.0, start // STEP
        for one in fleet:
            self._archive.records[one.host.key] = Record(one.host, one.cpus)
            self._archive.write(one.host.key, LOAD, one.load.between(0, place))
            coming = Series(place, one.load.window(place, one.load.last))
            self._coming[one.host.key] = coming, one.tasks

    def poll(self, now: int, time_is_left: object = None) -> Poll:
        started, (place, passed), histories = time.process_time(), divmod(now, STEP), []
        for key, (coming, tasks) in self._coming.items():
            self._archive.write(key, LOAD, coming.between(place - 1, place))
            self._archive.trim(key, place, self._grid)
            mixed = np.interp([passed], [0, STEP], coming.window(place, place + 1))
            head = {LOAD: Series.of(math.ceil(now / STEP), mixed)} if passed else None
            if history := self._archive.history(key, STEP, now, head):
                histories.append(replace(history, tasks=tasks))
        self._spent += time.process_time() - started
        return Poll(tuple(histories), block=self._archive.block)

    def archive(self) -> Archive:
        return self._archive

    def service(self, config: Config, state_file: Path | None = None) -> Service:
        return Service(Setup(config, self, state_file))

    def seconds_until_whole(self, service: Service, now: int) -> list[float]:
        """Of each cycle, until no track record lacks a trial."""
        with patch.object(service, "save"):  # nobody waits for it, since a cycle publishes first
            seconds = [self.seconds_of_cycle(service, now)]
            while not all(host.is_record_whole for host in service.snapshot.outlook.hosts):
                seconds.append(self.seconds_of_cycle(service, now))
        service.save()
        return seconds

    def seconds_of_cycle(self, service: Service, now: int) -> float:
        """Of CPU time."""
        started, self._spent = time.process_time(), 0.0
        service.cycle(now)
        return time.process_time() - started - self._spent
