"""The terms of the shipped overload alerts, for whatever replays them. Tests hold the rules to it.

An overload counts if it is present or likely, and is `overload_length` long at least the host's
`min_duration`. A routine one that is ahead also counts by its usual length, which may reach past
the horizon. An alert that is firing also goes on for as long as the overload is present.
"""

import math

import numpy as np

from loadseer.engine.limits import LIKELY
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.values import Series

CUT = LIKELY  # the chance above which an overload is predicted
SURE = 0.9  # and above which one that is not routine pages before it begins
FOR = 120  # seconds
KEEP_FIRING_FOR = 900


def overload_length(
    signal: Series, origin: float, step: int, median: Floats, limit: float
) -> float:
    """Seconds, of the present overload so far or of the longest one ahead. `median` starts now.

    A forecast expects any jump to last, so a present overload counts only what was measured.

    >>> overload_length(Series.of(8, np.array([1, 5, 5])), 100, 10, np.array([5, 5, 5, 5]), 3)
    20
    >>> overload_length(Series.of(8, np.array([1, 1, 1])), 100, 10, np.array([1, 5, 5, 5, 1]), 3)
    30
    """
    starts, stops = stretches(median > limit)
    ahead = int((stops - starts)[starts > 0].max(initial=0)) * step
    return max(seconds_above(signal, origin, step, limit), ahead) or step


def seconds_above(signal: Series, origin: float, step: int, limit: float) -> float:
    """For how long it has been above the limit without a measured break."""
    last = math.ceil(origin / step)
    values = signal.values[: max(last + 1 - signal.first, 0)]
    if not len(values) or values[-1] <= limit:
        return 0
    calm = np.flatnonzero(values <= limit)
    since = int(calm[-1]) + 1 if len(calm) else 0
    above = np.flatnonzero(values[since:] > limit)
    return origin - (signal.first + since + int(above[0]) - 1) * step if len(above) else 0


def stretches(mask: Bools) -> tuple[Ints, Ints]:
    """Where each run of true values starts, and the place after its end."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]
