"""Forecasting and rendering, without the fetching."""

import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.fleets import STEP, large_fleet
from benchmarks.live_fleet import LiveFleet
from benchmarks.markdown import print_table
from benchmarks.scale.memory import resident
from loadseer.app.config_file import load_config
from loadseer.hosts.state import load_archive
from loadseer.series.tasks import Kinds, TaskKind, Tasks

LEAN = Path(__file__).parents[2] / "examples/large-fleet.yml"
END = 1_700_006_400
HOSTS, DAY = 10_000, 288
STEPS = 4  # batches take turns at their next trial, so each step has its share of them


def steady_cycle(folder: Path) -> None:
    config, now = load_config(LEAN), END - STEPS * STEP
    fleet = LiveFleet(config, large_fleet(folder, HOSTS, 30 * DAY + STEPS, END), now)
    with TemporaryDirectory() as scratch:
        state = Path(scratch) / "hosts.npz"
        service = fleet.service(config, state)
        start = fleet.seconds_until_whole(service, now)
        minutes = [fleet.seconds_of_cycle(service, at) for at in range(now + 60, END + 1, 60)]
        size, peak = service.snapshot.all_gauges.size, resident(peak=True)
        service.save()

        started = time.process_time()
        load_archive(state)
        service = fleet.service(config, state)
        restart = time.process_time() - started + sum(fleet.seconds_until_whole(service, END))
    print(
        f"{HOSTS:,} hosts, {size / 2**20:.0f} MiB a scrape: {np.mean(minutes):.1f} s of CPU a "
        f"minute, {max(minutes):.1f} s at most; all are published after {start[0]:.1f} s of CPU; "
        f"track records are whole after {sum(start):.0f} s, and {restart:.1f} s after a restart; "
        f"{peak} MiB at the peak"
    )


def tenfold(folder: Path) -> None:
    pairs = {
        "100 to 1,000 hosts": ((100, 9), (1000, 9)),
        "9 to 90 days": ((100, 9), (100, 90)),
        "1,000 to 10,000 tasks a host": ((10, 30, 1000), (10, 30, 10_000)),
    }
    rows = []
    for name, sizes in pairs.items():
        small, large = (_seconds_of_steps(folder, *size) for size in sizes)
        # The two take turns, since a shared machine's speed drifts.
        times = np.median([more / less for less, more in zip(small, large, strict=True)])
        less, more = (_bytes(folder, *size) for size in sizes)
        rows.append([name, f"{times:.1f}", f"{more / less:.1f}"])
    print_table("A steady cycle, with ten times as much", ["From", "Time", "Memory"], rows)


def _seconds_of_steps(folder: Path, hosts: int, days: int, tasks: int = 0) -> Iterator[float]:
    config, start = load_config(None).model_copy(update={"compare": ()}), END - STEPS * STEP
    histories = large_fleet(folder, hosts, days * DAY, END)
    if tasks:
        histories = (replace(one, tasks=_tasks(tasks, days)) for one in histories)
    fleet = LiveFleet(config, histories, start)
    service = fleet.service(config)
    fleet.seconds_until_whole(service, start)
    for step in range(start, END, STEP):
        yield sum(fleet.seconds_of_cycle(service, step + at) for at in range(60, STEP + 1, 60))


def _bytes(folder: Path, *size: int) -> int:
    """Held after one step."""
    tracemalloc.start()
    steps = _seconds_of_steps(folder, *size)
    next(steps)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def _tasks(count: int, days: int) -> Tasks:
    random = np.random.default_rng(0)
    start = np.sort(random.uniform(END - days * 86400, END, count))
    lengths = random.lognormal(7.5, 1, count)
    kinds = Kinds(TaskKind(f"user-{n % 10}", f"program-{n}") for n in range(count // 20))
    kind = random.integers(len(kinds), size=count)
    return Tasks(kinds, kind, start, start, start + lengths, np.ones(count), lengths)
