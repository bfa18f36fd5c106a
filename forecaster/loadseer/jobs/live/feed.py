"""What is known of a cluster, from Slurm or from a file."""

import math
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from loadseer.jobs.live.queue import Nodes, Queue
from loadseer.jobs.log import JobLog


class SourceStatus(NamedTuple):
    up: bool  # at the last attempt
    time: float = math.nan  # that its last answer is of


@dataclass(frozen=True)
class Cluster:
    sources: Mapping[str, SourceStatus]
    ended: JobLog | None = None  # None until it has been read
    queue: Queue | None = None
    partitions: Mapping[str, Nodes] = field(default_factory=dict)  # as far as they are known
    queue_is_current: bool = True
    ended_time: float = math.inf  # when `ended` was asked for, if that was apart from the queue


class Feed(Protocol):
    def follow(self, stop: threading.Event) -> Iterator[Cluster]:
        """Waits until there may be news. Parts that have not changed are the same objects."""

    def close(self) -> None: ...
