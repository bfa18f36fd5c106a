"""Evidence that a level is beyond what recurs at this time. It holds for as long as the level.

Levels are multiplied by a sign, so that the side in question is always up.
"""

from functools import partial

import numpy as np

from loadseer.engine.unusual.days import Days
from loadseer.engine.unusual.habits import habits, held, steps_held
from loadseer.engine.unusual.noise import Noise
from loadseer.series.arrays import Floats

# A level must pass what recurs by these shares of it, or by the last if it has just leapt there.
SHARE_UP, SHARE_DOWN, SHARE_AFTER_A_LEAP = 0.6, 0.5, 0.3
NOISE_IN_A_LEVEL = 100  # a level counts as at most this much noise, so a steady series needs less
NOISES, SPREADS = 6, 1.5  # and by so much noise, and so many times the way from the median to it
HABITS = 2  # it must also be so many times as far from the median as the series often strays
PEAKS = 1.9  # whatever its habits, it may not stay at so many times its peak
STOPPED, STAYED_STOPPED = 0.9, 0.7  # shares of a level whose loss no noise explains
WORTH_A_LOOK = 0.75  # a lower score is left rough, which spares reading the whole fortnight


def scores(days: Days, noise: Noise, sign: int, least: float) -> Floats:
    """A level that passes what recurs by less than `least` is never unusual."""
    spans = {1, steps_held(days.cases)}
    return np.asarray(np.fmax.reduce([_scores(days, noise, sign, steps, least) for steps in spans]))


def _scores(days: Days, noise: Noise, sign: int, steps: int, least: float) -> Floats:
    level_of = partial(held, sign=sign, steps=steps)
    level, middle = level_of(days.cases.today(steps - 1).T)[0], sign * days.middle
    reach = days.reach(days.greatest(level_of, steps - 1), sign)
    excess, size = level - reach, abs(reach)
    surprises = sign * np.nan_to_num(noise.surprises)
    leap = np.maximum(surprises[:, 1:], surprises[:, 1:] + surprises[:, :-1]).max(axis=1)
    has_leapt = np.minimum(leap, surprises[:, ::-1].cumsum(axis=1).max(axis=1)) > excess / 2
    share = np.where(has_leapt, SHARE_AFTER_A_LEAP, SHARE_UP if sign > 0 else SHARE_DOWN)
    room = np.fmax(NOISES * noise.size / steps**0.75, SPREADS * (reach - middle))
    if sign < 0:
        lost = size * (STOPPED if steps == 1 else STAYED_STOPPED)
        room = np.where(reach < 0, np.minimum(room, lost), room)
    room, most = np.fmax(room, least), NOISE_IN_A_LEVEL * noise.size
    rough: Floats = excess / np.fmax(room, share * np.minimum(size, most))
    towers = (sign > 0 and steps > 1) & (reach > 0) & (level > PEAKS * reach) & (excess > least)

    if (near := (rough > WORTH_A_LOOK) | towers).any():
        often = habits(days.cases.take(near), sign, steps)
        if sign > 0:  # a quiet hour that doubles may still be quiet
            size[near] = np.fmax(size[near], abs(often.typical) * ~has_leapt[near])
        habit, middle = HABITS * often.strays, middle[near]
        # The day's swings must not hide a runaway or an outage at night.
        as_a_share = sign * ((1 + sign * often.share.clip(0)).clip(0) ** HABITS - 1) + 0.05
        is_in_proportion = (sign * middle > 0) & ((sign < 0) | ~often.are_erratic)
        habit = np.where(is_in_proportion, np.fmin(habit, as_a_share * abs(middle)), habit)
        beyond = (excess / np.fmax(room, share * np.minimum(size, most)))[near]
        off = (level[near] - middle) / np.fmax(habit, noise.size[near])
        over = np.where(towers[near], level[near] / (PEAKS * np.fmax(often.peak, reach[near])), 0)
        rough[near] = np.fmax(np.fmax(np.fmin(beyond, off), over), WORTH_A_LOOK)
    return rough
