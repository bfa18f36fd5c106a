"""Several hosts as one: the total load of a cluster, with all its tasks."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from loadseer.hosts.host import Host, HostHistory
from loadseer.hosts.ignoring import ignored_on_all
from loadseer.series.arrays import Floats
from loadseer.series.tasks import Kinds, PooledTasks, TaskKind, Tasks
from loadseer.series.values import Series

# No label that users can choose starts with two underscores.
_TOTAL = (("__total__", "true"),)


def total_host(name: str) -> Host:
    return Host(name, _TOTAL)


def is_total(host: Host) -> bool:
    return host.identity == _TOTAL


def total_of(name: str, members: Sequence[HostHistory], step: int, patience: int) -> HostHistory:
    """A member keeps its last load for `patience` steps without data, then adds nothing."""
    origin = max(member.origin for member in members)
    first, last = min(member.load.first for member in members), math.ceil(origin / step)
    total, reported = np.zeros(last - first + 1), np.zeros(last - first + 1, bool)
    places = np.arange(len(total))
    for member in members:
        values = member.load.window(first, last)
        known = np.isfinite(values)
        newest = np.maximum.accumulate(np.where(known, places, 0))
        total += np.where(places - newest <= patience, np.nan_to_num(values[newest]), 0)
        reported |= known
    watched = [
        _given_up(member.tasks, at=(member.load.last + patience) * step, now=origin)
        for member in members
        if member.tasks is not None
    ]
    cpus = np.array([member.cpus for member in members], float)
    return HostHistory(
        total_host(name),
        Series.of(first, np.where(reported, total, np.nan)),
        origin,
        data_time=max(member.data_time for member in members),
        cpus=float(cpus.sum()),
        tasks=_pooled(watched, cpus) if len(watched) == len(members) else None,
        members_until=tuple(member.data_time + patience * step for member in members),
        ignored=ignored_on_all(member.ignored for member in members),
    )


def _given_up(tasks: Tasks, at: float, now: float) -> Tasks:
    """A silent member's tasks end just after the last step to which it adds load."""
    if now <= at:
        return tasks
    return replace(tasks, end=np.where(tasks.running, np.nextafter(at, np.inf), tasks.end))


def _pooled(parts: Sequence[Tasks], cpus: Floats) -> PooledTasks:
    numbers: dict[TaskKind, int] = {}
    kinds, readings, runs_so_far = [], [], 0
    for part in parts:
        renumbered = [numbers.setdefault(kind, len(numbers)) for kind in part.kinds]
        kinds.append(np.array(renumbered, int)[part.kind])
        readings.append(part.readings.copy())
        readings[-1]["run"] += runs_so_far
        runs_so_far += len(part)
    order = np.argsort(np.concatenate([part.start for part in parts]), kind="stable")
    merged = np.concatenate(readings)
    merged["run"] = np.argsort(order)[merged["run"]]
    columns = {
        name: np.concatenate([getattr(part, name) for part in parts])[order]
        for name in ("start", "seen", "end", "cores", "cpu_seconds")
    }
    return PooledTasks(
        member=np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order],
        member_cpus=cpus,
        kinds=Kinds(numbers),
        kind=np.concatenate(kinds)[order],
        readings=merged[np.argsort(merged["time"], kind="stable")],
        **columns,
    )
