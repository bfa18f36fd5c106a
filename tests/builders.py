"""Small inputs for the forecaster's tests."""

import math
from pathlib import Path

import numpy as np
import pytest

from loadseer.app.config import Config
from loadseer.hosts.archive import Archive
from loadseer.hosts.host import Host, HostHistory, past_of
from loadseer.hosts.prometheus.feed import PrometheusFeed
from loadseer.hosts.prometheus.shards import Shard
from loadseer.prometheus.client import Client
from loadseer.series.labelled import Grid
from loadseer.series.past import Past
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from loadseer.series.values import NOT_NEGATIVE, Series

STEP = 300
DAY = 288  # steps
NOW = 1_700_006_400  # a midnight in UTC
SHARED = Path(__file__).parent.parent.parent / "shared"

needs_shared = pytest.mark.skipif(
    not (SHARED / "data").is_dir(), reason="the real traces are not beside this checkout"
)


def config(**settings):
    return Config.model_validate(settings)


def prometheus_feed(settings, archive=None, shard="0/1"):
    parts = settings.selection, settings.rules, settings.grid, settings.display.refresh
    client = Client(settings.prometheus)
    return PrometheusFeed(client, *parts, archive or Archive(), Shard.parse(shard))


def series(values, end=NOW):
    return Series.of(end // STEP - len(values) + 1, np.array(values, float))


def tasks(*runs):
    """Each run is (name, start, end or None[, cores]), in steps from NOW."""
    runs = sorted(((*run, 1.0)[:4] for run in runs), key=lambda run: run[1])
    names = sorted({run[0] for run in runs})
    start = np.array([NOW + STEP * run[1] for run in runs], float)
    end = np.array([math.inf if run[2] is None else NOW + STEP * run[2] for run in runs], float)
    cores = np.array([run[3] for run in runs], float)
    return Tasks(
        kinds=Kinds(TaskKind("ada", name) for name in names),
        kind=np.array([names.index(run[0]) for run in runs], int),
        start=start,
        seen=start,
        end=end,
        cores=cores,
        cpu_seconds=cores * (np.where(np.isinf(end), NOW, end) - start),
    )


def history(values, name="web1", end=NOW, run_queue=(), labels=None, identity=(), **details):
    host = Host(name, identity, labels or {})
    return HostHistory(host, series(values, end), end, end, series(run_queue, end), **details)


def past(*rows, origin=NOW, threshold=math.nan, capacity=25_920, **details):
    histories = [history(row, str(number), **details) for number, row in enumerate(rows)]
    return past_of(histories, "load", origin, Grid(STEP, 12, capacity), [threshold] * len(rows))


def busy_host(seed, steps=3 * DAY):
    """The load and tasks of a host that runs three programs, each for about its own time."""
    random = np.random.default_rng(seed)
    runs, load = [], random.uniform(0, 0.1, steps)
    for name, length in (("short", 4), ("medium", 9), ("long", 30)):
        start = int(random.integers(1, 20))
        while start < steps:
            end = start + length + int(random.integers(0, 2))
            load[start:end] += 1
            runs.append((name, start - steps, end - steps if end <= steps else None))
            start = end + int(random.integers(5, 60))
    return load, tasks(*runs)


def write_trace(path, columns, end=NOW, step=STEP):
    count = len(next(iter(columns.values())))
    lines = [",".join(["timestamp", *columns])]
    for row, values in enumerate(zip(*columns.values(), strict=True), 1):
        cells = ("" if math.isnan(value) else f"{value:.3f}" for value in values)
        lines.append(",".join([str(end - (count - row) * step), *cells]))
    path.write_text("\n".join(lines) + "\n")
    return path


def past_from(values, origin, step, above=math.nan, cpus=math.nan, tasks=None):
    """Of loads that are already rows of an array."""
    count, width = values.shape
    above, below, cpus = (np.full(count, one, float) for one in (above, math.nan, cpus))
    ranges = np.tile(NOT_NEGATIVE, (count, 1))
    return Past(values, origin, step, width, ranges, above, below, cpus, tasks or (None,) * count)
