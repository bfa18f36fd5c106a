"""Evidence that a value has just leapt, weighed by a small network.

It finds spikes and dips that are too slight for `lasting`. Rules decide which leaps it is asked
about, so that what is routine never depends on what it has learnt.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from loadseer.engine.unusual.cases import Cases
from loadseer.engine.unusual.days import Days
from loadseer.engine.unusual.habits import habits, steps_held
from loadseer.engine.unusual.noise import Noise
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.ranks import highest, mean, median, middle, quantile

WEIGHTS = Path(__file__).with_name("weights.npz")
LEAST_LEAP = 4  # times the noise
ROOM = 1.5  # by which a routine leap may grow
_LAGS = 12  # of the autoregression
_OWN = 3  # the last steps, which may be the leap's own
_NEARLY = 0.75
_SOFTNESS = 3  # log odds by which the score grows e times


class Leaps(NamedTuple):
    cases: Ints  # which of them
    signs: Floats  # 1 is up
    features: Floats  # leaps x features


def scores(days: Days, noise: Noise, weights: Weights | None) -> Floats:
    """Negative for a leap down."""
    signed = np.zeros(len(days.cases))
    if found := leaps(days, noise):
        odds = log_odds(found.features, weights or load_weights(WEIGHTS))
        signed[found.cases] = found.signs * np.exp(odds / _SOFTNESS)
    for sign in (1, -1):
        if (flagged := sign * signed > 1).any():
            flagged[flagged] = _is_a_habit(days, noise, flagged, sign)
            signed[flagged] = sign * _NEARLY
    return signed


def _is_a_habit(days: Days, noise: Noise, chosen: Bools, sign: int) -> Bools:
    """As on a batch host, which leaps from level to level. The network has learnt from none."""
    cases = days.cases.take(chosen)
    often = habits(cases, sign, steps_held(cases))
    leap = abs(_leap(noise.recent[chosen, -4:].T)[0])
    return np.asarray(often.are_erratic & (often.strays > leap / 2))


def log_odds(features: Floats, weights: Weights) -> Floats:
    hidden = np.maximum(features @ weights["hidden"] + weights["hidden.bias"], 0)
    return np.asarray(hidden @ weights["out"] + weights["out.bias"])[:, 0]


def leaps(days: Days, noise: Noise) -> Leaps | None:
    """Those that are worth reading a fortnight for, which are one or two steps in a hundred."""
    path = np.nan_to_num(noise.surprises).cumsum(axis=1)
    surprise, step = _leap(path[:, -4:].T)[0], np.nan_to_num(noise.surprises[:, -1])
    signs = np.where(surprise + step < 0, np.float32(-1), np.float32(1))
    size = np.maximum(abs(surprise), abs(step))
    leap, before = signs * _leap(noise.recent[:, -4:].T)[0], median(noise.recent[:, :-1])
    # Noise grows with the level.
    unit = noise.size * np.fmin(
        np.fmax(abs(noise.recent[:, -1] - signs * leap) / noise.level, 1), 4
    )
    # A job that is late has not moved, and the end of a spike has only come back.
    in_the_hour = signs * [noise.recent[:, -1] - before, path[:, -1] - median(path[:, :-1])]
    has_moved = np.minimum(leap, in_the_hour.min(axis=0)) > np.maximum(unit, size / 4)
    is_recovery = (signs * (days.middle - before) > 0.8 * leap) & (leap > 0.2 * abs(before))
    chosen = np.flatnonzero((size > LEAST_LEAP * unit) & has_moved & ~is_recovery)
    if not len(chosen):
        return None
    near, signs = Days(days.cases.take(chosen)), signs[chosen]
    on_other_days = near.greatest(lambda values: signs[:, None] * _leap(values), 3)
    is_new = ~_is_routine(near, on_other_days, leap[chosen], signs, unit[chosen])
    chosen, signs = chosen[is_new], signs[is_new]
    if not len(chosen):
        return None
    # With a smaller unit, a flat series' usual spikes and its greatest would look alike.
    units = signs * np.maximum(unit, size / 50)[chosen]
    return Leaps(chosen, signs, _features(near.cases.take(is_new), units, on_other_days[is_new]))


def _is_routine(
    days: Days, on_other_days: Floats, leap: Floats, signs: Floats, noise: Floats
) -> Bools:
    alike = leap / ROOM + np.minimum(3 * noise, leap / 6)
    is_routine: Bools = days.on_most_days(on_other_days) > alike
    if (seldom := ~is_routine & (days.reach(on_other_days) > alike)).any():
        sizes = signs * np.maximum(0.3 * leap, 6 * noise)
        is_routine[seldom] = ~_leaps_at_any_time(days.cases.take(seldom), sizes[seldom])
    return is_routine


def _leaps_at_any_time(cases: Cases, sizes: Floats) -> Bools:
    """On two days, and with none a day or a week away. Then a match in time is mere chance."""
    leapt = _leap(np.moveaxis(cases.whole_days(3), 2, 0)) / sizes[:, None] > 1
    stray = np.logical_or.reduceat(leapt, np.arange(0, cases.day, max(cases.slack, 1)))
    nearby = stray.copy()
    nearby[1:] |= stray[:-1]
    nearby[:-1] |= stray[1:]
    for gap in (1, 7):
        stray[:, :, gap:] &= ~nearby[:, :, :-gap]
        stray[:, :, :-gap] &= ~nearby[:, :, gap:]
    return np.asarray(stray[1:-1].any(axis=0).sum(axis=1) >= 2)


def _leap(values: Floats) -> Floats:
    """From the median of the three steps before. Steps come first."""
    return values[3:] - middle(values[2:-1], values[1:-2], values[:-3])


def _features(cases: Cases, units: Floats, on_other_days: Floats) -> Floats:
    """All are in units of the noise, and turned so that the leap is up."""
    values = cases.whole_days(_LAGS + _OWN + 1)
    values = (values - values[:, :1, -1:]) / units[:, None, None]
    changes = np.diff(values)
    surprises = changes - np.nan_to_num(median(changes[:, 1:], axis=1))[:, None]
    today, level = surprises[:, 0], values[:, 0]
    path = np.nan_to_num(today[:, -13:]).cumsum(axis=1)
    past = surprises[:, :, -cases.day - _OWN : -_OWN]
    greatest, least = np.fmax.reduce(past, axis=2), np.fmin.reduce(past, axis=2)
    size = np.fmax(today[:, -1], today[:, -1] + today[:, -2])
    leaps_now = _leap(np.moveaxis(values[:, 1:, -5:], 2, 0))
    missed, usual_miss = _autoregression(surprises[:, :4])
    of_the_leap = [
        *today[:, -3:].T,
        changes[:, 0, -1],
        missed,
        _leap(path[:, -4:].T)[0],
        _leap(level[:, -4:].T)[0],
        -median(level[:, -13:-1]),
        path[:, -1] - median(path[:, :-1]),
        path[:, -1] - path[:, -8:-2].max(axis=1),
    ]
    of_the_noise = [
        5 * usual_miss,
        5 * mean(abs(today[:, -12 - _OWN : -_OWN])),
        5 * median(abs(past[:, 0])),
    ]
    of_earlier_leaps = [
        greatest[:, 0],
        *(quantile(greatest, share) for share in (0.15, 0.5, 0.9)),
        -median(least),
        quantile(past[:, :7].reshape(len(past), -1), 0.99),
        2 * (past[:, 0] > 0.7 * size[:, None]).sum(axis=1),
        10 * mean(np.where(np.isnan(greatest), np.nan, greatest > 0.7 * size[:, None])),
    ]
    at_this_time = [
        median(np.fmax.reduce(leaps_now)),
        highest(np.fmax.reduce(leaps_now), 3),
        median(on_other_days[:, :14]) / abs(units),
        highest(on_other_days[:, :14], 2) / abs(units),
        -median(values[:, 1:8, -1]),
        -highest(np.fmax.reduce(values[:, 1:, -7:], axis=2), 2),
    ]
    features = np.stack([*of_the_leap, *of_the_noise, *of_earlier_leaps, *at_this_time], axis=1)
    return np.asarray(np.arcsinh(np.nan_to_num(features).clip(-100, 100) / 2), np.float32)


def _autoregression(surprises: Floats) -> tuple[Floats, Floats]:
    """How far the newest is from what the hour before it foretold, and how far they usually are.

    This takes out a series' own rhythm, such as a swell every half hour. The fit clips spikes.
    """
    known = np.nan_to_num(surprises)
    runs = sliding_window_view(known[:, :, :-1].clip(-3, 3), _LAGS + 1, axis=2)
    runs = runs.reshape(len(known), -1, _LAGS + 1)
    products = (runs.swapaxes(1, 2) @ runs).astype(float) / runs.shape[1]
    ridge = np.eye(_LAGS) * (0.02 * products[:, :1, :1] + 1e-6)
    weights = np.linalg.solve(products[:, :-1, :-1] + ridge, products[:, :-1, -1:])[:, :, 0]
    missed = known[:, 0, -1] - (weights * known[:, 0, -_LAGS - 1 : -1]).sum(axis=1)
    left = products[:, -1, -1] - (weights * products[:, :-1, -1]).sum(axis=1)
    return missed, np.sqrt(left.clip(0))
