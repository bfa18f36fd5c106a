"""What a computation would have given at past origins."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loadseer.engine.budget import Budget
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.fingerprint import NOTHING_KNOWN, Hashes, fingerprints
from loadseer.series.past import Past


def spaced_origins(last: int, spacing: int, count: int) -> Ints:
    """The newest multiples of `spacing` up to `last`, oldest first.

    >>> spaced_origins(100, spacing=13, count=3)
    array([65, 78, 91])
    """
    return spacing * (last // spacing + np.arange(1 - count, 1))


class Shelf(NamedTuple):
    """The results at one origin. It is replaced whole, so any thread may read it."""

    prints: Hashes  # in order, from NOTHING_KNOWN
    results: Floats

    @classmethod
    def empty(cls, size: int) -> "Shelf":
        return cls(np.array([NOTHING_KNOWN], np.uint64), np.full((1, size), np.nan, np.float32))

    def places(self, prints: Hashes) -> tuple[Ints, Bools]:
        """Where each is, and whether it is there. One that is not has the place of no result."""
        places = self.prints.searchsorted(prints, "right") - 1
        is_there = self.prints[places] == prints
        return places * is_there, is_there

    def with_more(self, prints: Hashes, results: Floats) -> "Shelf":
        prints, rows = np.unique(prints, return_index=True)
        at = self.prints.searchsorted(prints)
        return Shelf(
            np.insert(self.prints, at, prints), np.insert(self.results, at, results[rows], 0)
        )


class OriginCache:
    """Results are kept under a fingerprint of all that they were computed from.

    So this is only a cache: a restart, late data or another replica cannot change an answer.
    """

    def __init__(self, compute: Callable[[Past, int], Floats], reads_context: bool = True) -> None:
        self.shelves: dict[int, Shelf] = {}  # by origin
        self._reads_context = reads_context
        self._compute = compute

    def __call__(
        self, past: Past, steps: int, origins: Ints, depth: int, shape: tuple[int, ...]
    ) -> Floats:
        """Series x origins x `shape`, NaN where a series had no history yet.

        Each origin sees `depth` steps. That must be less than the history holds before the oldest
        origin, or what an origin sees would shrink as the history's start moves on.
        """
        return self.within(Budget(), past, steps, origins, depth, shape)[0]

    def within(
        self,
        budget: Budget,
        past: Past,
        steps: int,
        origins: Ints,
        depth: int,
        shape: tuple[int, ...],
    ) -> tuple[Floats, Bools]:
        """And for each series and origin whether it is done. The rest are NaN."""
        calendar = zlib.crc32(repr(past.calendar).encode())
        settings = np.array([[steps, depth, past.step, past.capacity, calendar]], float).T
        tasks, cpus = (past.tasks, [past.cpus]) if self._reads_context else ((), [])
        prints = fingerprints(past, origins, depth, tasks, *cpus, *past.ranges.T, *settings)
        found = np.empty((*prints.shape, int(np.prod(shape))), np.float32)
        done = np.empty(prints.shape, bool)
        for column, origin in enumerate(origins.tolist()):
            shelf, keys = self.shelves.get(origin), prints[:, column]
            if shelf is None or shelf.results.shape[1] != found.shape[2]:
                shelf = Shelf.empty(found.shape[2])
            places, is_there = shelf.places(keys)
            if not (budget.is_spent or is_there.all()):
                rows = np.flatnonzero(~is_there)
                with budget.spending():
                    fresh = self._compute(past.earlier(origin, depth).take(rows), steps)
                shelf = self.shelves[origin] = shelf.with_more(
                    keys[rows], fresh.reshape(len(rows), -1)
                )
                places, is_there = shelf.places(keys)
            found[:, column], done[:, column] = shelf.results[places], is_there
        if len(origins):
            # Keep a margin for series whose data lags.
            self._forget_before(origins[0] - (past.last_index - origins[0]) // 8 - steps)
        return found.reshape(*prints.shape, *shape), done

    def _forget_before(self, index: int) -> None:
        self.shelves = {at: shelf for at, shelf in self.shelves.items() if at >= index}
