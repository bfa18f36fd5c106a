"""How forecasts did. Ratios are to LAST's mean absolute error: below 1 is better."""

import math
from dataclasses import dataclass

import numpy as np

from loadseer.backtesting.alerts.tally import AlarmScores
from loadseer.backtesting.replaying import Cases, Predictions
from loadseer.series.arrays import Bools, Floats, ratio

LEVELS = np.array([0.1, 0.5, 0.9])[:, None]
NEGLIGIBLE = 1e-5  # an error, as a share of a host's size
WORST = 100  # the relative error of a wrong forecast of what stood still


@dataclass(frozen=True)
class PartScores:
    """As in `Scores`, of some of the cases."""

    forecasts: int
    pooled: float
    pinball: float
    coverage: float
    mae: float


@dataclass(frozen=True)
class Scores:
    """NaN is a score that the trace cannot give."""

    pooled: float  # over all hosts, so the busy ones count most
    per_host: float  # the median host's, of those whose values moved
    pinball: float  # twice the mean pinball loss at the 10th, 50th and 90th percentile
    coverage: float  # of the band; NaN for a point forecast
    mae: float
    mae_by_horizon: dict[int, float]  # by seconds ahead
    cpu_ms_per_forecast: float
    overload: AlarmScores | None  # None without a limit
    at_boundaries: PartScores | None  # None without such an origin
    between_steps: PartScores | None


@dataclass(frozen=True)
class HostScores:
    """For each host or series, up to the last that has a case."""

    mae: Floats
    last_mae: Floats
    relative_error: Floats
    coverage: Floats
    is_steady: Bools  # it stood still, and so did its forecast


def score(
    cases: Cases, predictions: Predictions, step: int, alarms: AlarmScores | None = None
) -> Scores:
    known, covered = np.isfinite(cases.actual), _covered(cases, predictions)
    misses = cases.actual[:, None] - predictions.bands
    errors, last_errors = np.abs(misses[:, 1]), np.abs(cases.actual - cases.last[:, None])
    pinball = 2 * np.maximum(LEVELS * misses, (LEVELS - 1) * misses).mean(axis=1)

    def of(rows: Bools) -> PartScores:
        last_error, points = np.nansum(last_errors[rows]), known[rows].sum()
        return PartScores(
            forecasts=int(rows.sum()),
            pooled=float(ratio(np.nansum(errors[rows]), last_error)),
            pinball=float(ratio(np.nansum(pinball[rows]), last_error)),
            coverage=float(ratio(covered[rows].sum(), points)),
            mae=float(ratio(np.nansum(errors[rows]), points)),
        )

    between = cases.origins % step > 0
    whole = of(np.ones_like(between))
    hosts = score_hosts(cases, predictions)
    moved = hosts.relative_error[hosts.last_mae > 0]
    by_horizon = ratio(np.nansum(errors, axis=0), known.sum(axis=0)).tolist()
    return Scores(
        pooled=whole.pooled,
        per_host=float(np.median(moved)) if len(moved) else math.nan,
        pinball=whole.pinball,
        coverage=whole.coverage,
        mae=whole.mae,
        mae_by_horizon={step * ahead: mae for ahead, mae in enumerate(by_horizon, 1)},
        cpu_ms_per_forecast=1000 * predictions.cpu_seconds / len(cases.places),
        overload=alarms,
        at_boundaries=None if between.all() else of(~between),
        between_steps=of(between) if between.any() else None,
    )


def score_hosts(cases: Cases, predictions: Predictions) -> HostScores:
    def by_host(amounts: Floats) -> Floats:
        return np.bincount(cases.places, np.nan_to_num(amounts).sum(axis=1)).astype(float)

    points = by_host(np.isfinite(cases.actual).astype(float))
    mae = ratio(by_host(np.abs(cases.actual - predictions.bands[:, 1])), points)
    last_mae = ratio(by_host(np.abs(cases.actual - cases.last[:, None])), points)
    coverage = ratio(by_host(_covered(cases, predictions)), points)
    is_steady = np.maximum(mae, last_mae) <= NEGLIGIBLE * cases.sizes
    return HostScores(
        mae,
        last_mae,
        np.where((last_mae == 0) & ~is_steady, WORST, ratio(mae, last_mae)),
        coverage if predictions.has_band else np.full_like(coverage, np.nan),
        is_steady,
    )


def _covered(cases: Cases, predictions: Predictions) -> Floats:
    inside = (predictions.bands[:, 0] <= cases.actual) & (cases.actual <= predictions.bands[:, 2])
    return np.where(predictions.has_band, inside, np.nan)
