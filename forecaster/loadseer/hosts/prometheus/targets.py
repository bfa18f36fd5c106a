"""The exporters that Prometheus scrapes now, and those that it used to."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import or_

import numpy as np

from loadseer.hosts.host import Host, HostKey
from loadseer.hosts.prometheus.naming import ip_of
from loadseer.hosts.prometheus.queries import ExporterQueries, queries_of
from loadseer.hosts.settings import ExporterName, HostSelection
from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.decoding import Labels
from loadseer.series.labelled import Grid

# A series whose newest sample is this much older than another's came before it, not beside it.
SUCCESSION_SECONDS = 120
MOST_FORMER_TARGETS = 500
COUNTED_STEPS = 288  # in one request
KUBERNETES_NODES = 'kube_node_info{internal_ip!=""}'  # of kube-state-metrics

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Target:
    source: ExporterName
    host: Host  # as this exporter alone would name it
    sample_time: float = -math.inf  # the newest that was seen
    live: bool = False
    rivals: tuple[Labels, ...] = ()  # other series that claim the same host at the same time
    node_address: str = ""  # the IP of the machine that a pod runs on
    since: float = math.inf  # the first sample that was seen under its present nodename

    def ran_beside(self, other: "Target") -> bool:
        overlapped = max(self.since, other.since) <= min(self.sample_time, other.sample_time)
        return overlapped or (self.live and other.live)

    def owns(self, labels: Labels) -> bool:
        if not self.rivals or self.host.labels.items() <= labels.items():
            return True
        return not any(rival.items() <= labels.items() for rival in self.rivals)


class Directory:
    def __init__(self, client: Client, selection: HostSelection, grid: Grid) -> None:
        self.notices: list[str] = []
        self._client = client
        self._key_of = selection.key_of
        self._span = grid.capacity * grid.step
        self._queries = [
            queries for queries in queries_of(selection, grid.step) if "hosts" in queries
        ]
        self._targets: dict[tuple[ExporterName, HostKey], Target] = {}
        self._first_look = math.inf
        self.live_series = 0

    def look(self, now: float) -> list[Target]:
        answers = [
            (queries, self._client.instant(f"timestamp({queries.promql('hosts')})", now))
            for queries in self._queries
        ]
        if self._first_look == math.inf:
            self._recall_former_targets(now)
            self._first_look = now
        horizon = now - self._span
        self._targets = {
            key: replace(target, live=False) if target.live else target
            for key, target in self._targets.items()
            if max(target.sample_time, self._first_look) > horizon
        }
        self.notices = []
        self.live_series = sum(len(results) for _, results in answers)
        for queries, results in answers:
            claims = defaultdict(list)
            for labels, _, values in results:
                if math.isfinite(values[0]):
                    claims[self._key_of(labels)].append((float(values[0]), labels))
            for key, series in claims.items():
                self._add_live(queries.source, key, series)
            if results and "nodename" in queries:
                found = self._client.instant(queries.promql("nodename"), now)
                self._add_nodenames(queries.source, (result.labels for result in found))
        if all(results for _, results in answers) and len(answers) > 1:
            self._add_addresses_from_kubernetes(now)
        return list(self._targets.values())

    def forget(self, former: Sequence[Target]) -> None:
        """A few are kept, so that a host that comes back finds the history of its earlier pods."""
        if len(former) > MOST_FORMER_TARGETS:
            for target in former:
                del self._targets[target.source, target.host.key]

    def steps_seen(self, now: int, step: int) -> Counter[HostKey]:
        """About how many steps of the history each host has a sample in, at little cost."""
        seen: dict[ExporterName, Counter[HostKey]] = defaultdict(Counter)
        span = min(COUNTED_STEPS * step, self._span)
        for queries, end in product(self._queries, range(now, max(now - self._span, span), -span)):
            counting = f"count_over_time({queries.promql('hosts')}[{span}s:{step}s])"
            for labels, _, counts in self._client.instant(counting, end):
                seen[queries.source][self._key_of(labels)] += np.nan_to_num(counts[0])
        return reduce(or_, seen.values(), Counter())

    def has_changed(self, now: float) -> bool:
        counts = (self._client.instant(f"count({q.promql('hosts')})", now) for q in self._queries)
        return sum(one.values[0] for results in counts for one in results) != self.live_series

    def reporting_since(self, seconds: int, now: float) -> set[HostKey]:
        return {
            self._key_of(result.labels)
            for queries in self._queries
            for result in self._client.instant(
                f"last_over_time({queries.promql('hosts')}[{seconds}s])", now
            )
        }

    def nothing_found(self) -> str:
        asked = " or ".join(queries.promql("hosts") for queries in self._queries)
        if self.live_series and self.notices:
            return f"no hosts found: {asked} matches series, but none has an `instance` label"
        return (
            f"no hosts found: nothing at {self._client.url} matches {asked}; check the selector, "
            "and that Prometheus scrapes node_exporter or loadseer-exporter"
        )

    def _recall_former_targets(self, now: float) -> None:
        """A replaced pod's history, for one, is under an address that is no longer scraped."""
        start = max(now - self._span, 0)
        try:
            for queries in self._queries:
                self._recall(queries, start, now)
        except PrometheusError as error:
            log.warning("only the targets scraped now are known: %s", error)

    def _recall(self, queries: ExporterQueries, start: float, now: float) -> None:
        for labels in self._client.series(queries.promql("hosts"), start, now):
            key = self._key_of(labels)
            if "instance" in labels:
                self._targets[queries.source, key] = Target(queries.source, Host(*key, labels))
        if "nodename" in queries:
            found = self._client.series(queries.promql("nodename"), start, now)
            self._add_nodenames(queries.source, found)

    def _add_live(
        self, source: ExporterName, key: HostKey, series: Sequence[tuple[float, Labels]]
    ) -> None:
        if not key[0]:
            self.notices.append(
                f"a {source} series has no `instance` label, so it is left out; keep that label in "
                "the `hosts` query, and wherever the series is recorded or relabelled"
            )
            return
        newest = max(time for time, _ in series)
        current = [labels for time, labels in series if time >= newest - SUCCESSION_SECONDS]
        chosen, *rivals = sorted(current, key=lambda one: (-len(one), sorted(one.items())))
        known = self._targets.get((source, key))
        host = Host(*key, chosen, known.host.nodename if known else "")
        address, since = (known.node_address, min(known.since, newest)) if known else ("", newest)
        target = Target(source, host, newest, True, tuple(rivals), address, since)
        self._targets[source, key] = target
        if rivals:
            differing = sorted({name for name, _ in chosen.items() ^ rivals[0].items()})
            used = ", ".join(f"{name}={chosen.get(name, '')!r}" for name in differing)
            self.notices.append(
                f"{host.name!r} is ambiguous: {len(current)} {source} series have that instance, "
                f"and only the one with {used} is used. If they are different hosts, add "
                f"{differing[0]} to identity_labels; if not, narrow the selector"
            )

    def _add_nodenames(self, source: ExporterName, found: Iterable[Labels]) -> None:
        nodenames, addresses = defaultdict(set), defaultdict(set)
        for labels in found:
            key = source, self._key_of(labels)
            if key in self._targets and self._targets[key].owns(labels):
                nodenames[key].add(labels.get("nodename", ""))
                if "node_address" in labels:
                    addresses[key].add(ip_of(labels["node_address"]))
        for key, names in nodenames.items():
            # An address that several machines have had in turn names none of them.
            target, nodename, address = self._targets[key], _only(names), _only(addresses[key])
            if nodename != target.host.nodename:
                since = target.sample_time if target.live else math.inf
                host = replace(target.host, nodename=nodename)
                target = replace(target, host=host, since=since, node_address="")
            # One that Kubernetes gave is kept, so that a gap in its metrics splits no host.
            if addresses[key] and address != target.node_address:
                target = replace(target, node_address=address)
            self._targets[key] = target

    def _add_addresses_from_kubernetes(self, now: float) -> None:
        """For pods of our exporter that were not given their node's address, if they need it."""
        nodes = [one for one in self._targets.values() if one.source == "node_exporter"]
        unames = {node.host.nodename for node in nodes if node.live}
        lacking = [
            one
            for one in self._targets.values()
            if one.source == "loadseer" and one.live and not one.node_address
            if one.host.nodename not in unames
        ]
        addresses = defaultdict(set)
        for labels, _, _ in self._client.instant(KUBERNETES_NODES, now) if lacking else ():
            address = ip_of(labels.get("internal_ip", ""))
            addresses[labels.get("node"), self._key_of(labels)[1]].add(address)
        for one in lacking:
            node = one.host.labels.get("node", one.host.nodename)
            if address := _only(addresses[node, one.host.identity]):
                self._targets[one.source, one.host.key] = replace(one, node_address=address)


def _only(values: set[str]) -> str:
    return min(values) if len(values) == 1 else ""
