"""The interface of what feeds the service with hosts, for as long as it runs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from loadseer.hosts.archive import Archive
from loadseer.hosts.host import HostHistory
from loadseer.series.block import Block


@dataclass(frozen=True)
class Poll:
    histories: tuple[HostHistory, ...] = ()
    notices: tuple[str, ...] = ()  # what is wrong for now, each with its cure
    prometheus_up: bool | None = None  # None for a feed that needs no Prometheus
    totals: tuple[HostHistory, ...] | None = None  # of groups, where the hosts are not all here
    block: Block | None = None  # that holds the hosts' values, if the feed keeps them
    is_complete: bool = True  # or older history is still being fetched


class Feed(Protocol):
    def poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        """All hosts as of `now`. Older history is fetched only while `time_is_left`."""

    def has_news(self) -> bool:
        """A cheap look at whether a poll ahead of time would be worth it."""

    def archive(self) -> Archive:
        """What to keep across a restart. Any thread may ask."""


class NoHosts:
    """For a sidecar that serves only series."""

    def poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        return Poll()

    def has_news(self) -> bool:
        return False

    def archive(self) -> Archive:
        return Archive()
