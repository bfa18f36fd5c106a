"""What planning with each estimate does to waits, on the first 30,000 jobs of archive logs.

Predictions are made on the log's own timeline, so that several replays are cheap.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.job_limits import first_jobs
from benchmarks.markdown import print_table
from loadseer.jobs.auto.predictor import NOMINAL, JobModel
from loadseer.jobs.log import JobLog
from loadseer.jobs.rules import RULES, Recent
from loadseer.jobs.simulation.comparison import least_wide, model_plans, shaken
from loadseer.jobs.simulation.easy import Easy
from loadseer.jobs.simulation.workload import Workload
from loadseer.series.arrays import Floats

SITES = ("CTC", "KTH", "SDSC", "CEA", "LANL")


def plans(log: JobLog, workload: Workload) -> dict[str, Floats]:
    place = {job: row for row, job in enumerate(log.id)}
    rows = np.array([place[job] for job in workload.log.id])
    table = JobModel(log).table(rows)
    return {
        "last2": RULES["last2"](Recent.of_all(log))[rows],
        **model_plans(table, workload.log.cpus / workload.cpus),
        "90th percentile": table[:, 1 + NOMINAL],
        "perfect": workload.log.runtime,
    }


def waits(workload: Workload, plan: Floats, replays: int) -> Floats:
    """The mean wait, that of wide jobs, and the longest."""
    found = []
    for moved, rows in shaken(workload, replays):
        wait = Easy(moved, plan[rows].__getitem__).run().start - moved.log.submit
        found.append([wait.mean(), wait[moved.log.cpus >= least_wide(moved)].mean(), wait.max()])
    means: Floats = np.mean(found, axis=0)
    return means


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--replays", default=4, help="With each submission moved by up to a minute.")
def main(folder: Path, replays: int) -> None:
    ratios: dict[str, list[Floats]] = {}
    for site in SITES:
        log = first_jobs(folder, site)
        workload = Workload.of(log)
        base = waits(workload, workload.log.requested, replays)
        for name, plan in plans(log, workload).items():
            ratios.setdefault(name, []).append(waits(workload, plan, replays) / base)
    rows = [
        [name, *(" / ".join(f"{x:.2f}" for x in cell) for cell in [np.mean(cells, axis=0), *cells])]
        for name, cells in ratios.items()
    ]
    print_table(
        "Mean wait / that of wide jobs / longest, over requests", ["Plan", "Mean", *SITES], rows
    )


if __name__ == "__main__":
    main()
