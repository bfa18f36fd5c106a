"""Whether the forecast's curve is worth trusting, in plain words."""

import math

import numpy as np

from loadseer.backtesting.recording import Words
from loadseer.backtesting.run import Backtest
from loadseer.backtesting.standings import (
    CLEAR_GAIN,
    CLEAR_LOSS,
    FEWEST_FORECASTS,
    FEWEST_HORIZONS,
    has_too_few,
)
from loadseer.text.prose import counted, format_span

RIVALS = {"linear": "predict_linear's", "seasonal": "seasonal's"}
SLIGHT = 0.01  # of LAST's error: between two that are all but exact, neither is clearly better


def verdict(result: Backtest) -> str:
    name, scores, words = result.subject, result.scores[result.subject], result.recording.words
    ratios = result.by_host.relative_error[~result.by_host.is_steady]
    ratios = ratios[np.isfinite(ratios)]
    if not len(ratios):
        return f"No verdict: the {words.values} never changed, so there was nothing to forecast."
    if has_too_few(result):
        span = format_span(FEWEST_HORIZONS * result.recording.grid.horizon)
        return (
            f"{name} gets no verdict: too few forecasts could be checked "
            f"({len(result.cases.places):,}). It takes {counted(FEWEST_FORECASTS, 'forecast')} "
            f"that together cover {span} of history."
        )
    if math.isnan(scores.pooled):
        return f"{name} is not worth trusting here. It expected change, and nothing moved."
    typical, overall = float(np.median(ratios)), scores.pooled
    text = f"{name} {_opinion(typical, overall, words)}{_better_rival(result)}. "
    text += f"Its error was {_against(overall)} that of assuming no change"
    if len(ratios) > 1:
        wins = f"lower on {(ratios < 1).sum():,} of {len(ratios):,} {words.many}"
        text += f" ({_against(typical)} it on the median {words.one}, and {wins})"
    if rivals := [
        f"{_against(overall / result.scores[rival].pooled)} {label}"
        for rival, label in RIVALS.items()
        if rival != name and rival in result.scores and result.scores[rival].pooled > 0
    ]:
        text += ", " + ", ".join([*rivals[:-1], f"and {rivals[-1]}"])
    if not math.isnan(scores.coverage):
        text += f". Its 80% band held {scores.coverage:.0%} of the values"
    return text + "."


def _better_rival(result: Backtest) -> str:
    ours = result.scores[result.subject].pooled
    errors = {name: result.scores[name].pooled for name in RIVALS if name in result.scores}
    better = [name for name, error in errors.items() if error < CLEAR_GAIN * min(ours, 1) - SLIGHT]
    if not better:
        return ""
    return f", and {RIVALS[min(better, key=errors.__getitem__)]} error was clearly lower"


def _opinion(typical: float, overall: float, words: Words) -> str:
    """Idle hosts can carry the median, and one busy host the sum, so both must gain."""
    if min(typical, overall) > CLEAR_GAIN:
        lost = max(typical, overall) > CLEAR_LOSS
        return "is not worth trusting here" if lost else "adds little here"
    if max(typical, overall) > CLEAR_LOSS:
        return f"is worth trusting on some {words.many} only"
    if overall > CLEAR_GAIN:
        return f"is worth trusting on most {words.many}, but adds little on the {words.largest}"
    if typical > CLEAR_GAIN:
        return f"is worth trusting on the {words.largest} {words.many}, but adds little on most"
    return "is worth trusting here"


def _against(ratio: float) -> str:
    """
    >>> _against(0.62), _against(1.5), _against(1.001)
    ('38% below', '50% above', 'level with')
    """
    if ratio >= 10:
        return "many times"
    change = round(100 * (ratio - 1))
    return f"{abs(change)}% {'below' if change < 0 else 'above'}" if change else "level with"
