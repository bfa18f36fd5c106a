"""What users have without us. These are scored whatever is asked for."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from loadseer.backtesting.recording import Recording
from loadseer.models.base import Forecast
from loadseer.series.calendar import DAY, HOUR, WEEK
from loadseer.series.past import Past


def yardsticks_for(recording: Recording) -> list[str]:
    """Nobody goes by yesterday for the next hour's load."""
    is_near = recording.is_load and recording.grid.horizon <= HOUR
    return ["last", "linear"] if is_near else ["last", "linear", "seasonal"]


def season_of(horizon: int) -> int:
    return DAY if horizon <= DAY else WEEK


def seasonal(past: Past, steps: int) -> Forecast:
    """The same time yesterday, or last week. Where that is unknown, the last value."""
    season = math.ceil(season_of(steps * past.step) / past.step)
    values = past.recent(season + 1)
    if early := -past.origin % past.step / past.step:
        # Between steps, what is forecast lies across two whole steps. The last already ends now.
        values[:, 1:-1] += early * np.nan_to_num(values[:, :-2] - values[:, 1:-1])
    then = values[:, 1 + np.arange(steps) % season]
    return Forecast(np.where(np.isnan(then), past.latest[:, None], then))


# A backtest runs these itself, and leaves every other name to the engine.
OWN_PREDICTORS: Mapping[str, Callable[[Past, int], Forecast]] = {"seasonal": seasonal}
