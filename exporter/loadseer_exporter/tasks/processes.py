"""One pass over every process in /proc."""

import os
from pathlib import Path
from typing import NamedTuple

from loadseer_exporter.procfs import TICKS_PER_SECOND, read_short

_PF_KTHREAD = 0x00200000


class Process(NamedTuple):
    pid: int
    started: float  # seconds after boot, which tells apart two holders of one PID
    name: str
    cpu_seconds: float  # of all its threads
    exited: bool  # a zombie, whose figures are final
    in_kernel: bool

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
    state, _, _, _, _, _, flags, _, _, _, _, utime, stime, _, _, _, _, threads, _, start, _ = (
        tail.split(b" ", 20)
    )
    return Process(
        pid=int(pid),
        started=int(start) / TICKS_PER_SECOND,
        name=name.decode(errors="replace"),
        cpu_seconds=(int(utime) + int(stime)) / TICKS_PER_SECOND,
        # A main thread that has exited is a zombie too, while the others run on.
        exited=state in (b"Z", b"X") and int(threads) <= 1,
        in_kernel=bool(int(flags) & _PF_KTHREAD),
    )


class ProcessTable:
    def __init__(self, procfs: Path) -> None:
        self._procfs = procfs
        # By a hash of the stat line: most processes sleep, and their lines need no new parsing.
        self._parsed: dict[int, Process] = {}

    def scan(self) -> Scan:
        """Every process but this one."""
        entries = set(filter(str.isdecimal, os.listdir(self._procfs)))  # noqa: PTH208 (for speed)
        hidden = "1" not in entries  # hidepid=2 gives no error, but every system has a PID 1
        entries.discard((self._procfs / "self").resolve().name)
        parsed: dict[int, Process] = {}
        folder = os.open(self._procfs, os.O_RDONLY)
        try:
            for pid in entries:
                try:
                    stat = read_short(pid + "/stat", folder)
                    key = hash(stat)
                    parsed[key] = self._parsed.get(key) or parse_process(stat)
                except PermissionError:
                    hidden = True
                except (FileNotFoundError, ProcessLookupError, ValueError):
                    pass  # it has exited since the listing
        finally:
            os.close(folder)
        self._parsed = parsed
        uptime = float(read_short(self._procfs / "uptime").split()[0])
        return Scan({process.pid: process for process in parsed.values()}, uptime, hidden)
