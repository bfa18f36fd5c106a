"""LAST: the load stays as it is. Every error is measured against this one's."""

from loadseer.history.past import Past
from loadseer.predictors.base import Forecast, flat


def last(past: Past, steps: int) -> Forecast:
    return flat(past.latest, steps)
