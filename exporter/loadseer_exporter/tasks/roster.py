"""Decides which tasks are in the scrape, under which labels, and for how long."""

from collections.abc import Callable, Collection

from loadseer_exporter.tasks.identity import Kind
from loadseer_exporter.tasks.options import TaskOptions
from loadseer_exporter.tasks.processes import Process
from loadseer_exporter.tasks.slots import Labels, Slots
from loadseer_exporter.tasks.tracker import Task

SERIES_PER_RUN = 3  # start, CPU time, and either CPU share or end
FINISHED_SECONDS = 180
# A task that has been idle this long gives up its place in a full scrape.
IDLE_SECONDS = 600
# A task that has used this much CPU time may draw on the hour's reserve of new series.
LARGE_CPU_SECONDS = 60


class Roster:
    def __init__(self, options: TaskOptions, identify: Callable[[Process], Kind | None]) -> None:
        self.listed: dict[Task, Labels] = {}
        self.slots = Slots(options.max_new_series_per_hour)
        self._places = options.max_series // SERIES_PER_RUN
        self._identify = identify
        self._leaves_at: dict[Task, float] = {}

    def update(self, running: Collection[Task], now: float) -> None:
        self.slots.forget_old(now)
        for task in list(self.listed):
            if task.end is not None:
                if now >= self._leaves_at.setdefault(task, now + FINISHED_SECONDS):
                    self._remove(task, now)
            elif task.kind is None:  # after an exec it comes back under its real name
                self._remove(task, now)
        waiting = [task for task in running if task not in self.listed and not _idle(task, now)]
        self._admit(waiting, now)

    def listed_running(self) -> list[Task]:
        return [task for task in self.listed if task.end is None]

    def reinstate(self, task: Task, labels: Labels) -> None:
        """List a task as it was before a restart, unless it or the options have changed."""
        task.kind = self._identify(task.process)
        if task.kind == labels[:-1] and len(self.listed) < self._places:
            self.listed[task] = self.slots.hold(labels)

    def _admit(self, waiting: list[Task], now: float) -> None:
        idle = [task for task in self.listed_running() if _idle(task, now)]
        idle.sort(key=lambda task: -task.busy_at)
        room = self._places - len(self.listed) + len(idle)
        busiest = sorted(waiting, key=lambda task: -task.cpu_ratio)[:room]
        # In order of start, so that copies tend to get the same slots after a restart.
        for task in sorted(busiest, key=lambda task: (task.process.started, task.process.pid)):
            task.kind = task.kind or self._identify(task.process)
            large = task.cpu_seconds >= LARGE_CPU_SECONDS
            if task.kind and (labels := self.slots.take(task.kind, now, use_reserve=large)):
                if len(self.listed) == self._places:
                    self._remove(idle.pop(), now)
                self.listed[task] = labels

    def _remove(self, task: Task, now: float) -> None:
        self.slots.release(self.listed.pop(task), now)
        self._leaves_at.pop(task, None)


def _idle(task: Task, now: float) -> bool:
    return now - task.busy_at >= IDLE_SECONDS
