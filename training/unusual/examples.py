"""The leaps that the product would ask the network about, in bags that have one label each.

A label says that an anomaly happened, not at which step it showed. So an anomaly's leaps are one
bag, of which one is to be flagged. A calm hour's leaps are a bag of which none is.
"""

from typing import NamedTuple

import numpy as np

from loadseer.engine.unusual.days import Days
from loadseer.engine.unusual.judge import replayed_cases
from loadseer.engine.unusual.noise import Noise
from loadseer.engine.unusual.sudden import leaps
from loadseer.series.arrays import Bools, Floats
from training.unusual.anomalies import GRID, HOUR, Labelled


class Bag(NamedTuple):
    features: Floats  # leaps x features
    is_anomaly: bool


@np.errstate(all="ignore")
def bags_of(series: Labelled) -> list[Bag]:
    at, rows = [], []
    for cases, times in replayed_cases(series.values, GRID):
        days = Days(cases)
        if found := leaps(days, Noise.of(cases)):
            is_judged: Bools = days.are_enough[found.cases]
            at.append(np.array(times)[found.cases[is_judged]])
            rows.append(found.features[is_judged])
    if not at:
        return []
    places, features = np.concatenate(at), np.concatenate(rows)
    finding, anomalies = series.finds(places).T
    calm = series.false_ones(places)
    hours = places[calm] // HOUR
    return [
        *(Bag(features[finding[anomalies == one]], True) for one in np.unique(anomalies)),
        *(Bag(features[calm[hours == one]], False) for one in np.unique(hours)),
    ]
