"""python -m benchmarks.between_steps DATA_FOLDER [PART]..."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from loadseer.app.config import Config
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.run import run_backtest
from loadseer.backtesting.scores import PartScores
from loadseer.engine.auto import Auto
from loadseer.engine.limits import LIKELY, limit_chances
from loadseer.files.samples import Samples
from loadseer.hosts.between_steps import FineRows
from loadseer.hosts.demo.simulation import MACHINES, Simulation
from loadseer.hosts.host import LOAD, Host, HostHistory
from loadseer.hosts.trace import Trace, read_trace
from loadseer.models.base import Forecast
from loadseer.series.arrays import Floats
from loadseer.series.calendar import DAY, HOUR, MINUTE
from loadseer.series.past import Past
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from loadseer.series.values import Series

MIDNIGHT = 1_700_006_400  # of the day of the job that is awaited
SCRAPE, CPUS = 30, 4
HOSTS, DAYS, JOB_LOAD, JOB_SECONDS, IDLE_LOAD = 19, 8, 12, 40 * MINUTE, 0.5
FAMILIES, COARSE_STEP, MOST_HOSTS = ("bitbrains", "azure", "aws", "westermo", "batch"), 1800, 12
BOUNDARIES, SCORED_EVERY = 64, 5  # how many of each trace, and how many steps apart


class DailyJob(NamedTuple):
    """Each host has run it for eight days, and is about to again."""

    step: str = "5m"
    horizon: str = "1h"
    apart: int = 30  # seconds between the hosts' start times
    refresh: int = MINUTE
    is_watched: bool = False  # as a task

    @property
    def starts(self) -> range:
        first = MIDNIGHT + 12 * HOUR + 20 * MINUTE
        return range(first, first + HOSTS * self.apart, self.apart)


HOURLY = DailyJob("1h", apart=3 * MINUTE, refresh=5 * MINUTE)
# Three hours ahead, two steps may share the job so that neither of them is overloaded.
JOBS = DailyJob(), HOURLY, HOURLY._replace(horizon="3h")


def lowest_chances(job: DailyJob, predict: Callable[[Past, int], Forecast] | None = None) -> Floats:
    """Each host's, at any refresh from its first warning to the start; NaN if it had no warning.

    The predictor is `auto`, unless another is given.
    """
    config = Config.model_validate({"step": job.step, "horizon": job.horizon})
    grid, predict, starts = config.grid, predict or Auto(), np.array(job.starts)
    recording = HostRecording(_daily_jobs(job, grid.step), grid, config.rules)
    times = range(starts[0] - grid.horizon - grid.step, starts[-1] + 1, job.refresh)
    recording.as_served([(host, time) for host in range(HOSTS) for time in times], lambda *_: None)
    lowest = np.full(HOSTS, np.nan)
    for time in times:
        hosts = np.flatnonzero(starts >= time)
        past = recording.past(hosts.tolist(), LOAD, time)
        chances = limit_chances(past, predict(past, grid.steps_ahead))[0][:, -1]
        is_warned = (chances > LIKELY) | np.isfinite(lowest[hosts])
        lowest[hosts] = np.where(is_warned, np.fmin(lowest[hosts], chances), np.nan)
    return lowest


def _daily_jobs(job: DailyJob, step: int) -> Trace:
    times = np.arange(MIDNIGHT - DAYS * DAY, MIDNIGHT + DAY, SCRAPE) + float(SCRAPE)
    random, loads = np.random.default_rng(0), []
    for start in job.starts:
        running = JOB_LOAD * ((times - start - 1) % DAY < JOB_SECONDS)
        fading = math.exp(-SCRAPE / MINUTE) ** np.arange(30)  # as the kernel's load1 does
        load1 = np.convolve(running, fading / fading.sum())[: len(times)]
        loads.append(load1 + IDLE_LOAD * random.lognormal(0, 0.2, len(times)))
    trace = _fine_trace(times, loads, step)
    hosts = (
        replace(host, cpus=CPUS, tasks=_runs(start) if job.is_watched else None)
        for host, start in zip(trace.hosts, job.starts, strict=True)
    )
    return replace(trace, hosts=tuple(hosts))


def _runs(last_start: int) -> Tasks:
    start = last_start - DAY * np.arange(DAYS, -1.0, -1)
    cores, end = np.full(len(start), float(CPUS)), start + JOB_SECONDS
    kind = np.zeros(len(start), int)
    kinds = Kinds([TaskKind("etl", "nightly")])
    return Tasks(kinds, kind, start, start + SCRAPE, end, cores, cores * JOB_SECONDS)


def _fine_trace(times: Floats, loads: Sequence[Floats], step: int) -> Trace:
    hosts, rows = [], {}
    for number, values in enumerate(loads):
        load = Series.averaging(np.ceil(times / step).astype(int), values)
        hosts.append(HostHistory(Host(str(number)), load, load.last * step, load.last * step))
        rows[str(number)] = Samples(np.arange(len(times)), times, values)
    return Trace("made up", step, tuple(hosts), fine=FineRows(int(times[1] - times[0]), rows))


def warning_table(folder: Path) -> None:
    def outcome(job: DailyJob) -> str:
        lowest = lowest_chances(job)
        warned = lowest[np.isfinite(lowest)]
        least = f"{warned.min():.2f}" if len(warned) else "none"
        return f"{len(warned)} / {(warned <= LIKELY).sum()} / {least}"

    print_table(
        f"A daily job on {HOSTS} hosts: those warned / those whose warning lapsed / lowest chance",
        ["Step", "Horizon", "Starts apart", "Load alone", "With its task"],
        (
            [*job[:2], f"{job.apart} s", outcome(job), outcome(job._replace(is_watched=True))]
            for job in JOBS
        ),
    )


def errors(trace: Trace, times: Sequence[int] = ()) -> tuple[PartScores, PartScores]:
    """Of `auto` at boundaries and between steps, at these origins or at a sample of recent ones."""
    config = Config.model_validate({"step": f"{trace.step}s", "horizon": f"{12 * trace.step}s"})
    recording = HostRecording(trace, config.grid, config.rules)
    wanted = [
        (place, time)
        for place, host in enumerate(trace.hosts)
        for time in times or _sample(trace, config.grid.horizon)
        if np.isfinite(host.load.window(time // trace.step, time // trace.step)).all()
    ]
    origins = sorted(set(recording.as_served(wanted, lambda *_: None)))
    scores = run_backtest(recording, origins, ["auto"]).scores["auto"]
    assert scores.at_boundaries is not None
    assert scores.between_steps is not None
    return scores.at_boundaries, scores.between_steps


def _sample(trace: Trace, horizon: int) -> list[int]:
    """Each boundary goes with an origin on either side, so that both sorts meet the same events."""
    assert trace.fine is not None
    step, spacing = trace.step, trace.fine.spacing
    last = (max(host.load.last for host in trace.hosts) - 2) * step - horizon
    boundaries = last - SCORED_EVERY * step * np.arange(BOUNDARIES)
    offsets = np.resize(np.arange(spacing, step // 2 + 1, spacing), BOUNDARIES)
    return sorted(np.r_[boundaries - offsets, boundaries, boundaries + offsets].tolist())


def daily_job_errors() -> tuple[PartScores, PartScores]:
    """At every minute from before the job comes into view until it has ended."""
    job = DailyJob()
    times = range(job.starts[0] - 70 * MINUTE, job.starts[-1] + JOB_SECONDS + 10 * MINUTE, MINUTE)
    return errors(_daily_jobs(job, 300), times)


def error_table(folder: Path) -> None:
    def row(name: str, step: int, on: PartScores, off: PartScores) -> list[str]:
        cells = (f"{one.pooled:.3f} / {one.pinball:.3f} / {one.coverage:.0%}" for one in (on, off))
        return [name, f"{step // MINUTE}m", *cells, f"{off.mae / on.mae:.3f}"]

    def coarse(family: str) -> Trace:
        trace = read_trace(folder / f"{family}.csv.gz", step=COARSE_STEP)
        return replace(trace, hosts=trace.hosts[:: math.ceil(len(trace.hosts) / MOST_HOSTS)])

    print_table(
        "`auto` on load alone, 12 steps ahead: error / pinball / in band",
        ["Trace", "Step", "At boundaries", "Between steps", "MAE between over MAE at boundaries"],
        [
            row("Daily jobs", 300, *daily_job_errors()),
            row("The demo's hosts", 300, *errors(_demo_hosts())),
            *(row(f"`{family}`", COARSE_STEP, *errors(coarse(family))) for family in FAMILIES),
        ],
    )


def _demo_hosts() -> Trace:
    times = np.arange(MIDNIGHT - 14 * DAY, MIDNIGHT, MINUTE) + float(MINUTE)
    lasting = (one for one in MACHINES if one.joins < -14 * DAY)
    loads = [Simulation(one, MIDNIGHT, MIDNIGHT).load(times, MINUTE) for one in lasting]
    return _fine_trace(times, loads, 300)


PARTS = {"warnings": warning_table, "errors": error_table}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
def main(data: Path, parts: tuple[str, ...]) -> None:
    """Print how forecasts between steps do. DATA is the folder that holds load/."""
    threadpool_limits(1)
    for part in parts or PARTS:
        PARTS[part](data / "load")


if __name__ == "__main__":
    main()
