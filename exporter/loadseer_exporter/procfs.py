"""What every reader of /proc shares."""

import os
import time
from pathlib import Path

# The kernel's USER_HZ, the unit of every time in /proc and in accounting records.
TICKS_PER_SECOND = 100


def read_short(path: Path | str, dir_fd: int | None = None, size: int = 2048) -> bytes:
    """A short file, in a third of the system calls that `open()` makes."""
    file = os.open(path, os.O_RDONLY, dir_fd=dir_fd)
    try:
        return os.read(file, size)
    finally:
        os.close(file)


def has_our_pids(procfs: Path) -> bool:
    """Whether a PID in `procfs` means the same process in our system calls."""
    try:
        return b"\nNSpid:\t%d\n" % os.getpid() in (procfs / "self/status").read_bytes()
    except OSError:
        return False


def cpu_clock(pid: str) -> int | None:
    """A process's CPU time in nanoseconds, which is far cheaper to ask for than its stat."""
    try:
        return time.clock_gettime_ns(~int(pid) << 3 | 2)  # as clock_getcpuclockid(3) does
    except OSError:
        return None


def parse_runnable(loadavg: bytes) -> int:
    """The same count as stat's procs_running, from a file that stays short with many CPUs.

    >>> parse_runnable(b"0.61 0.25 0.09 2/138 6542")
    2
    """
    return int(loadavg.split()[3].partition(b"/")[0])


def parse_table(text: str) -> dict[str, int]:
    """The numbers in a file of `name value` lines, such as meminfo or vmstat.

    >>> parse_table("MemTotal:  640 kB\\npswpin 3\\n")
    {'MemTotal': 640, 'pswpin': 3}
    """
    rows = (line.split() for line in text.splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if row}
