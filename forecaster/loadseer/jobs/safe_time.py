"""What `--time` to ask for: less than the request only where that is safe and worth it."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from loadseer.jobs.auto import risk
from loadseer.jobs.auto.history import AT_LIMIT, KIND, IndexedLog, overran
from loadseer.jobs.auto.predictor import AT_ONCE, Progress
from loadseer.jobs.times import slurm_time
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Floats, Ints

CONFIDENCE = 0.99
LEAST_CONFIDENCE = 0.5
ENOUGH = 3  # successes of the user's jobs of that name, before a request is shortened
LATEST = 10  # like jobs that are looked at
MARGIN = 1.1  # over the longest of them
SHORTEST = 600  # seconds; a slow node or file system can cost any job some minutes
ROOM = 1.5  # over a like job's runtime, where the request is too short for it
NO_REQUEST = 4  # times the longest like job stands in for a request
PRICE = 3600.0
PRICE_OF_LIMIT = 0.25
OF_NAME = risk.Source("verdict", ("user", "program"), 40)
NAMED = risk.Source("verdict", ("user", "program", "size"), LATEST)
UNNAMED = risk.Source("verdict", KIND, LATEST)


class Why(IntEnum):
    SHORTER = 0
    RISKY = 1
    THIN = 2
    LONGER = 3


class SafeTimes(NamedTuple):
    seconds: Floats  # NaN with neither a request nor a like job
    why: Ints
    risk: Floats  # of being killed by a shorter limit
    successes: Ints


def confidence_of(text: str) -> float:
    """
    >>> confidence_of("0.9"), confidence_of("95%")
    (0.9, 0.95)
    """
    text = str(text).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not LEAST_CONFIDENCE <= share < 1:
        raise ValueError(f"{text!r} is not from 0.5 to below 1; write it as 0.9 or 90%")
    return share


def safe_times(
    history: IndexedLog,
    rows: Ints,
    confidence: float = CONFIDENCE,
    progress: Progress | None = None,
    weights: Weights | None = None,
) -> SafeTimes:
    """For each job, from what was known as it was submitted."""
    weights, parts = weights or load_weights(risk.RISK_WEIGHTS), []
    for first in range(0, len(rows), AT_ONCE):
        parts.append(_safe_times(history, rows[first : first + AT_ONCE], confidence, weights))
        if progress:
            progress(min(first + AT_ONCE, len(rows)), len(rows))
    return SafeTimes(*map(np.concatenate, zip(*parts, strict=True)))


def explained_time(history: IndexedLog, row: int, confidence: float) -> tuple[float, str]:
    """One job's time, and a sentence that says why."""
    seconds, why, chance, successes = (
        column.item() for column in safe_times(history, np.array([row]), confidence)
    )
    request = history.log.requested[row]
    count = f"{successes or 'no'} like job{'s have' if successes > 1 else ' has'} succeeded"
    if why == Why.LONGER:
        text = (
            "The request may be too short: like jobs timed out, or took longer. A timeout does not "
            "show how much more a job needs, so this is a guess. Check the partition's limit."
        )
    elif math.isnan(seconds):
        text = f"No --time is advised, since there is no request and {count}. Give --requested."
    elif why == Why.SHORTER:
        text = (
            f"The chance that the job needs more than {slurm_time(seconds)} "
            f"is {'under 0.1%' if chance < 0.001 else f'about {chance:.1%}'}."
        )
    elif math.isnan(request):
        text = f"With no request to go by, this is {NO_REQUEST} times the longest like job."
    elif why == Why.THIN:
        text = (
            f"Keep the request: {count}, and it takes {ENOUGH} to advise less. "
            "A crash or a cancellation does not show that a job is short."
        )
    else:
        text = (
            "Keep the request: a shorter limit would save too little for the risk of being killed. "
            "If the job checkpoints, a lower --confidence takes more risk."
        )
    return seconds, text


def _safe_times(history: IndexedLog, rows: Ints, confidence: float, weights: Weights) -> SafeTimes:
    log, jobs = history.log, np.arange(len(rows))
    like, of_name = _like_jobs(history, rows), risk.needs(history, OF_NAME, rows)
    successes = (of_name.exists & ~of_name.timed_out).sum(axis=1)
    longest = np.where(like.exists[:, 0], like.seconds.max(axis=1), of_name.seconds.max(axis=1))
    stand_in = _rounded(np.maximum(NO_REQUEST * longest, SHORTEST))
    request = np.where(np.isnan(log.requested[rows]), stand_in, log.requested[rows])

    limits = _rounded(np.maximum(request[:, None] * risk.SHARES, SHORTEST))
    chances = risk.risks(risk.features(history, rows, request, limits), weights)
    # Whatever the network says, the latest like jobs must fit. Fewer count at a low confidence.
    counted = min(max(round(LATEST * (1 - CONFIDENCE) / (1 - confidence)), 1), LATEST)
    needed = like.seconds * np.where(like.timed_out, risk.AFTER_TIMEOUT, MARGIN)
    allowed = (limits >= needed[:, :counted].max(axis=1, keepdims=True)) & (
        chances <= 1 - confidence
    )
    cost = chances / (1 - confidence) * (PRICE + PRICE_OF_LIMIT * limits)
    gain = np.where(allowed, request[:, None] - limits - cost, 0)
    best = gain.argmax(axis=1)

    longer = _longer_time(like, log.requested[like.like], request)
    why = np.select(
        [longer > 0, successes < ENOUGH, gain[jobs, best] <= 0],
        [Why.LONGER, Why.THIN, Why.RISKY],
        Why.SHORTER,
    )
    seconds = np.where(why == Why.SHORTER, limits[jobs, best], np.maximum(request, longer))
    seconds[np.isnan(log.requested[rows]) & (longest == 0)] = np.nan
    return SafeTimes(seconds, why, chances[jobs, best], successes)


def _like_jobs(history: IndexedLog, rows: Ints) -> risk.Needs:
    """The user's latest of that name and size. Without names, the request tells jobs apart."""
    log = history.log
    named, unnamed = (risk.needs(history, source, rows) for source in (NAMED, UNNAMED))
    none_asked = ~unnamed.exists[:, 0] & np.isnan(log.requested[named.like[:, 0]])
    by_name = ((log.name[rows] != "") | none_asked)[:, None]
    return risk.Needs(*(np.where(by_name, *pair) for pair in zip(named, unnamed, strict=True)))


def _longer_time(like: risk.Needs, their_request: Floats, request: Floats) -> Floats:
    """Where the request would not do for the last like job or for half of them; elsewhere 0."""
    request = request[:, None]
    # A job that ended just past this same request only shows the scheduler's grace.
    took_longer = np.where(
        their_request == request, overran(like.seconds, request), like.seconds > request
    )
    killed_at = np.fmin(like.seconds, their_request)
    too_long = np.where(like.timed_out, killed_at >= AT_LIMIT * request, took_longer)
    needed = np.where(like.timed_out, risk.AFTER_TIMEOUT * killed_at, ROOM * like.seconds)
    often = too_long[:, 0] | (2 * too_long.sum(axis=1) >= like.exists.sum(axis=1))
    return _rounded((needed * too_long).max(axis=1) * often)


def _rounded(seconds: Floats) -> Floats:
    """Up to five minutes."""
    return 300 * np.ceil(seconds / 300)
