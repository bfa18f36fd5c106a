"""Forecasting and rendering, without the fetching."""

import time
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.fleets import STEP, large_fleet
from benchmarks.markdown import print_table
from benchmarks.scale.memory import resident
from loadseer.app.config import Config
from loadseer.app.config_file import load_config
from loadseer.hosts.host import LOAD, HostHistory, block_of, series_key
from loadseer.series.tasks import TaskKind, Tasks
from loadseer.series.values import Series
from loadseer.web.gauges import render_forecasts

LEAN = Path(__file__).parents[2] / "examples/large-fleet.yml"
END = 1_700_006_400
DAY = 288
CYCLES = 13  # one of which adds a trial


class _Cycle:
    def __init__(self, config: Config, fleet: list[HostHistory]) -> None:
        """The fleet's values move into a block, as a feed keeps them."""
        self.fleet, self._block = fleet, block_of(fleet)
        self._forecaster, self._display = config.forecaster(), config.display
        keys = [series_key(one.host.key, LOAD) for one in fleet]
        fleet[:] = (replace(one, load=Series()) for one in fleet)
        fleet[:] = (
            replace(one, load=self._block[key]) for one, key in zip(fleet, keys, strict=True)
        )

    def __call__(self, now: int) -> bytes:
        then = [replace(one, origin=now, data_time=now) for one in self.fleet]
        return render_forecasts(
            self._forecaster.outlook(then, now, block=self._block), self._display
        )


def steady_cycle(folder: Path) -> None:
    fleet = large_fleet(folder, 10_000, 30 * DAY + CYCLES, END)
    cycle, seconds = _Cycle(load_config(LEAN), fleet), []
    for steps_left in range(CYCLES, -1, -1):
        started = time.process_time()
        gauges = cycle(END - steps_left * STEP)
        seconds.append(time.process_time() - started)
    first, *steady = seconds
    print(
        f"{len(fleet):,} hosts, {gauges.count(b'instance=') / len(fleet):.1f} series each: a cycle "
        f"takes {np.mean(steady):.1f} s of CPU, {max(steady):.1f} s at most, and {first:.0f} s "
        f"the first time; {resident(peak=True)} MiB at the peak"
    )


def tenfold(folder: Path) -> None:
    def fleet(hosts: int, days: int, tasks: int = 0) -> list[HostHistory]:
        histories = large_fleet(folder, hosts, days * DAY, END)
        return [replace(one, tasks=_tasks(tasks, days)) if tasks else one for one in histories]

    pairs = {
        "100 to 1,000 hosts": ((100, 9), (1000, 9)),
        "9 to 90 days": ((100, 9), (100, 90)),
        "1,000 to 10,000 tasks a host": ((10, 30, 1000), (10, 30, 10_000)),
    }
    config, rows = load_config(None).model_copy(update={"compare": ()}), []
    for name, sizes in pairs.items():
        small, large = (_Cycle(config, fleet(*size)) for size in sizes)
        # The two take turns, since a shared machine's speed drifts.
        times = np.median([_seconds(large) / _seconds(small) for _ in range(CYCLES)])
        rows.append([name, f"{times:.1f}", f"{_bytes(large) / _bytes(small):.1f}"])
    print_table("A steady cycle, with ten times as much", ["From", "Time", "Memory"], rows)


def _seconds(cycle: _Cycle) -> float:
    started = time.process_time()
    cycle(END)
    return time.process_time() - started


def _bytes(cycle: _Cycle) -> int:
    tracemalloc.start()
    cycle(END)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak + sum(one.load.values.nbytes for one in cycle.fleet)


def _tasks(count: int, days: int) -> Tasks:
    random = np.random.default_rng(0)
    start = np.sort(random.uniform(END - days * 86400, END, count))
    lengths = random.lognormal(7.5, 1, count)
    kinds = tuple(TaskKind(f"user-{n % 10}", f"program-{n}") for n in range(count // 20))
    kind = random.integers(len(kinds), size=count)
    return Tasks(kinds, kind, start, start, start + lengths, np.ones(count), lengths)
