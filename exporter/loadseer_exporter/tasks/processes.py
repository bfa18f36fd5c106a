"""Reads the processes in /proc."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from loadseer_exporter.procfs import TICKS_PER_SECOND, cpu_clock, has_our_pids, read_short

_PF_KTHREAD = 0x00200000


class Process(NamedTuple):
    pid: int
    started: float  # seconds after boot, which tells apart two holders of one PID
    name: str
    cpu_seconds: float  # of all its threads
    exited: bool  # a zombie, whose figures are final
    in_kernel: bool
    parent: int = 0
    inherited_seconds: float = 0  # CPU time of the children that it has waited for, and of theirs

    def same_as(self, other: "Process") -> bool:
        return self.pid == other.pid and self.started == other.started


class Scan(NamedTuple):
    processes: dict[int, Process]
    uptime: float  # the clock for everything but published timestamps, as it never steps
    hidden: bool  # there are processes that we may not see


def parse_process(stat: bytes) -> Process:
    """A line of /proc/PID/stat. The name may hold any byte, and may be cut inside a character."""
    head, _, tail = stat.rpartition(b") ")
    pid, _, name = head.partition(b" (")
    state, parent, _, _, _, _, flags, _, _, _, _, *times, _, _, threads, _, start, _ = tail.split(
        b" ", 20
    )
    utime, stime, cutime, cstime = map(int, times)
    return Process(
        pid=int(pid),
        started=int(start) / TICKS_PER_SECOND,
        name=name.decode(errors="replace"),
        cpu_seconds=(utime + stime) / TICKS_PER_SECOND,
        # A main thread that has exited is a zombie too, while the others run on.
        exited=state in (b"Z", b"X") and int(threads) <= 1,
        in_kernel=bool(int(flags) & _PF_KTHREAD),
        parent=int(parent),
        inherited_seconds=(cutime + cstime) / TICKS_PER_SECOND,
    )


class ProcessTable:
    def __init__(self, procfs: Path) -> None:
        self._procfs = str(procfs)
        self._self = procfs / "self"
        self._has_our_pids = has_our_pids(procfs)
        # Most processes sleep, so each is kept under a key that changes only when it runs.
        self._parsed: dict[Hashable, Process] = {}

    def pids(self) -> set[str]:
        return set(filter(str.isdecimal, os.listdir(self._procfs)))  # noqa: PTH208 (for speed)

    def scan(self) -> Scan:
        """Every process but this one."""
        pids = self.pids()
        lacks_init = "1" not in pids  # hidepid=2 gives no error, but every system has a PID 1
        self._parsed, refused = self._read(pids - {self._self.resolve().name})
        return self._scan_of(self._parsed.values(), hidden=lacks_init or refused)

    def glance(self, pids: Iterable[int]) -> Scan:
        """Only these processes."""
        parsed, refused = self._read(map(str, pids))
        return self._scan_of(parsed.values(), hidden=refused)

    def _read(self, pids: Iterable[str]) -> tuple[dict[Hashable, Process], bool]:
        parsed: dict[Hashable, Process] = {}
        refused = False
        folder = os.open(self._procfs, os.O_RDONLY)
        try:
            for pid in pids:
                try:
                    key, process = self._read_one(pid, folder)
                    parsed[key] = process
                except PermissionError:
                    refused = True
                except (FileNotFoundError, ProcessLookupError, ValueError):
                    pass  # it has exited since the listing
        finally:
            os.close(folder)
        return parsed, refused

    def _read_one(self, pid: str, folder: int) -> tuple[Hashable, Process]:
        clock = cpu_clock(pid) if self._has_our_pids else None
        key: Hashable = None if clock is None else (pid, clock)
        if process := self._parsed.get(key):
            return key, process
        stat = read_short(pid + "/stat", folder)
        key = key or hash(stat)
        return key, self._parsed.get(key) or parse_process(stat)

    def _scan_of(self, processes: Iterable[Process], hidden: bool) -> Scan:
        uptime = float(read_short(f"{self._procfs}/uptime").split()[0])
        return Scan({process.pid: process for process in processes}, uptime, hidden)
