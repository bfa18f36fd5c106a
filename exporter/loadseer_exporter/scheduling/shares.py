"""How Linux divides CPUs: between groups by weight, then again inside each group."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Weights here are relative: an ordinary thread, or group, has 1.
NICE_STEP = 1.25  # each nice level weighs this much less than the one before (sched(7))
IDLE_WEIGHT = 3 / 1024  # of SCHED_IDLE and cpu.idle
REAL_TIME_WEIGHT = 1e9  # real-time threads run before all others


def nice_weight(nice: int) -> float:
    return NICE_STEP**-nice


class Group(NamedTuple):
    name: str
    weight: float = 1
    quota: float = math.inf  # CPUs


Lineage = tuple[Group, ...]  # from the top down


class Claim(NamedTuple):
    """Of a thread or a group."""

    groups: Lineage = ()
    weight: float = 1
    appetite: float = 1  # the most CPUs that it can use


def newcomers_cpus(cpus: float, claims: Sequence[Claim], groups: Lineage = ()) -> float:
    """The CPUs for a new, ordinary member of `groups` that could use them all.

    >>> together = [Claim((Group("batch"),))] * 4
    >>> newcomers_cpus(2, [Claim()] * 4), newcomers_cpus(2, together), newcomers_cpus(8, together)
    (0.4, 1.0, 4.0)
    """
    if not groups:
        return _portion(cpus, 1, _rivals(claims))
    own = groups[0]
    inside, outside = [], []
    for claim in claims:
        if claim.groups and claim.groups[0].name == own.name:
            inside.append(claim._replace(groups=claim.groups[1:]))
        else:
            outside.append(claim)
    portion = min(_portion(cpus, own.weight, _rivals(outside)), own.quota)
    return newcomers_cpus(portion, inside, groups[1:])


def _rivals(claims: Iterable[Claim]) -> list[Claim]:
    """The claims on the top level: one for each group, and those of the threads outside any."""
    rivals = []
    members = defaultdict(list)
    for claim in claims:
        if claim.groups:
            members[claim.groups[0]].append(claim._replace(groups=claim.groups[1:]))
        else:
            rivals.append(claim)
    for group, inside in members.items():
        appetite = sum(rival.appetite for rival in _rivals(inside))
        rivals.append(Claim((), group.weight, min(appetite, group.quota)))
    return rivals


def _portion(cpus: float, weight: float, rivals: Iterable[Claim]) -> float:
    """All get CPUs in proportion to their weight, and what one cannot use goes to the others."""
    hungry = sorted(rivals, key=lambda rival: rival.appetite / rival.weight, reverse=True)
    total = weight + sum(rival.weight for rival in hungry)
    while hungry and hungry[-1].appetite < cpus * hungry[-1].weight / total:
        sated = hungry.pop()
        cpus -= sated.appetite
        total -= sated.weight
    return cpus * weight / total
