"""Try the job model and the load forecaster's task model on each other's work."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np

from loadseer.files.task_file import read_tasks
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.log import JobLog, labels
from loadseer.jobs.readers.any_format import read_log
from loadseer.jobs.readers.tasks import as_jobs
from loadseer.models.tasks import TimeLeft, time_left
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Floats
from loadseer.series.calendar import DAY
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from loadseer.text.tables import aligned

HORIZON, HISTORY = 3600, 90 * DAY  # of a load forecast
JOBS, MOMENTS = 200, 30  # of each log, and of each host
JUST_STARTED = 0.01  # seconds


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("drafts", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path, drafts: Path) -> None:
    """DRAFTS holds the networks of `--cross-validate`, so that none has seen what it is asked."""

    def without(site: str) -> Weights:
        return load_weights(next(drafts.glob(f"without*-{site}*.npz")))

    rng = np.random.default_rng(0)
    ratios = []
    for path in sorted((data / "jobs").glob("*.swf*")):
        log, weights = read_log(path), without(path.name.split("-")[0])
        ratios.append([_on_jobs(rng, log, weights, part_way) for part_way in (False, True)])
    new, running = np.exp(np.log(ratios).mean(axis=0))
    click.echo(f"Jobs, task model's MAE over job model's: new {new:.2f}, running {running:.2f}\n")

    hosts = read_tasks(data / "load/batch.tasks.csv.gz")
    models: dict[str, dict[str, Callable[[Tasks, float], TimeLeft]]] = {"task": {}, "job": {}}
    for host in hosts:
        models["task"][host] = time_left
        weights = without(host.split("-")[0].upper())
        models["job"][host] = partial(time_left_as_jobs, weights=weights)
    table = [["model on tasks", "MAE s, next hour", "MAE s", "limit holds", "CPU ms"]]
    for name, of_host in models.items():
        parts = [part for host in hosts for part in _on_tasks(of_host[host], hosts[host])]
        cores, *scores, seconds = np.hstack(parts)
        near, whole, holds = np.average(scores, axis=1, weights=cores)
        cost = 1000 * seconds.sum() / (MOMENTS * len(hosts))
        table.append([name, f"{near:.0f}", f"{whole:.0f}", f"{holds:.1%}", f"{cost:.1f}"])
    click.echo(aligned(table))


def time_left_as_jobs(tasks: Tasks, now: float, weights: Weights | None = None) -> TimeLeft:
    """The job model's answer to what `loadseer.models.tasks.time_left` is asked."""
    return JobModel(as_jobs({"": tasks}), weights).time_left(np.flatnonzero(tasks.running), now)


def _on_jobs(rng: np.random.Generator, log: JobLog, weights: Weights, part_way: bool) -> float:
    """The task model sees each user as a host. Long jobs are drawn more often, and weigh less."""
    log = log.take(np.flatnonzero(log.ran)[np.argsort(log.start[log.ran], kind="stable")])
    auto, user, kind = JobModel(log, weights), labels(log.user), labels(log.name)
    chance = log.runtime + 0.2 * log.runtime.mean()
    errors = np.zeros(2)
    for row in rng.choice(len(log), JOBS, p=chance / chance.sum()):
        now = log.start[row] + max(part_way * rng.random() * log.runtime[row], JUST_STARTED)
        rows = np.flatnonzero((user == user[row]) & (log.start <= now) & (log.end > now - HISTORY))
        names, of_name = np.unique(kind[rows], return_inverse=True)
        kinds = Kinds(TaskKind("", str(name)) for name in names)
        start, cores = log.start[rows], np.nan_to_num(log.cpus[rows], nan=1)
        tasks = Tasks(kinds, of_name, start, start, log.end[rows], cores, cores * log.runtime[rows])
        as_task = time_left(tasks.between(-np.inf, now), now)
        as_job = auto.time_left(np.array([row]), now)
        guesses = np.r_[as_task.median[rows[as_task.run] == row], as_job.median]
        errors += np.abs(guesses - (log.end[row] - now)) / chance[row]
    return float(errors[0] / errors[1])


def _on_tasks(model: Callable[[Tasks, float], TimeLeft], tasks: Tasks) -> Iterator[Floats]:
    """Over the host's last week, which the task model was not trained on."""
    last = tasks.start.max()
    for now in np.linspace(last - 7 * DAY, last - HORIZON, MOMENTS):
        known = tasks.between(-np.inf, now)
        if not known.running.any():
            continue
        began = time.process_time()
        left = model(known, now)
        seconds = np.full(len(left.run), (time.process_time() - began) / len(left.run))
        actual = tasks.end[left.run] - now
        near = np.abs(np.minimum(left.median, HORIZON) - np.minimum(actual, HORIZON))
        scores = [tasks.cores[left.run], near, np.abs(left.median - actual), actual <= left.upper]
        yield np.array([*scores, seconds])[:, np.isfinite(actual)]


if __name__ == "__main__":
    main()
