"""Finds the threads that are awake, without reading those of processes that sleep."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from loadseer_exporter.procfs import cpu_clock, has_our_pids, read_short
from loadseer_exporter.scheduling.shares import IDLE_WEIGHT, REAL_TIME_WEIGHT, nice_weight

_POLICY_WEIGHTS = {
    1: REAL_TIME_WEIGHT,  # SCHED_FIFO
    2: REAL_TIME_WEIGHT,  # SCHED_RR
    5: IDLE_WEIGHT,  # SCHED_IDLE
    6: REAL_TIME_WEIGHT,  # SCHED_DEADLINE
}


class Thread(NamedTuple):
    pid: str
    id: str
    is_runnable: bool  # else in uninterruptible sleep, which the load average counts too
    weight: float


class AwakeThreads:
    def __init__(self, procfs: Path) -> None:
        self._procfs = str(procfs)
        self._has_our_pids = has_our_pids(procfs)
        self._clocks: dict[str, int | None] = {}  # of the processes that slept at the last look

    def look(self) -> list[Thread]:
        pids = filter(str.isdecimal, os.listdir(self._procfs))  # noqa: PTH208 (for speed)
        clocks = {pid: cpu_clock(pid) if self._has_our_pids else None for pid in pids}
        threads = [
            thread
            for pid, clock in clocks.items()
            if clock is None or clock != self._clocks.get(pid)
            for thread in self._threads_of(pid)
        ]
        for thread in threads:  # a starved thread is runnable while its clock stands still
            clocks[thread.pid] = None
        self._clocks = clocks
        return threads

    def _threads_of(self, pid: str) -> Iterator[Thread]:
        folder = f"{self._procfs}/{pid}/task"
        try:
            threads = os.listdir(folder)  # noqa: PTH208 (for speed)
        except OSError:
            return  # it has exited, or is hidden
        for thread in threads:
            with contextlib.suppress(OSError):
                stat = read_short(f"{folder}/{thread}/stat").rpartition(b") ")[2]
                if stat.startswith((b"R", b"D")):
                    fields = stat.split()  # from the third in proc(5)
                    weight = _POLICY_WEIGHTS.get(int(fields[38])) or nice_weight(int(fields[16]))
                    yield Thread(pid, thread, fields[0] == b"R", weight)
