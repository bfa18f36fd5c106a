"""The result of the last finished cycle. Every request is answered from it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from loadseer.hosts.host import Host, host_label
from loadseer.hosts.outlook import FleetOutlook, HostOutlook
from loadseer.queries.outlook import QueryOutlook
from loadseer.series.labelled import Grid
from loadseer.text.prose import horizon_label
from loadseer.text.settings import classic
from loadseer_common.web_body import Chunk, SharedBody


@dataclass(frozen=True)
class Display:
    """The settings for showing an outlook."""

    grid: Grid
    refresh: int  # seconds
    spacing: int  # seconds between exported horizons
    gauges: Collection[str]
    identity_labels: Collection[str]
    copy_labels: Collection[str]
    has_hosts: bool = True  # or it serves only series

    @property
    def horizons(self) -> list[str]:
        """From the present on."""
        return list(map(horizon_label, range(0, self.grid.horizon + 1, self.grid.step)))

    def host_labels(self, host: Host) -> dict[str, str]:
        copied = {classic(one): host.labels[one] for one in self.copy_labels if one in host.labels}
        return {"instance": host.instance, **copied, **host.published_identity}

    def selecting_labels(self, outlook: HostOutlook) -> dict[str, str]:
        """A query that finds this host and no other."""
        instance, identity = outlook.history.host.key
        labels = {host_label(name): dict(identity).get(name, "") for name in self.identity_labels}
        return {"instance": instance, **labels}


@dataclass(frozen=True)
class Health:
    """Each but the failures is the gauge of that name, or None if there is none."""

    prometheus_up: bool | None = None
    cycle_timestamp_seconds: float | None = None
    cycle_duration_seconds: float | None = None
    failures: Mapping[str, int] = field(default_factory=dict)  # by stage
    config_last_reload_successful: bool | None = None


@dataclass(frozen=True)
class Snapshot:
    display: Display
    outlook: FleetOutlook = field(default_factory=FleetOutlook)
    gauges: Chunk = field(default_factory=Chunk)  # the outlook, rendered once
    notices: tuple[str, ...] = ()
    health: Health = field(default_factory=Health)
    series: Mapping[str, QueryOutlook] = field(default_factory=dict)  # by name
    series_gauges: tuple[Chunk, ...] = ()

    @cached_property
    def all_gauges(self) -> SharedBody:
        return SharedBody(self.gauges, *self.series_gauges)

    @property
    def prometheus_up(self) -> bool | None:
        """As the hosts' cycle found it or, without hosts, as any series did."""
        found = [one.prometheus_up for one in self.series.values() if one.prometheus_up is not None]
        return self.health.prometheus_up if self.display.has_hosts or not found else any(found)
