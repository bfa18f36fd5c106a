"""Takes the threads that a CPU limit holds back out of a run queue.

Schedstat counts them as waiting all the time, though no CPU need be busy. Our exporter counts them
all for the part of each period in which they share the little that they may use.
"""

import numpy as np

from loadseer.series.arrays import Bools, Floats

SATURATED = 0.9  # of the CPUs' time. The load lags, so on such a host it is not asked.
# So much waiting is always believed, which saves asking about most hosts.
LEAST_WAITING, LEAST_WAITING_SHARE = 1.0, 0.1


def _believed(running: Floats) -> Floats:
    return np.asarray(np.maximum(running * (1 + LEAST_WAITING_SHARE), LEAST_WAITING))


def is_doubtful(run_queue: Floats, running: Floats) -> Bools:
    return run_queue > _believed(running)


def held(run_queue: Floats, running: Floats, busy_share: Floats, load: Floats) -> Floats:
    """No more than the load, nor than the mean queue of CPUs that are so busy (as in M/M/1).

    For a whole step, `busy_share` and `load` are its highest, so that a short overload stays.
    A bound whose input is unknown is not applied.

    >>> run_queue, running = np.array([32.0, 32, 32]), np.array([1.0, 4, 8])
    >>> held(run_queue, running, busy_share=running / 8, load=np.array([1.1, 30, 9])).tolist()
    [1.1, 8.0, 32.0]
    """
    by_idle_time = running / np.maximum(1 - busy_share, 1e-6)
    by_load = np.where(busy_share <= SATURATED, load, np.nan)
    bound = np.maximum(np.fmin(by_idle_time, by_load), _believed(running))
    return np.where(bound < run_queue, bound, run_queue)
