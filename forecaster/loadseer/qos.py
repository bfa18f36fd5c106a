"""Quality of service: the share of one CPU that a new task would get (Sharma et al.).

The paper's equations are for one CPU. These are for C, and give the printed forms when C is 1.
An unknown input gives NaN.
"""

import numpy as np

from loadseer.arrays import Floats
from loadseer.history.host import Conditions

Amount = float | Floats


def shared_equally(competitors: Amount, cpus: float) -> Floats:
    """Equations 1 and 2, given the load average or VmStatR.

    >>> shared_equally(np.array([0, 1, 3]), cpus=1), shared_equally(np.array([0, 1, 4]), cpus=2)
    (array([1.  , 0.5 , 0.25]), array([1. , 1. , 0.4]))
    """
    return np.asarray(np.minimum(1, cpus / (1 + competitors)))


def from_cpu_time(idle_cpus: Amount, busy_cpus: Amount, runnable: Amount) -> Floats:
    """Equation 3: all of the idle time, and an equal share of user and system time.

    >>> float(from_cpu_time(idle_cpus=0.2, busy_cpus=0.8, runnable=3))
    0.4
    """
    return np.asarray(np.clip(idle_cpus + busy_cpus / (1 + runnable), 0, 1))


def present_qos(now: Conditions, cpus: float) -> dict[str, float]:
    """By each model that the readings allow."""
    busy_cpus = max(cpus - now.idle_cpus - _stolen(now), 0)
    by_model = {
        "load_average": shared_equally(now.load1, cpus),
        "vmstat_r": shared_equally(now.runnable, cpus),
        "cpu_time": from_cpu_time(now.idle_cpus, busy_cpus, now.runnable),
    }
    return {model: float(qos) for model, qos in by_model.items() if np.isfinite(qos)}


def expected_qos(
    load: Floats, run_queue: Floats | None, now: Conditions, cpus: float
) -> dict[str, Floats]:
    """At each horizon, by each model that the forecasts allow, the most trusted first."""
    if np.isnan(cpus):
        return {}
    by_model = {}
    if run_queue is not None:
        # Runnable threads fill the CPUs, and the hypervisor goes on taking what it takes now.
        available = cpus - _stolen(now)
        busy_cpus = np.minimum(run_queue, available)
        by_model["vmstat_r"] = shared_equally(run_queue, cpus)
        by_model["cpu_time"] = from_cpu_time(available - busy_cpus, busy_cpus, run_queue)
    by_model["load_average"] = shared_equally(load, cpus)
    return by_model


def _stolen(now: Conditions) -> float:
    return now.stolen_cpus if now.stolen_cpus > 0 else 0
