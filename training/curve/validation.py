"""Scores on the days before each test period. They are fair for a family that was left out."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from loadseer.models.curve.predictor import forecast
from loadseer.models.curve.statistics import mean
from loadseer.models.weights import Weights
from loadseer.series.arrays import Floats
from loadseer.series.past import Past
from loadseer.series.values import NOT_NEGATIVE
from training.curve.traces import step_of

TASKS = {"hour": (300, 12), "day": (3600, 24), "week": (3600, 168)}  # the step, and steps ahead
SERIES, FORECASTS = 96, 768  # in a family, at most
LEAST_PAST = 168  # steps


class Score(NamedTuple):
    """Each series' loss is divided by the error of `last`; these are the geometric means."""

    error: float
    pinball: float
    coverage: float


def scores(weights: Weights, families: Mapping[str, list[Floats]]) -> Iterator[tuple[str, Score]]:
    for family, series in families.items():
        for task, (step, steps) in TASKS.items():
            if parts := step // step_of(family):
                coarse = [mean(one[len(one) % parts :].reshape(-1, parts)) for one in series]
                if usable := [one for one in coarse if len(one) > 2 * (LEAST_PAST + steps)]:
                    yield f"{family} {task}", score(weights, usable[:SERIES], step, steps)


def score(weights: Weights, series: list[Floats], step: int, steps: int) -> Score:
    error, pinball, last_error, covered, points = np.zeros((5, len(series)))
    for past, actual in _origins(series, step, steps):
        found = forecast(past, steps, weights)
        assert found.lower is not None
        assert found.upper is not None
        for level, value in ((0.1, found.lower), (0.5, found.median), (0.9, found.upper)):
            miss = actual - value
            pinball += np.nansum(np.maximum(level * miss, (level - 1) * miss), 1) * 2 / 3
        error += np.nansum(abs(actual - found.median), 1)
        last_error += np.nansum(abs(actual - past.latest[:, None]), 1)
        covered += ((found.lower <= actual) & (actual <= found.upper)).sum(1)
        points += np.isfinite(actual).sum(1)
    moved = last_error > 0
    ratios = (np.stack([error, pinball])[:, moved] / last_error[moved]).clip(1 / 20, 20)
    error, pinball = np.exp(np.log(ratios).mean(1))
    return Score(float(error), float(pinball), covered.sum() / points.sum())


def _origins(series: list[Floats], step: int, steps: int) -> Iterator[tuple[Past, Floats]]:
    """In the later half of each series, with what followed."""
    rng, width, count = np.random.default_rng(0), max(map(len, series)), len(series)
    unknown, ranges = np.full(count, np.nan), np.tile(NOT_NEGATIVE, (count, 1))
    for _ in range(min(FORECASTS // count, 100)):
        values, actual = np.full((count, width), np.nan), np.zeros((count, steps))
        for row, one in enumerate(series):
            known = np.flatnonzero(np.isfinite(one[:-steps]))
            stop = rng.choice(known[len(known) // 2 :]) + 1
            values[row, -stop:], actual[row] = one[:stop], one[stop : stop + steps]
        past = Past(values, 0, step, width, ranges, unknown, unknown, unknown, (None,) * count)
        yield past, actual
