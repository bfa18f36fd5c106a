"""VmStatR (Sharma et al.): the running average of the number of runnable threads."""

import contextlib
import os
import random
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from loadseer_exporter import names
from loadseer_exporter.procfs import parse_runnable, read_short

MEAN_PAUSE_SECONDS = 0.25
WINDOW_SECONDS = 15
# With less CPU time than this between two samples, only the sampling thread can have run.
QUIET_CPU_SECONDS = 0.001


class _Point(NamedTuple):
    time: float
    integral: float


class RunQueue:
    name = "run_queue"

    def __init__(self, procfs: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._loadavg = str(procfs / "loadavg")
        self._own_threads = procfs / "self/task"
        self._clock = clock
        self._own_cpu_seconds = 0.0
        self._window: deque[_Point] = deque()
        self._average_and_integral = (0.0, 0.0)

    def pause(self) -> float:
        # A fixed beat would keep meeting, or keep missing, work that also runs on a timer.
        return MEAN_PAUSE_SECONDS * random.uniform(0.5, 1.5)

    def sample(self) -> None:
        runnable = max(parse_runnable(read_short(self._loadavg)) - self._own_runnable(), 0)
        now = self._clock()
        last = self._window[-1] if self._window else _Point(now, 0.0)
        integral = last.integral + runnable * (now - last.time)
        self._window.append(_Point(now, integral))
        while self._window[0].time < now - WINDOW_SECONDS:
            self._window.popleft()
        first = self._window[0]
        average = (integral - first.integral) / (now - first.time) if now > first.time else runnable
        self._average_and_integral = (average, integral)

    def collect(self) -> Iterator[Metric]:
        average, integral = self._average_and_integral
        yield GaugeMetricFamily(
            names.VMSTAT_R,
            f"Mean runnable threads over the last {WINDOW_SECONDS} s, the exporter left out.",
            round(average, 4),
        )
        yield CounterMetricFamily(
            names.RUNNABLE_SECONDS,
            "Runnable threads, sampled apart from scrapes and summed over time.",
            integral,
        )

    def _own_runnable(self) -> int:
        """This process's runnable threads. The one that asks is always among them."""
        before, self._own_cpu_seconds = self._own_cpu_seconds, time.process_time()
        if self._own_cpu_seconds - before < QUIET_CPU_SECONDS:
            return 1
        runnable = 0
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.scandir(self._own_threads):
                stat = read_short(f"{thread.path}/stat")
                runnable += stat.rpartition(b") ")[2].startswith(b"R")
        return max(runnable, 1)
