"""One self-contained HTML file about a backtest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from loadseer.backtesting import glossary, tables
from loadseer.backtesting.alerts.tuning import HOW_TO_PASTE, to_paste
from loadseer.backtesting.alerts.verdict import alert_verdict
from loadseer.backtesting.run import Backtest
from loadseer.backtesting.scope import notes, scope, tested
from loadseer.backtesting.scores import NEGLIGIBLE, score_hosts
from loadseer.backtesting.standings import MEANINGS, STEADY, UNSCORED, doubts, standings
from loadseer.backtesting.verdict import verdict
from loadseer.backtesting.yardsticks import yardsticks_for
from loadseer.drawing.chart import Chart, Curve, Limit, ahead, svg_path
from loadseer.drawing.html import render
from loadseer.drawing.scale import value_label, value_ticks
from loadseer.series.arrays import Floats, ratio
from loadseer.text.prose import UNKNOWN, percent
from loadseer.text.tables import Rows

EXAMPLES = 4  # of each kind
HORIZONS_BEFORE, STEPS_BEFORE = 3, 24  # a case shows the longer of the two
SLIGHT = 0.001  # a difference in load that is not worth a chart
HORIZON_TICKS = (7, 6, 5, 4)  # the first count that divides the steps gives round labels


@dataclass(frozen=True)
class Example:
    name: str
    origin: float
    error: float
    last_error: float
    chart: Chart


def report_html(result: Backtest) -> str:
    cases = result.cases
    points = np.maximum(np.isfinite(cases.actual).sum(axis=1), 1)
    medians = result.predictions[result.subject].bands[:, 1]
    errors = np.nansum(np.abs(cases.actual - medians), axis=1) / points
    last_errors = np.nansum(np.abs(cases.actual - cases.last[:, None]), axis=1) / points
    better, worse = _halves(result)
    rows = _rows_by_name(result)
    return render(
        "report.html",
        subject=result.subject,
        is_load=result.recording.is_load,
        scope=scope(result),
        tested=tested(result),
        verdict=verdict(result),
        doubts=doubts(result),
        alert_verdict=alert_verdict(result.watchlist, result.subject),
        words=result.recording.words,
        figure=result.recording.figure,
        notes=notes(result),
        predictors=glossary.predictors(result),
        error_columns=glossary.error_columns(result),
        alert_columns=glossary.alert_columns(result),
        errors=tables.error_table(result),
        between=tables.between_table(result),
        alerts=tables.alert_table(result),
        comparisons=tables.comparison_table(result),
        noisy=tables.noisy_table(result),
        how_to_paste=HOW_TO_PASTE,
        overrides=to_paste(result.noisiest),
        by_horizon=_error_by_horizon(result) if result.recording.grid.steps_ahead > 1 else None,
        best=_examples(result, better, last_errors - errors, errors, last_errors),
        worst=_examples(result, worse, errors - last_errors, errors, last_errors),
        rows=rows,
        meanings={word: text for word, text in MEANINGS.items() if any(r[1] == word for r in rows)},
    )


def _error_by_horizon(result: Backtest) -> dict[str, Any]:
    names = dict.fromkeys([result.subject, *yardsticks_for(result.recording)])
    curves = {name: result.scores[name].mae_by_horizon for name in names}
    horizons = list(curves[result.subject])
    unit, highest = result.recording.unit, np.nanmax([list(c.values()) for c in curves.values()])
    is_tiny = highest <= NEGLIGIBLE * result.recording.sizes.max()
    ticks = value_ticks(0 if is_tiny else float(highest), unit=unit)
    labels = [value_label(tick, unit, ticks[-1]) for tick in ticks]
    count = next((count for count in HORIZON_TICKS if len(horizons) % count == 0), 6)
    return {
        "x_ticks": [
            (100 * horizon / horizons[-1], tables.short_horizon(horizon))
            for horizon in horizons[:: -max(len(horizons) // count, 1)]
        ],
        "y_ticks": [
            (100 - 100 * t / ticks[-1], text) for t, text in zip(ticks, labels, strict=True)
        ],
        "letters": max(map(len, labels)),
        "paths": {
            name: svg_path(
                [round(100 * horizon / horizons[-1], 2) for horizon in curve],
                [round(100 - 100 * mae / ticks[-1], 2) for mae in curve.values()],
            )
            for name, curve in curves.items()
        },
    }


def _halves(result: Backtest) -> tuple[list[int], list[int]]:
    """The hosts with the lower relative errors, the best first, and the rest, the worst first."""
    errors = np.where(result.by_host.is_steady, np.nan, result.by_host.relative_error)
    ranked: list[int] = np.argsort(errors, kind="stable")[: np.isfinite(errors).sum()].tolist()
    half = max(len(ranked) // 2, 1)
    return ranked[:half], ranked[::-1][:half]


def _examples(
    result: Backtest, places: Sequence[int], merit: Floats, errors: Floats, last_errors: Floats
) -> list[Example]:
    """Of each host in turn, the case with the most `merit`. Those of one host are hours apart."""
    cases, recording, horizon = result.cases, result.recording, result.recording.grid.horizon
    least = np.maximum(NEGLIGIBLE * cases.sizes[cases.places], SLIGHT * recording.is_load)
    merit, examples = np.where(merit > least, merit, 0), list[Example]()
    for place in [*places] * EXAMPLES:
        own = np.where(cases.places == place, merit, 0)
        if own[row := int(own.argmax())]:
            time = int(cases.origins[row])
            merit[(own > 0) & (np.abs(cases.origins - time) < HORIZONS_BEFORE * horizon)] = 0
            name, chart = recording.names[place], _chart(result, row)
            origin = recording.time_of(time)
            examples.append(Example(name, origin, errors[row], last_errors[row], chart))
        if len(examples) == EXAMPLES:
            break
    return examples


def _chart(result: Backtest, row: int) -> Chart:
    cases, recording = result.cases, result.recording
    (step, steps, *_), place, time = recording.grid, cases.places[row], int(cases.origins[row])
    before = max(HORIZONS_BEFORE * steps, STEPS_BEFORE)
    origin, index = recording.time_of(time), -(-time // step)
    times = origin + step * np.arange(-before, steps + 1.0)
    times[:before] += -time % step  # whole steps, on the grid
    earlier = recording.values(place).window(index - before, index - 1)
    actual = Curve(times, np.r_[earlier, recording.values_from(place, recording.published, time)])
    band = np.insert(result.predictions[result.subject].bands[row], 0, cases.last[row], axis=1)
    forecasts = [ahead(band, origin, step)]
    if recording.is_load:
        return Chart.of(actual, forecasts, origin)
    limits = [Limit(watch.direction, watch.limit) for watch in cases.watches[row]]
    return Chart.of_any(actual, forecasts, origin, limits, recording.unit, recording.bounds)


def _rows_by_name(result: Backtest) -> Rows:
    cases, scores, recording = result.cases, result.by_host, result.recording
    linear = score_hosts(cases, result.predictions["linear"])
    sums = np.bincount(cases.places, np.nansum(cases.actual, axis=1))
    means = ratio(sums, np.bincount(cases.places, np.isfinite(cases.actual).sum(axis=1)))
    titles = ["error", "linear's error", "in band", "mean value", "MAE"]
    rows = [[recording.words.one, "verdict", *titles]]
    for place, word in standings(result).items():
        cells = [UNKNOWN] * len(titles)
        if word != UNSCORED:
            errors = (
                math.nan if word == STEADY else s.relative_error[place] for s in (scores, linear)
            )
            cells = [
                *(tables.ratio_text(error, 2) for error in errors),
                percent(scores.coverage[place]),
                *map(recording.figure, (means[place], scores.mae[place])),
            ]
        rows.append([recording.names[place], word, *cells])
    return rows
