"""EASY backfilling (Lifka 1995): jobs start in order, but a later one may pass the first in line
if, by the estimates, that does not delay it."""

import bisect
import heapq
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from loadseer.jobs.log import JobLog
from loadseer.jobs.simulation.past import SimulatedPast
from loadseer.jobs.simulation.workload import Workload
from loadseer.series.arrays import Bools, Floats, Ints

Plan = Callable[[Ints], Floats]  # seconds for each of these jobs, as of its submission


class Schedule(NamedTuple):
    """An entry for each job. The times are those of its last try."""

    start: Floats
    end: Floats
    killed: Bools
    estimate: Floats  # at its submission


def with_requests(workload: Workload) -> JobLog:
    """The log as it would have been under EASY, planned with the users' requests."""
    schedule = Easy(workload, workload.log.requested.__getitem__).run()
    return replace(workload.log, start=schedule.start, end=schedule.end)


class Easy:
    """If it `kills`, a job that outlasts its estimate is submitted again with its request.

    If not, the job runs on, and is from then on expected to use all of its request.
    """

    def __init__(
        self,
        workload: Workload,
        plan: Plan,
        kills: bool = False,
        past: SimulatedPast | None = None,
    ) -> None:
        self._plan, self._kills, self._past = plan, kills, past
        log = self._log = workload.log
        self._cpus, self._runtime = log.cpus.tolist(), log.runtime.tolist()
        self._request = log.requested.tolist()
        self.now, self.free = -math.inf, workload.cpus
        self.waiting: list[int] = []
        self.running: dict[int, float] = {}  # each job's start
        self._ends: list[tuple[float, int]] = []
        # Each running job's expected end, CPUs and row: in order, by row, and still to be entered.
        self._expected: list[tuple[float, float, int]] = []
        self._entries: dict[int, tuple[float, float, int]] = {}
        self._unexpected: set[int] = set()
        self._submitted = 0
        self._estimates: list[float] = []  # of the present try; the latest jobs may have none yet
        self._result = Schedule(*(np.zeros(len(log), kind) for kind in (float, float, bool, float)))

    def run(self) -> Schedule:
        submits = [*self._log.submit.tolist(), math.inf]
        while self._ends or self._submitted < len(self._log):
            self.now = min(submits[self._submitted], self._ends[0][0] if self._ends else math.inf)
            while self._ends and self._ends[0][0] == self.now:
                self._end(heapq.heappop(self._ends)[1])
            while submits[self._submitted] == self.now:
                self.waiting.append(self._submitted)
                self._submitted += 1
            while self.waiting and self._cpus[self.waiting[0]] <= self.free:
                self._start(self.waiting.pop(0))
            self._backfill()
        self._estimate()
        return self._result

    def _estimate(self) -> None:
        """Estimates are made only once they are needed, since several cost little more than one."""
        if len(self._estimates) < self._submitted:
            rows = np.arange(len(self._estimates), self._submitted)
            if self._past:
                self._past.submitted(rows)
            seconds = np.minimum(np.maximum(self._plan(rows), 1), self._log.requested[rows])
            self._result.estimate[rows] = seconds
            self._estimates += seconds.tolist()

    def _backfill(self) -> None:
        cpus, free = self._cpus, self.free
        fitting = [row for row in self.waiting if cpus[row] <= free] if free else []
        if not fitting:
            return
        self._estimate()
        reserved, spare = self._reservation()
        now, estimates = self.now, self._estimates
        for row in fitting:
            if cpus[row] > self.free:
                continue
            if now + estimates[row] > reserved:
                if cpus[row] > spare:
                    continue
                spare -= cpus[row]
            self.waiting.remove(row)
            self._start(row)
            if not self.free:
                return

    def _reservation(self) -> tuple[float, float]:
        """When the first in line is expected to start, and the CPUs that it will leave over."""
        expected, now = self._expected, self.now
        for row in self._unexpected:
            self._expect(row, self.running[row] + self._estimates[row])
        self._unexpected.clear()
        while expected[0][0] <= now:  # it has outlasted its plan
            row = expected.pop(0)[2]
            self._expect(
                row, max(self.running[row] + self._request[row], math.nextafter(now, math.inf))
            )
        spare = self.free - self._cpus[self.waiting[0]]
        for end, cpus, _ in expected:
            spare += cpus
            if spare >= 0:
                return end, spare
        return expected[-1][0], 0

    def _expect(self, row: int, end: float) -> None:
        self._entries[row] = entry = (end, self._cpus[row], row)
        bisect.insort(self._expected, entry)

    def _start(self, row: int) -> None:
        if self._kills and row >= len(self._estimates):
            self._estimate()
        self.running[row] = self._result.start[row] = self.now
        self._unexpected.add(row)
        self.free -= self._cpus[row]
        heapq.heappush(self._ends, (self.now + self._allowed(row), row))
        if self._past:
            self._past.started(row, self.now)

    def _allowed(self, row: int) -> float:
        runtime: float = self._runtime[row]
        return min(runtime, self._estimates[row]) if self._kills else runtime

    def _end(self, row: int) -> None:
        del self.running[row]
        self._unexpected.discard(row)
        if entry := self._entries.pop(row, None):
            del self._expected[bisect.bisect_left(self._expected, entry)]
        self.free += self._cpus[row]
        self._result.end[row] = self.now
        ran = self._allowed(row)
        killed = ran < self._runtime[row]
        if self._past:
            if self._result.killed[row]:  # what is known of it will change
                self._estimate()
            self._past.ended(row, self.now, ran, killed)
        if killed:
            self._result.killed[row], self._estimates[row] = True, self._request[row]
            self.waiting.append(row)
