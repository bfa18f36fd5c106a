"""Evidence that a level is beyond what recurs at this time. It holds for as long as the level.

Levels are multiplied by a sign, so that the side in question is always up.
"""

from functools import partial

import numpy as np

from loadseer.engine.unusual.cases import FORTNIGHT, Cases
from loadseer.engine.unusual.days import Days
from loadseer.engine.unusual.noise import Noise
from loadseer.engine.unusual.ranks import highest, median, running_least
from loadseer.series.arrays import Floats

HELD_FOR = 1500  # seconds; a series that often spikes to a level may still never stay there
# A level must pass what recurs by these shares of it, or by the last if it has just leapt there.
SHARE_UP, SHARE_DOWN, SHARE_AFTER_A_LEAP = 0.6, 0.5, 0.3
NOISE_IN_A_LEVEL = 100  # a level counts as at most this much noise, so a steady series needs less
NOISES, SPREADS = 6, 1.5  # and by so much noise, and so many times the way from the median to it
HABITS = 2  # it must also be so many times as far from the median as the series often strays
WORTH_A_LOOK = 0.75  # a lower score is left rough, which spares reading the whole fortnight
_PARTS_OF_A_DAY = 8


def scores(days: Days, noise: Noise, sign: int) -> Floats:
    spans = {1, max(round(HELD_FOR / days.cases.step), 1)}
    return np.asarray(np.fmax.reduce([_scores(days, noise, sign, steps) for steps in spans]))


def _scores(days: Days, noise: Noise, sign: int, steps: int) -> Floats:
    held = partial(_held, sign=sign, steps=steps)
    level, middle = held(days.cases.today(steps - 1).T)[0], sign * days.middle
    reach = days.reach(days.greatest(held, steps - 1), sign)
    excess, size = level - reach, abs(reach)
    surprises = sign * np.nan_to_num(noise.surprises)
    leap = np.maximum(surprises[:, 1:], surprises[:, 1:] + surprises[:, :-1]).max(axis=1)
    has_leapt = np.minimum(leap, surprises[:, ::-1].cumsum(axis=1).max(axis=1)) > excess / 2
    share = np.where(has_leapt, SHARE_AFTER_A_LEAP, SHARE_UP if sign > 0 else SHARE_DOWN)
    room = np.fmax(NOISES * noise.size / steps**0.25, SPREADS * (reach - middle))
    if sign < 0:  # however noisy it is, nothing is left of a series that has stopped
        room = np.where(reach < 0, np.minimum(room, 0.9 * size), room)
    most = NOISE_IN_A_LEVEL * noise.size
    rough: Floats = excess / np.fmax(room, share * np.minimum(size, most))

    if (near := rough > WORTH_A_LOOK).any():
        typical, strays, relative = _habits(days.cases.take(near), sign, steps)
        if sign > 0:  # a quiet hour that doubles may still be quiet
            size[near] = np.fmax(size[near], abs(typical) * ~has_leapt[near])
        habit, middle = HABITS * strays, middle[near]
        if sign < 0:  # the day's dips must not hide an outage at night
            as_a_share = (1.05 - (1 - relative.clip(0, 1)) ** HABITS) * -middle
            habit = np.where(middle < 0, np.fmin(habit, as_a_share), habit)
        beyond = (excess / np.fmax(room, share * np.minimum(size, most)))[near]
        off = (level[near] - middle) / np.fmax(habit, noise.size[near])
        rough[near] = np.fmax(np.fmin(beyond, off), WORTH_A_LOOK)
    return rough


def _held(values: Floats, sign: int, steps: int) -> Floats:
    return running_least(sign * values, steps)


def _habits(cases: Cases, sign: int, steps: int) -> tuple[Floats, Floats, Floats]:
    """The fortnight's median, and how far levels often stray from their time's: also as a share.

    Often is on three days and in three parts of the day, which a job of uncertain length is not.
    """
    slack = cases.slack
    levels = _held(np.moveaxis(cases.whole_days(steps - 1 + 2 * slack), 2, 0), sign, steps)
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
    return typical, often(strays), often(strays / np.where(expected < 0, -expected, np.nan))
