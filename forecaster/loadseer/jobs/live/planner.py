"""Plays a queue forward under EASY backfilling, given how long each job turns out to run."""

import heapq
import math
from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence
from typing import NamedTuple

DEPTH = 500  # jobs that are tried for backfilling: Slurm's default bf_max_job_test
_END, _ARRIVAL = range(2)


class CpuPool(NamedTuple):
    cpus: float
    within: tuple[int, ...] = ()  # other pools that have all of its nodes


class Entry(NamedTuple):
    """Times are seconds from now."""

    limit: float  # what is left of its request, which is all that the scheduler knows
    holds: Mapping[int, float] = {}  # a running job's CPUs in each pool
    cpus: float = 0.0
    pools: tuple[int, ...] = ()  # where a waiting job may start
    not_before: float = 0.0
    after: tuple[int, ...] = ()  # entries that must end first
    passed_over: bool = False  # it will not start until something changes


def play(pools: Sequence[CpuPool], entries: Sequence[Entry], runs: Sequence[float]) -> list[float]:
    """Each entry's start, infinite if it never comes. Entries are in order of priority.

    >>> running, wide = Entry(60, holds={0: 3}), Entry(60, cpus=4, pools=(0,))
    >>> long, short = Entry(90, cpus=1, pools=(0,)), Entry(30, cpus=1, pools=(0,))
    >>> play([CpuPool(4)], [running, wide, long, short], [40, 5, 5, 5])
    [0.0, 40.0, 45.0, 0.0]
    """
    return _Play(pools, entries, runs).to_the_end()


class _Play:
    def __init__(
        self, pools: Sequence[CpuPool], entries: Sequence[Entry], runs: Sequence[float]
    ) -> None:
        self._entries, self._runs, self._now = entries, runs, 0.0
        self._cpus = [entry.cpus for entry in entries]
        self._pools, self._free = pools, [pool.cpus for pool in pools]
        self._queues: list[list[int]] = [[] for _ in pools]
        self._promised: list[list[tuple[float, int, float]]] = [[] for _ in pools]  # by end
        self._holds: dict[int, Mapping[int, float]] = {}
        self._starts = [math.inf] * len(entries)
        self._unmet = [len(entry.after) for entry in entries]
        self._followers: dict[int, list[int]] = {}
        self._events: list[tuple[float, int, int]] = []
        for job, entry in enumerate(entries):
            for earlier in entry.after:
                self._followers.setdefault(earlier, []).append(job)
            if entry.holds:
                self._start(job, entry.holds)
            elif not entry.after:
                heapq.heappush(self._events, (entry.not_before, _ARRIVAL, job))

    def to_the_end(self) -> list[float]:
        events = self._events
        while events:
            self._now = events[0][0]
            changed: set[int] = set()
            while events and events[0][0] == self._now:
                _, kind, job = heapq.heappop(events)
                changed.update(self._end(job) if kind == _END else self._arrive(job))
            for pool in sorted(changed, key=lambda pool: (self._queues[pool][:1], pool)):
                self._schedule(pool)
        return self._starts

    def _arrive(self, job: int) -> Sequence[int]:
        pools = self._entries[job].pools
        for pool in pools:
            insort(self._queues[pool], job)
        return pools

    def _start(self, job: int, holds: Mapping[int, float]) -> None:
        entry, now = self._entries[job], self._now
        self._starts[job], self._holds[job] = now, holds
        for pool in entry.pools:
            del self._queues[pool][bisect_left(self._queues[pool], job)]
        for pool, cpus in holds.items():
            self._free[pool] -= cpus
            insort(self._promised[pool], (now + entry.limit, job, cpus))
        heapq.heappush(self._events, (now + self._runs[job], _END, job))

    def _end(self, job: int) -> Mapping[int, float]:
        holds, promise = self._holds.pop(job), (self._starts[job] + self._entries[job].limit, job)
        for pool, cpus in holds.items():
            self._free[pool] += cpus
            del self._promised[pool][bisect_left(self._promised[pool], promise)]
        for follower in self._followers.get(job, ()):
            self._unmet[follower] -= 1
            if not self._unmet[follower]:
                ready = max(self._now, self._entries[follower].not_before)
                heapq.heappush(self._events, (ready, _ARRIVAL, follower))
        return holds

    def _schedule(self, pool: int) -> None:
        queue, cpus, shared = self._queues[pool], self._cpus, (pool, *self._pools[pool].within)
        while queue and cpus[queue[0]] <= self._free[pool] and self._may_start(queue[0]):
            self._start(queue[0], dict.fromkeys(shared, cpus[queue[0]]))
        free = self._free[pool]
        small = [job for job in queue[1:DEPTH] if cpus[job] <= free] if free > 0 else []
        if not small:
            return
        # The first in the queue is promised a start, which no other may put off.
        spare, promised = free - cpus[queue[0]], self._now
        for end, _, freed in self._promised[pool]:
            if spare >= 0:
                break
            spare, promised = spare + freed, end
        for job in small:
            in_time = self._now + self._entries[job].limit <= promised
            if cpus[job] <= free and (in_time or cpus[job] <= spare) and self._may_start(job):
                spare -= 0 if in_time else cpus[job]
                free -= cpus[job]
                self._start(job, dict.fromkeys(shared, cpus[job]))

    def _may_start(self, job: int) -> bool:
        return self._now > 0 or not self._entries[job].passed_over
