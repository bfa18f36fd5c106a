"""An autoregressive model of the differences, fitted by the Yule-Walker equations."""

import numpy as np

from loadseer.history.past import Past
from loadseer.predictors.base import Forecast, from_changes

ORDER = 16  # what Dinda and O'Hallaron recommend for host load
WINDOW = 2016  # differences to fit on: a week of 5-minute steps


def ar(past: Past, steps: int) -> Forecast:
    changes = np.nan_to_num(np.diff(past.recent(WINDOW + 1)))  # a gap counts as no change
    lags = np.arange(ORDER + 1)
    covariance = np.stack([np.vecdot(changes[:, k:], changes[:, : WINDOW - k]) for k in lags], 1)
    covariance[covariance[:, 0] == 0, 0] = 1  # a constant: every weight comes out as zero
    toeplitz = covariance[:, np.abs(lags[1:, None] - lags[1:])]
    oldest_first = np.linalg.solve(toeplitz, covariance[:, 1:, None])[:, ::-1, 0]

    path = np.pad(changes[:, -ORDER:], ((0, 0), (0, steps)))
    for ahead in range(steps):
        path[:, ORDER + ahead] = np.vecdot(oldest_first, path[:, ahead : ORDER + ahead])
    return from_changes(past, path[:, ORDER:])
