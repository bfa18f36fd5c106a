"""Watches this host for a moment."""

import math
import random
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from loadseer.hosts.host import Conditions
from loadseer_common.errors import UserError
from loadseer_exporter.procfs import TICKS_PER_SECOND, parse_cpu_times, parse_table
from loadseer_exporter.scheduling.scheduler import Look, Scheduler
from loadseer_exporter.sources.pressure import parse_stalled_seconds

PAUSE_SECONDS = 0.1
MOST_OF_A_CPU = 0.1  # for the looks themselves


@dataclass(frozen=True)
class HostReading:
    conditions: Conditions
    cpus: int
    settled_load: float  # what the load average tends to, if things stay as they are


def read_host(procfs: Path, seconds: float, from_here: bool = False) -> HostReading:
    """`from_here` is that of `Scheduler`."""
    if sys.platform != "linux":
        raise UserError("this command reads the Linux scheduler; run it on a Linux host")
    try:
        return _read(procfs, seconds, Scheduler(procfs, from_here))
    except (OSError, ValueError, IndexError) as error:
        cure = "give --path.procfs the folder where the host's /proc is mounted"
        raise UserError(f"cannot read {procfs} ({error}); {cure}") from None


def _read(procfs: Path, seconds: float, scheduler: Scheduler) -> HostReading:
    scheduler.look()  # the first is slow, and has no earlier one to compare with
    started, before = time.monotonic(), _counters(procfs)
    looks: list[Look] = []
    cost = 0.0
    while (left := started + seconds - time.monotonic()) > 0 or not looks:
        pause = max(PAUSE_SECONDS, cost / MOST_OF_A_CPU) * random.uniform(0.5, 1.5)
        time.sleep(max(min(pause, left), 0))
        used = time.thread_time()
        looks.append(scheduler.look())
        cost = time.thread_time() - used
    elapsed, after = time.monotonic() - started, _counters(procfs)
    rates = {name: max(after[name] - before[name], 0) / elapsed for name in after}

    last, meminfo = looks[-1], procfs / "meminfo"
    kib = parse_table(meminfo.read_text()) if meminfo.exists() else {}
    conditions = Conditions(
        load1=float((procfs / "loadavg").read_text().split()[0]),
        runnable=fmean(look.runnable for look in looks),
        idle_cpus=min(rates["idle"] + rates["iowait"], last.cpus),
        stolen_cpus=rates["steal"],
        fair_share=fmean(min(look.fair_cpus, 1) for look in looks),
        fair_cpus=fmean(look.fair_cpus for look in looks),
        own_group=last.login.has_own_group,
        login_quota=last.login.quota,
        swapped_pages=rates.get("swapped", math.nan),
        memory_total=1024 * kib.get("MemTotal", math.nan),
        memory_available=1024 * kib.get("MemAvailable", math.nan),
        memory_stall=rates.get("memory_stall", math.nan),
    )
    waiting = fmean(look.uninterruptible for look in looks)
    return HostReading(conditions, last.cpus, conditions.runnable + waiting)


def _counters(procfs: Path) -> dict[str, float]:
    """Seconds in each CPU mode and, where the kernel counts them, pages swapped and stalls."""
    ticks = parse_cpu_times((procfs / "stat").read_text()).total
    counters = {mode: count / TICKS_PER_SECOND for mode, count in ticks.items()}
    with suppress(FileNotFoundError, KeyError):
        vmstat = parse_table((procfs / "vmstat").read_text())
        counters["swapped"] = vmstat["pswpin"] + vmstat["pswpout"]
    with suppress(OSError, KeyError):
        stalled = parse_stalled_seconds((procfs / "pressure/memory").read_text())
        counters["memory_stall"] = stalled["some"]
    return counters
