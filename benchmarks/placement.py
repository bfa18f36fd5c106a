"""Placement replayed on the test periods of real traces, and the speed of /api/v1/place.

python -m benchmarks.placement FOLDER

FOLDER holds the load traces. Exits with 1 if a bar is missed.
"""

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import click
import numpy as np
import requests

from benchmarks.fleets import STEP, large_fleet
from benchmarks.markdown import print_table
from loadseer.app.config import Config
from loadseer.hosts.host import Conditions, HostHistory
from loadseer.hosts.placement.ranking import Reservations, rank
from loadseer.hosts.placement.request import PATH, JobRequest
from loadseer.hosts.placement.timing import run_time
from loadseer.hosts.qos import shared_equally
from loadseer.hosts.trace import read_trace
from loadseer.series.arrays import Floats
from loadseer.series.values import Series
from loadseer.web.place_api import place_routes
from loadseer.web.snapshot import Snapshot
from loadseer_common.web import WebServer

TEST_STEPS = 7 * 288
FUTURE_STEPS = 36  # of the truth for a job; its last value holds from there on
POOL = 4  # hosts that a job may choose from: among all, some host is nearly always idle
JOBS_PER_ORIGIN = 100
MINUTES = (10, 20, 40, 60)
WIDTHS = (0.25, 0.5, 1)  # of the pool's median CPU count
MAX_MILLISECONDS = 50  # for each 1,000 hosts, and a job of 40 minutes
FIRST, LONG = "the hour's first GET for 1d", "GET for 1d"  # the first works out the usual loads
REQUESTS = {"GET for 40m": ("GET", "40m"), "POST for 40m": ("POST", "40m"), LONG: ("GET", "1d")}

CONFIG = Config(compare=())
LAST = Config(compare=(), predictor="last")
OURS, BASELINES = "loadseer", ("random", "lowest load now", "lowest load per CPU now")


def fleets(folder: Path) -> Iterator[tuple[str, Sequence[HostHistory]]]:
    cpus = folder / "bitbrains.cpus.csv"
    yield "bitbrains", read_trace(folder / "bitbrains.csv.gz", cpus=cpus).hosts
    yield "azure", read_trace(folder / "azure.csv.gz", cpus=100).hosts  # its load is in percent
    batch = read_trace(folder / "batch.csv.gz", tasks=folder / "batch.tasks.csv.gz").hosts
    # These have no CPU count. Each gets what it used on average before its test period.
    usual = (np.nanmean(host.load.values[: -TEST_STEPS - 24]) for host in batch)
    yield "batch", [replace(h, cpus=float(np.ceil(n))) for h, n in zip(batch, usual, strict=True)]


def until(host: HostHistory, index: int) -> HostHistory:
    load = Series.of(host.load.first, host.load.window(host.load.first, index))
    return replace(host, load=load, origin=index * STEP, data_time=index * STEP)


def slowdowns(hosts: Sequence[HostHistory], origins: int) -> dict[str, list[float]]:
    """By policy, for each job. Jobs are too few to meet, and leave the traces as they are."""
    random, found = np.random.default_rng(0), defaultdict(list)
    engines = {OURS: CONFIG.forecaster(), "loadseer with `last`": LAST.forecaster()}
    end = max(host.load.last for host in hosts)
    for index in np.linspace(end - TEST_STEPS, end - FUTURE_STEPS, origins).astype(int).tolist():
        now = index * STEP
        windows = {host: host.load.window(index, index + FUTURE_STEPS) for host in hosts}
        futures = {h.host.name: w[1:] for h, w in windows.items() if np.isfinite(w).all()}
        pasts = {h.host.name: until(h, index) for h in hosts if h.host.name in futures}
        names = list(pasts)
        outlooks = {
            policy: {
                one.history.host.name: one
                for one in engine.outlook(list(pasts.values()), now).hosts
            }
            for policy, engine in engines.items()
        }
        for _ in range(JOBS_PER_ORIGIN):
            pool = random.choice(names, POOL, replace=False).tolist()
            cpus = np.array([pasts[name].cpus for name in pool])
            loads = np.array([pasts[name].load.values[-1] for name in pool])
            job = JobRequest(
                max(random.choice(WIDTHS) * median(cpus), 1), 60 * random.choice(MINUTES)
            )
            qos = shared_equally(np.array([futures[n] for n in pool]), cpus[:, None], job.cpus)
            starts = np.tile(STEP * np.arange(FUTURE_STEPS, dtype=float), (POOL, 1))
            actual = run_time(job.seconds, qos, starts) / job.seconds

            found["random"].append(actual.mean())
            found["lowest load now"].append(actual[loads.argmin()])
            found["lowest load per CPU now"].append(actual[(loads / cpus).argmin()])
            for policy in reversed(engines):
                best = rank([outlooks[policy][name] for name in pool], job, now)[0]
                found[policy].append(actual[pool.index(best.outlook.history.host.name)])
            found["best possible"].append(actual.min())
    return found


def milliseconds(folder: Path, hosts: int) -> dict[str, list[float]]:
    """The median wall and CPU time of a request over loopback, with every host in the answer."""
    now = int(time.time()) // STEP * STEP
    readings = Conditions(runnable=3, fair_share=1, fair_cpus=5, own_group=1, swapped_pages=0)
    fleet = [
        replace(host, run_queue=host.load, conditions=readings)
        for host in large_fleet(folder, hosts, 2 * TEST_STEPS, now)
    ]
    outlook = LAST.forecaster().outlook(fleet, now)
    served = place_routes(lambda: Snapshot(LAST.display, outlook), Reservations())
    times = defaultdict(list)
    with WebServer("127.0.0.1:0", served) as server, requests.Session() as session:
        for name, (method, duration) in [(FIRST, REQUESTS[LONG]), *[*REQUESTS.items()] * 25]:
            started = _clocks()
            answer = session.request(method, f"{server.url}{PATH}?cpus=4&duration={duration}")
            times[name].append(1000 * (_clocks() - started))
            assert len(answer.json()["data"]["hosts"]) == hosts
    return {method: np.median(taken, axis=0).tolist() for method, taken in times.items()}


def _clocks() -> Floats:
    return np.array([time.perf_counter(), time.process_time()])


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--origins", default=40, type=click.IntRange(min=1))
@click.option("--hosts", "size", default=1000, type=click.IntRange(min=1), help="For the speed.")
def main(folder: Path, origins: int, size: int) -> None:
    means = {
        name: {policy: float(np.mean(jobs)) for policy, jobs in slowdowns(hosts, origins).items()}
        for name, hosts in fleets(folder)
    }
    print_table(
        f"Mean slowdown of {origins * JOBS_PER_ORIGIN:,} jobs on each trace",
        ["trace", *next(iter(means.values()))],
        ([name, *(f"{mean:.4f}" for mean in row.values())] for name, row in means.items()),
    )
    speed = milliseconds(folder, size)
    print_table(
        f"/api/v1/place with {size:,} hosts",
        ["request", "wall time", "CPU time, with the client's"],
        ([how, *(f"{ms:.0f} ms" for ms in row)] for how, row in speed.items()),
    )
    beaten = any(row[OURS] >= row[baseline] for row in means.values() for baseline in BASELINES)
    slowest = max(speed[name][0] for name in REQUESTS if name != LONG)
    sys.exit(beaten or slowest > MAX_MILLISECONDS * max(size / 1000, 1))


if __name__ == "__main__":
    main()
