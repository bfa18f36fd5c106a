"""How far a series often strays from what is usual for the time. For some, much is nothing new.

Levels are multiplied by a sign, so that the side in question is always up.
"""

from typing import NamedTuple

import numpy as np

from loadseer.engine.unusual.cases import FORTNIGHT, Cases
from loadseer.series.arrays import Bools, Floats
from loadseer.series.ranks import highest, median, running_least

HELD_FOR = 1500  # seconds; a series that often spikes to a level may still never stay there
_PARTS_OF_A_DAY = 8
_TINY = 1e-30


class Habits(NamedTuple):
    typical: Floats  # the fortnight's median
    strays: Floats  # how far it often is beyond its time's median
    share: Floats  # the same, as a share of that median
    peak: Floats  # that it has reached on three days, at any time

    @property
    def are_erratic(self) -> Bools:
        return self.share > 0.5


def steps_held(cases: Cases) -> int:
    return max(round(HELD_FOR / cases.step), 1)


def held(values: Floats, sign: int, steps: int) -> Floats:
    """The level that was held for so many steps, which come first."""
    return running_least(sign * values, steps)


def habits(cases: Cases, sign: int, steps: int) -> Habits:
    """Often is on three days and in three parts of the day, unlike a job of uncertain length."""
    slack = cases.slack
    levels = held(np.moveaxis(cases.whole_days(steps - 1 + 2 * slack), 2, 0), sign, steps)
    is_yesterday = (np.arange(len(levels))[::-1, None] >= cases.steps_today)[:, :, None]
    is_off = np.where(is_yesterday, *(cases.is_off[:, on : on + FORTNIGHT + 1] for on in (1, 0)))

    def with_slack(values: Floats) -> Floats:
        return -running_least(-values, 2 * slack + 1)

    on_days_off, on_others = (
        with_slack(median(np.where(kind, levels, np.nan)))[:, :, None] for kind in (is_off, ~is_off)
    )
    inner, nearby = slice(slack, slack + cases.day), with_slack(levels)
    expected = np.where(is_off[inner], on_days_off, on_others)
    expected[:, :, 7:] = np.fmax(expected[:, :, 7:], nearby[:, :, :-7])  # what comes each week
    expected[:, :, :-7] = np.fmax(expected[:, :, :-7], nearby[:, :, 7:])
    strays = levels[inner] - expected
    parts = np.unique(np.arange(_PARTS_OF_A_DAY) * cases.day // _PARTS_OF_A_DAY)

    def often(values: Floats) -> Floats:
        by_part = np.fmax.reduceat(values, parts)
        on_days = highest(np.fmax.reduce(by_part), 3)
        return np.asarray(np.fmin(on_days, highest(np.fmax.reduce(by_part, axis=2), 3, axis=0)))

    typical = median(median(levels[:: slack + 1], axis=0))
    peak = highest(np.fmax.reduce(levels[2 * slack :]), 3)
    return Habits(typical, often(strays), often(strays / abs(expected).clip(_TINY)), peak)
