"""Running and just-finished tasks, the CPU time that none of them explains, and each user's."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from loadseer_exporter import names
from loadseer_exporter.procfs import parse_cpu_times
from loadseer_exporter.sources.cpu import SteadyCpuTime
from loadseer_exporter.tasks.accounting import Accounting
from loadseer_exporter.tasks.identity import Identifier, read_key
from loadseer_exporter.tasks.processes import ProcessTable
from loadseer_exporter.tasks.roster import Labels, Roster, TaskOptions
from loadseer_exporter.tasks.state import StateFile
from loadseer_exporter.tasks.tracker import TASK_SHARE, Task, Tracker
from loadseer_exporter.tasks.user_time import Ledger, UserTotals

BUSY_MODES = ("user", "nice", "system", "irq", "softirq")
# Between scans, busy tasks alone are read about once a second, to time their ends.
GLANCED_TASKS_PER_SECOND = 20


def parse_boot_time(stat: str) -> int:
    """Whole seconds, so the same at every read, unlike the clock minus the uptime."""
    if found := re.search(r"^btime (\d+)$", stat, re.MULTILINE):
        return int(found[1])
    raise ValueError("stat has no btime line")


class TaskSource:
    name = names.TASKS_SOURCE

    def __init__(
        self, procfs: Path, options: TaskOptions, accounting: Accounting | None = None
    ) -> None:
        identifier = Identifier(procfs, read_key(options.key_file), options.hide_users)
        self._stat = procfs / "stat"
        self._interval = options.interval
        self._table = ProcessTable(procfs)
        self._tracker = Tracker(options.interval)
        self._roster = Roster(options, identifier.identify)
        self._ledger = Ledger(identifier.uid_of, self._table.pids)
        self._users = UserTotals(identifier.user)
        self._accounting = accounting
        self._state = options.state_file and StateFile(options.state_file, procfs)
        self._unlisted = _UnlistedCpuTime()
        self._families: list[Metric] = []
        self._busy: list[Task] = []
        self._glances = self._glances_left = 0

    def pause(self) -> float:
        return self._interval / (self._glances + 1)

    def sample(self) -> None:
        if self._glances_left:
            self._glances_left -= 1
            self._glance()
        else:
            self.scan()
            self._plan_glances()

    def scan(self) -> None:
        tracker, roster = self._tracker, self._roster
        scan = self._table.scan()
        stat = self._stat.read_text()
        self._users.add(self._ledger.update(scan), scan.uptime)
        were_running = roster.listed_running()
        # After the scan: the kernel writes a process's record before that leaves /proc.
        exits = self._accounting.exits_of(tracker.running) if self._accounting else ()
        tracker.update(scan, parse_boot_time(stat), exits)
        if self._state and not self._families:
            self._state.restore(scan, tracker, roster)
        roster.update(tracker.running.values(), scan.uptime)

        running = roster.listed_running()
        listed_seconds = sum(task.last_used for task in {*were_running, *running})
        self._families = [
            *_task_metrics(roster.listed),
            GaugeMetricFamily(
                names.UNLISTED_TASKS,
                "Running tasks that a cap keeps out of the scrape.",
                len(tracker.running) - len(running),
            ),
            CounterMetricFamily(
                names.UNLISTED_CPU_SECONDS,
                "CPU time used by anything but the listed tasks.",
                self._unlisted.advance(stat, scan.uptime, listed_seconds),
            ),
            _user_metric(self._users.seconds),
            GaugeMetricFamily(
                names.PROCESSES_HIDDEN, "1 if /proc hides processes from the exporter.", scan.hidden
            ),
        ]
        if self._state:
            self._state.save(roster)

    def collect(self) -> list[Metric]:
        return self._families

    def _plan_glances(self) -> None:
        self._busy = [task for task in self._roster.listed_running() if task.cpu_ratio > TASK_SHARE]
        per_second = min(1, GLANCED_TASKS_PER_SECOND / len(self._busy)) if self._busy else 0
        self._glances = self._glances_left = max(int(per_second * self._interval) - 1, 0)

    def _glance(self) -> None:
        glance = self._table.glance(task.process.pid for task in self._busy)
        for task in self._busy:
            task.observe(glance)


class _UnlistedCpuTime:
    """The host's busy time less that of the listed tasks. It never falls."""

    def __init__(self) -> None:
        self._host = SteadyCpuTime()
        self._busy: float | None = None
        self._total = 0.0
        self._owed = 0.0

    def advance(self, stat: str, now: float, listed_seconds: float) -> float:
        seconds = self._host.advance(parse_cpu_times(stat), now)
        busy = sum(seconds[mode] for mode in BUSY_MODES)
        if self._busy is not None:
            step = busy - self._busy - listed_seconds - self._owed
            self._total += max(step, 0)
            # Rounding evens out over the next scans; a larger excess would hide real work.
            self._owed = min(max(-step, 0), 1)
        self._busy = busy
        return round(self._total, 2)


def _user_metric(seconds: Mapping[str, float]) -> Metric:
    family = CounterMetricFamily(
        names.USER_CPU_SECONDS,
        "CPU time of a user's processes, with their children that have ended.",
        labels=["user"],
    )
    for user in sorted(seconds):
        family.add_metric([user], round(seconds[user], 2))
    return family


def _task_metrics(listed: Mapping[Task, Labels]) -> Iterator[Metric]:
    start, end, cpu_seconds, cpu_ratio = families = [
        GaugeMetricFamily(name, documentation, labels=names.TASK_LABELS)
        for name, documentation in [
            (names.TASK_START, "When the task's process started."),
            (names.TASK_END, "When the task ended. Only for tasks that have just finished."),
            (names.TASK_CPU_SECONDS, "CPU time of the task, at the last scan or in all."),
            (names.TASK_CPU_RATIO, "Cores that a running task used between the last two scans."),
        ]
    ]
    for task, labels in listed.items():
        start.add_metric(labels, task.start)
        cpu_seconds.add_metric(labels, round(task.cpu_seconds, 2))
        if task.end is None:
            cpu_ratio.add_metric(labels, round(task.cpu_ratio, 3))
        else:
            end.add_metric(labels, task.end)
    return (family for family in families if family.samples)
