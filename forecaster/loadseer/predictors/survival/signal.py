"""How a host's signal relates to the cores that its tasks use."""

from dataclasses import dataclass

import numpy as np

from loadseer.arrays import Floats
from loadseer.predictors.survival.draws import PATHS
from loadseer.predictors.survival.runs import Runs
from loadseer.predictors.survival.usage import Usage

DEPTH = 288  # steps that are studied
LOAD1_LAG = 60.0  # seconds: the time constant of the kernel's load average
CROWDED = 0.6  # with this share of the CPUs in use by tasks, a load above the CPUs is their queue
ROUNDING = 1e-3


@dataclass(frozen=True)
class Signal:
    demand: float = 1.0  # what a running task adds to the signal for each core that it gets
    lag: float = 0.0  # in steps
    lagging: float = 0.0  # the tasks' part of the signal now, where that lags
    background: float = 0.0  # what no task explains
    noise: Floats | float = 0.0  # steps x paths

    def of(self, demand: Floats) -> Floats:
        """The signal that steps x paths of the tasks' demand would give."""
        if self.lag:
            demand = _lagged(demand, self.lag, self.lagging)[0]
        return demand + self.background


def study_signal(
    runs: Runs, values: Floats, last_step: float, cpus: float, step: float, steps: int
) -> Signal:
    """`values` end now, and `last_step` seconds after the one before."""
    newest = np.flatnonzero(np.isfinite(values))[-1]
    values = values[max(newest + 1 - DEPTH, 0) :].astype(np.float64)
    ends = np.append(np.arange(2 - len(values), 1) * step - last_step, 0)
    cores = Usage(runs, ends[0] - step).means(ends[:, None] + [-step, 0])[:, 0]
    known = np.isfinite(values)
    values = values[known]
    if (np.abs(values - cores[known]) <= ROUNDING * (1 + values)).all():
        return Signal()

    # The run queue follows the tasks at once and load1 with a lag: see which this is.
    lagged, lagging = _lagged(cores, LOAD1_LAG / step, cores[0])
    at_once, late = (np.abs(np.diff(values - c[known])).sum() for c in (cores, lagged))
    lag = LOAD1_LAG / step if late < at_once else 0.0
    cores = (lagged if lag else cores)[known]

    demand = np.ones(len(values))
    if cpus > 0:
        crowded = cores >= CROWDED * cpus
        demand[crowded] = np.maximum(values / np.maximum(cores, cpus), 1)[crowded]
    background, noise = _background(values - demand * cores, steps)
    still_crowded = runs.cores[runs.running].sum() >= CROWDED * cpus
    now = demand[-1] if still_crowded else 1.0
    return Signal(now, lag, float(lagging * demand[-1]), background, noise)


def _lagged(demand: Floats, lag: float, first: float) -> tuple[Floats, Floats]:
    """Step means of an exponential average that starts at `first`, and its last value."""
    kept = np.exp(-1 / lag)
    average = np.concatenate([np.full_like(demand[:1], first), (1 - kept) * demand])
    reach = 1
    while reach < len(average):  # the recurrence, by doubling
        average[reach:] += kept**reach * average[:-reach]
        reach *= 2
    return demand + (average[:-1] - demand) * (1 - kept) * lag, average[-1]


def _background(rest: Floats, steps: int) -> tuple[float, Floats]:
    """Its level, as the last value or a recent median, and how far such a guess has missed."""
    last = len(rest) - 1
    origins = np.append(np.linspace(0, max(last - steps, last // 2), PATHS // 2).astype(int), last)
    recent = rest[np.maximum(origins[:, None] - np.arange(9), 0)]
    guesses = np.array([np.sort(recent[:, :count])[:, count // 2] for count in (1, 3, 9)])
    followed = rest[np.minimum(origins[:-1] + np.arange(1, steps + 1)[:, None], last)]
    misses = followed - guesses[:, None, :-1]
    best = np.abs(misses).sum(axis=(1, 2)).argmin()
    return float(guesses[best, -1]), np.concatenate([misses[best], -misses[best]], axis=1)
