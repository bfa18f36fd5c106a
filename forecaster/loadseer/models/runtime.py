"""The load that the running tasks will make until each ends (Sugaya et al. 2008, 2.2)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from loadseer.models.base import EVERYTHING, Forecast, reads
from loadseer.models.similarity import similarity
from loadseer.series.arrays import Floats, Ints
from loadseer.series.past import Past
from loadseer.series.tasks import PooledTasks, Tasks

LIKE_TASKS = 10  # L
BUSY_SHARE = 0.8  # M, as a part of the CPU that a task can get


class Remaining(NamedTuple):
    """For each running task."""

    seconds: Floats  # of CPU time on each of its cores; infinite if it is taken to outlast the span
    past_runs: Ints


@reads(EVERYTHING, context=True)
def runtime(past: Past, steps: int) -> Forecast:
    median = np.zeros((len(past), steps))
    unwatched = np.flatnonzero([tasks is None for tasks in past.tasks])
    if len(unwatched):
        median[unwatched] = similarity(past.take(unwatched), steps).median
    ahead = past.step * np.arange(1, steps + 1)
    for row, tasks in enumerate(past.tasks):
        if tasks is not None:
            left = remaining(tasks, steps * past.step).seconds
            cores = tasks.cores[tasks.running]
            for rivals, cpus in _by_host(tasks, float(past.cpus[row])):
                ends = regulate(left[rivals][is_busy(cores[rivals], cpus)], cpus)
                median[row] += len(ends) - np.searchsorted(ends, ahead)  # equations 5 and 6
    return Forecast(past.in_range(median))


def _by_host(tasks: Tasks, cpus: float) -> Iterator[tuple[Ints, float]]:
    """Which of the running tasks compete with each other, and for how many CPUs."""
    if isinstance(tasks, PooledTasks):
        members = tasks.member[tasks.running]
        for member in np.unique(members):
            yield np.flatnonzero(members == member), float(tasks.member_cpus[member])
    else:
        yield np.arange(tasks.running.sum()), cpus


def remaining(tasks: Tasks, span: float) -> Remaining:
    """Section 2.2.1: CPU time left, from the newest like tasks that used more than this one has.

    The paper's tasks have one thread. One on 8 cores uses up that time 8 times as fast.
    """
    running = np.flatnonzero(tasks.running)
    left, past_runs = np.full(len(running), np.inf), np.zeros(len(running), int)
    for kind in np.unique(tasks.kind[running]):
        totals = tasks.cpu_seconds[(tasks.kind == kind) & ~tasks.running]
        for place in np.flatnonzero(tasks.kind[running] == kind):
            age = tasks.cpu_seconds[running[place]]
            width = np.fmax(tasks.cores[running[place]], 1)
            longer = totals[totals > age][-LIKE_TASKS:]
            past_runs[place] = len(longer)
            if len(longer) and longer.std() / width <= span:
                left[place] = (later_class_mean(longer) - age) / width
    return Remaining(left, past_runs)


def later_class_mean(totals: Floats) -> float:
    """Cut a sequence where the variance between its two parts is greatest; the later one's mean.

    >>> later_class_mean(np.array([60, 80, 900, 1000, 1100.0]))
    1000.0
    """
    if len(totals) == 1:
        return float(totals[0])
    earlier = np.arange(1, len(totals))
    later = len(totals) - earlier
    earlier_sums = totals.cumsum()[:-1]
    later_means = (totals.sum() - earlier_sums) / later
    between = earlier * later * (earlier_sums / earlier - later_means) ** 2
    return float(later_means[between.argmax()])


def is_busy(cores: Floats, cpus: float) -> Ints:
    """Equation 4: which tasks add 1 to the load. An unknown CPU count is taken as plenty.

    >>> is_busy(np.array([0.5, 0.39, 0.41, 0.6]), cpus=2)  # M = 200 / 4 x 0.8 = 40%
    array([0, 2, 3])
    """
    fair_share = cpus / len(cores) if len(cores) > cpus else 1.0
    return np.flatnonzero(cores >= BUSY_SHARE * fair_share)


def regulate(cpu_seconds_left: Floats, cpus: float) -> Floats:
    """Equation 7: when the tasks end, in order, if a span at load a > C lasts a / C times as long.

    >>> regulate(np.array([600, 1200, 300, np.inf]), cpus=2)
    array([ 600., 1050., 1650.,   inf])
    """
    ends = np.sort(cpu_seconds_left)
    finite = np.isfinite(ends)
    slowdown = np.fmax(np.arange(len(ends), 0, -1)[finite] / cpus, 1)
    ends[finite] = (np.diff(ends[finite], prepend=0) * slowdown).cumsum()
    return ends
