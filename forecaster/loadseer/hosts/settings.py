"""What users can set about hosts."""

import math
from collections.abc import Mapping
from functools import cached_property
from string import Template
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from loadseer.hosts.host import LOAD, RUN_QUEUE, Host, HostHistory, HostKey
from loadseer.prometheus.promql import Matcher, Matchers, SharedMatchers, parsed
from loadseer.text.settings import Duration, LabelNames, Section, classic
from loadseer_common.durations import parse_duration

ExporterName = Literal["node_exporter", "loadseer"]
PLACEHOLDERS = ("selector", "step", "window", "rate_window")
Threshold = Annotated[
    Annotated[float, Field(gt=0, allow_inf_nan=False)] | None,
    BeforeValidator(lambda value: None if str(value).lower() in ("off", "false") else value),
]
LeastDuration = Annotated[int, BeforeValidator(lambda text: math.ceil(parse_duration(str(text))))]


def _query(text: str) -> str:
    names = Template(text).get_identifiers()
    if strangers := [name for name in names if name not in PLACEHOLDERS]:
        raise ValueError(f"${strangers[0]} is unknown; use ${', $'.join(PLACEHOLDERS)}")
    if text and "selector" not in names:
        raise ValueError("put {$selector} after each metric's name, to pick the hosts")
    return text


QueryTemplate = Annotated[str, AfterValidator(_query)]


class Selectors(Section):
    """Each replaces the common selector for one exporter."""

    node_exporter: Matchers | None = None
    loadseer: Matchers | None = None


class QueryOverrides(Section):
    """None keeps the built-in query, and an empty string switches it off."""

    hosts: QueryTemplate | None = None
    nodename: QueryTemplate | None = None
    cpus: QueryTemplate | None = None
    load: QueryTemplate | None = None
    run_queue: QueryTemplate | None = None


class OwnQueries(Section):
    node_exporter: QueryOverrides = QueryOverrides()
    loadseer: QueryOverrides = QueryOverrides()


def labels_of(host: Host) -> dict[str, str]:
    """Those that it has in Prometheus, and those that its forecasts and alerts have."""
    own = {**dict(host.identity), **host.labels}
    copied = {classic(name): value for name, value in own.items() if "." in name}
    published = {"nodename": host.nodename, **copied, **host.published_identity}
    return {**published, **own, "instance": host.instance}


class Override(Section):
    """It changes only the keys that it gives."""

    labels: dict[str, str] = Field(default_factory=dict)
    match: SharedMatchers | None = None
    threshold: Threshold = None
    min_duration: LeastDuration = 0
    alerts: bool = True

    def includes(self, host: Host) -> bool:
        return self.accepts(labels_of(host))

    def accepts(self, labels: Mapping[str, str]) -> bool:
        return all(one.accepts(labels.get(one.label, "")) for one in self.matchers)

    def sets(self, key: str) -> bool:
        return key in self.model_fields_set

    @cached_property
    def matchers(self) -> tuple[Matcher, ...]:
        exact = (Matcher(name, "=", value) for name, value in self.labels.items())
        return *exact, *parsed(self.match or "")

    @property
    def hosts(self) -> str:
        """Those that it is for, in PromQL."""
        return ",".join(map(str, self.matchers))

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not self.sets("labels") and self.match is None:
            raise ValueError("give the override `match` or `labels`, to pick its hosts")
        if not any(map(self.sets, ("threshold", "min_duration", "alerts"))):
            raise ValueError("give the override `threshold`, `min_duration` or `alerts`")
        return self


class Overload(Section):
    threshold: Threshold = 1.5  # runnable threads per CPU
    min_duration: LeastDuration = 0  # a shorter overload raises no alert
    alerts: bool = True  # any about a host
    overrides: tuple[Override, ...] = ()

    def threshold_of(self, history: HostHistory) -> float:
        """In threads; NaN where overload is switched off or the CPU count is unknown."""
        return self.per_cpu(history.host) * history.cpus

    def per_cpu(self, host: Host) -> float:
        return self._deciding("threshold", host).threshold or math.nan

    def min_duration_of(self, host: Host) -> int:
        return self._deciding("min_duration", host).min_duration

    def alerts_for(self, host: Host) -> bool:
        return self._deciding("alerts", host).alerts

    def tuning_of(self, host: Host) -> list[Override]:
        """The overrides that decide how it alerts."""
        deciding = (self._deciding(key, host) for key in ("min_duration", "alerts"))
        return [one for one in deciding if isinstance(one, Override)] if self.overrides else []

    def _deciding(self, key: str, host: Host) -> Override | Self:
        labels = labels_of(host) if self.overrides else {}
        return next((one for one in self.overrides if one.sets(key) and one.accepts(labels)), self)


class States(Section):
    warm_up_steps: PositiveInt = 12
    stale_steps: PositiveInt = 3
    gone_after: Duration = 3600


class Group(Section):
    labels: dict[str, str] | None = None
    instances: tuple[str, ...] | None = None

    def includes(self, host: Host) -> bool:
        listed = not self.instances or host.instance in self.instances
        return listed and host.has_labels(self.labels or {})

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if self.labels is None and not self.instances:
            raise ValueError("give the group `labels` or `instances`; `labels: {}` is every host")
        return self


class HostSelection(Section):
    """Which hosts are read from Prometheus, and how. History from another selection may differ."""

    source: Literal["auto", "none", ExporterName] = "auto"
    selector: Matchers = ""
    selectors: Selectors = Selectors()
    queries: OwnQueries = OwnQueries()
    identity_labels: LabelNames = ("cluster",)

    def key_of(self, labels: Mapping[str, str]) -> HostKey:
        identity = ((name, labels[name]) for name in sorted(self.identity_labels) if name in labels)
        return labels.get("instance", ""), tuple(identity)


class FleetRules(Section):
    """How hosts are judged and grouped."""

    max_hosts: PositiveInt = 20_000
    overload: Overload = Overload()
    states: States = States()
    groups: dict[str, Group] = Field(default_factory=dict)

    def overload_signal(self, history: HostHistory, place: int) -> str:
        """The run queue, as long as it is being measured at this place on the grid."""
        return (
            RUN_QUEUE if history.run_queue.between(place - self.states.stale_steps, place) else LOAD
        )
