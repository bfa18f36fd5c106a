"""The expected starts of `jobs serve`, against those worked out from users' requests.

Each log is replayed under EASY backfilling. At moments when a new job has to wait, the queue is
handed to the code that runs live, with only what had happened by then. Exits with 1 if the mean
error is over 0.8 of the requests' on any log.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.markdown import print_table
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.live.outlook import DRAWS, LEVELS, look_ahead
from loadseer.jobs.live.queue import Listed, Nodes, Queue
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers.any_format import read_log
from loadseer.jobs.simulation.easy import with_requests
from loadseer.jobs.simulation.workload import Workload
from loadseer.series.arrays import Floats, Ints

CHOSEN_ON = ("CTC-SP2", "KTH-SP2", "SDSC-BLUE")
OTHERS = ("CEA-Curie", "LANL-CM5", "RICC")  # in the rest, jobs have no request or never wait
WARM_UP = 2000  # jobs
MAX_SCORED = 30_000  # starts a log, roughly; it takes fewer moments where the queue is long
MAX_RATIO = 0.8
HEADER = [
    *("Log", "Mean wait", "Error from requests", "Ours", "Ratio"),
    *("At submission", "Without `sinfo`", "With true runtimes"),
]


def as_known(log: JobLog, now: float) -> JobLog:
    log = log.take(log.submit <= now)
    over = log.end <= now
    return replace(
        log,
        start=np.where(log.start <= now, log.start, np.inf),
        end=np.where(over, log.end, np.inf),
        runtime=np.where(over, log.runtime, np.nan),
        failed=log.failed & over,
        queue=np.full(len(log), "all", object),  # these logs' queues share one machine
    )


def starts(
    known: JobLog, now: float, table: Floats, partitions: Mapping[str, Nodes]
) -> list[float]:
    """Of the waiting jobs, in order. `table` has the runtimes of all that are unfinished."""
    rows = np.flatnonzero(np.isinf(known.end)).tolist()
    jobs = [known.job(row)._replace(id=str(row)) for row in rows]
    queue = Queue(now, [Listed(job, passed_over=job.start > now) for job in jobs])
    outlook = look_ahead(queue, table.__getitem__, known, partitions)
    expected = {job.id: time for job, time in outlook.starts}
    return [expected[job.id] for job in jobs if job.start > now]


def errors(log: JobLog, cpus: int, moments: Ints) -> Iterator[Floats]:
    """For each moment, ways x waiting jobs. The first way expects no wait at all."""
    model, machine = JobModel(log), {"all": {"node": cpus}}  # the model is asked as of each moment
    for now in log.submit[moments].tolist():
        known = as_known(log, now)
        rows = np.flatnonzero(np.isinf(known.end))
        ours = model.quantiles(rows, np.full(len(rows), now), LEVELS)
        asked, true = (np.tile(one[rows, None], DRAWS) for one in (log.requested, log.runtime))
        ways = [(asked, machine), (ours, machine), (ours, {}), (true, machine)]
        expected = np.array([starts(known, now, *way) for way in ways])
        actual = log.start[rows][log.start[rows] > now]
        yield np.abs(np.vstack([np.full_like(actual, now), expected]) - actual)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--jobs", default=30_000, help="How many of each log's first jobs.")
@click.option("--moments", default=200, help="For each log.")
def main(folder: Path, jobs: int, moments: int) -> None:
    ratios = []

    def row(site: str) -> list[str]:
        if not (path := next(folder.rglob(f"{site}*.swf*"), None)):
            raise click.ClickException(f"{folder} has no log of {site}")
        whole = Workload.of(read_log(path))
        workload = replace(whole, log=whole.log.take(np.arange(len(whole.log))[:jobs]))
        log = with_requests(workload)
        waits = WARM_UP + np.flatnonzero((log.start > log.submit)[WARM_UP:])
        if len(waits) < moments:
            return [site, "too few jobs wait", *[""] * (len(HEADER) - 2)]
        chosen = waits[np.linspace(0, len(waits) - 1, moments).astype(int)]
        waiting = sum(((log.submit <= now) & (log.start > now)).sum() for now in log.submit[chosen])
        chosen = chosen[:: math.ceil(waiting / MAX_SCORED)]
        found = list(errors(log, workload.cpus, chosen))
        wait, requests, ours, guessed, true = np.hstack(found).mean(axis=1)
        newest = np.mean([table[:, -1] for table in found], axis=0)
        ratios.append(ours / requests)
        hours = (f"{seconds / 3600:.2f} h" for seconds in (wait, requests, ours))
        shares = (ours / requests, newest[2] / newest[1], guessed / requests, true / requests)
        return [site, *hours, *(f"{share:.2f}" for share in shares)]

    print_table("Logs that the method was chosen on", HEADER, map(row, CHOSEN_ON))
    print_table("Other logs", HEADER, map(row, OTHERS))
    if max(ratios) > MAX_RATIO:
        raise click.ClickException(f"the ratio is over {MAX_RATIO} on some log")


if __name__ == "__main__":
    main()
