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
    process: Process  # as last seen
    start: float  # Unix time, fixed once so that a step of the wall clock cannot move it
    cpu_seconds: float
    cpu_ratio: float
    last_used: float  # CPU seconds since the scan before
    busy_at: float  # the uptime when its share last passed 5%
    kind: Kind | None = None  # read only when it is about to be listed
    exit: Exit | None = None
    end: float | None = None  # Unix time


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
            self._follow(task, scan, boot_time)
        for pid, process in scan.processes.items():
            # The very same object means that nothing about the process has changed.
            if process is not self._last.processes.get(pid) and pid not in self.running:
                self._consider(process, scan.uptime, boot_time)
        self._last = scan

    def adopt(self, process: Process, start: float, now: float) -> Task:
        """Make a task of a process that was one before a restart, however idle it is now."""
        task = Task(process, start, process.cpu_seconds, 0.0, 0.0, now)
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
            start = round(boot_time + process.started, 2)
            ratio = used / (window if window > 0 else self._interval)
            self.running[process.pid] = Task(process, start, process.cpu_seconds, ratio, used, now)

    def _is_busy(self, used: float, window: float) -> bool:
        # Over less than a whole interval, any program would pass while it starts up.
        return used > max(TASK_SHARE * max(window, self._interval), NOISE_SECONDS)

    def _follow(self, task: Task, scan: Scan, boot_time: float) -> None:
        process = scan.processes.get(task.process.pid)
        if process is None or not process.same_as(task.process):
            self._finish(task, None, scan.uptime, boot_time)
        elif process.exited:
            self._finish(task, process, scan.uptime, boot_time)
        else:
            if process.name != task.process.name:  # an exec
                task.kind = None
            task.process = process
            _set_cpu_seconds(task, process.cpu_seconds)
            if (window := scan.uptime - self._last.uptime) > 0:
                task.cpu_ratio = task.last_used / window
            if self._is_busy(task.last_used, window):
                task.busy_at = scan.uptime

    def _finish(self, task: Task, zombie: Process | None, now: float, boot_time: float) -> None:
        if task.exit:
            ended, total = task.process.started + task.exit.elapsed, task.exit.cpu_seconds
        else:
            # It ended some time between two scans, so halfway is the unbiased guess.
            ended = (self._last.uptime + now) / 2
            guess = task.cpu_seconds + task.cpu_ratio * (now - ended)
            total = zombie.cpu_seconds if zombie else guess
        task.end = round(max(boot_time + ended, task.start), 2)
        _set_cpu_seconds(task, total)
        del self.running[task.process.pid]


def _set_cpu_seconds(task: Task, total: float) -> None:
    task.last_used = max(total - task.cpu_seconds, 0.0)
    task.cpu_seconds = max(total, task.cpu_seconds)
