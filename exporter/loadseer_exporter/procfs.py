"""What every reader of /proc shares."""

import os
from pathlib import Path

# The kernel's USER_HZ, the unit of every time in /proc and in accounting records.
TICKS_PER_SECOND = 100


def read_short(path: Path | str, dir_fd: int | None = None) -> bytes:
    """A file of one short line, in a third of the system calls that `open()` makes."""
    file = os.open(path, os.O_RDONLY, dir_fd=dir_fd)
    try:
        return os.read(file, 2048)
    finally:
        os.close(file)


def parse_table(text: str) -> dict[str, int]:
    """The numbers in a file of `name value` lines, such as meminfo or vmstat.

    >>> parse_table("MemTotal:  640 kB\\npswpin 3\\n")
    {'MemTotal': 640, 'pswpin': 3}
    """
    rows = (line.split() for line in text.splitlines())
    return {row[0].rstrip(":"): int(row[1]) for row in rows if row}
