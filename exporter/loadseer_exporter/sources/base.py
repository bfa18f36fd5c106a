"""What a source is."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from prometheus_client import Metric


class UnsupportedError(Exception):
    """This kernel lacks the source. That is no fault: the source is left out."""


class Source(Protocol):
    """One part of a scrape. If it has a `close` method too, that is called at exit."""

    name: str  # its `source` label

    def collect(self) -> Iterable[Metric]:
        """The figures for one scrape. Never called by two threads at once."""


@runtime_checkable
class SampledSource(Source, Protocol):
    """A source that reads on a thread of its own, so that `collect` only reports."""

    def sample(self) -> None: ...

    def pause(self) -> float:
        """The seconds until the next sample."""
