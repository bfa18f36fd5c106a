"""Alerts beside what then happened, as whoever got them would see it."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadseer.backtesting.alerts.rule import Alert
from loadseer.hosts.alerting import KEEP_FIRING_FOR, stretches
from loadseer.series.arrays import Bools, Ints


class SeenEpisode(NamedTuple):
    start: int  # the first time at which the limit was seen to be passed
    end: int  # and the first at which it no longer was
    was_calm_before: bool


def episodes_of(times: Ints, is_past: Bools, step: int, least: int = 0) -> list[SeenEpisode]:
    """Of at least so many seconds. A lull that an alert would outlast does not end one.

    >>> episodes_of(300 * np.arange(9), np.array([0, 1, 0, 1, 1, 0, 0, 0, 0]) > 0, 300)
    [SeenEpisode(start=300, end=1500, was_calm_before=True)]
    """
    ends = np.minimum(np.r_[times[1:], times[-1:] + step], times + step)
    episodes: list[SeenEpisode] = []
    for first, stop in zip(*stretches(is_past), strict=True):
        start, end = int(times[first]), int(ends[stop - 1])
        if end - start < least:
            continue
        if episodes and start <= episodes[-1].end + KEEP_FIRING_FOR:
            episodes[-1] = episodes[-1]._replace(end=end)
        else:
            episodes.append(SeenEpisode(start, end, bool(first)))
    return episodes


class Tally(NamedTuple):
    """Of one limit of one host or series."""

    true_alerts: int
    false_alerts: int
    firing_seconds: int
    warnings: list[int]  # for each episode: how long before it an alert fired, or 0

    @property
    def notifications(self) -> int:
        return self.true_alerts + self.false_alerts


def tally(
    alerts: Sequence[Alert], episodes: Sequence[SeenEpisode], origins: Ints, horizon: int
) -> Tally:
    """An episode counts only if it began within the horizon of one of the calm `origins`."""
    ends, true_alerts = [episode.end for episode in episodes], 0
    for alert in alerts:
        if (following := bisect_left(ends, alert.first_origin + 1)) < len(episodes):
            promised_by = max(alert.last_origin + horizon, alert.resolved)
            true_alerts += episodes[following].start <= promised_by

    warnings, resolved = [], [alert.resolved for alert in alerts]
    for number, (start, _, was_calm_before) in enumerate(episodes):
        earliest = max(start - horizon, ends[number - 1]) if number else start - horizon
        before = origins[: origins.searchsorted(start)]
        if not (was_calm_before and len(before) and before[-1] >= earliest):
            continue
        near = alerts[bisect_left(resolved, earliest + 1) : bisect_left(resolved, start) + 1]
        fired = [one.fired for one in near if _warns(one, earliest, int(before[-1]), start)]
        warnings.append(start - max(min([start, *fired]), earliest))
    firing_seconds = sum(alert.resolved - alert.fired for alert in alerts)
    return Tally(true_alerts, len(alerts) - true_alerts, firing_seconds, warnings)


def _warns(alert: Alert, earliest: int, last_origin: int, start: int) -> bool:
    """What is left of an earlier episode's alert warns of nothing, unless it goes on for long."""
    if alert.resolved >= start or alert.last_origin >= last_origin:
        return True
    is_lasting = alert.last_origin >= earliest and alert.resolved >= (earliest + start) / 2
    return alert.fired >= earliest or is_lasting


@dataclass(frozen=True)
class AlarmScores:
    """Of the whole fleet, scaled up where a sample of it was replayed."""

    episodes: int
    foreseen: int
    median_warning_seconds: float
    true_alerts_per_week: float
    false_alerts_per_week: float
    notifications_per_week: float
    pages_per_week: float  # of LoadseerOverloadUnusual; NaN where that was not replayed
    firing_hours_per_week: float
    estimated: bool  # from origins that are more than a step apart


def alarm_scores(
    tallies: Sequence[Tally], weights: Sequence[float], weeks: float, pages: float, estimated: bool
) -> AlarmScores:
    """Each tally stands for as many hosts as its weight."""

    def weekly(counts: Sequence[float]) -> float:
        return float(np.dot(counts, weights) / weeks)

    warnings = np.array([warning for one in tallies for warning in one.warnings])
    shares = np.repeat(weights, [len(one.warnings) for one in tallies])
    warned, median = warnings > 0, math.nan
    if warned.any():
        median = np.quantile(warnings[warned], 0.5, weights=shares[warned], method="inverted_cdf")
    return AlarmScores(
        episodes=round(shares.sum()),
        foreseen=round(shares[warned].sum()),
        median_warning_seconds=float(median),
        true_alerts_per_week=weekly([one.true_alerts for one in tallies]),
        false_alerts_per_week=weekly([one.false_alerts for one in tallies]),
        notifications_per_week=weekly([one.notifications for one in tallies]),
        pages_per_week=pages / weeks,
        firing_hours_per_week=weekly([one.firing_seconds / 3600 for one in tallies]),
        estimated=estimated,
    )
