"""The chance that a series passes a limit, above or below."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadseer.models.base import Forecast
from loadseer.series.arrays import Bools, Floats, ratio
from loadseer.series.past import Past

LIKELY = 0.5
CLEARLY = 0.05  # of the band's width


@dataclass(frozen=True)
class LimitRisk:
    limit: float
    is_past: bool  # at the origin
    chance_ahead: Floats  # of being past it at some step up to each, from one step on
    step: int

    @cached_property
    def chance(self) -> Floats:
        """Of passing it at some point up to each horizon, from now on."""
        if self.is_past:
            return np.ones(len(self.chance_ahead) + 1)
        return np.concatenate(((0.0,), self.chance_ahead))

    @property
    def seconds_until(self) -> float:
        """Until the chance passes a half; NaN if it never does."""
        if not self.is_past and self.chance_ahead[-1] <= LIKELY:
            return math.nan
        likely = self.chance > LIKELY
        return float(likely.argmax() * self.step) if likely.any() else math.nan


def limit_chances(past: Past, forecast: Forecast) -> tuple[Floats, Floats]:
    """Above and below, as series x steps: of being past it by each. NaN without that limit."""
    above: Floats | Bools
    below: Floats | Bools
    if forecast.chance_above is None:  # a point forecast is sure of itself
        above, below = forecast.median > past.above[:, None], forecast.median < past.below[:, None]
    else:
        above = forecast.chance_above
        below = implied_chance(-forecast.band[:, ::-1], -past.below, -past.latest)
        if forecast.chance_below is not None:
            below = np.maximum(below, forecast.chance_below)
    return _so_far(above, past.above), _so_far(below, past.below)


def implied_chance(band: Floats, limits: Floats, latest: Floats) -> Floats:
    """Series x steps: the least chance of rising above the limit that one band implies.

    Series often stay put. So a median about at the limit implies no more than the top does, and
    the band of one that rests on its limit implies nothing.

    >>> band = np.array([[[0, 1, 2, 4], [1, 2, 4, 5], [3, 4, 6, 6]]])
    >>> implied_chance(band, limits=np.array([3]), latest=np.array([1]))
    array([[0. , 0.1, 0.7, 0.9]])
    """
    lower, median, upper = np.moveaxis(band - limits[:, None, None], 1, 0)
    likely = 0.5 + 0.4 * np.fmin(ratio(median, median - lower), 1)
    chance = np.where(median > CLEARLY * (upper - lower), likely, 0.1 * (upper > 0))
    return np.asarray(chance * (latest != limits)[:, None])


def _so_far(chances: Floats | Bools, limits: Floats) -> Floats:
    return np.where(np.isnan(limits[:, None]), np.nan, np.maximum.accumulate(chances, axis=1))
