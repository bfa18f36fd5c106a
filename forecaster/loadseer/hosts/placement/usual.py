"""A host's usual load in each hour of the week, for jobs that outlast the forecast."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np

from loadseer.hosts.outlook import HostOutlook
from loadseer.series.arrays import Floats, Ints, ratio
from loadseer.series.calendar import HOUR

WEEK_HOURS = 168
HOURS = 2 * WEEK_HOURS  # of history that are read
MOST_SAMPLES = 12  # in an hour
FINGERPRINT_VALUES = 32
BATCH = 256


def usual_weeks(hosts: Sequence[HostOutlook], hour: int) -> Floats:
    """Hosts x (usual, high) x the 168 hours from this one, since 1970. NaN where none is known."""
    known, places = _cache(hour), _places(hour, hosts[0].step)
    first, last = int(places[0]), int(places[-1])
    marks = [_fingerprint(host, first, last) for host in hosts]
    found = [known.get(host.history.host.key, (None, None)) for host in hosts]
    weeks = np.empty((len(hosts), 2, WEEK_HOURS), np.float32)
    missing = []
    for row, (mark, week) in enumerate(found):
        if mark == marks[row]:
            weeks[row] = week
        else:
            missing.append(row)
    for skipped in range(0, len(missing), BATCH):
        rows = missing[skipped : skipped + BATCH]
        weeks[rows] = _weeks(np.array([_samples(hosts[row], places) for row in rows]))
        known |= {hosts[row].history.host.key: (marks[row], weeks[row].copy()) for row in rows}
    return weeks


@lru_cache(maxsize=1)
def _cache(hour: int) -> dict[Hashable, tuple[Hashable, Floats]]:
    """Only whole hours are read, so a host's week holds until the next, or until history comes."""
    return {}


def _places(hour: int, step: int) -> Ints:
    """Equally many steps for each of the hours before this one."""
    each = min(max(HOUR // step, 1), MOST_SAMPLES)
    ends = (hour - HOURS) * HOUR + np.arange(1, HOURS * each + 1) * HOUR // each
    return np.asarray(-(-ends // step))


def _fingerprint(host: HostOutlook, first: int, last: int) -> Hashable:
    series = host.history.series(host.overload_signal)
    read = series.values[max(first - series.first, 0) : max(last + 1 - series.first, 0)]
    some = read[:: len(read) // FINGERPRINT_VALUES + 1].tobytes()
    return host.step, max(first, series.first), len(read), hash(some), host.history.ignored


def _samples(host: HostOutlook, places: Ints) -> Floats:
    series = host.history.series(host.overload_signal)
    samples: Floats = series.window(int(places[0]), int(places[-1]))[places - places[0]]
    for since, until in host.history.ignored.spans:
        samples[(places * host.step >= since) & ((places - 1) * host.step < until)] = np.nan
    return samples


def _weeks(samples: Floats) -> Floats:
    """Three guesses at each hour: a week ago, two weeks ago, and the median of the last 7 days.

    The middle one is usual. So a daily or a weekly job is, and one bad day is not.
    """
    in_hours = samples.reshape(len(samples), HOURS, -1)
    ones = np.ones(in_hours.shape[2], np.float32)
    is_known = ~np.isnan(in_hours)
    means = ratio(np.where(is_known, in_hours, 0) @ ones, is_known @ ones)
    weeks = means.reshape(-1, 2, WEEK_HOURS)
    days = np.sort(weeks[:, 1].reshape(-1, 7, 24), axis=1)  # NaN sorts last
    count = np.isfinite(days).sum(axis=1, keepdims=True)
    middle = np.concatenate([np.maximum(count - 1, 0) // 2, count // 2], axis=1)
    daily = np.tile(np.take_along_axis(days, middle, axis=1).mean(axis=1), 7)
    older, newer = (np.where(np.isnan(week), daily, week) for week in weeks.swapaxes(0, 1))
    lower, higher = np.fmin(older, newer), np.fmax(older, newer)
    return np.stack([np.fmin(np.fmax(daily, lower), higher), np.fmax(daily, higher)], axis=1)
