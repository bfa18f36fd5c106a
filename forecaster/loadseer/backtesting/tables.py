"""A backtest's tables, which the terminal and the report share."""

import math

from loadseer.backtesting.alerts.verdict import LINE, STATIC
from loadseer.backtesting.run import Backtest
from loadseer.text.prose import (
    UNKNOWN,
    format_duration,
    format_span,
    horizon_label,
    percent,
    printable,
)
from loadseer.text.tables import Rows

RULES = {STATIC: "static threshold", LINE: "predict_linear"}


def short_horizon(seconds: int) -> str:
    """
    >>> short_horizon(3600), short_horizon(7 * 86400)
    ('60m', '7d')
    """
    return horizon_label(seconds) if seconds <= 3600 else format_duration(seconds)


def ratio_text(ratio: float, decimals: int = 3) -> str:
    return UNKNOWN if math.isnan(ratio) else ">99" if ratio > 99 else f"{ratio:.{decimals}f}"


def _rate(rate: float) -> str:
    return UNKNOWN if math.isnan(rate) else f"{rate:,.1f}"


def _span(seconds: float) -> str:
    return UNKNOWN if math.isnan(seconds) else format_span(seconds)


def error_table(result: Backtest) -> Rows:
    horizons = list(result.scores[result.subject].mae_by_horizon)
    shown = list(dict.fromkeys([horizons[0], horizons[-1]]))
    header = ["predictor", "error", f"median {result.recording.words.one}", "pinball", "in band"]
    table = [[*header, *(f"MAE {short_horizon(horizon)}" for horizon in shown), "CPU ms"]]
    for name, scores in sorted(result.scores.items(), key=lambda item: item[1].mae):
        ratios = (scores.pooled, scores.per_host, scores.pinball)
        table.append(
            [
                name,
                *map(ratio_text, ratios),
                percent(scores.coverage),
                *(result.recording.figure(scores.mae_by_horizon[horizon]) for horizon in shown),
                f"{scores.cpu_ms_per_forecast:.2f}",
            ]
        )
    return table


def between_table(result: Backtest) -> Rows | None:
    """The subject at the ends of steps and between them, if it was scored at both."""
    scores = result.scores[result.subject]
    parts = {"at boundaries": scores.at_boundaries, "between steps": scores.between_steps}
    table = [[f"forecasts of {result.subject}", "count", "error", "pinball", "in band", "MAE"]]
    for name, part in parts.items():
        if part is None:
            return None
        figures = ratio_text(part.pooled), ratio_text(part.pinball), percent(part.coverage)
        table.append([name, f"{part.forecasts:,}", *figures, result.recording.figure(part.mae)])
    return table


def alert_table(result: Backtest) -> Rows | None:
    if not result.watchlist.tracks:
        return None
    title = f"{result.recording.words.limit} alerts"
    weekly = ["notifications a week", "false", "pages", "hours firing"]
    table = [[title, "episodes foreseen", "warning", *weekly]]
    for name in dict.fromkeys([result.subject, STATIC, LINE]):
        alarms = result.scores[name].overload
        assert alarms
        rates = (
            alarms.notifications_per_week,
            alarms.false_alerts_per_week,
            alarms.pages_per_week,
            alarms.firing_hours_per_week,
        )
        foreseen = f"{alarms.foreseen:,} of {alarms.episodes:,}"
        warning = _span(alarms.median_warning_seconds)
        table.append([RULES.get(name, name), foreseen, warning, *map(_rate, rates)])
    return _without_empty(table, "pages")


def _without_empty(table: Rows, title: str) -> Rows:
    column = table[0].index(title)
    if any(row[column] != UNKNOWN for row in table[1:]):
        return table
    return [row[:column] + row[column + 1 :] for row in table]


def comparison_table(result: Backtest) -> Rows | None:
    """Its first row has the configured settings."""
    if not any(one.scores.notifications_per_week for one in result.comparisons):
        return None
    keys = list(result.comparisons[0].settings)
    table = [[*keys, "episodes foreseen", "warning", "notifications a week", "false", "pages"]]
    for one in result.comparisons:
        settings, alarms = one.settings.values(), one.scores
        table.append(
            [
                *(printable(v) if isinstance(v, str) else f"{v:.7g}" for v in settings),
                f"{alarms.foreseen:,} of {alarms.episodes:,}",
                _span(alarms.median_warning_seconds),
                *map(_rate, (alarms.notifications_per_week, alarms.false_alerts_per_week)),
                _rate(alarms.pages_per_week),
            ]
        )
    return _without_empty(table, "pages")


def noisy_table(result: Backtest) -> Rows | None:
    is_choice = len(result.recording.names) > 1 or any(one.override for one in result.noisiest)
    if not (result.noisiest and is_choice):
        return None
    title = f"noisiest {result.recording.words.many}"
    table = [[title, "notifications a week", "false", "pages", "with its override"]]
    for one in result.noisiest:
        rates = one.notifications_per_week, one.false_alerts_per_week, one.pages_per_week
        table.append([printable(one.name), *map(_rate, (*rates, one.with_override_per_week))])
    return _without_empty(_without_empty(table, "pages"), "with its override")
