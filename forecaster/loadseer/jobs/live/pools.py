"""The CPUs that jobs compete for. Partitions with the same nodes draw on one pool."""

from collections import Counter
from collections.abc import Mapping, Sequence

from loadseer.jobs.live.planner import CpuPool
from loadseer.jobs.live.queue import Listed, Nodes
from loadseer.jobs.log import JobLog
from loadseer.jobs.simulation.workload import peak_cpus

LATELY = 30 * 86400  # seconds in which a partition has probably been full


class Pools:
    """`jobs` are in their turn, and `past` holds each partition's recent jobs."""

    def __init__(
        self, jobs: Sequence[Listed], partitions: Mapping[str, Nodes], past: Mapping[str, JobLog]
    ) -> None:
        self.of_partition: dict[str, int] = {}
        self.sizes: list[float] = []
        self._of_node: dict[str, list[int]] = {}
        self._add_known(partitions)
        known = len(self.sizes)
        self._add_guessed(jobs, past)
        used: Counter[int] = Counter()
        for job in jobs:
            if job.started:
                used.update(self.held_by(job))
        waiting = [job for job in jobs if not job.started]
        for job in waiting:
            if (pool := self.of_partition[job.partitions[0]]) >= known:
                self.sizes[pool] = max(self.sizes[pool], job.cpus)
        self.sizes = [max(size, used[pool]) for pool, size in enumerate(self.sizes)]
        self._shrink_to_what_happened(waiting, used, known)
        self.busy = set(+used)

    def as_planned(self) -> list[CpuPool]:
        within: dict[int, set[int]] = {}
        for pools in set(map(tuple, self._of_node.values())):
            for pool in pools:
                within.setdefault(pool, set(pools) - {pool}).intersection_update(pools)
        return [CpuPool(cpus, tuple(within.get(pool, ()))) for pool, cpus in enumerate(self.sizes)]

    def held_by(self, job: Listed) -> Mapping[int, float]:
        """A running job also takes CPUs from the other partitions that its nodes are in."""
        nodes = Counter(pool for node in job.nodes for pool in self._of_node.get(node, ()))
        shares = {pool: round(job.cpus * count / len(job.nodes)) for pool, count in nodes.items()}
        return shares or {self.of_partition[job.partitions[0]]: job.cpus}

    def open_to(self, job: Listed) -> tuple[int, ...]:
        pools = {self.of_partition[name] for name in job.partitions}
        return tuple(pool for pool in sorted(pools) if job.cpus <= self.sizes[pool])

    def _add_known(self, partitions: Mapping[str, Nodes]) -> None:
        pool_of: dict[frozenset[tuple[str, int]], int] = {}
        for name, nodes in partitions.items():
            pool = pool_of.setdefault(frozenset(nodes.items()), len(self.sizes))
            self.of_partition[name] = pool
            if pool == len(self.sizes):
                self.sizes.append(sum(nodes.values()))
                for node in nodes:
                    self._of_node.setdefault(node, []).append(pool)

    def _add_guessed(self, jobs: Sequence[Listed], past: Mapping[str, JobLog]) -> None:
        running = Counter(job.partitions[0] for job in jobs if job.started)
        kept_waiting = {name for job in jobs if job.passed_over for name in job.partitions}
        names = {*past, *(name for job in jobs for name in job.partitions)} - set(self.of_partition)
        for name in sorted(names, key=lambda name: (-running[name], name)):
            if running and name in kept_waiting and not running[name]:
                # Jobs wait though none runs, so another partition has its nodes.
                self.of_partition[name] = self.of_partition[running.most_common(1)[0][0]]
            else:
                self.of_partition[name] = len(self.sizes)
                self.sizes.append(max(peak_cpus(past[name]), 1) if name in past else 1.0)

    def _shrink_to_what_happened(
        self, waiting: Sequence[Listed], used: Mapping[int, float], known: int
    ) -> None:
        """If the first in line fits and yet waits, the free CPUs lack memory or GPUs."""
        in_line: dict[int, list[float]] = {}
        for job in waiting:
            for pool in self.open_to(job) if job.passed_over else ():
                in_line.setdefault(pool, []).append(job.cpus)
        for pool, widths in in_line.items():
            if used[pool] and widths[0] <= self.sizes[pool] - used[pool]:
                fitting = (job.cpus for job in waiting if pool in self.open_to(job))
                self.sizes[pool] = max(used[pool], *fitting)
            elif not used[pool] and pool < known:  # whatever holds the nodes, we do not see it
                self.sizes[pool] = 0
