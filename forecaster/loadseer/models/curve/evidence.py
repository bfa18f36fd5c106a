"""What the network sees: the guesses, how well each has done, and an outline of the history.

Values are in the units of `History`. The weights hold only for these features, in this order.
"""

from typing import NamedTuple

import numpy as np

from loadseer.models.curve import guesses as simple
from loadseer.models.curve.backend import Array, Backend
from loadseer.models.curve.guesses import CHECKED, DENSE, SMOOTHED
from loadseer.models.curve.history import FARTHEST, LEAST_READ, History, Periods
from loadseer.models.curve.lags import CONTEXT, Lags, describe
from loadseer.models.curve.statistics import mean, or_zero, quantiles, take, total
from loadseer.series.arrays import Floats

# The guesses whose highest and lowest value so far speak of a limit.
EXTREMES = (
    *("yesterday", "median_of_7_days", "last_week", "median_week", "repeat_of_spikes"),
    *("rise_as_in_days", "rise_as_in_weeks", "median_hour", "day_at_this_level"),
    *("line_of_steps", "line_of_hours", "line_of_days"),
)
TOPS = ("most_of_7_days", "upper_day", "high_week", "high_as_in_days")
BOTTOMS = ("least_of_7_days", "lower_day", "low_week", "low_as_in_days")
EDGES = ("repeat_of_spikes", "median_of_7_days", "median_week")
RIPPLES = ("median_hour", "repeat_of_ripple")
LEVEL_GUESSES = slice(1, 8)
NOW = len(CHECKED)  # the first column ahead, in the table of guesses
squash = Backend().squash


class Evidence(NamedTuple):
    # Of each series.
    summary: Array
    recent: Array  # CONTEXT values, NaN where unknown
    center: Array  # of the latest
    periods: Array  # the steps of an hour and of a day
    lags: Lags  # follows from the three before it
    zero: Array
    misses: Array  # guesses x how far the series has been above each, for five lengths of time
    levels: Array  # guesses x their own late level, for the middle three of those lengths
    errors: Array  # guesses x measures
    slopes: Array  # a step
    records: Array  # (above, below) x marks that the series has reached; below, upside down
    # Of each series and step.
    lead: Array
    timing: Array
    guesses: Array  # NaN where there is none
    ripples: Array
    extremes: Array  # as `records`


OF_EACH_STEP = Evidence._fields[Evidence._fields.index("lead") :]


def gather(history: History, steps: int) -> Evidence:
    count = len(history.values)
    recent = history.values[:, :CONTEXT].clip(-FARTHEST, FARTHEST)
    center = quantiles(recent[:, :48], 0.5)[0][:, None]
    periods = np.array([history.periods[:2]], np.float32)
    lags = describe(Backend(), recent, center, periods)
    slopes, steadiness = _slopes(history)

    # Without gaps all series share their places, which are then much quicker to look up.
    gaps = history.gaps if history.gaps.any() else history.gaps[:1]
    ahead = gaps + np.arange(1, steps + 1 + SMOOTHED)
    places = np.concatenate([np.broadcast_to(CHECKED, (len(gaps), NOW)), ahead], 1)
    by_name = {
        "newest": history.values[:, :1],
        **simple.levels(history),
        **simple.from_the_calendar(history, places),
        **simple.from_own_periods(history, places, lags.features),
        **simple.lines(places, slopes),
    }
    table = np.empty((count, len(by_name), places.shape[1]), np.float32)
    for at, guess in enumerate(by_name.values()):
        table[:, at] = guess
    table.clip(-FARTHEST, FARTHEST, out=table)
    names, future = list(by_name), slice(NOW, NOW + steps)

    def named(*wanted: str) -> Floats:
        return table[:, [names.index(name) for name in wanted]]

    actual = history.at(-CHECKED[None]).clip(-FARTHEST, FARTHEST)
    misses, levels, errors = _checked(table[..., :NOW], actual)
    lead = np.broadcast_to(ahead[:, :steps], (count, steps)).astype(np.float32)
    edges = squash(or_zero(np.diff(named(*EDGES)[..., NOW - 1 : NOW + steps + 1])))
    repeats, records = named(*RIPPLES), _records(history)
    sides = [named(*EXTREMES, *TOPS)[..., future], -named(*EXTREMES, *BOTTOMS)[..., future]]
    summary = [
        steadiness,
        _cycle_errors(history),
        squash(np.c_[records.reshape(count, -1), history.zero, center]) / 2,
        *(squash(_spread(recent[:, :size])) / 2 for size in (48, 288)),
        np.log(np.c_[history.known, history.gaps + 1, np.full(count, history.step / 300)]) / 3,
        total(np.isfinite(actual).reshape(count, -1, 12)) / 12,
    ]
    return Evidence(
        summary=or_zero(np.concatenate(summary, 1, dtype=np.float32)),
        recent=recent,
        center=center,
        periods=periods,
        lags=lags,
        zero=history.zero.astype(np.float32),
        misses=misses,
        levels=levels,
        errors=errors,
        slopes=slopes,
        records=records,
        lead=lead[..., None],
        timing=_timing(lead, history.periods, edges),
        guesses=np.ascontiguousarray(table[..., future].mT),
        ripples=or_zero((repeats - simple.smoothed(repeats, SMOOTHED))[..., future].mT),
        extremes=_extremes(history, sides, lead),
    )


def _timing(lead: Floats, periods: Periods, edges: Floats) -> Floats:
    """How far ahead each step is, and how steeply some guesses enter and leave it."""
    features = [
        *(
            np.log(lead) / 2 - 1,
            2 / lead,
            np.minimum(lead, 24) / 12,
            np.log(lead / periods.day) / 3,
        ),
        *(wave(2 * np.pi * lead / periods.day) for wave in (np.cos, np.sin)),
        np.cos(2 * np.pi * lead / periods.week),
    ]
    return np.concatenate([np.stack(features, 1), edges[..., :-1] / 2, edges[..., 1:] / 2], 1).mT


def _checked(before: Floats, actual: Floats) -> tuple[Floats, Floats, Floats]:
    """The fields `misses`, `levels` and `errors`."""
    miss = actual[:, None] - before
    known = miss == miss
    medians = [quantiles(miss[..., -size:], 0.5)[0][..., None] for size in (DENSE, NOW)]
    lengths = np.array([1, 3, 8, DENSE, NOW])
    windows = (np.arange(NOW)[:, None] >= NOW - lengths).astype(np.float32)

    def sums(values: Floats) -> Floats:
        return np.asarray((values.reshape(-1, NOW) @ windows).reshape(*values.shape[:2], -1))

    counts = sums(known.astype(np.float32))
    counts[counts == 0] = np.nan
    plain = or_zero(miss)
    size = np.abs(plain)
    of_shape = mean(np.abs(miss[..., 3 - DENSE :] - miss[..., -DENSE:-3]))
    measures = [(sums(np.sqrt(size)) / counts)[..., 2:] ** 2, (sums(size) / counts)[..., -1:]]
    errors = np.log(np.concatenate([*measures, of_shape[..., None]], -1) + 0.05) / 2
    misses = np.concatenate([(sums(plain) / counts)[..., :3], *medians], -1)
    levels = (sums(or_zero(before) * known) / counts)[..., 1:4]
    return or_zero(misses), or_zero(levels), np.where(errors == errors, errors, 2)


def _slopes(history: History) -> tuple[Floats, Floats]:
    """Medians, so that a clean-up is no trend; and features that say how steady each is."""
    rises, spans = simple.rises(history)
    usual, late = (quantiles(rises[..., :count], 0.5)[0] for count in (simple.RISES, 3))
    slopes = or_zero(np.concatenate([usual / spans, (late / spans)[:, [0, 3]]], 1))
    spread = quantiles(np.abs(rises - usual[..., None]), 0.6)[0] + 0.01
    shapes = squash(rises / (np.abs(usual) + spread)[..., None]).reshape(len(rises), -1)
    known = total(np.isfinite(rises)) / simple.RISES
    return slopes, np.c_[shapes, squash(usual / spread) / 2, squash(usual) / 2, known]


def _cycle_errors(history: History) -> Floats:
    """How far the series has been from itself, at each of some lags, over the longer past."""
    hour, day, week = history.periods
    lags = np.array([1, 6, 36, hour, day, 2 * day, 4 * day, week, 2 * week])[None, :, None]
    ages = np.arange(256)[None, None] * max(2 * week // 256, 1) + np.arange(256) % 5
    changes = np.abs(history.at(ages + lags) - history.at(ages))
    return np.asarray(np.log(np.c_[mean(changes), mean(np.sqrt(changes)) ** 2] + 0.05) / 2)


def _spread(values: Floats) -> Floats:
    return np.stack(quantiles(values, 0, 0.1, 0.25, 0.5, 0.75, 0.9, 1), 1)


def _records(history: History) -> Floats:
    """The extremes of the whole history, and how those of its parts vary."""
    parts = history.values[:, :LEAST_READ].reshape(len(history.values), 16, -1)
    of_parts = np.stack([np.fmax.reduce(parts, 2), -np.fmin.reduce(parts, 2)], 1)
    low, middle, high = quantiles(history.values[:, :672], 0.1, 0.5, 0.9)
    usual = np.c_[middle, -middle], np.c_[high, -low]
    marks = np.stack([history.extremes, *quantiles(of_parts, 0.2, 0.5, 0.8), *usual], -1)
    return marks.clip(-FARTHEST, FARTHEST)


def _extremes(history: History, sides: list[Floats], lead: Floats) -> Floats:
    """Series x steps x (above, below) x how far some guesses, and the late past, have come."""
    ages = np.minimum(lead.astype(int)[:, None] * np.array([[1], [3], [8]]), LEAST_READ - 1)
    late = history.values[:, : ages.max() + 1]
    found = [
        np.concatenate(
            [np.fmax.accumulate(paths, 2), take(np.fmax.accumulate(back, 1), ages)], 1
        ).mT
        for paths, back in zip(sides, (late, -late), strict=True)
    ]
    return or_zero(np.stack(found, 2)).clip(-FARTHEST, FARTHEST)
