"""The chance that a job needs longer than each of some limits, all shorter than its request.

Only a success says that a job can be short. A timeout says that it is longer than it ran, and a
job that crashed, was cancelled or still runs says that it is at least as long as it got.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadseer.jobs.auto.history import AT_LIMIT, KIND, NEVER, Event, IndexedLog, log_time
from loadseer.models.weights import Weights
from loadseer.series.arrays import Bools, Floats, Ints

RISK_WEIGHTS = Path(__file__).with_name("risk.npz")
SHARES = np.r_[
    0.01, 0.02, 0.03, np.geomspace(0.045, 0.4, 11), 0.48, 0.56, 0.64, 0.72, 0.8, 0.88, 0.95
]  # of the request
AFTER_TIMEOUT = 2  # a job that timed out is taken to need this many times as long
HALF_LIVES = (2, 12, np.inf)  # in jobs
QUANTILES = [0, 7, 11, 15]  # places in the runtime model's table: 0.5, 0.9, 0.97 and 0.99


class Source(NamedTuple):
    event: Event
    alike: tuple[str, ...]
    size: int
    scaled: bool = False  # its jobs stand for the share of their request that they used


SOURCES = (
    Source("verdict", KIND, 60),
    Source("verdict", ("user", "program", "size"), 30),
    Source("verdict", ("user", "program"), 40),
    Source("verdict", ("user", "request"), 60),
    Source("verdict", ("user",), 100, scaled=True),
    Source("verdict", ("queue", "request"), 100),
    Source("start", KIND, 20),
    Source("start", ("user",), 30, scaled=True),
)


class Needs(NamedTuple):
    """Jobs x like jobs, the latest first."""

    like: Ints
    exists: Bools
    seconds: Floats  # how long each needed, at the least; 0 where there is none
    timed_out: Bools


def needs(history: IndexedLog, source: Source, rows: Ints) -> Needs:
    """As each job was submitted."""
    log, now = history.log, history.log.submit[rows]
    like, exists = history.timeline(source.event, *source.alike).latest(rows, now, source.size)
    seconds, timed_out = history.runtime.take(like), exists & history.ran_out.take(like)
    if source.event == "start":
        running = log.end.take(like) > now[:, None]
        seconds = np.where(running, now[:, None] - log.start.take(like), seconds)
        timed_out &= ~running
    seconds = np.where(exists, seconds, 0)
    if source.scaled:
        scale = log.requested[rows, None] / log.requested.take(like)
        seconds *= np.where(np.isnan(scale), 1, scale)
    return Needs(like, exists, seconds, timed_out)


class Evidence(NamedTuple):
    of_limits: Floats  # features x jobs x limits
    of_job: Floats  # features x jobs


def features(
    history: IndexedLog, rows: Ints, request: Floats, limits: Floats, table: Floats
) -> Evidence:
    """`table` is that of the runtime model. The weights hold only for these, in this order."""
    log, limits = history.log, limits.astype(np.float32)
    share, length = limits / request[:, None].astype(np.float32), np.log(limits)
    of_job = [log_time(request), np.log1p(np.fmax(log.cpus[rows], 1)) / 3]
    of_limits = [log_time(limits), np.log(share) / 2, 2 * share]
    for source in SOURCES:
        found = needs(history, source, rows)
        seconds = found.seconds.astype(np.float32)
        seconds[found.timed_out] *= AFTER_TIMEOUT
        of_limits += _longer_ones(source, found.exists, seconds, limits)
        longest = np.array([seconds[:, :count].max(axis=1) for count in (1, 8, None)])[..., None]
        margin = (length - np.log(longest + 1)) * (longest > 0)
        if source.event == "verdict":
            of_limits += [*np.tanh(2 * margin), *np.tanh(margin[1:] / 3)]
            of_job += _of_verdicts(history, rows, found, seconds)
        else:
            of_limits.append(np.tanh(2 * np.where(longest[2] > 0, margin[2], 9)))
    of_job += list(np.log1p([*history.unfinished(rows), history.place_in_burst[rows]]) / 2)
    margin = length - np.log(table.T[QUANTILES, :, None] + 1)
    of_limits += [*np.tanh(2 * margin), *(2 * np.tanh(margin / 3))]
    return Evidence(np.array(of_limits, np.float32), np.array(of_job, np.float32))


def _longer_ones(source: Source, exists: Bools, seconds: Floats, limits: Floats) -> list[Floats]:
    """How many of the like jobs needed more than each limit, and more than half of it."""
    recency = _recency(source.size)
    # Jobs that are no verdicts must not thin out the long ones.
    total = (
        (recency @ exists.T)[..., None] if source.event == "verdict" else np.ones((3, 1, 1), "f4")
    )
    by_age, rates = np.ascontiguousarray(seconds.T)[:, None], []
    for reach, which in ((limits, slice(None)), (limits / 2, slice(1, 2))):
        longer = (by_age > np.ascontiguousarray(reach.T)).reshape(source.size, -1)
        counts = (recency[which] @ longer.astype(np.float32)).reshape(-1, *reach.T.shape)
        rates += list(np.log((counts.transpose(0, 2, 1) + 0.1) / (total[which] + 0.2)) / 2)
    return rates


@cache
def _recency(count: int) -> Floats:
    """HALF_LIVES x like jobs."""
    weights: Floats = 0.5 ** (np.arange(count) / np.array(HALF_LIVES)[:, None])
    return weights.astype(np.float32)


def _of_verdicts(history: IndexedLog, rows: Ints, found: Needs, seconds: Floats) -> list[Floats]:
    """Their number and scatter, the last one's age, and how many used all of their request."""
    log, like, exists = history.log, found.like, found.exists
    count, length = exists.sum(axis=1, dtype="f4"), np.log(seconds + 60) * exists
    mean = length.sum(axis=1) / np.maximum(count, 1)
    spread = (np.abs(length - mean[:, None]) * exists).sum(axis=1) / np.maximum(count, 1)
    since = np.where(exists[:, 0], np.maximum(log.submit[rows] - log.end[like[:, 0]], 0), NEVER)
    used_all = exists & (history.runtime.take(like) > AT_LIMIT * log.requested.take(like))
    often = 2 * np.sqrt(used_all.sum(axis=1) / (count + 1))
    return [np.log1p(count) / 2, np.sqrt(spread), log_time(since), often]


def risks(evidence: Evidence, weights: Weights) -> Floats:
    """Jobs x limits. A shorter limit is never the safer one."""
    count, *shape = evidence.of_limits.shape
    first = weights["first"].T
    x: Floats = (first[:, :count] @ evidence.of_limits.reshape(count, -1)).reshape(-1, *shape)
    x += (first[:, count:] @ evidence.of_job + weights["first.bias"][:, None])[..., None]
    for name in ("second", "risk"):
        x = weights[name].T @ np.maximum(x, 0, out=x).reshape(len(x), -1)
        x += weights[f"{name}.bias"][:, None]
    chances = 0.5 + 0.5 * np.tanh(x.reshape(shape).astype(float) / 2)
    return np.maximum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
