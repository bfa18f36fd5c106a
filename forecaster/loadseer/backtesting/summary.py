"""A backtest's results as text, as JSON and as CSV."""

import csv
import math
import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from typing import TextIO

import numpy as np
from pydantic_core import to_json

from loadseer.backtesting import glossary, tables
from loadseer.backtesting.alerts.tuning import HOW_TO_PASTE, to_paste
from loadseer.backtesting.alerts.verdict import alert_verdict
from loadseer.backtesting.recording import Recording
from loadseer.backtesting.run import Backtest
from loadseer.backtesting.scope import notes, rule_name, scope, tested
from loadseer.backtesting.scores import score_hosts
from loadseer.backtesting.standings import DISTRUST, UNSCORED, doubts, names_with, standings
from loadseer.backtesting.verdict import verdict
from loadseer.backtesting.yardsticks import yardsticks_for
from loadseer.hosts.between_steps import Progress
from loadseer.text.prose import printable
from loadseer.text.tables import aligned, spreadsheet_text

COLUMNS = ("predictor", "host", "origin", "horizon", "lower", "median", "upper")


def as_text(result: Backtest) -> str:
    facts = (f"{label}: {printable(fact)}" for label, fact in tested(result).items())
    meanings = glossary.predictors(result)
    key = [
        f"Error, median {result.recording.words.one} and pinball are relative to the error of "
        "`last`: below 1 is better.",
        *(f"`{name}`: {meanings[name]}." for name in yardsticks_for(result.recording)),
    ]
    parts = [
        _wrapped(printable(scope(result)), *facts),
        *map(aligned, filter(None, [tables.error_table(result), tables.between_table(result)])),
        _wrapped(" ".join(key)),
    ]
    if alerts := tables.alert_table(result):
        parts.append(aligned(alerts))
    if comparisons := tables.comparison_table(result):
        parts.append(f"With other settings, from the present ones on:\n{aligned(comparisons)}")
    if noisy := tables.noisy_table(result):
        parts.append(aligned(noisy))
    if overrides := to_paste(result.noisiest):
        parts += _wrapped(HOW_TO_PASTE), overrides.rstrip()
    parts += [
        _wrapped(*map(printable, notes(result))),
        _wrapped(f"Curve: {verdict(result)}", *(": ".join(one) for one in doubts(result))),
        _wrapped(f"Alerts: {alert_verdict(result.watchlist, result.subject)}"),
    ]
    return "\n\n".join(filter(None, parts))


def _wrapped(*paragraphs: str) -> str:
    """No name is broken."""
    wrapper = textwrap.TextWrapper(96, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, paragraphs))


def as_json(result: Backtest) -> str:
    names, words = result.recording.names, standings(result)
    fields = {
        "hosts": len(names),
        "names": names,
        "forecasts": len(result.cases.places),
        "step_seconds": result.recording.grid.step,
        "predictors": {name: asdict(scores) for name, scores in result.scores.items()},
        "per_host_scores": _scores_by_name(result),
        "per_host_verdicts": {name: words[place] for place, name in enumerate(names)},
        "distrusted": names_with(result, DISTRUST),
        "unscored": names_with(result, UNSCORED),
        "alerts": _alerts(result) if result.watchlist.tracks else None,
        "verdict": verdict(result),
        "alert_verdict": alert_verdict(result.watchlist, result.subject),
        "notes": notes(result),
    }
    return to_json(fields, indent=2, inf_nan_mode="null").decode()


def _alerts(result: Backtest) -> dict[str, object]:
    plan = result.watchlist.plan
    return {
        "rule": rule_name(result),
        "hosts": plan.fleet,
        "hosts_replayed": len(plan.origins),
        "days_replayed": 7 * result.watchlist.weeks(),
        "scaled": plan.is_sample or plan.is_shortened,
        "comparisons": [one.settings | asdict(one.scores) for one in result.comparisons],
        "noisiest": list(map(asdict, result.noisiest)),
        "overrides": to_paste(result.noisiest),
    }


def _scores_by_name(result: Backtest) -> dict[str, dict[str, dict[str, float]]]:
    by_predictor = {
        predictor: vars(score_hosts(result.cases, predictions))
        for predictor, predictions in result.predictions.items()
    }
    scored = len(result.by_host.mae)
    return {
        name: {
            predictor: {
                measure: float(scores[measure][place]) if place < scored else math.nan
                for measure in ("mae", "relative_error", "coverage")
            }
            for predictor, scores in by_predictor.items()
        }
        for place, name in enumerate(result.recording.names)
    }


def write_unusual(file: TextIO, recording: Recording, progress: Progress) -> list[str]:
    """Returns the names of those that have no score at all."""
    writer, unscored = csv.writer(file), []
    writer.writerow(["host", "timestamp", "score"])
    for place, name in enumerate(map(spreadsheet_text, recording.names)):
        scores = list(recording.unusual_scores(place))
        if not scores:
            unscored.append(recording.names[place])
        writer.writerows((name, recording.time_of(time), f"{score:.7g}") for time, score in scores)
        progress(place + 1, len(recording.names))
    return unscored


def write_predictions(file: TextIO, result: Backtest, predictors: Sequence[str]) -> None:
    recording, cases = result.recording, result.cases
    names = [spreadsheet_text(recording.names[place]) for place in cases.places]
    origins = list(map(recording.time_of, cases.origins.tolist()))
    has_chance = not recording.is_load and cases.has_limit.any()
    writer = csv.writer(file)
    writer.writerow([*COLUMNS, "chance"] if has_chance else COLUMNS)
    for predictor in predictors:
        predictions = result.predictions[predictor]
        for row, (name, origin) in enumerate(zip(names, origins, strict=True)):
            columns = predictions.bands[row].copy()
            if not predictions.has_band:
                columns[[0, 2]] = np.nan
            if has_chance:
                columns = np.vstack([columns, predictions.chances[row]])
            for ahead, values in enumerate(columns.T.tolist(), 1):
                cells = ("" if math.isnan(value) else f"{value:.7g}" for value in values)
                writer.writerow([predictor, name, origin, ahead * recording.grid.step, *cells])
