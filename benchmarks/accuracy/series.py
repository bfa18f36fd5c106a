"""Other series, an hour to a week ahead: errors, and whether the chances come true."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from benchmarks.accuracy.alarms import BINS
from benchmarks.markdown import print_table
from loadseer.engine.auto import Auto
from loadseer.engine.limits import limit_chances
from loadseer.hosts.trace import read_trace
from loadseer.queries.settings import DEFAULT_CAPACITY, DEFAULT_HISTORY
from loadseer.series.arrays import Floats
from loadseer.series.past import Past
from loadseer.series.values import NOT_NEGATIVE, Series
from training.curve.validation import TASKS

PEERS = ("chronos-2", "prophet", "seasonal")
PERCENTILES = (50, 75, 90, 97, 99.5, 100)  # of a series' past, as limits above; mirrored, below


class Cases(NamedTuple):
    names: list[str]
    past: Past
    actual: Floats


def read_series(folder: Path, family: str, step: int) -> dict[str, Series]:
    path = folder / f"{family}.{'5m' if step == 300 else '1h'}.csv.gz"
    return {history.host.name: history.load for history in read_trace(path, step=step).hosts}


def past_of(series: list[Series], index: int, step: int) -> Past:
    """With the default history, and no limits."""
    capacity, count = min(DEFAULT_HISTORY // step, DEFAULT_CAPACITY), len(series)
    values = np.array([one.window(index - capacity + 1, index) for one in series])
    unknown, ranges = np.full(count, np.nan), np.tile(NOT_NEGATIVE, (count, 1))
    return Past(
        values, index * step, step, capacity, ranges, unknown, unknown, unknown, (None,) * count
    )


def series_tables(folder: Path) -> None:
    rows = csv.DictReader((folder / "peers.csv").read_text().splitlines())
    scores: dict[tuple[str, str, str], list[float]] = {
        (row["predictor"], row["task"], row["family"]): [
            float(row[name] or "nan") for name in ("error", "pinball", "coverage")
        ]
        for row in rows
    }
    tested = [(task, family) for name, task, family in scores if name == PEERS[0]]
    tested.sort(key=lambda pair: (list(TASKS).index(pair[0]), pair[1]))
    chances: dict[str, list[Floats]] = {task: [] for task in TASKS}
    for task, family in tested:
        auto, batches, bands = Auto(), list(_batches(folder, family, task)), []
        for cases in batches:
            bands.append(auto(cases.past, cases.actual.shape[1]).band)
            chances[task] += _chances(auto, cases)
        scores["auto", task, family] = _score(batches, np.concatenate(bands))

    def overall(name: str, task: str) -> str:
        found = [score for key, score in scores.items() if key[:2] == (name, task)]
        columns = list(zip(*found, strict=True))[:2]
        return " / ".join(f"{geometric_mean(one):.3f}" for one in columns if np.isfinite(one).all())

    def cells(name: str, task: str, family: str) -> tuple[str, str]:
        error, pinball, coverage = scores[name, task, family]
        return f"{error:.3f} / {pinball:.3f}", f"{coverage:.0%}"

    print_table(
        "Geometric mean over the families: error / pinball",
        ["Predictor", *TASKS],
        ([name, *(overall(name, task) for task in TASKS)] for name in ("auto", *PEERS)),
    )
    print_table(
        "Each family: error / pinball",
        ["Ahead", "Family", "`auto`", "In band", "Chronos-2", "In band"],
        ([t, f"`{f}`", *cells("auto", t, f), *cells(PEERS[0], t, f)] for t, f in tested),
    )
    columns = {
        f"{task}, {direction}": np.array(chances[task])[:, side]
        for task in TASKS
        for side, direction in enumerate(("above", "below"))
    }
    print_table(
        "The mean chance given, what came, and the number of cases",
        ["Chance", *columns],
        (
            [f"{low:.0%} to {high:.0%}", *(_bin(one, low, high) for one in columns.values())]
            for low, high in pairwise(BINS)
        ),
    )


def _batches(folder: Path, family: str, task: str) -> Iterator[Cases]:
    """Origins whose trials lie as far back can share a batch, with no change to their forecasts."""
    step, steps = TASKS[task]
    series, alike = read_series(folder, family, step), defaultdict(list)
    for row in csv.DictReader((folder / f"{family}.{task}.origins.csv").read_text().splitlines()):
        index = int(row["origin"]) // step
        alike[index % (steps + 1)].append((row["host"], index))
    for origins in alike.values():
        at = origins[0][1]
        moved = [
            Series(series[name].first + at - own, series[name].values) for name, own in origins
        ]
        actual = np.array([one.window(at + 1, at + steps) for one in moved])
        yield Cases([name for name, _ in origins], past_of(moved, at, step), actual)


def _score(batches: list[Cases], bands: Floats) -> list[float]:
    """Each series' loss is divided by LAST's error on it, and kept between 1/20 and 20."""
    actual = np.concatenate([cases.actual for cases in batches])
    misses, levels = actual[:, None] - bands, np.array([[0.1], [0.5], [0.9]])
    pinball = 2 * np.maximum(levels * misses, (levels - 1) * misses).mean(1)
    last = actual - np.concatenate([cases.past.latest for cases in batches])[:, None]
    series = np.unique([name for cases in batches for name in cases.names], return_inverse=True)[1]
    *ours, of_last = (np.bincount(series, abs(one).sum(1)) for one in (misses[:, 1], pinball, last))
    ratios = (np.array(ours)[:, of_last > 0] / of_last[of_last > 0]).clip(1 / 20, 20)
    return [*map(geometric_mean, ratios), ((misses[:, 0] >= 0) & (misses[:, 2] <= 0)).mean()]


def _chances(auto: Auto, cases: Cases) -> Iterator[Floats]:
    """(Above, below) x (chance, outcome) for each pair of limits; NaN where one is passed now."""
    for percentile in PERCENTILES:
        above, below = np.nanpercentile(cases.past.values, (percentile, 100 - percentile), axis=1)
        past = replace(cases.past, above=above, below=below)
        given = np.array(limit_chances(past, auto(past, cases.actual.shape[1])))[..., -1]
        given[np.array([past.latest > above, past.latest < below])] = np.nan
        came = [cases.actual.max(1) > above, cases.actual.min(1) < below]
        yield from np.array([given, came]).T


def _bin(pairs: Floats, low: float, high: float) -> str:
    inside = pairs[(low <= pairs[:, 0]) & (pairs[:, 0] < high)]
    return "{:.0%}, {:.0%} ({:,})".format(*inside.mean(0), len(inside)) if len(inside) else ""
