"""A word on each host or series: whether its own forecasts are to be trusted."""

import math

import numpy as np

from loadseer.backtesting.run import Backtest
from loadseer.text.prose import printable

CLEAR_GAIN = 0.9  # of LAST's error
CLEAR_LOSS = 1.05
FEWEST_FORECASTS, FEWEST_HORIZONS = 20, 5  # for any verdict; horizons are of history scored
FEWEST_OF_ONE = 5  # forecasts, for a word on one host
MOST_NAMED = 20

# The worst first.
DISTRUST, NO_GAIN, TRUST, STEADY, TOO_FEW, UNSCORED = MEANINGS = {
    "distrust": "its error was over 5% above that of assuming no change",
    "no gain": "about the same as assuming no change",
    "trust": "its error was at least 10% below that of assuming no change",
    "steady": "nothing moved, and nothing was expected to",
    "too few": "too few forecasts to judge",
    "unscored": "too short a history, or no origin listed",
}
_HEADINGS = {
    DISTRUST: "Distrust",
    NO_GAIN: "Little or no gain",
    TOO_FEW: "Too few forecasts to judge",
    UNSCORED: "Not scored",
}


def horizons_scored(result: Backtest) -> float:
    """Forecasts that overlap say little more than one of them does."""
    cases, horizon = result.cases, result.recording.grid.horizon
    gaps = np.diff(cases.origins)[np.diff(cases.places) == 0]
    return float(np.minimum(gaps, horizon).sum() / horizon + len(cases.places) - len(gaps))


def has_too_few(result: Backtest) -> bool:
    checked = np.isfinite(result.cases.actual).any(axis=1).sum()
    return bool(checked < FEWEST_FORECASTS or horizons_scored(result) < FEWEST_HORIZONS)


def standings(result: Backtest) -> dict[int, str]:
    """By place in the recording, the worst first."""
    scores, counts, few = result.by_host, np.bincount(result.cases.places), has_too_few(result)

    def judged(place: int) -> tuple[str, float]:
        if place >= len(counts) or math.isnan(scores.mae[place]):
            return UNSCORED, 0
        if scores.is_steady[place]:
            return STEADY, 0
        error = scores.relative_error[place]
        if few or counts[place] < FEWEST_OF_ONE:
            return TOO_FEW, error
        return DISTRUST if error > CLEAR_LOSS else NO_GAIN if error > CLEAR_GAIN else TRUST, error

    found, order = list(map(judged, range(len(result.recording.names)))), list(MEANINGS)
    places = sorted(range(len(found)), key=lambda at: (order.index(found[at][0]), -found[at][1]))
    return {place: found[place][0] for place in places}


def names_with(result: Backtest, word: str) -> list[str]:
    return [result.recording.names[at] for at, own in standings(result).items() if own == word]


def doubts(result: Backtest) -> list[tuple[str, str]]:
    """A heading and the names under it, for those that a good verdict does not cover."""
    found = []
    for word, heading in _HEADINGS.items():
        if (names := names_with(result, word)) and not (word == TOO_FEW and has_too_few(result)):
            more = f", and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else ""
            listed = ", ".join(map(printable, names[:MOST_NAMED])) + more
            found.append((f"{heading} ({result.recording.words.counted(len(names))})", listed))
    return found
