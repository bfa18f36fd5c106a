"""Simple forecasts of any length, from which the blend is made. Nothing here is learned.

A place counts steps from the newest value, which is at 0. Each guess is given for the CHECKED
places too, to be compared with what happened.
"""

import numpy as np

from loadseer.models.curve.history import LATE, LEAST_READ, History
from loadseer.models.curve.statistics import mean, quantiles
from loadseer.series.arrays import Floats, Ints

# Every one of the latest steps, and before them every fifth, which costs a third of them all.
SPARSE, DENSE = 36, 24
CHECKED = np.r_[1 - DENSE - 5 * np.arange(SPARSE, 0, -1), np.arange(1 - DENSE, 1)]
DAYS, WEEKS = 21, 8  # the most that are looked at
SMOOTHED = 6  # places on each side; so many more are needed ahead
RISES = 7  # that show a slope

Guesses = dict[str, Floats]  # each series x places, and NaN where the history does not say


def levels(history: History) -> Guesses:
    """Flat guesses, with one column each."""
    values = history.values
    low, middle, high = quantiles(values[:, None, :LATE], 0.1, 0.5, 0.9)
    rare_low, usual, rare_high = quantiles(values[:, None, :LEAST_READ], 0.01, 0.5, 0.99)
    return {
        "median_of_4": quantiles(values[:, None, :4], 0.5)[0],
        "late_low": low,
        "late_median": middle,
        "late_high": high,
        "rare_low": rare_low,
        "usual": usual,
        "rare_high": rare_high,
    }


def from_the_calendar(history: History, places: Ints) -> Guesses:
    periods = history.periods
    day_ages, week_ages = ages_of(places, periods.day, DAYS), ages_of(places, periods.week, WEEKS)
    days, weeks = history.at(day_ages), history.at(week_ages)
    low, lower, median, upper, high = quantiles(days, 0.08, 0.25, 0.5, 0.75, 0.92)
    least, of_seven, most = quantiles(days[..., :7], 0, 0.5, 1)
    low_week, median_week, high_week = quantiles(weeks, 0.1, 0.5, 0.9)
    at_this_level, in_proportion = _rescaled(history, places, day_ages[..., :7], periods.day)
    return {
        "median_hour": quantiles(history.at(ages_of(places, periods.hour, 12)), 0.5)[0],
        "yesterday": days[..., 0],
        "the_day_before": days[..., 1],
        "median_of_3_days": quantiles(days[..., :3], 0.5)[0],
        "least_of_7_days": least,
        "median_of_7_days": of_seven,
        "most_of_7_days": most,
        "mean_of_7_days": mean(days[..., :7]),
        "low_day": low,
        "lower_day": lower,
        "median_day": median,
        "upper_day": upper,
        "high_day": high,
        "smooth_7_days": smoothed(of_seven, 2),
        "smoother_days": smoothed((lower + median + upper) / 3, SMOOTHED),
        "last_week": weeks[..., 0],
        "low_week": low_week,
        "median_week": median_week,
        "high_week": high_week,
        "smooth_week": smoothed(median_week, 2),
        "day_at_this_level": at_this_level,
        "day_in_proportion": in_proportion,
        "week_at_this_level": _rescaled(history, places, week_ages[..., :4], periods.week)[1],
        **_what_followed(history, places, day_ages[..., :10], "days"),
        **_what_followed(history, places, week_ages[..., :5], "weeks"),
    }


def from_own_periods(history: History, places: Ints, lags: Floats) -> Guesses:
    """`lags` rates how much each earlier time was like the present, as `lags.describe` does."""
    longer = np.log(np.arange(1, lags.shape[2] + 1, dtype=np.float32))
    # By name: the feature, the shortest period, and how many cycles give the median.
    kinds = {"ripple": (0, 2, 7), "spikes": (2, 2, 3), "days": (7, 13, 3), "hours": (6, 25, 1)}
    found = {}
    for name, (feature, shortest, count) in kinds.items():
        rating = (lags[:, feature] - 0.03 * longer)[:, shortest - 1 :]
        period = shortest + rating.argmax(1)[:, None]
        found[f"repeat_of_{name}"] = quantiles(history.at(ages_of(places, period, count)), 0.5)[0]
    return found


def lines(places: Ints, slopes: Floats) -> Guesses:
    """Through the newest whole step, with the slopes over spans of 1 and 8 steps, and of a day."""
    columns = {"line_of_steps": 0, "line_of_hours": 2, "line_of_days": 3}
    return {name: slopes[:, [at]] * places.astype(np.float32) for name, at in columns.items()}


def rises(history: History) -> tuple[Floats, Floats]:
    """Series x spans x RISES: how the mean rose from span to span, newest first; and the spans."""
    _, day, week = history.periods
    spans = np.array([1, 3, 8, day, 3 * day, week])[None, :, None]
    means = history.means(spans * np.arange(RISES + 1), spans)
    return means[..., :-1] - means[..., 1:], spans[0, :, 0].astype(np.float32)


def ages_of(places: Ints, period: int | Ints, count: int) -> Ints:
    """Series x places x count: the same point of the latest cycles that are known."""
    newest = np.where(places > 0, -places % period, period - places)
    ages: Ints = newest[..., None] + np.asarray(period)[..., None] * np.arange(count)
    return ages


def _rescaled(history: History, places: Ints, ages: Ints, period: int) -> tuple[Floats, Floats]:
    """Each cycle moved from the mean of its period to the latest: by adding, and in proportion."""
    then, now = history.means(ages, period), history.means(np.maximum(-places, 0), period)
    shapes, zero = history.at(ages) - then, history.zero.astype(np.float32)
    shares = shapes / (np.abs(then - zero[..., None]) + 0.1)
    return now + quantiles(shapes, 0.5)[0], now + quantiles(shares, 0.5)[0] * (now - zero + 0.1)


def _what_followed(history: History, places: Ints, ages: Ints, name: str) -> Guesses:
    """The newest value, changed as the series changed from this point of earlier cycles."""
    changes = history.at(ages) - history.at(ages + places[..., None])
    found = quantiles(changes, 0.15, 0.5, 0.85)
    return dict(
        zip((f"{kind}_as_in_{name}" for kind in ("low", "rise", "high")), found, strict=True)
    )


def smoothed(values: Floats, reach: int) -> Floats:
    """Along the places that follow each other, with weights that fall as a bell does."""
    found = values.copy()
    dense = found[..., SPARSE:]
    for _ in range(reach):
        padded = np.concatenate([dense[..., :1], dense, dense[..., -1:]], -1)
        around = (padded[..., :-2] + dense + padded[..., 2:]) / 3
        np.copyto(dense, around, where=around == around)
    return found
