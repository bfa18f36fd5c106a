"""Examples cost more to make than to learn from, so other processes keep making them."""

import multiprocessing
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from loadseer.series.arrays import Floats
from training.curve.examples import Examples, draw_examples
from training.curve.series import MADE_UP, SHARES, draw_series

IN_A_LOT = 1536  # examples, or a few less
STEEP, STEEP_REPEATS = 4, 2  # scales a step; such a slope is rare, and is kept so many more times
Families = Mapping[str, list[Floats]]
_families: dict[str, list[Floats]] = {}  # in each maker


def make_lot(seed: int, families: Families = _families) -> Examples:
    sources = [name for name in SHARES if name in MADE_UP or name in families]
    odds, rng = np.array([SHARES[name] for name in sources]), np.random.default_rng(seed)
    torch.manual_seed(seed)
    drawn = draw_series(str(rng.choice(sources, p=odds / odds.sum())), families, rng)
    parts = list(draw_examples(drawn, IN_A_LOT, rng))
    if not parts:  # these series are too short for their step
        return make_lot(int(rng.integers(2**62)), families)
    lot = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    repeats = 1 + STEEP_REPEATS * (abs(lot["slopes"][:, 0]) > STEEP)
    return {name: one.repeat(repeats, 0) for name, one in lot.items()}


class Stock:
    """The latest examples, on torch's default device."""

    def __init__(self, size: int, first: Examples) -> None:
        self._arrays = {
            name: torch.empty(size, *one.shape[1:], dtype=torch.half) for name, one in first.items()
        }
        self._size, self._held, self.made = size, torch.tensor(0), 0
        self.add(first)

    def add(self, lot: Examples) -> None:
        count = min(len(lot["phase"]), self._size)
        rows = (self.made + torch.arange(count)) % self._size
        for name, whole in self._arrays.items():
            whole[rows] = torch.as_tensor(lot[name][:count])
        self.made += count
        self._held.fill_(min(self.made, self._size))

    def draw(self, count: int) -> dict[str, Tensor]:
        rows = torch.randint(2**62, (count,)) % self._held
        return {name: whole[rows].float() for name, whole in self._arrays.items()}


class Supply:
    def __init__(self, lots: "multiprocessing.pool.IMapIterator[Examples]") -> None:
        self._lots = lots

    def wait(self) -> Examples:
        return next(self._lots)

    def ready(self) -> Iterator[Examples]:
        with suppress(multiprocessing.TimeoutError):
            while True:
                yield self._lots.next(timeout=0)


@contextmanager
def supply_of(families: Families) -> Iterator[Supply]:
    """On every core but one. A run that is resumed must not get the same examples again."""
    makers, first = max((os.cpu_count() or 1) - 1, 1), np.random.default_rng().integers(2**62)
    with multiprocessing.get_context("spawn").Pool(makers, _start_maker, [families]) as pool:
        yield Supply(pool.imap_unordered(make_lot, range(first, first + 10**6)))


def _start_maker(families: Families) -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)
    _families.update(families)
