"""All of a host's sources as one collector."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from loadseer_common.errors import UserError
from loadseer_exporter import names
from loadseer_exporter.sources.base import Source, Supervised
from loadseer_exporter.sources.cpu import Cpu
from loadseer_exporter.sources.fair_share import FairShare
from loadseer_exporter.sources.host import HostInfo
from loadseer_exporter.sources.load import LoadAverage
from loadseer_exporter.sources.memory import Memory, Swapping
from loadseer_exporter.sources.pressure import Pressure
from loadseer_exporter.sources.run_queue import RunQueue
from loadseer_exporter.sources.tasks import TaskSource
from loadseer_exporter.tasks.accounting import Accounting
from loadseer_exporter.tasks.roster import TaskOptions

DEFAULT_PROCFS = Path("/proc")
_DEFAULT_TASKS = TaskOptions()


class Exporter(Collector):
    """A prometheus_client collector that samples from entry to exit. `tasks=None` skips tasks."""

    def __init__(
        self,
        procfs: Path,
        nodename: str | None = None,
        tasks: TaskOptions | None = _DEFAULT_TASKS,
        node_address: str | None = None,
    ) -> None:
        elsewhere = sys.platform != "linux" and procfs == DEFAULT_PROCFS
        sources = _portable_sources() if elsewhere else _linux_sources(procfs, tasks)
        host = HostInfo(procfs, nodename, node_address)
        self._sources = [Supervised(source) for source in [host, *sources]]
        self._collecting = threading.Lock()

    def __enter__(self) -> Self:
        # Last to first, so that the run queue is not sampled amid the first scan for tasks.
        for source in reversed(self._sources):
            source.start()
        return self

    def __exit__(self, *_: object) -> None:
        for source in reversed(self._sources):
            source.stop()

    def collect(self) -> Iterator[Metric]:
        started = time.perf_counter()
        families: list[Metric] = []
        up = GaugeMetricFamily(
            names.SOURCE_UP, "1 if the source was read, 0 if it failed.", labels=["source"]
        )
        with self._collecting:
            for source in self._sources:
                families += source.collect()
                if source.up is not None:
                    up.add_metric([source.name], source.up)
        duration = time.perf_counter() - started
        yield from families
        yield up
        yield GaugeMetricFamily(names.COLLECT_DURATION, "Time spent on this scrape.", duration)


def _linux_sources(procfs: Path, tasks: TaskOptions | None) -> list[Source]:
    if not any(os.access(procfs / name, os.R_OK) for name in ("stat", "loadavg")):
        raise UserError(
            f"{procfs} has no stat or loadavg to read: "
            "give --path.procfs the folder where the host's /proc is mounted"
        )
    sources: list[Source] = [
        LoadAverage(procfs),
        RunQueue(procfs),
        Cpu(procfs),
        FairShare(procfs),
        Memory(procfs),
        Swapping(procfs),
        Pressure(procfs),
    ]
    if tasks and tasks.accounting_file:
        accounting = Accounting(tasks.accounting_file)
        sources += [accounting, TaskSource(procfs, tasks, accounting)]
    elif tasks:
        sources.append(TaskSource(procfs, tasks))
    return sources


def _portable_sources() -> list[Source]:
    # Imported here so that Linux hosts do not pay for psutil.
    from loadseer_exporter.sources import portable

    return [portable.PortableLoad(), portable.PortableCpu(), portable.PortableMemory()]
