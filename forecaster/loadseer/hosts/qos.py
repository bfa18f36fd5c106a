"""Quality of service: the share of one CPU that a new task would get. See docs/how-it-works/qos.md.

The equations of Sharma et al. are for one CPU. These are for C, and give the printed forms when C
is 1. An unknown input gives NaN. Inputs may be arrays, the fields of `Conditions` among them.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from loadseer.hosts.host import Conditions
from loadseer.series.arrays import Floats

Amount = float | Floats

MODELS = ("load_average", "vmstat_r", "cpu_time", "fair_share")
LEAST_QOS = 1e-6  # to divide by, so that every job ends
SWAPPING_PAGES_PER_SECOND = 25  # a healthy host moves a cold page now and then
# A host is short of memory with less available than both of these,
LEAST_MEMORY_SHARE, LEAST_MEMORY_BYTES = 0.05, 2 * 2**30
# or with such a stall. Where half is available, it is one cgroup that has met its own limit.
STALLING = 0.1


def shared_equally(competitors: Amount, cpus: Amount, threads: float = 1) -> Floats:
    """Equations 1 and 2, given the load average or VmStatR.

    >>> shared_equally(np.array([0, 1, 3]), cpus=1), shared_equally(np.array([0, 1, 4]), cpus=2)
    (array([1.  , 0.5 , 0.25]), array([1. , 1. , 0.4]))
    """
    return np.asarray(np.minimum(1, cpus / (threads + competitors)))


def from_cpu_time(idle_cpus: Amount, busy_cpus: Amount, runnable: Amount) -> Floats:
    """Equation 3: all of the idle time, and an equal share of user and system time.

    >>> float(from_cpu_time(idle_cpus=0.2, busy_cpus=0.8, runnable=3))
    0.4
    """
    return np.asarray(np.minimum(idle_cpus + busy_cpus / (1 + runnable), 1))


def fair_share(
    run_queue: Amount, now: Conditions, cpus: Amount, threads: Amount = 1, newcomers: Amount = 0
) -> Floats:
    """What each thread of a new job gets once the run queue has moved from its present length.

    `newcomers` are further ordinary threads, which the run queue does not hold.
    """
    # The present load, as so many ordinary tasks. If the quota is what binds, it hides them.
    weight = cpus / np.clip(now.fair_cpus, 1e-6, cpus) - 1
    weight = np.where(now.fair_cpus >= 0.99 * now.login_quota, 0, weight)
    runnable = np.maximum(now.runnable, 1e-6)
    # Only a full host shows what its threads weigh. Elsewhere, further ones count as ordinary.
    each = np.where(runnable >= cpus, np.minimum(weight / runnable, 1), 1)
    weight = weight * np.minimum(run_queue / runnable, 1)
    weight += each * np.maximum(run_queue - runnable, 0)

    others = run_queue + newcomers
    as_one_group = np.maximum(cpus - others, cpus / (1 + weight + newcomers)) / threads
    # Without a group of its own, each further thread of the job adds to its weight.
    as_threads = np.where((now.own_group == 0) & (threads > 1), cpus / (threads + others), 0)
    ceiling = np.fmin(now.login_quota / threads, 1)
    share = np.minimum(np.maximum(as_one_group, as_threads), ceiling)
    return np.asarray(share * unstolen(now, cpus))


def users_share(
    run_queue: Amount,
    now: Conditions,
    cpus: Amount,
    threads: Amount,
    newcomers: Amount,
    present: Amount,
) -> Floats:
    """`fair_share` for a job that joins the `present` threads of its user, in that user's group.

    >>> now = Conditions(runnable=200, fair_cpus=32, own_group=1)
    >>> float(users_share(200, now, cpus=64, threads=56, newcomers=0, present=200))
    0.25
    """
    staying = present * np.minimum(run_queue / np.maximum(now.runnable, 1e-6), 1)
    # Beside a new login this user would keep so many CPUs. Without them, all shares grow alike.
    kept = np.minimum(present, now.fair_cpus)
    without: dict[str, Any] = {
        "runnable": now.runnable - present,
        "fair_cpus": now.fair_cpus * cpus / np.maximum(cpus - kept, 1e-6),
    }
    others = replace(now, **without)
    return fair_share(run_queue - staying, others, cpus, threads + staying, newcomers)


def unstolen(now: Conditions, cpus: Amount) -> Floats:
    """The part of a busy CPU's time that the hypervisor leaves. Only a busy CPU is stolen from.

    >>> float(unstolen(Conditions(idle_cpus=2, stolen_cpus=0.5), cpus=4))
    0.75
    """
    wanted = np.fmax(cpus - np.fmax(now.idle_cpus, 0), 1)
    return np.asarray(np.fmax(1 - np.fmax(now.stolen_cpus, 0) / wanted, 0))


def present_qos(now: Conditions, cpus: float) -> dict[str, float]:
    """By each model that the readings allow."""
    if math.isnan(cpus):
        return {}
    busy_cpus = max(cpus - now.idle_cpus - _stolen(now), 0)
    by_model = {
        "load_average": shared_equally(now.load1, cpus),
        "vmstat_r": shared_equally(now.runnable, cpus),
        "cpu_time": from_cpu_time(now.idle_cpus, busy_cpus, now.runnable),
        "fair_share": np.minimum(now.fair_share, 1) * unstolen(now, cpus),
    }
    return {model: float(qos) for model, qos in by_model.items() if math.isfinite(qos)}


def expected_qos(
    load: Floats, run_queue: Floats | None, now: Conditions, cpus: float
) -> dict[str, Floats]:
    """At each horizon, by each model that the forecasts allow, the most trusted first."""
    if math.isnan(cpus):
        return {}
    by_model = {}
    if run_queue is not None:
        if not math.isnan(now.fair_cpus + now.runnable):
            by_model["fair_share"] = fair_share(run_queue, now, cpus)
        # Runnable threads fill the CPUs, and the hypervisor goes on taking what it takes now.
        available = cpus - _stolen(now)
        busy_cpus = np.minimum(run_queue, available)
        by_model["vmstat_r"] = shared_equally(run_queue, cpus)
        by_model["cpu_time"] = from_cpu_time(available - busy_cpus, busy_cpus, run_queue)
    by_model["load_average"] = shared_equally(load, cpus)
    return by_model


def io_qos(now: Conditions, cpus: float) -> float:
    """For I/O-bound work: equation 1, as only the load average counts threads that wait for I/O."""
    return float(shared_equally(now.load1, cpus))


def is_trusted(now: Conditions) -> bool | None:
    """No model holds while the host swaps or is short of memory. None where that is not known."""
    if is_short_of_memory(now):
        return False
    if math.isnan(now.swapped_pages):
        return None
    return now.swapped_pages < SWAPPING_PAGES_PER_SECOND


def is_short_of_memory(now: Conditions, reserved: float = 0) -> bool:
    """
    >>> [is_short_of_memory(Conditions(memory_total=2**39, memory_available=gib * 2**30))
    ...  for gib in (0.2, 8)]
    [True, False]
    """
    left, total = now.memory_available - reserved, now.memory_total
    if left < LEAST_MEMORY_BYTES and left < LEAST_MEMORY_SHARE * total:
        return True
    return now.memory_stall >= STALLING and not left > total / 2


def _stolen(now: Conditions) -> float:
    return now.stolen_cpus if now.stolen_cpus > 0 else 0
