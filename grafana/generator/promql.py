"""PromQL that gives one result a host, however many sidecars publish it."""

from dataclasses import dataclass

CLUSTER = "host_cluster, external_cluster"
HOST = f"{CLUSTER}, instance"
_INFO_LABELS = "predictor, state, overload_signal, nodename, exporter_instance"
_REASON_LABELS = "overload_reason, overload_zone, overload_utc_offset"
# All that tells apart the series which one sidecar publishes for one host.
_OWN_LABELS = f"horizon, bound, model, signal, module, {_INFO_LABELS}, {_REASON_LABELS}"
# As in the alert rules.
FRESH_FOR = "scalar(clamp_min(3 * (max(loadseer_step_seconds) or vector(300)), 300))"
# Seconds. Thanos takes each series from either replica, so one scrape has several timestamps.
SCRAPES_DIFFER_BY = 90


def with_external_cluster(series: str) -> str:
    """Where the sidecar saw no cluster, the `cluster` that Thanos or Mimir adds tells hosts apart.

    Where it saw one, that label only says where a replica of the sidecar runs.
    """
    labelled = f'label_join({series}, "external_cluster", "", "cluster")'
    return f'label_replace({labelled}, "external_cluster", "", "host_cluster", ".+")'


@dataclass(frozen=True)
class Hosts:
    """Some hosts' forecasts, each taken from the sidecar that has its newest data."""

    matchers: str = ""
    states: str = ""  # a pattern: only hosts in such a state, with fresh data

    def series(self, name: str, *matchers: str) -> str:
        return f"loadseer_{name}{{{', '.join(filter(None, [self.matchers, *matchers]))}}}"

    def value(
        self, name: str, *matchers: str, by: str = HOST, pick: str = "max", offset: str = ""
    ) -> str:
        shift = f" offset {offset}" if offset else ""
        sidecar = self.series("forecast_data_timestamp_seconds") + shift
        if self.states:
            in_state = self.series("forecast_info", f'state=~"{self.states}"')
            is_fresh = f"{sidecar} >= timestamp({sidecar}) - {FRESH_FOR}"
            sidecar = f"{is_fresh} and ignoring ({_INFO_LABELS}) {in_state}"
        values = (
            f"\n  {self.series(name, *matchers)}{shift}\n"
            f"  and ignoring ({_OWN_LABELS}, external_cluster)\n"
            f"  topk by ({HOST}) (1, {with_external_cluster(sidecar)})\n"
        )
        return f"{pick} by ({by}) ({with_external_cluster(values) if CLUSTER in by else values})"


# In both patterns, \Q and \E quote a name. A series may lack the external label, because an alert's
# link has it even where Grafana reads the local Prometheus. ^ matches only if the name is empty.
_ANY_SIDECAR_OF_IT = r'cluster=~"|\\Q$external_cluster\\E(^.*)?"'
_ITS_CLUSTER = r'cluster=~"\\Q$cluster\\E(\\Q$external_cluster\\E)?"'  # one of the two is empty

THE_HOST = Hosts(f'instance="$instance", host_cluster="$cluster", {_ANY_SIDECAR_OF_IT}')
MEDIAN = 'bound="median"'
LOWER = 'bound="lower"'
UPPER = 'bound="upper"'
PRESENT = 'horizon="0m"'
AHEAD = 'horizon!="0m"'


def newest(series: str) -> str:
    """Also where the dashboard's range ends in the future."""
    return f"last_over_time({series}[$__range] @ end())"


def last_seen(series: str) -> str:
    """When each series was last scraped."""
    return f"max_over_time(timestamp({series})[$__range:1m] @ end())"


def current_until(series: str) -> str:
    """No earlier than `last_seen` of any series of the same scrape, on either replica.

    A series that a scrape lacks is marked stale, which ends it at once.
    """
    until = f"clamp_max(timestamp({series}) + {SCRAPES_DIFFER_BY}, time())"
    return f"max_over_time({until}[$__range:1m] @ end())"


def in_newest_forecast(series: str, own_labels: str) -> str:
    """Leaves out what another sidecar, or an earlier scrape of this one, published."""
    origin = THE_HOST.series("forecast_target_timestamp_seconds", PRESENT)
    return (
        f"({newest(series)}\n  and {current_until(series)}\n"
        f"  >= ignoring (horizon, {own_labels}) group_left ()\n"
        f"  ({last_seen(origin)}\n  and topk(1, {newest(origin)})))"
    )


def at_true_times(values: str, targets: str, by: str) -> str:
    """A line for each value of the label `by`, straight between the two horizons around each point.

    Horizons need not be evenly spaced. They are not if Thanos mixes two replicas' scrapes.
    """
    before = f"topk(1, 1 / (time() - {targets} > 0))"
    after = f"topk(1, 1 / (({targets} - time() >= 0) + 0.000001))"
    on_the_first = f"0 * sum({targets} == time())"
    return (
        f"sum by ({by}) ({values}\n* ignoring ({by}) group_left () ({before}\nor {after}))\n"
        f"/ on () group_left () ((sum({before})\nor {on_the_first})\n+ sum({after}))"
    )


def curve(name: str) -> str:
    """The host's newest forecast."""
    values, targets = (
        in_newest_forecast(THE_HOST.series(one), "bound")
        for one in (name, "forecast_target_timestamp_seconds")
    )
    return at_true_times(values, targets, by="bound")


def rate(series: str) -> str:
    """Grafana's window holds too few samples if its data source understates the scrape interval."""
    return f"(rate({series}[$__rate_interval])\n  or irate({series}[5m])\n  and {series})"


def from_exporter(name: str, *matchers: str) -> str:
    """A series of the host's loadseer-exporter, whose `instance` may not be the host's."""
    own = ['instance=~"$exporter"', _ITS_CLUSTER, *matchers]
    return f"loadseer_{name}{{{', '.join(own)}}}"


def from_node_exporter(name: str, *matchers: str) -> str:
    own = ['instance="$instance"', _ITS_CLUSTER, *matchers]
    return f"node_{name}{{{', '.join(own)}}}"
