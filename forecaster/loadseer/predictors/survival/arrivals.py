"""New work that no followed run foretells, replayed from the host's own past."""

import numpy as np

from loadseer.arrays import Bools, Floats
from loadseer.predictors.survival.draws import PATHS
from loadseer.predictors.survival.runs import Runs, ranges, step_means

DAY = 86400
MOST_STARTS = 4096  # a busy host replays fewer stretches, and repeats them

# Half of the stretches are from the last hours or days, half from about this time on earlier days.
_NUMBER = np.arange(PATHS // 2)
_SHUFFLE = np.argsort(np.arange(PATHS) * 0.618034 % 1)
_HORIZONS_AGO = np.r_[3 + 45 * (_NUMBER / len(_NUMBER)) ** 2, np.zeros(len(_NUMBER))][_SHUFFLE]
_SECONDS_AGO = np.r_[
    np.zeros(len(_NUMBER)),
    DAY * (1 + _NUMBER % 14) + 1800 * (_NUMBER // 14 - 2) + 300 * (_NUMBER % 5),
][_SHUFFLE]


def arrivals(runs: Runs, among: Bools, watched: float, step: float, steps: int) -> Floats:
    """Steps x paths of the cores that users took beyond those that they held.

    What merely replaces a user's ended runs is left out: the followed runs account for it.
    """
    horizon = step * steps
    ago = _HORIZONS_AGO * horizon + _SECONDS_AGO
    origin = -min(horizon, watched) - (ago - horizon) % max(watched - horizon, step)
    rows = np.flatnonzero(among & (runs.stop > origin.min()))
    start = runs.start[rows]
    first, stop = start.searchsorted(origin), start.searchsorted(origin + horizon)
    count = max(int((stop - first).cumsum().searchsorted(MOST_STARTS)), 4)
    origin = origin[:count]
    start_path, started = ranges(first[:count], stop[:count])
    started = rows[started]

    rows = rows[~runs.running[rows]]
    rows = rows[np.argsort(runs.stop[rows], kind="stable")]
    end = runs.stop[rows]
    end_path, ended = ranges(end.searchsorted(origin), end.searchsorted(origin + horizon))
    ended = rows[ended]

    path = np.concatenate([start_path, end_path])
    user = runs.users.label[np.concatenate([started, ended])]
    time = np.concatenate([runs.start[started], runs.stop[ended]]) - origin[path]
    change = np.concatenate([runs.cores[started], -runs.cores[ended]])
    keys, curve = np.unique(path << 32 | user, return_inverse=True)
    growth = np.maximum(step_means(curve, time / step, change, (len(keys), steps)), 0)
    cell = np.arange(steps) * len(origin) + (keys >> 32)[:, None]
    total = np.bincount(cell.ravel(), growth.ravel(), steps * len(origin)).reshape(steps, -1)
    return total[:, np.arange(PATHS) % len(origin)].astype(np.float64)
