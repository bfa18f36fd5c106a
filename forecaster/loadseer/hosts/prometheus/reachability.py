"""Which hosts Prometheus cannot reach now. That shows long before their data turns stale."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from loadseer.hosts.host import HostKey, Reach
from loadseer.hosts.prometheus.joining import Machine
from loadseer.hosts.prometheus.targets import Target
from loadseer.hosts.settings import HostSelection
from loadseer.prometheus.client import Client
from loadseer.prometheus.decoding import Labels


def failed_scrapes(client: Client, selection: HostSelection, now: int) -> list[Labels]:
    own = (selection.selectors.node_exporter, selection.selectors.loadseer)
    selectors = sorted({selection.selector if one is None else one for one in own})
    query = " or ".join(f"up{{{selector}}} == 0" for selector in selectors)
    return [result.labels for result in client.instant(query, now)]


def unreached(
    machines: Mapping[HostKey, Machine], failed: Iterable[Labels], in_full: bool
) -> dict[HostKey, Reach]:
    """One exporter that answers is enough. A partial answer may lack hosts that are well."""
    by_instance = defaultdict(list)
    for labels in failed:
        by_instance[labels.get("instance")].append(labels.items())

    def has_failed(target: Target) -> bool:
        """Other jobs may scrape the same `instance`."""
        host = target.host
        return any(labels <= host.labels.items() for labels in by_instance.get(host.instance, ()))

    found: dict[HostKey, Reach] = {}
    for key, machine in machines.items():
        if not any(target.live and not has_failed(target) for target in machine.targets):
            if any(map(has_failed, machine.targets)):
                found[key] = "failing"
            elif in_full and machine.targets:
                found[key] = "silent"
    return found
