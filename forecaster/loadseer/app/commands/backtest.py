"""`loadseer backtest`: how good would the forecast have been?"""

from pathlib import Path
from typing import Any

import click

from loadseer.app.asking.history import read_history
from loadseer.app.asking.ignoring import to_be_scored
from loadseer.app.asking.question import Question
from loadseer.app.commands import options
from loadseer.app.commands.output import check_outputs, progress_bar, written
from loadseer.app.config import Config
from loadseer.backtesting import summary
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.origins import pick_origins, read_origins
from loadseer.backtesting.query_recording import QueryRecording
from loadseer.backtesting.report import report_html
from loadseer.backtesting.run import run_backtest
from loadseer.backtesting.yardsticks import OWN_PREDICTORS
from loadseer.engine.registry import PREDICTORS
from loadseer.engine.unusual import FEWEST_DAYS
from loadseer.hosts.trace import Trace
from loadseer.queries.settings import LONGEST_FINE_HORIZON
from loadseer.text.prose import some_of
from loadseer.text.settings import whole_seconds
from loadseer_common.errors import UserError

NAMES = list(dict.fromkeys([*PREDICTORS, *OWN_PREDICTORS]))


@click.command()
@options.question
@click.option(
    "--predictor",
    "predictors",
    type=click.Choice(NAMES),
    multiple=True,
    metavar="NAME",
    help=f"Any of {', '.join(NAMES)}; may be repeated.  "
    "[default: all for load up to 6h ahead, and else auto]",
)
@click.option("--at", type=options.FILE, help="Forecast only at these origins: host,origin.")
@click.option(
    "--every",
    type=whole_seconds,
    metavar="DURATION",
    help="Time between origins, for the alerts too.",
)
@click.option("--predictions", type=options.FILE, help="Write every forecast as CSV.")
@click.option("--unusual", type=options.FILE, help="Write how unusual each step was, as CSV.")
@options.report
@options.as_json
def backtest(
    predictors: tuple[str, ...],
    at: Path | None,
    every: int | None,
    predictions: Path | None,
    unusual: Path | None,
    report: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Replay a trace file or Prometheus's history, and score the forecasts and the alerts.

    It scores hosts' load, unless a query, a preset or a limit is given.
    """
    question = Question(**flags)
    check_outputs([predictions, unusual, report], [*question.files, at])
    if at and every:
        raise UserError("--at lists the origins and --every spaces them; give one of the two")
    trace, config, _ = read_history(question, progress_bar, former=True)
    trace, selector = to_be_scored(trace), "" if question.trace_path else _selector(config)
    recording = (
        HostRecording(trace, config.grid, config.rules, config.display.refresh, selector)
        if isinstance(trace, Trace)
        else QueryRecording(trace)
    )
    if unusual:
        with written(unusual) as file, progress_bar("Scoring what was unusual") as progress:
            unscored = summary.write_unusual(file, recording, progress)
        if unscored:
            cause = f"a step needs its time of day on {FEWEST_DAYS} earlier days"
            click.echo(f"{unusual} has no score for {some_of(unscored)}: {cause}", err=True)
    with progress_bar("Reading origins") as progress:
        origins = (
            read_origins(at, recording, progress)
            if at
            else pick_origins(recording, every, progress)
        )

    # Most predictors were made for the next hour of a host's load.
    suits_all = question.is_load and (question.horizon or 0) <= LONGEST_FINE_HORIZON
    named = list(dict.fromkeys(predictors))
    scored = named or (list(PREDICTORS) if suits_all else [config.predictor, "auto"])
    every_step = [] if at or every else named or [config.predictor]
    with progress_bar("Forecasting") as progress:
        result = run_backtest(recording, origins, scored, config.predictor, progress, every_step)
    if predictions:
        with written(predictions) as file:
            summary.write_predictions(file, result, named or ["auto"])
    if report:
        with written(report) as file:
            file.write(report_html(result))
    click.echo(summary.as_json(result) if as_json else summary.as_text(result))


def _selector(config: Config) -> str:
    own = (f"{text} for {name}" for name, text in vars(config.selectors).items() if text)
    return "; ".join(filter(None, [config.selector, *own]))
