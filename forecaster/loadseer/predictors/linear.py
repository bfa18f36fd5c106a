"""What PromQL's predict_linear gives: a least-squares line through the last hour."""

import numpy as np

from loadseer.history.past import Past
from loadseer.predictors.base import Forecast

WINDOW = 12  # steps


def linear(past: Past, steps: int) -> Forecast:
    values = past.recent(WINDOW)
    values[:, -1] = np.where(np.isnan(values).all(axis=1), past.latest, values[:, -1])
    times = np.where(np.isnan(values), np.nan, np.arange(1 - WINDOW, 1))
    mean_time = np.nanmean(times, axis=1, keepdims=True)
    mean_value = np.nanmean(values, axis=1, keepdims=True)
    spread = np.nansum((times - mean_time) ** 2, axis=1, keepdims=True)
    covariance = np.nansum((times - mean_time) * (values - mean_value), axis=1, keepdims=True)
    slope = covariance / np.where(spread, spread, 1)
    return Forecast(np.maximum(mean_value + slope * (np.arange(1, steps + 1) - mean_time), 0))
