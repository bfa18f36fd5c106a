"""Turns successive scans into tasks: which processes are tasks, how busy, and when they end."""

from collections.abc import Iterable
from dataclasses import dataclass

from loadseer_exporter.procfs import TICKS_PER_SECOND
from loadseer_exporter.tasks.accounting import Exit
from loadseer_exporter.tasks.identity import Kind
from loadseer_exporter.tasks.processes import Process, Scan

TASK_SHARE = 0.05
# User and system time each round to a tick, so two ticks can pass with almost no work done.
NOISE_SECONDS = 2.5 / TICKS_PER_SECOND
# An accounting record's start and the boot time are both cut to whole seconds.
START_TOLERANCE_SECONDS = 3


@dataclass(eq=False)
class Task:
    """Fields that end in `_at` or `_by` are uptimes."""

    process: Process  # as last seen, by a scan or a glance
    start: float  # Unix time, fixed once so that a step of the wall clock cannot move it
    seen_at: float
    busy_at: float  # when its share last passed 5%
    cpu_seconds: float  # at the last scan
    cpu_ratio: float = 0.0
    last_used: float = 0.0  # CPU seconds between the last two scans
    kind: Kind | None = None  # read only when it is about to be listed
    gone_by: float | None = None
    exit: Exit | None = None
    end: float | None = None  # Unix time

    def observe(self, scan: Scan) -> None:
        """Note whether the task still runs, given a scan or a glance that looked for it."""
        if self.gone_by is not None:
            return
        process = scan.processes.get(self.process.pid)
        if process and process.same_as(self.process):
            if process.name != self.process.name:  # an exec
                self.kind = None
            self.process = process
            if not process.exited:
                self.seen_at = scan.uptime
                return
        self.gone_by = scan.uptime

    def set_cpu_seconds(self, total: float) -> None:
        self.last_used = max(total - self.cpu_seconds, 0.0)
        self.cpu_seconds += self.last_used


class Tracker:
    def __init__(self, interval: float) -> None:
        self.running: dict[int, Task] = {}  # by PID
        self._interval = interval
        self._last = Scan({}, uptime=0.0, hidden=False)

    def update(self, scan: Scan, boot_time: float, exits: Iterable[Exit] = ()) -> None:
        """Bring every task up to `scan`. Those that ended get their `end` and leave `running`."""
        for record in exits:
            self._match(record, boot_time)
        for task in list(self.running.values()):
            task.observe(scan)
            if task.gone_by is None:
                self._measure(task, scan.uptime)
            else:
                self._finish(task, task.gone_by, boot_time)
        for pid, process in scan.processes.items():
            # The very same object means that nothing about the process has changed.
            if process is not self._last.processes.get(pid) and pid not in self.running:
                self._consider(process, scan.uptime, boot_time)
        self._last = scan

    def adopt(self, process: Process, start: float, now: float) -> Task:
        """Make a task of a process that was one before a restart, however idle it is now."""
        task = Task(process, start, now, now, process.cpu_seconds)
        task = self.running.setdefault(process.pid, task)
        task.start = start
        return task

    def _match(self, record: Exit, boot_time: float) -> None:
        if task := self.running.get(record.pid):
            starts = (task.start, boot_time + task.process.started)  # unequal after a clock step
            if any(abs(record.start - start) <= START_TOLERANCE_SECONDS for start in starts):
                task.exit = record

    def _consider(self, process: Process, now: float, boot_time: float) -> None:
        if process.exited or process.in_kernel:
            return
        before = self._last.processes.get(process.pid)
        if before and before.same_as(process):
            used, window = process.cpu_seconds - before.cpu_seconds, now - self._last.uptime
        else:
            used, window = process.cpu_seconds, now - process.started
        if self._is_busy(used, window):
            task = self.adopt(process, round(boot_time + process.started, 2), now)
            task.last_used = used
            task.cpu_ratio = used / (window if window > 0 else self._interval)

    def _is_busy(self, used: float, window: float) -> bool:
        # Over less than a whole interval, any program would pass while it starts up.
        return used > max(TASK_SHARE * max(window, self._interval), NOISE_SECONDS)

    def _measure(self, task: Task, now: float) -> None:
        task.set_cpu_seconds(task.process.cpu_seconds)
        if (window := now - self._last.uptime) > 0:
            task.cpu_ratio = task.last_used / window
        if self._is_busy(task.last_used, window):
            task.busy_at = now

    def _finish(self, task: Task, gone_by: float, boot_time: float) -> None:
        total = task.process.cpu_seconds
        if task.exit:
            ended_at = task.process.started + task.exit.elapsed
            total = max(total, task.exit.cpu_seconds)  # a record keeps only 13 bits
        else:
            # It ended some time between two looks, so halfway is the unbiased guess.
            ended_at = (task.seen_at + gone_by) / 2
            if not task.process.exited:
                total += task.cpu_ratio * (ended_at - task.seen_at)
        task.end = round(max(boot_time + ended_at, task.start), 2)
        task.set_cpu_seconds(total)
        del self.running[task.process.pid]
