"""Fleets of any size, from real traces."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from loadseer.hosts.host import Host, HostHistory
from loadseer.hosts.trace import read_trace
from loadseer.series.values import Series

STEP = 300


def large_fleet(folder: Path, hosts: int, steps: int, end: int) -> Iterator[HostHistory]:
    """No two hosts are alike, so none gains from what was cached for another."""
    traces = [one.load.values for one in read_trace(folder / "bitbrains.csv.gz").hosts]
    random = np.random.default_rng(0)
    for number in range(hosts):
        trace = np.roll(np.nan_to_num(traces[number % len(traces)]), random.integers(8640))
        values = np.resize(trace, steps) * random.uniform(0.5, 2) + random.uniform(0, 0.01)
        load = Series.of(end // STEP - steps + 1, values)
        yield HostHistory(Host(f"node-{number:05}:9100"), load, end, end, cpus=8)
