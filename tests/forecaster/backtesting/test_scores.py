"""Scores against examples worked out on paper."""

import numpy as np
import pytest

from loadseer.backtesting.replaying import Cases, Predictions
from loadseer.backtesting.scores import score
from loadseer.hosts.trace import Trace
from tests.builders import NOW, STEP, history
from tests.recordings import recording_of

NAN = float("nan")


def cases(*loads, origins, horizon="10m"):
    trace = Trace("test", STEP, tuple(history(load) for load in loads))
    first = NOW // STEP - len(loads[0]) + 1
    listed = [(place, (first + origin) * STEP) for place in range(len(loads)) for origin in origins]
    return Cases(recording_of(trace, horizon=horizon), listed)


def test_errors_pinball_and_coverage():
    # LAST misses by 2 + 4, 10 + 30, and 1; the forecast by 1 + 1, 10 + 20, and 2.
    given = cases([0, 2, 4], [10, 20, 40], [5, 6, NAN], origins=[0])
    bands = np.array([[[1, 1], [3, 3], [3, 3]], [[10, 10], [10, 20], [20, 50]], [[4, 4]] * 3])
    scores = score(given, Predictions(bands, np.full((3, 2), NAN), has_band=True), STEP)
    assert (scores.pooled, scores.per_host) == pytest.approx((34 / 47, 30 / 40))
    assert scores.mae_by_horizon == pytest.approx({300: 13 / 3, 600: 21 / 2})
    assert scores.coverage == 3 / 5
    # At 10%, 50% and 90%, for each of the five values:
    losses = [0.1, 0.5, 0.1, 0.3, 0.5, 0.9, 1, 5, 0, 3, 10, 1, 0.2, 1, 1.8]
    assert scores.pinball == pytest.approx(2 * sum(losses) / 3 / 47)
    assert scores.overload is None
