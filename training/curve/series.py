"""The series that the curve model learns from: real ones, altered ones, and made-up ones."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from loadseer.series.arrays import Floats
from loadseer.series.values import ANY_NUMBER, Range
from training.curve.plain import cleanups, jumps, plain, runaways, switches
from training.curve.stores import stores
from training.curve.synthetic import machines
from training.curve.traces import step_of
from training.curve.traffic import traffic

MADE_UP: dict[str, Callable[[Tensor], Tensor]] = {
    "machines": machines,
    "traffic": traffic,
    "stores": stores,
    "plain": plain,
    "runaways": runaways,
    "jumps": jumps,
    "cleanups": cleanups,
    "switches": switches,
}
# Each source's share of the examples.
SHARES: dict[str, float] = {"machines": 18, "traffic": 13, "stores": 14, "plain": 14}
SHARES |= {"cloud": 3, "web": 12, "runaways": 3, "jumps": 8, "cleanups": 3, "switches": 1.5}
SHARES |= {"bitbrains": 13, "azure": 9, "aws": 1.5, "westermo": 0.5, "batch": 3}
SHARES |= {"cpu": 7, "memory": 9, "network": 7}
EVENTFUL = {"plain": 0.6, "stores": 0.45, "runaways": 0.9, "jumps": 1, "cleanups": 0.6}
# The seconds of a value, and the values in a step. With several, origins fall between steps too.
MADE_UP_GRIDS = [(300, 1)] * 5 + [(60, 5), (60, 5), (100, 3), (100, 3), (15, 1), (60, 1)]
MADE_UP_GRIDS += [(3600, 1)] * 8 + [(900, 4)] * 3 + [(600, 6), (300, 3), (21_600, 4)]
REAL_PARTS = [1] * 8 + [2, 3, 5, 6] + [12] * 10
COUNT = 96  # series that are drawn together


class Drawn(NamedTuple):
    series: list[Floats]
    step: int
    parts: int  # values in a step
    eventful: float  # share of origins that are picked for their past
    onsets: float = 0.3  # share of those that follow the start of a rise or fall
    range: Range = ANY_NUMBER  # a limit beyond it would make no sense


def draw_series(source: str, families: Mapping[str, list[Floats]], rng: Generator) -> Drawn:
    eventful = EVENTFUL.get(source, 0.2)
    if source in MADE_UP:
        fine, parts = MADE_UP_GRIDS[rng.integers(len(MADE_UP_GRIDS))]
        made = MADE_UP[source](torch.full((COUNT, 1), float(fine)))
        within = (0.0, 1.0) if source == "stores" else ANY_NUMBER
        onsets = {"runaways": 0.9, "jumps": 0, "cleanups": 0}.get(source, 0.3)
        return Drawn(list(made.numpy(force=True)), fine * parts, parts, eventful, onsets, within)
    fine, family = step_of(source), families[source]
    parts = int(rng.choice(REAL_PARTS)) if fine < 3600 else 1
    # There are few hourly values, and the network would learn them by heart.
    share_measured = 0.5 if fine * parts < 3600 else 0.25
    series = [_altered(family, share_measured, rng) for _ in range(COUNT)]
    return Drawn(series, fine * parts, parts, eventful)


def _altered(family: list[Floats], share_measured: float, rng: Generator) -> Floats:
    """Some are as measured. The rest are bent, summed with others, or given a drift."""

    def draw() -> Floats:
        values = family[rng.integers(len(family))]
        return np.asarray(values / (np.nanmean(values) + 1e-12), np.float32)

    series = draw()
    if rng.random() < share_measured:
        return series
    series = series ** np.float32(np.exp(rng.uniform(-0.5, 0.5)))
    for _ in range(rng.choice([0, 1, 1, 2, 6])):
        other = np.resize(np.roll(draw(), -rng.integers(2016)), len(series))
        weight = np.nanstd(series) / (np.nanstd(other) + 1e-3) * np.exp(rng.uniform(-2, 0.5))
        series = series + weight * other
    if rng.random() < 0.3:
        series = series * np.exp(np.linspace(0, rng.normal(0, 0.7), len(series), dtype=np.float32))
    return -series if rng.random() < 0.1 else series
