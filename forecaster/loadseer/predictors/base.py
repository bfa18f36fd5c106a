"""The interface of every predictor."""

from dataclasses import dataclass
from typing import Protocol

from loadseer.arrays import Floats, Ints
from loadseer.history.past import Past


@dataclass(frozen=True)
class Forecast:
    """Arrays of hosts x steps ahead, from one step on."""

    median: Floats
    lower: Floats | None = None  # 10th percentile; a point forecast has no band
    upper: Floats | None = None  # 90th percentile
    overload: Floats | None = None  # chance of passing the threshold up to then; NaN without one
    choice: Ints | None = None  # for each host, the module that a selector picked


class Predictor(Protocol):
    def __call__(self, past: Past, steps: int, /) -> Forecast:
        """Forecast hosts that each have at least one known value.

        A host's forecast depends on its own row alone, and not on how many unknown steps precede
        its first value. It is finite and never negative.
        """
