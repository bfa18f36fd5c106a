"""What is concluded about hosts: all that gauges, JSON and pages show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

from loadseer.engine.engine import SeriesOutlook
from loadseer.engine.limits import LimitRisk
from loadseer.engine.unusual import Judgement
from loadseer.hosts.episode import Episode
from loadseer.hosts.host import LOAD, RUN_QUEUE, UNKNOWN_CONDITIONS, Conditions, HostHistory
from loadseer.hosts.qos import expected_qos, io_qos, is_trusted, present_qos
from loadseer.hosts.settings import Override
from loadseer.hosts.task_ends import RunningTask
from loadseer.series.arrays import Floats

State = Literal["ok", "warming_up", "stale"]
STATES: tuple[State, ...] = ("ok", "warming_up", "stale")


@dataclass(frozen=True)
class HostOutlook:
    history: HostHistory
    step: int
    state: State
    stale_after: float  # Unix time
    series: Mapping[str, SeriesOutlook]  # the load, and the run queue while it is measured
    tasks: Sequence[RunningTask] | None  # the busiest first; None where they are not watched
    relative_errors: Mapping[str, float]  # on the load, of the published and compared predictors
    selector_choice: str | None
    episode: Episode | None = None  # the overload that is present or likely
    usual: Judgement | None = None  # of the load
    tuning: Sequence[Override] = ()  # the overrides that decide how it alerts

    @property
    def load(self) -> SeriesOutlook:
        return self.series[LOAD]

    @property
    def is_record_whole(self) -> bool:
        """After a start, a large fleet's track records are filled in over some cycles."""
        return all(one.is_record_whole for one in self.series.values())

    @property
    def is_filling_in(self) -> bool:
        return not (self.history.is_fetched and self.is_record_whole)

    @property
    def overload_signal(self) -> str:
        return RUN_QUEUE if RUN_QUEUE in self.series else LOAD

    @property
    def overload(self) -> LimitRisk | None:
        return self.series[self.overload_signal].above

    @cached_property
    def qos(self) -> Mapping[str, float]:
        """Now, by model."""
        return present_qos(self._present, self.history.cpus)

    @cached_property
    def expected_qos(self) -> Mapping[str, Floats]:
        """At each horizon, the most trusted model first."""
        queue = self.series[RUN_QUEUE].median if RUN_QUEUE in self.series else None
        return expected_qos(self.load.median, queue, self.history.conditions, self.history.cpus)

    @property
    def io_qos(self) -> float:
        return io_qos(self._present, self.history.cpus)

    @property
    def qos_trusted(self) -> bool | None:
        """None where swapping is not measured."""
        return is_trusted(self._present)

    @property
    def _present(self) -> Conditions:
        return UNKNOWN_CONDITIONS if self.state == "stale" else self.history.conditions

    def as_of(self, now: float) -> Self:
        """Once it is stale the forecast stays, but nothing is said of the present."""
        if now <= self.stale_after:
            return self
        return replace(self, state="stale", episode=None, usual=None)


@dataclass(frozen=True)
class GroupOutlook:
    name: str
    members: tuple[str, ...]  # those that this sidecar forecasts
    history: HostHistory  # of the total
    load: SeriesOutlook
    stale_after: float
    unseen: int = 0  # instances that the config lists, and that are gone or were never there
    state: Literal["ok", "partial", "stale"] = "ok"
    reporting: int = 0

    @property
    def silent(self) -> int:
        """The members whose load the total lacks."""
        return len(self.history.members_until) + self.unseen - self.reporting

    def as_of(self, now: float) -> Self:
        if now > self.stale_after:
            return replace(self, state="stale", reporting=0)
        counted = replace(self, reporting=sum(now <= end for end in self.history.members_until))
        return replace(counted, state="partial" if counted.silent else "ok")


@dataclass(frozen=True)
class FleetOutlook:
    hosts: tuple[HostOutlook, ...] = ()
    groups: tuple[GroupOutlook, ...] = ()

    @property
    def states(self) -> list[object]:
        return [*(host.state for host in self.hosts), *((g.state, g.silent) for g in self.groups)]

    def as_of(self, now: float) -> "FleetOutlook":
        hosts, groups = (h.as_of(now) for h in self.hosts), (g.as_of(now) for g in self.groups)
        return FleetOutlook(tuple(hosts), tuple(groups))
