"""The runtimes that a job might have, each with the features that say how much it should count.

Most of these marks are like jobs' runtimes, or their ages if they still run. The rest are rungs of
ladders, so that there is an answer where no like job gives one. The bare figures were chosen by
trial: a divisor brings a feature near 1, and a factor in tanh sets what counts as a difference.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loadseer.jobs.auto.history import AT_LIMIT, Features, IndexedLog, log_time
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.calendar import DAY

RUNGS = np.geomspace(15, 5 * DAY, 9)
RUNGS_OF_REQUEST = np.array([0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 0.95, 1.003, 1.5, 3])
RUNGS_OF_AGE = np.array([1.03, 1.15, 1.4, 2, 3.5, 8])
NO_JOB = -1


@dataclass(frozen=True)
class Marks:
    """Jobs x marks, shortest first. Features lie along a first axis, which numpy fills fastest."""

    seconds: Floats
    like: Ints  # the row of the log that a mark comes from, or NO_JOB
    running: Bools  # the mark only says that a like job has got this far
    passed: Bools  # the job is already this old
    of_marks: Floats  # features x jobs x marks
    of_job: Floats  # features x jobs

    @property
    def exists(self) -> Bools:
        return self.seconds > 0

    @property
    def ends(self) -> Bools:
        """Where the job could end."""
        return ~self.running & ~self.passed


def gather(history: IndexedLog, rows: Ints, now: Floats) -> Marks:
    """Of what was known at `now`, which is no earlier than each job's submission."""
    log, pools = history.log, history.pools
    drawn = [pool.timeline.latest(rows, now, pool.size, pool.reach) for pool in pools]
    like, exists = (np.hstack(part) for part in zip(*drawn, strict=True))
    jobs_in_pools = np.log1p([pool.timeline.count(rows, now) for pool in pools]) / 4
    sizes = [pool.size for pool in pools]

    job, now = rows[:, None], now[:, None]
    running = exists & (log.end[like] > now)
    elapsed = exists * np.where(running, now - log.start[like], history.runtime[like])
    scale = log.requested[job] / log.requested[like]
    scaled = np.repeat([pool.scaled for pool in pools], sizes) & ~np.isnan(scale)

    age = np.maximum(now - log.start[job], 0)
    longest = elapsed.max(axis=1, keepdims=True)
    oldest = np.where(age > 0, age, (elapsed * running).max(axis=1, keepdims=True))
    ladders = [
        np.ones_like(age) * RUNGS,
        np.where(np.isnan(log.requested[job]), longest, log.requested[job]) * RUNGS_OF_REQUEST,
        oldest * RUNGS_OF_AGE,
    ]
    seconds = np.hstack([np.where(scaled, elapsed * scale, elapsed), *ladders])
    order = _shortest_first(seconds)
    flat = order + np.arange(len(rows))[:, None] * order.shape[1]

    def in_order(of_like: NDArray[Any], of_rungs: float) -> NDArray[Any]:
        whole = np.full(order.shape, of_rungs, of_like.dtype)
        whole[:, : of_like.shape[1]] = of_like
        ordered: NDArray[Any] = whole.take(flat)
        return ordered

    seconds, like = seconds.take(flat), in_order(np.where(exists, like, NO_JOB), NO_JOB)
    running, elapsed = in_order(running, False), in_order(elapsed, 0)
    origins = _origins((*sizes, *(ladder.shape[1] for ladder in ladders))).take(order, axis=1)
    of_length = _of_length(history, job, seconds, age, oldest).values()
    is_job = like != NO_JOB
    of_like = _of_like_job(history, job, now, np.where(is_job, like, job), running, elapsed)
    blocks = [part.reshape(-1, *order.shape) for part in (origins, *of_length, *of_like.values())]
    of_marks = np.concatenate(blocks, dtype=np.float32)
    of_marks[len(origins) + len(of_length) :] *= is_job.astype(np.float32)

    ages = np.hstack([age > 0, log_time(np.hstack([age, oldest, longest]))]).T
    of_job = [history.traits[:, rows], history.setting[:, rows], jobs_in_pools, ages]
    return Marks(seconds, like, running, seconds <= age, of_marks, np.vstack(of_job, dtype="f4"))


def _shortest_first(seconds: Floats) -> Ints:
    """A stable argsort of each row, several times faster: the place rides in a key's low bits."""
    keys = seconds.astype(np.float32).view(np.int32).astype(np.int64) << 8
    order: Ints = np.sort(keys | np.arange(seconds.shape[1]), axis=1) & 0xFF
    return order


@cache
def _origins(sizes: tuple[int, ...]) -> Floats:
    """Features x marks: which pool or ladder each is from, and how far down."""
    rank = np.concatenate([np.arange(size) for size in sizes])
    which = np.eye(len(sizes)).repeat(sizes, axis=1)
    return np.vstack([which, np.log1p(rank) / 2, rank == 0], dtype=np.float32)


def _of_length(
    history: IndexedLog, job: Ints, seconds: Floats, age: Floats, oldest: Floats
) -> Features:
    """How each mark compares with the job's yardsticks, and with the marks beside it."""
    own = dict(zip(history.trait_names, history.traits[:, job], strict=True))
    length = log_time(seconds)
    of_request = (length - own["request"]) * ~np.isnan(history.log.requested[job])
    gaps = np.tanh(30 * np.diff(length, axis=1, prepend=np.float32(-9), append=np.float32(9)))
    return {
        "length": length,
        "over_request": of_request,
        "side_of_request": np.tanh(30 * of_request),
        "over_last_runtime": np.tanh(4 * (length - own["last_runtime"])),
        "over_last_like_runtime": np.tanh(4 * (length - own["last_like_runtime"])),
        "over_time_since_submit": np.tanh(4 * (length - own["since_submit"])),
        "over_oldest_running": np.tanh(4 * (length - log_time(oldest))),
        "passed": seconds <= age,
        "gap_to_shorter": gaps[:, :-1],
        "gap_to_longer": gaps[:, 1:],
    }


def _of_like_job(
    history: IndexedLog, job: Ints, now: Floats, like: Ints, running: Bools, elapsed: Floats
) -> Features:
    """How each mark's own job went, how recent it is, and how like this one."""
    log, traits = history.log, history.traits.take(like, axis=1)
    trait = history.trait_names.index
    length, request = log_time(elapsed), log.requested[like]
    over_request = (length - traits[trait("request")]) * ~np.isnan(request)
    surprise = np.abs(length - traits[trait("last_like_runtime")])
    same_labels = history.labels.take(like, axis=1) == history.labels[:, job]  # the user's is first
    apart = (log.submit[job] - log.submit[like]).astype(np.float32)
    turns_apart = np.abs(history.turn[job] - history.turn[like]).astype(np.float32)
    difference = np.subtract(history.traits[:, job], traits, out=traits)
    return {
        "running": running,
        "failed": ~running & log.failed[like],
        "ran_out": elapsed > AT_LIMIT * request,
        "over_its_request": over_request,
        "surprise": np.tanh(4 * surprise),
        "since_its_end": log_time(np.maximum(now - log.end[like], 0)),
        "submitted_apart": log_time(np.abs(apart)),
        "users_jobs_between": np.log(1 + turns_apart) / 3 * same_labels[0],
        "same_time_of_day": np.cos(apart * (2 * np.pi / DAY)),
        "asks_for_longer": np.tanh(3 * difference[trait("request")]),
        "asks_for_more_cpus": np.tanh(3 * difference[trait("cpus")]),
        "same_labels": same_labels,
        "traits_apart": np.tanh(2 * np.abs(difference, out=difference), out=difference),
    }
