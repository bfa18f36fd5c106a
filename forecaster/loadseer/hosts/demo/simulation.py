"""The demo's machines and what happens on them. Some of it can be foreseen, and some cannot.

Each day has its own seed, so the past never changes.
"""

import math
import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import DAY, HOUR, MINUTE
from loadseer.series.tasks import Kinds, TaskKind, Tasks

WEEKS = 3  # of history, at the start
MARK = "synthetic"  # a label on every host and series

BUSIEST_HOUR = 14  # UTC
WEEKEND_PACE = 0.7
_FADING = 0.9 ** np.arange(60)  # how a minute's noise lingers


@dataclass(frozen=True)
class Program:
    user: str
    name: str
    threads: float
    seconds: float  # of a typical run
    spread: float = 0.03  # of the logarithm of a run's length
    copies: int = 1
    # It starts by the clock, once `due` seconds into the demo, or else at random.
    every: float | None = None
    due: float = 0
    per_day: float = 0


@dataclass(frozen=True)
class DemoHost:
    name: str
    team: str
    cpus: int
    programs: tuple[Program, ...] = ()
    services: float = 0.3  # runnable threads that belong to no task, on average
    daily_swing: float = 0  # of those, as a share
    blocked: float = 0  # threads that wait for a disk: they raise the load, and need no CPU
    watches_tasks: bool = True
    # Seconds into the demo.
    joins: float = -7 * WEEKS * DAY
    falls_silent: float = math.inf

    @property
    def instance(self) -> str:
        return f"demo-{self.name}"

    @property
    def labels(self) -> dict[str, str]:
        return {"team": self.team, MARK: "true"}


def _pipeline(number: int, due: float) -> DemoHost:
    """Overloaded every three hours. The three take turns, so one is always coming."""
    programs = (
        Program("etl", "rebuild-index", 7, 40 * MINUTE, copies=4, every=3 * HOUR, due=due),
        Program("etl", "export-tables", 3, 35 * MINUTE, every=3 * HOUR, due=due - 45 * MINUTE),
        Program("etl", "compact", 2, 100 * MINUTE, every=3 * HOUR, due=due - 70 * MINUTE),
        Program("analytics", "report.py", 1, 25 * MINUTE, 0.3, per_day=24),
    )
    return DemoHost(f"etl-{number}", "data", 16, programs, services=2.5, daily_swing=0.3)


def _compute(number: int, busy: float) -> DemoHost:
    programs = (
        Program("chem", "md-sim", 8, 4 * HOUR, 0.1, per_day=7 * busy),
        Program("bio", "align-reads", 4, 50 * MINUTE, 0.2, per_day=30 * busy),
        Program("physics", "solver", 2, 90 * MINUTE, 0.6, per_day=24 * busy),
    )
    return DemoHost(f"compute-{number}", "research", 32, programs)


_BACKUP = Program("backup", "pg_dump", 5, 45 * MINUTE, copies=2, every=DAY, due=45 * MINUTE)
_BUILD = Program("ci", "make", 3, 9 * MINUTE, 0.5, per_day=130)
_TRAINING = Program("ml", "train.py", 10, 2 * HOUR, copies=3, every=6 * HOUR, due=-85 * MINUTE)

MACHINES = (
    *(_pipeline(number, 25 * MINUTE + (number - 1) * HOUR) for number in (1, 2, 3)),
    *(_compute(number, busy) for number, busy in enumerate((1.5, 1, 0.4), 1)),
    DemoHost("train-1", "research", 16, (_TRAINING,)),
    DemoHost("db-1", "data", 8, (_BACKUP,), services=4, daily_swing=0.2, blocked=1),
    DemoHost("files-1", "data", 4, services=0.6, daily_swing=0.3, blocked=9, watches_tasks=False),
    DemoHost("ci-1", "platform", 8, (_BUILD,)),
    DemoHost("ci-2", "platform", 8, (_BUILD,), falls_silent=-25 * MINUTE),
    *(
        DemoHost(f"web-{number}", "web", 8, (), 4, 0.6, watches_tasks=False, joins=joins)
        for number, joins in enumerate((DemoHost.joins, DemoHost.joins, -20 * MINUTE), 1)
    ),
)


class _Day(NamedTuple):
    services: Floats  # runnable threads, by minute
    program: Ints  # the rest has an entry for each run that starts on this day
    start: Floats
    end: Floats


class Simulation:
    """One machine, from when it joins to the end of the day of `now`."""

    def __init__(self, machine: DemoHost, began: float, now: float) -> None:
        self.machine = machine
        days = range(int(began + machine.joins) // DAY - 1, int(now) // DAY + 1)
        self.until = days.stop * DAY
        drawn = [_day(machine, began, day) for day in days]
        services, program, start, end = map(np.concatenate, zip(*drawn, strict=True))
        order = np.argsort(start, kind="stable")
        self._program, self._start, self._end = program[order], start[order], end[order]
        self._threads = np.array([one.threads for one in machine.programs])[self._program]

        # The number of runnable threads changes only at these times.
        minutes = days.start * DAY + MINUTE * np.arange(len(services) + 1.0)
        times = np.concatenate([minutes, self._start, self._end])
        changes = np.r_[np.diff(services, prepend=0, append=0), self._threads, -self._threads]
        order = np.argsort(times, kind="stable")
        self._times, runnable = times[order], changes[order].cumsum()
        self._thread_seconds = np.r_[0, (runnable[:-1] * np.diff(self._times)).cumsum()]

    def run_queue(self, ends: Floats, seconds: float) -> Floats:
        """The mean over the `seconds` before each of `ends`."""
        before, after = np.interp([ends - seconds, ends], self._times, self._thread_seconds)
        return np.asarray(np.maximum(after - before, 0) / seconds)

    def load(self, ends: Floats, seconds: float) -> Floats:
        """The load average trails the run queue by about a minute, and counts blocked threads."""
        busy = self.run_queue(ends - MINUTE, seconds)
        blocked: Floats = self.machine.blocked * np.minimum(busy / self.machine.services, 1.5)
        return busy + blocked

    def tasks(self, now: float) -> Tasks:
        """As an exporter would have seen them by `now`: on a full machine, with fewer cores."""
        crowd = self.run_queue(self._start + 1, 1)
        cores = self._threads * np.minimum(self.machine.cpus / crowd, 1)
        every_run = Tasks(
            kinds=Kinds(TaskKind(one.user, one.name) for one in self.machine.programs),
            kind=self._program,
            start=self._start,
            seen=self._start + 1,
            end=self._end,
            cores=cores,
            cpu_seconds=cores * (self._end - self._start),
        )
        return every_run.between(-math.inf, now)


def _day(machine: DemoHost, began: float, day: int) -> _Day:
    random = np.random.default_rng([zlib.crc32(machine.name.encode()), day])
    minutes = day * DAY + np.arange(0.0, DAY, MINUTE)
    noise = np.convolve(random.normal(0, 0.05, len(minutes)), _FADING)[: len(minutes)]
    services = machine.services * pace(minutes, machine.daily_swing) * np.exp(noise)
    programs: list[Ints] = [np.empty(0, int)]
    starts: list[Floats] = [np.empty(0)]
    ends: list[Floats] = [np.empty(0)]
    for number, program in enumerate(machine.programs):
        start = np.repeat(_starts(program, began, day, random), program.copies)
        programs.append(np.full(len(start), number))
        starts.append(start)
        ends.append(start + program.seconds * random.lognormal(0, program.spread, len(start)))
    return _Day(services, np.concatenate(programs), np.concatenate(starts), np.concatenate(ends))


def _starts(program: Program, began: float, day: int, random: np.random.Generator) -> Floats:
    if program.every:
        return day * DAY + np.arange(
            (began + program.due - day * DAY) % program.every, DAY, program.every
        )
    chances = day * DAY + random.uniform(0, DAY, random.poisson(2 * program.per_day))
    return chances[random.uniform(0, 2, len(chances)) < pace(chances, 0.4)]


def pace(times: Floats, swing: float) -> Floats:
    """Around 1: higher in the afternoon, lower at night and at the weekend."""
    weekend = (times // DAY + 3) % 7 >= 5  # 1970 began on a Thursday
    wave = np.cos(2 * np.pi * (times - BUSIEST_HOUR * HOUR) / DAY)
    return np.asarray(1 + swing * (wave - weekend * (1 - WEEKEND_PACE) * (1 + wave)))
