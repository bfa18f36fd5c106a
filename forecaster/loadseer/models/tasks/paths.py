"""The cores that a host's tasks may use, in each of many possible futures, or paths.

They are those of the runs that are followed one by one, and of arrivals that keep no schedule.
"""

from collections.abc import Sequence

import numpy as np

from loadseer.models.tasks.evidence import OWN, RunEvidence
from loadseer.models.tasks.network import chance_of
from loadseer.models.tasks.runs import Runs, Usage
from loadseer.models.weights import Weights
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.calendar import DAY

PATHS = 128
# Fixed stand-ins for random numbers, so that a forecast is the same every time: for each of up to
# 32 runs or schedules, evenly spread chances. Numpy promises never to change RandomState's draws.
_ORDERS = np.random.RandomState(0).rand(6, 32, PATHS).argsort()
OWN_END, SHARED_END, SHARES_END, RETURN, REPEAT, ROOM = ((_ORDERS + 0.5) / PATHS).astype(np.float32)

LARGEST, SAMPLED, RESTING = 14, 10, 6  # the most runs that are followed of each sort
LONGEST_REST = 48  # steps
SHARED_FATE = 0.5  # the share of paths on which a run's end is tied to its user's other runs


def followed(runs: Runs, step: float) -> tuple[Ints, Floats]:
    """Running runs and then the last runs of resting users, with the cores that each stands for."""
    running, cores = _running(runs)
    resting = _resting(runs, step)
    return np.concatenate([running, resting]), np.concatenate([cores, runs.cores[resting]])


def interval_edges(steps: int) -> Floats:
    """In steps. The first step is split, since many young runs end within seconds."""
    return np.concatenate([[0, 0.15, 0.45], np.arange(1, steps + 1)])


def return_lags(steps: int) -> Floats:
    """About how long after a run's end its last step, and each step after that, is half over."""
    return np.arange(steps) + 0.4


def _running(runs: Runs) -> tuple[Ints, Floats]:
    """Of a crowd, the largest and an even sample of the rest."""
    rows = np.flatnonzero(runs.running & (runs.cores > 0))
    if len(rows) <= LARGEST + SAMPLED:
        return rows, runs.cores[rows]
    by_size = rows[np.argsort(-runs.cores[rows], kind="stable")]
    rest = np.sort(by_size[runs.cores[by_size] <= runs.cores[by_size[LARGEST]]])
    largest = by_size[: len(rows) - len(rest)]
    count = LARGEST + SAMPLED - len(largest)
    total = runs.cores[rest].cumsum()
    marks = (np.arange(count) + 0.5) / count * total[-1]
    picks = np.unique(total.searchsorted(marks))
    # Each stands for whole runs, so that the parts add up to the level without rounding.
    stands_for = np.diff(total[picks[1:] - 1], prepend=0, append=total[-1])
    return np.concatenate([largest, rest[picks]]), np.concatenate([runs.cores[largest], stands_for])


def _resting(runs: Runs, step: float) -> Ints:
    """The run that ended last, of each user who has lately ended one and started none since."""
    rows = np.flatnonzero(~runs.running & (runs.stop > -LONGEST_REST * step))
    rows = rows[~runs.successor(rows)[1]]
    rows = rows[np.argsort(-runs.stop[rows], kind="stable")]
    _, newest = np.unique(runs.users.label[rows], return_index=True)
    return rows[np.sort(newest)[:RESTING]]


def followed_loads(
    hosts: Sequence[tuple[Runs, Bools]], step: float, steps: int, weights: Weights
) -> Floats:
    """Hosts x steps x paths of the cores of the runs that still run, and of their replacements.

    Each host comes with which of its runs keep a schedule.
    """
    loads = np.zeros((len(hosts), steps * PATHS))
    chosen = [(*followed(runs, step), runs, scheduled) for runs, scheduled in hosts]
    if with_any := [(runs, rows) for rows, _, runs, _ in chosen if len(rows)]:
        keep_schedule = np.concatenate([scheduled[rows] for rows, _, _, scheduled in chosen])
        in_use, first = _in_use(RunEvidence(with_any, step), keep_schedule, steps, weights), 0
        for load, (rows, cores, _, _) in zip(loads, chosen, strict=True):
            load[:] = cores @ in_use[first : first + len(rows)]
            first += len(rows)
    return loads.reshape(-1, steps, PATHS)


def _in_use(evidence: RunEvidence, scheduled: Bools, steps: int, weights: Weights) -> Floats:
    """Runs x (steps and paths): the share of each one's cores."""
    edges, step = interval_edges(steps).astype(np.float32), evidence.step
    hazard = chance_of("ending", evidence.of_ending(edges * step), weights)
    returns = chance_of("returning", evidence.of_return(return_lags(steps) * step), weights)
    returns[scheduled] = 0

    # The draws go by a run's place among those of its host, and by that of its user's first.
    users = [runs.users.label[rows] for runs, rows in evidence.hosts]
    own = np.concatenate([np.arange(len(labels)) for labels in users])
    user = np.concatenate([(labels[:, None] == labels).argmax(axis=1) for labels in users])
    luck = np.where(SHARES_END[own] < SHARED_FATE, SHARED_END[user], OWN_END[own])
    count, running = len(own), evidence.found.running[:, OWN]
    lasts = np.ones((count, len(edges), 1), np.float32)
    lasts[:, 1:, 0] = (1 - hazard).cumprod(axis=1)
    lived = (lasts[:, :-1] - luck[:, None]) / (lasts[:, :-1] - lasts[:, 1:] + 1e-9)
    left = np.diff(edges) @ lived.clip(0, 1) * running  # runs x paths
    left[luck < lasts[:, -1] * running] = steps

    ahead = np.arange(steps, dtype=np.int32)[:, None]
    alive = (left[:, None] - ahead.astype(np.float32)).clip(0, 1)  # runs x steps x paths
    lag = np.maximum(ahead - left.astype(np.int32)[:, None], 0)
    chance = returns.take(lag + (np.arange(count) * steps)[:, None, None])
    in_use: Floats = np.maximum(alive, RETURN[user, None] < chance, out=alive)
    return in_use.reshape(count, -1)


def arrivals(runs: Runs, among: Bools, watched: float, step: float, steps: int) -> Floats:
    """Steps x paths of new work: how far the load rose in a stretch of the host's own past.

    Runs that only replace ended ones do not raise it: the followed runs account for those.
    """
    horizon = step * steps
    # Half of the stretches are from the last 3 to 48 horizons: nearer ones would repeat the
    # arrivals that made the present level. The others are from about this time on the last 14 days.
    number = np.arange(PATHS // 2)
    lately = (3 + 45 * (number / len(number)) ** 2) * horizon
    earlier_days = DAY * (1 + number % 14) + 1800 * (number // 14 - 2) + 300 * (number % 5)
    ago = np.concatenate([lately, earlier_days])
    origin = -min(horizon, watched) - (ago - horizon) % max(watched - horizon, step)
    usage = Usage(runs, origin.min(), among)
    load = usage.means(origin[:, None] + np.arange(steps + 1) * step)
    return np.maximum(load.T - usage.at(origin), 0)
