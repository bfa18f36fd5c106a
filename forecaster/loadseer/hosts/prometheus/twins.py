"""Finds a machine that counts as two hosts, because nothing in its exporters' names joins them."""

from collections.abc import Iterator, Mapping

import numpy as np

from loadseer.hosts.host import LOAD, HostKey
from loadseer.hosts.prometheus.backfill import Machines
from loadseer.hosts.prometheus.fetcher import Fetcher
from loadseer.hosts.prometheus.joining import JOINING_CURE, Machine
from loadseer.prometheus.diagnosis import Finding
from loadseer.series.arrays import Floats
from loadseer.text.prose import counted

STEPS_COMPARED = 24
FEWEST_STEPS = 6  # to be sure
HOSTS_TRIED = 200
PAIRS_NAMED = 3
# Two exporters read the load at different moments, so their means over a step differ a little.
LOAD_TOLERANCE, LEAST_TOLERANCE = 0.1, 0.05

Readings = Mapping[HostKey, Mapping[str, float]]


def diagnose_twins(
    fetcher: Fetcher, live: Machines, readings: Readings, step: int, now: int
) -> Iterator[Finding]:
    nodes, ours = (
        [one for one in live.values() if {target.source for target in one.targets} == {source}]
        for source in ("node_exporter", "loadseer")
    )
    if not (nodes and ours):
        return
    ours, last = ours[:HOSTS_TRIED], now // step
    first = last - STEPS_COMPARED + 1
    found = fetcher.series(LOAD, nodes + ours, range(first * step, last * step + 1, step))
    loads = np.array([found[node.host.key].window(first, last) for node in nodes])
    certain, likely = list[str](), list[str]()
    for one in ours:
        load = found[one.host.key].window(first, last)
        gaps = abs(loads - load)
        shared = np.isfinite(gaps).sum(axis=1)
        gap = np.nansum(gaps, axis=1) / np.maximum(shared, 1)
        level = np.nansum(load) / max(np.isfinite(load).sum(), 1)
        near = np.flatnonzero(gap <= LOAD_TOLERANCE * level + LEAST_TOLERANCE)
        for row in near[np.lexsort((gap[near], shared[near] == 0))]:
            if _are_built_alike(one, nodes[row], readings):
                pair = f"{one.host.name!r} and {nodes[row].host.name!r}"
                (certain if _move_together(load, loads[row]) else likely).append(pair)
                break
    if certain:
        text = f"counted twice, as both exporters report the same load: {_listed(certain)}"
        yield Finding("FAULT", text, JOINING_CURE)
    if likely:
        text = f"may be counted twice, as no reading tells them apart: {_listed(likely)}"
        yield Finding("warn", text, JOINING_CURE)


def _are_built_alike(one: Machine, other: Machine, readings: Readings) -> bool:
    first, second = readings[one.host.key], readings[other.host.key]
    known = {"cpus", "memory_total"} & first.keys() & second.keys()
    # An identity label that one job lacks is a usual reason for not being joined.
    labels = dict(other.host.identity)
    return all(first[name] == second[name] for name in known) and all(
        labels.get(name, value) == value for name, value in one.host.identity
    )


def _move_together(one: Floats, other: Floats) -> bool:
    """Closer than two machines behind one load balancer would."""
    both = np.isfinite(one + other)
    if both.sum() < FEWEST_STEPS:
        return False
    movement = abs(np.diff(one[both])).mean()
    return bool(movement > 0.01 and abs(one - other)[both].mean() < movement / 4)


def _listed(pairs: list[str]) -> str:
    more = "; ..." if len(pairs) > PAIRS_NAMED else ""
    return f"{counted(len(pairs), 'machine')} ({'; '.join(pairs[:PAIRS_NAMED])}{more})"
