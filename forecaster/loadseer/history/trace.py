"""A finished stretch of a fleet's history, to replay."""

from dataclasses import dataclass

from loadseer.history.host import HostHistory


@dataclass(frozen=True)
class Trace:
    source: str  # a file's name or a server's URL, for messages
    step: int  # seconds
    hosts: tuple[HostHistory, ...]
    shift: int = 0  # seconds added to the source's times to put them on the grid
