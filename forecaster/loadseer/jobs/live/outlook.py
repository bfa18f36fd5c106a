"""When each job is expected to start and end, and how long a new one would wait."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

import numpy as np

from loadseer.jobs.live.planner import Entry, play
from loadseer.jobs.live.pools import LATELY, Pools
from loadseer.jobs.live.precedence import forerunners
from loadseer.jobs.live.queue import Listed, Nodes, Queue, Task, count_of, line_up
from loadseer.jobs.log import Job, JobLog, labels
from loadseer.series.arrays import Floats, Ints

DRAWS = 7  # more do no better
LEVELS = (np.arange(DRAWS) + 0.5) / DRAWS
UNLIMITED = 365 * 86400.0  # as Slurm plans with it
TYPICAL_OF = 200  # a partition's latest jobs

Runtimes = Callable[[Ints], Floats]  # for rows of the queue: their runtimes in all, at LEVELS


@dataclass(frozen=True)
class QueueOutlook:
    """What cannot be foreseen is left out."""

    time: float
    ends: Sequence[tuple[Job, float]]
    starts: Sequence[tuple[Job, float]]
    waits: Mapping[str, float]  # by partition
    counts: Mapping[str, Counter[str]]  # by partition and state
    unplanned: int  # waiting jobs that were too many to plan


def look_ahead(
    queue: Queue, runtimes: Runtimes, log: JobLog, partitions: Mapping[str, Nodes]
) -> QueueOutlook:
    """The queue is played several times, with runtimes drawn anew. A start is their median."""
    now, (tasks, cut_short) = queue.time, line_up(queue)
    left = _time_left(queue, tasks, runtimes)
    started = sum(task.listed.started for task in tasks)
    order = np.r_[np.argsort(left[:started, DRAWS // 2], kind="stable"), started : len(tasks)]
    tasks, left = [tasks[place] for place in order], left[order]

    past = _by_partition(log, now)
    pools = Pools([task.listed for task in tasks], partitions, past)
    entries = [
        _entry(task.listed, after, pools, now)
        for task, after in zip(tasks, forerunners(queue, tasks), strict=True)
    ]
    crowded = {pools.of_partition.get(name) for name in cut_short}
    asked = [name for name, pool in pools.of_partition.items() if pool not in crowded]
    entries += [_typical(past.get(name), pools, name) for name in asked]
    runs = np.vstack([_shuffled(left, tasks), np.zeros((len(asked), DRAWS))])
    room = pools.as_planned()
    waits = np.median([play(room, entries, draw) for draw in runs.T.tolist()], axis=0)

    ends, starts = [], []
    for task, wait, rest in zip(tasks, waits.tolist(), left[:, DRAWS // 2].tolist(), strict=False):
        job = task.listed.job._replace(id=task.id)
        if task.listed.started and not task.listed.leaving:
            ends.append((job, now + rest))
        elif not task.listed.started and wait < UNLIMITED:
            starts.append((job, now + wait))
    of_new = zip(asked, waits[len(tasks) :].tolist(), strict=True)
    known = {name: wait for name, wait in of_new if wait < UNLIMITED}
    waiting = sum(count_of(one.job.id) for one in queue.rows if one.state == "waiting")
    counts = _counts(queue, list(pools.of_partition))
    return QueueOutlook(now, ends, starts, known, counts, waiting - len(tasks) + started)


def _time_left(queue: Queue, tasks: Sequence[Task], runtimes: Runtimes) -> Floats:
    """Tasks x LEVELS. The scheduler ends a job at its limit, unless it has let it pass that."""
    rows, which = np.unique(np.array([task.row for task in tasks], int), return_inverse=True)
    listed = [queue.rows[row] for row in rows]
    age = np.array([max(queue.time - one.job.start, 0) for one in listed])[:, None]
    allowed = np.array([one.job.requested for one in listed])[:, None] - age
    left = np.fmin(runtimes(rows) - age, np.where(allowed >= 0, allowed, np.nan))
    left[np.array([one.leaving for one in listed], bool)] = 0
    of_tasks: Floats = np.maximum(left.round(), 1)[which]
    return of_tasks


def _shuffled(left: Floats, tasks: Sequence[Task]) -> Floats:
    """Each job takes each level once, in an order that stays the same from minute to minute."""
    orders = _orders()
    chosen = [zlib.crc32(task.id.encode(errors="replace")) % len(orders) for task in tasks]
    return np.take_along_axis(left, orders[chosen], axis=1)


@cache
def _orders() -> Ints:
    return np.array(list(permutations(range(DRAWS))))


def _entry(listed: Listed, after: tuple[int, ...] | None, pools: Pools, now: float) -> Entry:
    limit = listed.job.requested if listed.job.requested > 0 else UNLIMITED
    if listed.started:
        left = 0 if listed.leaving else max(listed.job.start + limit - now, 0)
        return Entry(left, holds=pools.held_by(listed))
    open_to = pools.open_to(listed) if after is not None else ()
    passed_over = listed.passed_over and not pools.busy.isdisjoint(open_to)
    not_before = max(listed.not_before - now, 0)
    return Entry(limit, {}, listed.cpus, open_to, not_before, after or (), passed_over)


def _typical(past: JobLog | None, pools: Pools, partition: str) -> Entry:
    """A job that joins the end of the line now, of the partition's median size and request."""
    pool, cpus, limit = pools.of_partition[partition], 1.0, 3600.0
    if past is not None:
        latest = past.take(np.argsort(past.submit)[-TYPICAL_OF:])
        cpus = math.floor(np.median(np.nan_to_num(latest.cpus, nan=1)))
        limit = float(np.median(np.nan_to_num(latest.requested, nan=UNLIMITED)))
    size = pools.sizes[pool]
    return Entry(limit, cpus=min(cpus, size), pools=(pool,) if size else ())


def _by_partition(log: JobLog, now: float) -> dict[str, JobLog]:
    recent = log.take((log.ran | log.running) & (log.end > now - LATELY))
    partition = labels(recent.queue)
    logs = (recent.take(partition == label) for label in np.unique(partition))
    return {one.queue[0]: one for one in logs if "," not in one.queue[0]}


def _counts(queue: Queue, partitions: Sequence[str]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {name: Counter() for name in partitions}
    for listed in queue.rows:
        for name in listed.partitions if not listed.leaving else ():
            counts.setdefault(name, Counter())[listed.state] += count_of(listed.job.id)
    return counts
