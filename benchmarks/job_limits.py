"""What following the advised --time does to a queue, on the first 30,000 jobs of each archive log.

Predictions are those of `jobs evaluate`, made on the log's own timeline.
"""

from pathlib import Path

import click
import numpy as np

from loadseer.jobs.evaluation import predict_all
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers.any_format import read_log
from loadseer.jobs.simulation.comparison import shaken
from loadseer.jobs.simulation.easy import Easy
from loadseer.jobs.simulation.workload import Workload
from loadseer.series.arrays import Floats
from loadseer.text.tables import aligned

JOBS = 30_000
SITES = ("CTC", "KTH", "SDSC", "CEA", "LANL", "LLNL", "RICC")  # the others have no requests


def first_jobs(folder: Path, site: str) -> JobLog:
    if not (path := next(folder.rglob(f"{site}*.swf*"), None)):
        raise click.ClickException(f"{folder} has no log of {site}")
    log = read_log(path)
    return log.take(np.arange(min(JOBS, len(log))))


def followed(workload: Workload, limits: Floats, replays: int) -> tuple[float, float, float]:
    """The mean wait, and the shares of jobs killed and of requested time saved."""
    log, waits = workload.log, []
    for moved, rows in shaken(workload, replays):
        start = Easy(moved, limits[rows].__getitem__, kills=True).run().start
        waits.append((start - moved.log.submit).mean())
    limits = np.minimum(limits, log.requested)
    killed, saved = (limits < log.runtime).mean(), 1 - limits.sum() / log.requested.sum()
    return float(np.mean(waits)), float(killed), float(saved)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--site", "sites", multiple=True, default=SITES)
@click.option("--replays", default=8, help="With each submission moved by up to a minute.")
def main(folder: Path, sites: tuple[str, ...], replays: int) -> None:
    table = [["log", "limit", "wait over requests'", "killed", "saved"]]
    for site in sites:
        log = first_jobs(folder, site)
        auto = predict_all(log, "auto")
        assert auto.limit is not None
        assert auto.time is not None
        if np.isnan(log.requested).all():
            continue
        workload = Workload.of(log)
        place = {job: number for number, job in enumerate(log.id[auto.rows])}
        rows = [place[job] for job in workload.log.id]
        base = followed(workload, workload.log.requested, replays)[0]
        for name, limits in (("--time", auto.time), ("3 x limit + 30 min", 3 * auto.limit + 1800)):
            wait, killed, saved = followed(workload, limits[rows], replays)
            change = f"{wait / base:.3f}" if base >= 1 else "-"
            table.append([site, name, change, f"{killed:.2%}", f"{saved:.1%}"])
    click.echo(aligned(table))


if __name__ == "__main__":
    main()
