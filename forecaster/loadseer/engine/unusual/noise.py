"""How a series moves from one step to the next at this time of day."""

from typing import NamedTuple, Self

import numpy as np

from loadseer.engine.unusual.cases import FORTNIGHT, Cases
from loadseer.series.arrays import Floats
from loadseer.series.ranks import mean, median

STEPS = 12  # before a case
LEAST = 0.002  # of the level, so that a constant series has some


class Noise(NamedTuple):
    recent: Floats  # cases x steps: the values up to each case
    surprises: Floats  # cases x steps: their changes, less what is usual at those times
    size: Floats  # of such a surprise on earlier days; above 0
    level: Floats  # that the series had then

    @classmethod
    def of(cls, cases: Cases) -> Self:
        before, after = min(STEPS, 2 * cases.slack), min(STEPS // 2, cases.slack)
        earlier, recent = cases.earlier(STEPS + 1, after, FORTNIGHT), cases.today(STEPS + 1)
        changes = np.diff(earlier)
        usual = np.nan_to_num(median(changes, axis=1))
        by_day = mean(abs(changes - usual[:, None])[:, :, STEPS - before :])
        is_alike = cases.is_off[:, 1 : FORTNIGHT + 1] == cases.is_off[:, :1]
        size = np.fmax(median(by_day), median(np.where(is_alike, by_day, np.nan)))
        least = np.fmax(LEAST * abs(median(recent)), np.finfo(np.float32).tiny)
        surprises = np.diff(recent) - usual[:, : STEPS + 1]
        return cls(recent, surprises, np.fmax(size, least), mean(abs(earlier[:, :, STEPS])))
