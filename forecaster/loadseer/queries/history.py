"""One result of a query, and all that is known of it at one time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from loadseer.prometheus.promql import escaped
from loadseer.queries.definition import Labels
from loadseer.queries.settings import Direction, Reduce
from loadseer.series.block import Block
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import SeriesKey
from loadseer.series.values import Series


@dataclass(frozen=True, slots=True, eq=False)
class ResultHistory:
    key: SeriesKey
    labels: Labels  # as they are published, without `series`
    steps: Mapping[Reduce, Series]  # the finished ones, by each of its definition's `reduces`
    present: float  # the newest reading
    data_time: float  # of that reading
    above: float = math.nan
    below: float = math.nan
    revision: int = 0  # changes when steps that were already handed over have
    ignored: Intervals = NEVER  # Unix seconds

    def limit(self, direction: Direction) -> float:
        return self.above if direction == "above" else self.below

    def is_past(self, direction: Direction) -> bool:
        return self.present > self.above if direction == "above" else self.present < self.below


@dataclass(frozen=True)
class QueryPoll:
    """What a feed knows of a query's results."""

    histories: tuple[ResultHistory, ...] = ()
    notices: tuple[str, ...] = ()  # what is wrong for now, each with its cure
    answered: bool = True  # the query ran
    prometheus_up: bool | None = None  # None for a feed that needs no Prometheus
    blocks: Mapping[Reduce, Block] | None = None  # that hold the values, if the feed keeps them
    is_filling: bool = False  # history is still coming, so a forecast would soon be made again


class ResultFeed(Protocol):
    def poll(self, now: int, time_is_left: Callable[[], bool]) -> QueryPoll:
        """A query's results as of `now`. History is fetched only while `time_is_left`."""


def describe(labels: Labels) -> str:
    """A name for people and files, which tells a result from the others of its query.

    >>> describe({"instance": "db:9100", "mountpoint": "/var"}), describe({})
    ('{instance="db:9100", mountpoint="/var"}', '{}')
    """
    return "{" + ", ".join(f'{name}="{escaped(value)}"' for name, value in labels.items()) + "}"
