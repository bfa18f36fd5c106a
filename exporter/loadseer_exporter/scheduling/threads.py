"""Finds the threads that want a CPU, without reading those of processes that sleep."""

import contextlib
import math
import os
import re
from pathlib import Path
from typing import NamedTuple

from loadseer_exporter.procfs import TICKS_PER_SECOND, cpu_clock, has_our_pids, read_short
from loadseer_exporter.scheduling.shares import IDLE_WEIGHT, REAL_TIME_WEIGHT, nice_weight

SLICE_SECONDS = 0.003  # about how long the scheduler lets a thread run at a time

_POLICY_WEIGHTS = {
    1: REAL_TIME_WEIGHT,  # SCHED_FIFO
    2: REAL_TIME_WEIGHT,  # SCHED_RR
    5: IDLE_WEIGHT,  # SCHED_IDLE
    6: REAL_TIME_WEIGHT,  # SCHED_DEADLINE
}
_SLEEPS = re.compile(rb"\nvoluntary_ctxt_switches:\s*(\d+)")


class Thread(NamedTuple):
    pid: str
    id: str
    state: bytes  # R is runnable, and D is uninterruptible sleep
    weight: float
    appetite: float  # the part of a CPU that it would use if it had one


class Census(NamedTuple):
    threads: list[Thread]  # those that are awake, or were since the last look
    most_missed: float  # in processes that exited as we looked, or that are hidden from us


class _Counters(NamedTuple):
    cpu_seconds: float
    sleeps: int | None = None  # read only once a thread is active


class AwakeThreads:
    def __init__(self, procfs: Path) -> None:
        self._procfs = str(procfs)
        self._has_our_pids = has_our_pids(procfs)
        self._sees_all = _sees_the_kernels_threads(procfs)
        self._time = -math.inf
        self._clocks: dict[str, int | None] = {}  # of the processes that slept at the last look
        self._counters: dict[str, dict[str, _Counters]] = {}  # by PID, then by thread

    def look(self, now: float) -> Census:
        pids = filter(str.isdecimal, os.listdir(self._procfs))  # noqa: PTH208 (for speed)
        clocks = {pid: cpu_clock(pid) if self._has_our_pids else None for pid in pids}
        for pid in self._counters.keys() - clocks.keys():
            del self._counters[pid]
        stirred = [
            pid for pid, clock in clocks.items() if clock is None or clock != self._clocks.get(pid)
        ]
        threads, missed = [], 0
        for pid in reversed(stirred):  # the newest are the likeliest to be gone in a moment
            try:
                threads += self._threads_of(pid, now - self._time)
            except OSError:
                missed += 1
        for thread in threads:  # a starved thread is runnable while its clock stands still
            clocks[thread.pid] = None
        self._clocks, self._time = clocks, now
        return Census(threads, missed if self._sees_all else math.inf)

    def _threads_of(self, pid: str, elapsed: float) -> list[Thread]:
        folder, threads = f"{self._procfs}/{pid}/task", []
        known, self._counters[pid] = self._counters.get(pid, {}), {}
        for thread in os.listdir(folder):  # noqa: PTH208 (for speed)
            with contextlib.suppress(FileNotFoundError, ProcessLookupError, IndexError):
                # From the third field in proc(5) on.
                fields = read_short(f"{folder}/{thread}/stat").rpartition(b") ")[2].split()
                state, cpu_seconds = (
                    fields[0],
                    (int(fields[11]) + int(fields[12])) / TICKS_PER_SECOND,
                )
                before = counters = known.get(thread) or _Counters(cpu_seconds)
                if state in b"RD" or cpu_seconds != before.cpu_seconds:
                    counters = _Counters(cpu_seconds, _sleeps(f"{folder}/{thread}/status"))
                    weight = _POLICY_WEIGHTS.get(int(fields[38])) or nice_weight(int(fields[16]))
                    appetite = _appetite(state, before, counters, elapsed)
                    threads.append(Thread(pid, thread, state, weight, appetite))
                self._counters[pid][thread] = counters
        if math.isinf(elapsed) and not threads:  # the first look: most of these will never stir
            del self._counters[pid]
        return threads


def _appetite(state: bytes, before: _Counters, after: _Counters, elapsed: float) -> float:
    """A runnable thread wants a whole CPU, unless it keeps going back to sleep within its slice.

    Such a one, like a writer that waits for a disk, queues for far longer than it runs.
    """
    used = after.cpu_seconds - before.cpu_seconds
    sleeps = 0 if before.sleeps is None or after.sleeps is None else after.sleeps - before.sleeps
    return min(used / elapsed, 1) if 0 <= used < sleeps * SLICE_SECONDS else float(state == b"R")


def _sleeps(status: str) -> int | None:
    with contextlib.suppress(OSError):
        if found := _SLEEPS.search(read_short(status, size=16384)):
            return int(found[1])
    return None


def _sees_the_kernels_threads(procfs: Path) -> bool:
    """Not so under hidepid, or from inside a PID namespace."""
    with contextlib.suppress(OSError):
        return read_short(procfs / "2/stat").startswith(b"2 (kthreadd) ")
    return False
