"""Two exporters, one host."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from loadseer.hosts.host import Host, HostKey
from loadseer.hosts.prometheus.naming import address_of, domains_agree, ip_of, short_name
from loadseer.hosts.prometheus.targets import SUCCESSION_SECONDS, Target

MOST_NAMED = 6
JOINING_CURE = (
    "Give both exporters of a host one `instance` and the same identity labels, or start "
    "loadseer-exporter with node_exporter's --nodename, or with its IP as --node-address"
)


@dataclass(frozen=True)
class Machine:
    host: Host
    targets: tuple[Target, ...]  # where they disagree, the last is right
    members: tuple["Machine", ...] = ()  # in their place, for the total of a group

    @property
    def live(self) -> bool:
        return any(part.live for part in self.targets or self.members)

    @property
    def sample_time(self) -> float:
        return max(part.sample_time for part in self.targets or self.members)


class Joined(NamedTuple):
    machines: dict[HostKey, Machine]
    notices: list[str]


class _Match(NamedTuple):
    name: str
    of_node: Callable[[Target], str]
    of_ours: Callable[[Target], str] | None = None  # if it is not the same
    allows: Callable[[Target, Target], bool] = lambda node, ours: True


def _address(target: Target) -> str:
    return address_of(target.host.instance)


def _named_address(node: Target) -> str:
    """Some charts give node_exporter its Kubernetes node's name as its `instance`."""
    return _address(node) if short_name(_address(node)) else ""


def _address_was_not_reused(node: Target, ours: Target) -> bool:
    """Addresses are handed on: one that is no longer scraped may have been another machine's."""
    names = node.host.nodename, ours.host.nodename
    is_namesake = short_name(names[0]) == short_name(names[1]) != "" and domains_agree(names)
    return node.ran_beside(ours) or len(set(names) - {""}) < 2 or is_namesake


def _nothing_tells_apart(node: Target, ours: Target) -> bool:
    """Machines in two domains may share a short name."""
    addresses = ip_of(_address(node)), ours.node_address
    if all(addresses) and len(set(addresses)) == 2 and len({":" in one for one in addresses}) == 1:
        return False
    names = node.host.nodename, ours.host.nodename, _address(node), _address(ours)
    return domains_agree(name for name in names if short_name(name) == short_name(names[0]))


_MATCHES = (
    _Match("instance", lambda target: target.host.instance),
    _Match("nodename", lambda target: target.host.nodename),
    _Match(
        "node address",
        lambda node: ip_of(_address(node)),
        lambda ours: ours.node_address,
        _address_was_not_reused,
    ),
    _Match("address", _address, allows=_address_was_not_reused),
    _Match("node name", _named_address, lambda ours: ours.host.nodename),
    _Match("name", lambda target: short_name(target.host.nodename), allows=_nothing_tells_apart),
)


def join(targets: Sequence[Target]) -> Joined:
    nodes = [target for target in targets if target.source == "node_exporter"]
    unmatched = [target for target in targets if target.source == "loadseer"]
    partners: dict[HostKey, list[Target]] = defaultdict(list)
    doubts: dict[HostKey, str] = {}
    for match in _MATCHES:
        if unmatched:
            free = [node for node in nodes if not _current(partners[node.host.key])]
            unmatched = _join_by(match, free, unmatched, partners, doubts)
    alone = _without_former_pods(unmatched, partners)

    machines = [_machine(node, partners[node.host.key]) for node in nodes]
    machines += [_machine(None, [target]) for target in alone]
    notices = dict.fromkeys(doubts[one.host.key] for one in alone if one.host.key in doubts)
    return Joined({machine.host.key: machine for machine in machines}, list(notices))


def _join_by(
    match: _Match,
    nodes: Sequence[Target],
    unmatched: Sequence[Target],
    partners: dict[HostKey, list[Target]],
    doubts: dict[HostKey, str],
) -> list[Target]:
    """Adds to `partners` and `doubts`, and returns those of ours that are left."""
    nodes_with, ours_with, left = defaultdict(list), defaultdict(list), []
    for node in nodes:
        if value := match.of_node(node):
            nodes_with[value, node.host.identity].append(node)
    for target in unmatched:
        ours_with[(match.of_ours or match.of_node)(target), target.host.identity].append(target)
    for key, namesakes in ours_with.items():
        # Those that may be on the same nodes compete for them.
        rivals: dict[tuple[HostKey, ...], list[Target]] = defaultdict(list)
        candidates = _current(nodes_with[key]) or nodes_with[key]
        for target in namesakes:
            allowed = (node.host.key for node in candidates if match.allows(node, target))
            rivals[tuple(islice(allowed, MOST_NAMED))].append(target)
        claims = Counter(node for keys, ours in rivals.items() for node in keys if _current(ours))
        for keys, ours in rivals.items():
            if len(keys) == 1 and len(_current(ours)) <= 1 and claims[keys[0]] <= 1:
                partners[keys[0]] += ours
                continue
            left += ours
            if keys and (current := _current(ours)):
                doubt = _ambiguity(match.name, key[0], [*candidates, *_current(namesakes)])
                for target in current:
                    doubts.setdefault(target.host.key, doubt)
    return left


def _without_former_pods(
    unmatched: Sequence[Target], partners: dict[HostKey, list[Target]]
) -> list[Target]:
    """One from before the node's address was told joins the pod that has its name now."""
    homes = defaultdict(set)
    for node, ours in partners.items():
        for target in ours:
            if target.node_address and short_name(target.host.nodename):
                homes[target.host.nodename, target.host.identity].add(node)
    alone = []
    for target in unmatched:
        home = homes.get((target.host.nodename, target.host.identity), ())
        if len(home) == 1 and not (target.live or target.node_address):
            partners[min(home)].append(target)
        else:
            alone.append(target)
    return alone


def _current(targets: Sequence[Target]) -> list[Target]:
    newest = max((target.sample_time for target in targets), default=0)
    return [t for t in targets if t.live and t.sample_time >= newest - SUCCESSION_SECONDS]


def _machine(node: Target | None, ours: Sequence[Target]) -> Machine:
    ours = sorted(ours, key=lambda target: (target.live, target.sample_time, target.host.key))
    targets = (node, *ours) if node else tuple(ours)
    first, newest = targets[0].host, targets[-1].host
    host = replace(
        first,
        labels={**newest.labels, **first.labels},
        nodename=first.nodename or newest.nodename,
        exporter_instance=newest.instance if ours else "",
    )
    return Machine(host, targets)


def _ambiguity(by: str, value: str, targets: Sequence[Target]) -> str:
    listed = ", ".join(
        sorted(f"{target.source} {target.host.instance!r}" for target in targets)[:MOST_NAMED]
    )
    return f"not joined, because the {by} {value!r} is ambiguous: {listed}. {JOINING_CURE}"
