"""Several hosts as one: the total load of a cluster, with all its tasks."""

import math
from collections.abc import Sequence

import numpy as np

from loadseer.history.host import Host, HostHistory
from loadseer.history.series import Series
from loadseer.history.tasks import TaskKind, Tasks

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
    watched = [member.tasks for member in members if member.tasks is not None]
    return HostHistory(
        total_host(name),
        Series.of(first, np.where(reported, total, np.nan)),
        origin,
        data_time=max(member.data_time for member in members),
        cpus=sum(member.cpus for member in members),
        tasks=_all_tasks(watched) if len(watched) == len(members) else None,
    )


def _all_tasks(parts: Sequence[Tasks]) -> Tasks:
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
    return Tasks(
        kinds=tuple(numbers),
        kind=np.concatenate(kinds)[order],
        readings=merged[np.argsort(merged["time"], kind="stable")],
        **columns,
    )
