"""What is wrong with the queries that a config has replaced, as seen on a few live hosts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from loadseer.hosts.host import HostKey
from loadseer.hosts.prometheus.joining import Machine
from loadseer.hosts.prometheus.queries import queries_of
from loadseer.hosts.prometheus.targets import Target
from loadseer.hosts.settings import HostSelection
from loadseer.prometheus.client import Client
from loadseer.prometheus.decoding import Labels

HOSTS_TRIED = 8
ONE_FOR_EACH_HOST = ("load", "run_queue", "cpus")


def query_faults(
    client: Client, selection: HostSelection, step: int, machines: Iterable[Machine], now: int
) -> Iterator[str]:
    live = [target for machine in machines for target in machine.targets if target.live]
    for queries in queries_of(selection, step):
        targets = {target.host.key: target for target in live if target.source == queries.source}
        instances = sorted({instance for instance, _ in targets})[:HOSTS_TRIED]
        for name in ONE_FOR_EACH_HOST:
            if instances and name in queries.overridden:
                found = [one.labels for one in client.instant(queries.promql(name, instances), now)]
                if fault := _lost_label(found, targets, selection) or _many(
                    found, targets, selection
                ):
                    query = queries.templates[name]
                    yield f"the query {queries.source}.{name}, {query}, {fault}"


def _lost_label(
    found: Sequence[Labels], targets: Mapping[HostKey, Target], selection: HostSelection
) -> str | None:
    for labels in found:
        if selection.key_of(labels) not in targets:
            namesakes = (
                identity for instance, identity in targets if instance == labels.get("instance")
            )
            for name in ("instance", *(name for identity in namesakes for name, _ in identity)):
                if name not in labels:
                    return f"drops the label `{name}`; aggregate with `without (...)` to keep it"
    return None


def _many(
    found: Sequence[Labels], targets: Mapping[HostKey, Target], selection: HostSelection
) -> str | None:
    alike = defaultdict(list)
    for labels in found:
        if target := targets.get(selection.key_of(labels)):
            # Those of two jobs or two pods differ in a label of the target's, and are told apart.
            shared = frozenset(labels.items() & target.host.labels.items())
            alike[target.host.name, shared].append(labels.items())
    for (host, _), series in alike.items():
        if differing := sorted({name for one in series for name, _ in one ^ series[0]}):
            return (
                f"gives {len(series)} series for {host!r}, of which just one is used; "
                f"put `sum without ({', '.join(differing)})` around it"
            )
    return None
