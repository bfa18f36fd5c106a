"""A host, and all that is known of it at one time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from loadseer.series.block import Block
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid, LabelledSeries, SeriesKey
from loadseer.series.past import Past
from loadseer.series.tasks import Tasks
from loadseer.series.values import NO_VALUES, NOT_NEGATIVE, Series
from loadseer.text.settings import classic

# The series that every host has. Neither can be negative, and overload is their limit above.
BUILT_IN = LOAD, RUN_QUEUE = "load", "run_queue"
Identity = tuple[tuple[str, str], ...]
HostKey = tuple[str, Identity]
# `failing`: Prometheus tries to scrape the host, and cannot. `silent`: it has no current sample.
Reach = Literal["answering", "failing", "silent"]
USER_WINDOW = 300  # seconds over which a user's CPUs are a mean
LEAST_USER_CPUS = 0.005


def host_label(identity_label: str) -> str:
    """Its name on our gauges, because Thanos overwrites a label that is also an external one.

    >>> host_label("cluster"), host_label("k8s.cluster.name")
    ('host_cluster', 'host_k8s_cluster_name')
    """
    return f"host_{classic(identity_label)}"


@dataclass(frozen=True)
class Host:
    instance: str
    identity: Identity = ()  # the identity labels that it has, by name
    labels: Mapping[str, str] = field(default_factory=dict)  # all its labels in Prometheus
    nodename: str = ""
    exporter_instance: str = ""  # of our own exporter, where it runs

    @property
    def key(self) -> HostKey:
        return self.instance, self.identity

    @property
    def name(self) -> str:
        """Tells it from every other host.

        >>> Host("db:9100", (("cluster", "east"),)).name
        'db:9100 (cluster=east)'
        """
        identity = ", ".join(f"{label}={value}" for label, value in self.identity)
        return f"{self.instance} ({identity})" if identity else self.instance

    @property
    def published_identity(self) -> dict[str, str]:
        return {host_label(name): value for name, value in self.identity}

    def label(self, name: str) -> str:
        """By its name in Prometheus, or by the one that we publish.

        >>> host = Host("db", (("a.b", "east"),), {"a.b": "east", "host.type": "m5"})
        >>> [host.label(name) for name in ("a.b", "host_a_b", "host_type", "team")]
        ['east', 'east', 'm5', '']
        """
        if name == "instance":
            return self.instance
        if name.startswith("host_") and name in (identity := self.published_identity):
            return identity[name]
        if name in self.labels:
            return self.labels[name]
        copied = (value for label, value in self.labels.items() if classic(label) == name)
        return next(copied, self.nodename if name == "nodename" else "")

    def has_labels(self, wanted: Mapping[str, str]) -> bool:
        labels = {"nodename": self.nodename, **self.labels, "instance": self.instance}
        return all(labels.get(label, "") == value for label, value in wanted.items())


@dataclass(frozen=True, slots=True)
class Conditions:
    """The newest readings of a host. NaN is unknown."""

    load1: float = math.nan
    runnable: float = math.nan  # threads
    idle_cpus: float = math.nan  # CPUs that idle or wait for I/O
    stolen_cpus: float = math.nan
    fair_share: float = math.nan  # of one CPU, for a task from a new login; before steal
    fair_cpus: float = math.nan  # what such a login would get if it could use every CPU
    own_group: float = math.nan  # 1 if it would be a scheduling group of its own
    login_quota: float = math.nan  # CPUs
    swapped_pages: float = math.nan  # a second, in and out
    memory_total: float = math.nan  # bytes
    memory_available: float = math.nan
    memory_stall: float = math.nan  # the part of the time in which some thread waited for memory


UNKNOWN_CONDITIONS = Conditions()


@dataclass(frozen=True, eq=False, slots=True)
class HostHistory:
    host: Host
    load: Series
    origin: float  # Unix time at which the last value of `load` ends
    data_time: float  # of the newest sample
    run_queue: Series = NO_VALUES
    cpus: float = math.nan
    tasks: Tasks | None = None  # None where tasks are not watched
    conditions: Conditions = UNKNOWN_CONDITIONS
    members_until: tuple[float, ...] = ()  # of a total: until when each member's load counts in it
    ignored: Intervals = NEVER  # Unix seconds
    user_cpus: Mapping[str, float] = field(default_factory=dict)  # of those who lately used any
    reach: Reach = "answering"
    is_fetched: bool = True  # or older history is still to come

    def series(self, name: str) -> Series:
        return self.load if name == LOAD else self.run_queue

    def labelled(self, name: str, threshold: float = math.nan) -> LabelledSeries:
        key = series_key(self.host.key, name)
        return LabelledSeries(
            key,
            self.origin,
            NOT_NEGATIVE,
            threshold,
            cpus=self.cpus,
            tasks=self.tasks,
            ignored=self.ignored,
        )


def series_key(host: HostKey, name: str) -> SeriesKey:
    return ("series", name), ("instance", host[0]), *host[1]


def block_of(histories: Iterable[HostHistory]) -> Block:
    """For histories that no archive keeps in one."""
    return Block(
        {series_key(h.host.key, name): h.series(name) for h in histories for name in BUILT_IN}
    )


def past_of(
    histories: Sequence[HostHistory],
    name: str,
    origin: float,
    grid: Grid,
    thresholds: Sequence[float] = (),
) -> Past:
    """What was known of one series of these hosts at an earlier time."""
    last = math.ceil(origin / grid.step)
    batch, known = [], {}
    for history, threshold in zip(
        histories, thresholds or [math.nan] * len(histories), strict=True
    ):
        batch.append(replace(history.labelled(name, threshold), origin=origin))
        known[batch[-1].key] = history.series(name).between(last - grid.capacity + 1, last)
    return Past.of(Block(known), batch, grid)
