"""`loadseer jobs`: how long will a batch job run?"""

from pathlib import Path

import click

from loadseer.app.commands import options
from loadseer.app.commands.output import check_outputs, progress_bar, written
from loadseer.jobs import reports
from loadseer.jobs.advice import Adviser
from loadseer.jobs.evaluation import LOOKS_AHEAD, PREDICTORS, predict_all, score, write_predictions
from loadseer.jobs.readers.any_format import read_log
from loadseer.jobs.readers.sacct import COMMAND
from loadseer.jobs.safe_time import confidence_of
from loadseer.jobs.simulation import comparison, verdict
from loadseer.jobs.simulation.workload import Workload
from loadseer.jobs.times import seconds_of
from loadseer_common.errors import UserError

ABOUT_LOGS = f"""LOG is SWF, a tasks file or the output of sacct, gzipped or not, or - for
standard input. For Slurm:

\b
{COMMAND}"""

log_file = click.argument(
    "path", metavar="LOG", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path)
)


@click.group(epilog=ABOUT_LOGS)
def jobs() -> None:
    """Predict how long batch jobs will run."""


@jobs.command(epilog=ABOUT_LOGS)
@log_file
@click.option(
    "--predictor",
    "predictors",
    type=click.Choice(PREDICTORS),
    multiple=True,
    metavar="NAME",
    help=f"Any of {', '.join(PREDICTORS)}; may be repeated.  [default: all]",
)
@click.option("--predictions", type=options.FILE, help="Write every prediction as CSV.")
@options.as_json
def evaluate(
    path: Path, predictors: tuple[str, ...], predictions: Path | None, as_json: bool
) -> None:
    """Replay a log, and score what would have been predicted."""
    check_outputs([predictions], [path])
    log = read_log(path)
    with progress_bar("Predicting", announce=False) as progress:
        names = dict.fromkeys(predictors or PREDICTORS)
        results = {name: predict_all(log, name, progress) for name in names}
    if predictions:
        with written(predictions) as file:
            write_predictions(file, log, results if predictors else {"auto": results["auto"]})
    scores = {name: score(log, name, result) for name, result in results.items()}
    click.echo((reports.scores_as_json if as_json else reports.scores_as_text)(log, scores))


@jobs.command(epilog=ABOUT_LOGS)
@log_file
@click.option("--user", help="Whose job it is.")
@click.option(
    "--requested",
    type=seconds_of,
    metavar="DURATION",
    help="Their own limit: 4h, or as for sbatch: 04:00:00, 1-00:00:00.",
)
@click.option("--cpus", type=click.IntRange(1, 10**9), metavar="N", help="The CPUs it asks for.")
@click.option("--name", help="The job's name, or SWF's executable number.")
@click.option("--queue", help="Its partition or queue, or a task's host.")
@click.option("--age", type=seconds_of, metavar="DURATION", help="How long it has run so far.")
@click.option(
    "--job",
    "listed",
    multiple=True,
    metavar="ID",
    help="Instead of all those: an unfinished job in the log; may be repeated.",
)
@click.option(
    "--confidence",
    type=confidence_of,
    metavar="SHARE",
    help="Advise the shortest --time that the job fits with this chance, such as 0.8 for one that "
    "checkpoints.  [default: weigh the time saved against the risk]",
)
@click.option(
    "--predictor",
    type=click.Choice(PREDICTORS),
    default="auto",
    metavar="NAME",
    help="requested, alea, last2 or auto (default).",
)
@options.as_json
def predict(
    path: Path,
    user: str | None,
    age: int | None,
    listed: tuple[str, ...],
    confidence: float | None,
    predictor: str,
    as_json: bool,
    **fields: str | float | None,
) -> None:
    """Say how long a job will run, and what --time to ask for."""
    given = {field: value for field, value in fields.items() if value is not None}
    if predictor == LOOKS_AHEAD:
        raise UserError(
            f"{LOOKS_AHEAD} uses jobs that have not ended, so it is for comparison only; "
            "use alea or auto"
        )
    if bool(listed) == (user is not None) or (listed and (age or given)):
        raise UserError("describe a job with --user, or name one of the log's with --job alone")
    adviser = Adviser(read_log(path))
    if user is None:
        answers = [adviser.on_listed(job, predictor, confidence) for job in listed]
    else:
        answers = [adviser.on_new(user, age or 0, predictor, confidence, **given)]
    if as_json:
        objects = [reports.advice_fields(advice, predictor) for advice in answers]
        click.echo(reports.as_json(objects if len(objects) > 1 else objects[0]))
    else:
        click.echo("\n\n\n".join(map(reports.advice_as_text, answers)))


@jobs.command(epilog=ABOUT_LOGS)
@log_file
@click.option(
    "--cpus",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help="The cluster's CPUs.  [default: SWF's MaxProcs, or else the most in use at once]",
)
@options.as_json
def simulate(path: Path, cpus: int | None, as_json: bool) -> None:
    """Replay the queue, to see what predictions would do to waits.

    It replays the latest 30,000 jobs under EASY backfilling, which takes a few minutes.
    """
    workload = Workload.of(read_log(path), cpus, comparison.MOST_JOBS)
    with progress_bar("Simulating", announce=False) as progress:
        compared = comparison.compare(workload, progress)
    click.echo((verdict.as_json if as_json else verdict.as_text)(compared))
