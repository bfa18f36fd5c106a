"""The chance that a job needs longer than each of some limits, all shorter than its request.

Only a success says that a job can be short. A timeout says that it is longer than it ran, and a
job that crashed, was cancelled or still runs says that it is at least as long as it got.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from loadseer.jobs.auto.history import AT_LIMIT, KIND, NEVER, Event, IndexedLog, log_time, ran_out
from loadseer.models.weights import Weights
from loadseer.series.arrays import Bools, Floats, Ints

RISK_WEIGHTS = Path(__file__).with_name("risk.npz")
SHARES = np.r_[np.geomspace(0.01, 0.4, 16), 0.5, 0.6, 0.7, 0.8, 0.9]  # of the request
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
    ended = exists & (log.end[like] <= now[:, None])
    ran = np.where(ended, history.runtime[like], now[:, None] - log.start[like])
    seconds, timed_out = np.where(exists, ran, 0), ended & ran_out(log, like)
    if source.scaled:
        scale = log.requested[rows, None] / log.requested[like]
        seconds *= np.where(np.isnan(scale), 1, scale)
    return Needs(like, exists, seconds, timed_out)


def features(
    history: IndexedLog, rows: Ints, request: Floats, limits: Floats, table: Floats
) -> Floats:
    """Jobs x limits x features. `table` is that of the runtime model."""
    log, limit = history.log, limits.astype(np.float32)[..., None]
    of_job = [log_time(request), np.log1p(np.fmax(log.cpus[rows], 1)) / 3]
    of_limit = [log_time(limit), np.log(limit / request[:, None, None]) / 2]
    of_limit.append(2 * limit / request[:, None, None])
    for source in SOURCES:
        like, exists, seconds, timed_out = needs(history, source, rows)
        seconds = (seconds * np.where(timed_out, AFTER_TIMEOUT, 1)).astype(np.float32)
        recency = 0.5 ** (np.arange(source.size)[:, None] / np.array(HALF_LIVES, np.float32))
        recency = recency.astype(np.float32)
        # Jobs that are no verdicts must not thin out the long ones.
        total = (exists @ recency)[:, None] if source.event == "verdict" else 1
        for reach, counts in ((limit, slice(None)), (limit / 2, slice(1, 2))):
            longer = (seconds[:, None] > reach) @ recency
            of_limit.append(np.log((longer + 0.1) / (total + 0.2))[..., counts] / 2)
        longest = np.stack([seconds[:, :count].max(axis=1) for count in (1, 8, None)], axis=1)
        margin = np.log(limit / (longest[:, None] + 1)) * (longest[:, None] > 0)
        if source.event == "verdict":
            of_limit += [np.tanh(2 * margin), np.tanh(margin[..., 1:] / 3)]
            count, length = exists.sum(axis=1), np.log(seconds + 60) * exists
            mean = length.sum(axis=1) / np.maximum(count, 1)
            spread = (np.abs(length - mean[:, None]) * exists).sum(axis=1) / np.maximum(count, 1)
            since = np.where(exists[:, 0], log.submit[rows] - log.end[like[:, 0]], NEVER)
            used_all = exists & (history.runtime[like] > AT_LIMIT * log.requested[like])
            of_job += [np.log1p(count) / 2, np.sqrt(spread), log_time(np.maximum(since, 0))]
            of_job.append(2 * np.sqrt(used_all.sum(axis=1) / (count + 1)))
        else:
            of_limit.append(np.tanh(2 * np.where(longest[:, None, 2:] > 0, margin[..., 2:], 9)))
    of_job += list(np.log1p([*history.unfinished(rows), history.place_in_burst[rows]]) / 2)
    margin = np.log(limit / (table[:, None, QUANTILES] + 1))
    of_limit += [np.tanh(2 * margin), 2 * np.tanh(margin / 3)]
    shared = np.array(of_job).T[:, None].repeat(limits.shape[1], axis=1)
    return np.concatenate([*of_limit, shared], axis=2, dtype=np.float32)


def risks(evidence: Floats, weights: Weights) -> Floats:
    """Jobs x limits. A shorter limit is never the safer one."""
    x = evidence.reshape(-1, evidence.shape[-1])
    for name in ("first", "second"):
        x = np.maximum(x @ weights[name] + weights[f"{name}.bias"], 0)
    log_odds = (x @ weights["risk"] + weights["risk.bias"]).reshape(evidence.shape[:2])
    chances = 0.5 + 0.5 * np.tanh(log_odds.astype(float) / 2)
    return np.maximum.accumulate(chances[:, ::-1], axis=1)[:, ::-1]
