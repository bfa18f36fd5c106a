"""The demo's machines as a feed. It hands over their past alone, and keeps nothing."""

import math
from collections.abc import Callable

import numpy as np

from loadseer.hosts.archive import Archive
from loadseer.hosts.demo.simulation import MACHINES, Simulation
from loadseer.hosts.feed import Poll
from loadseer.hosts.host import Conditions, Host, HostHistory
from loadseer.hosts.settings import Group
from loadseer.series.calendar import MINUTE
from loadseer.series.labelled import Grid
from loadseer.series.values import Series

NOTICE = (
    "Demo: these hosts, tasks and series are synthetic, and more regular than real ones. "
    "The forecaster is real."
)
GROUPS = {f"demo-{team}": Group(labels={"team": team}) for team in ("data", "research", "web")}


class DemoFeed:
    def __init__(self, grid: Grid, now: float) -> None:
        self._grid = grid
        self._began = now // grid.step * grid.step
        self._simulations = [Simulation(machine, self._began, now) for machine in MACHINES]

    def poll(self, now: int, time_is_left: Callable[[], bool]) -> Poll:
        self._simulations = [
            one if now < one.until else Simulation(one.machine, self._began, now)
            for one in self._simulations
        ]
        histories = (self._history(one, now) for one in self._simulations)
        return Poll(tuple(history for history in histories if history.load), (NOTICE,))

    def has_news(self) -> bool:
        return False

    def archive(self) -> Archive:
        return Archive()

    def _history(self, simulation: Simulation, now: float) -> HostHistory:
        machine, step = simulation.machine, self._grid.step
        origin = min(now, self._began + machine.falls_silent)
        last = math.ceil(origin / step)
        first = max(int(self._began + machine.joins) // step + 1, last - self._grid.capacity + 1)
        ends = np.minimum(np.arange(first, last + 1.0) * step, origin)
        runnable = simulation.run_queue(np.array([origin]), MINUTE).item()
        return HostHistory(
            Host(machine.instance, labels=machine.labels, nodename=machine.instance),
            Series.of(first, simulation.load(ends, step)),
            origin,
            data_time=origin,
            run_queue=Series.of(first, simulation.run_queue(ends, step)),
            cpus=machine.cpus,
            tasks=simulation.tasks(origin) if machine.watches_tasks else None,
            conditions=Conditions(
                load1=simulation.load(np.array([origin]), MINUTE).item(),
                runnable=runnable,
                idle_cpus=max(machine.cpus - runnable, 0),
                stolen_cpus=0,
                swapped_pages=0,
                memory_total=machine.cpus * 2**32,
                memory_available=max(machine.cpus - runnable / 2, 1) * 2**32,
            ),
        )
