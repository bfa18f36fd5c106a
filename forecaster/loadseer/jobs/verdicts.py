"""What the successes and timeouts of a user's like jobs show about a request."""

import numpy as np

from loadseer.jobs.auto import risk
from loadseer.jobs.auto.history import ASPECTS, AT_LIMIT, KIND, IndexedLog, overran
from loadseer.series.arrays import Bools, Floats, Ints

ENOUGH = 3  # successes of the user's jobs of that name, before a request is shortened
VARIED, ENOUGH_OF_REQUEST = 12, 8  # names among 40 jobs; successes that then do for a new name
LATEST = 10  # like jobs that are looked at
SHORTEST = 600  # seconds; a slow node or file system can cost any job some minutes
ROOM = 1.5  # over a like job's runtime, where the request is too short for it
BLINK = 60  # seconds; a script may hide so quick a crash by exiting with 0

OF_NAME = risk.Source("verdict", ("user", "program"), 40)
OF_USER = risk.Source("end", ("user",), 40)
OF_REQUEST = risk.Source("verdict", ("user", "request"), LATEST)
NAMED = risk.Source("verdict", ("user", "program", "size"), LATEST)
OF_SIZE = risk.Source("verdict", ("user", "program", "size"), 100)
UNNAMED = risk.Source("verdict", KIND, LATEST)


def proof(history: IndexedLog, rows: Ints, like: risk.Needs) -> tuple[risk.Needs, Ints, Bools]:
    """The latest like jobs, how many have succeeded, and whether that is enough."""
    of_name, of_request, of_user = (
        risk.needs(history, source, rows) for source in (OF_NAME, OF_REQUEST, OF_USER)
    )
    successes, with_request = (
        (one.exists & ~one.timed_out).sum(axis=1) for one in (of_name, of_request)
    )
    # Where a user names most jobs anew, a new name says nothing, and the request stands for it.
    names = np.where(of_user.exists, history.labels[ASPECTS.index("program"), of_user.like], -1)
    varied = (np.diff(np.sort(names, axis=1), axis=1) != 0).sum(axis=1) >= VARIED
    tried = history.timeline("end", "user", "program").count(rows, history.log.submit[rows])
    by_request = varied & (tried < ENOUGH) & (with_request >= ENOUGH_OF_REQUEST)
    other = _either(by_request, of_request, risk.Needs._make(part[:, :LATEST] for part in of_name))
    # With no job of this size, the others of that name must fit. With no names, that is all of
    # a user's jobs, which says nothing.
    alone = like.exists[:, 0] | (history.log.name[rows] == "")
    return _either(alone, like, other), successes, (successes >= ENOUGH) | by_request


def _either(first_holds: Bools, first: risk.Needs, second: risk.Needs) -> risk.Needs:
    pairs = zip(first, second, strict=True)
    return risk.Needs(*(np.where(first_holds[:, None], *pair) for pair in pairs))


def latest(history: IndexedLog, rows: Ints) -> risk.Needs:
    """The user's latest of that name and size. Without names, the request tells jobs apart."""
    log = history.log
    named, unnamed = (risk.needs(history, source, rows) for source in (NAMED, UNNAMED))
    none_asked = ~unnamed.exists[:, 0] & np.isnan(log.requested[named.like[:, 0]])
    return _either((log.name[rows] != "") | none_asked, named, unnamed)


def longer_time(like: risk.Needs, their_request: Floats, request: Floats) -> Floats:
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
    return np.where(often & too_long.any(axis=1), rounded((needed * too_long).max(axis=1)), 0)


def least_times(history: IndexedLog, rows: Ints, like: risk.Needs) -> dict[str, Floats]:
    """By its cause, what a named job must be given whatever the risk network says; or 0."""
    log, jobs = history.log, np.arange(len(rows))
    same = risk.needs(history, OF_SIZE, rows)
    last_real = same.seconds[jobs, (same.seconds >= BLINK).argmax(axis=1)]
    fewer = log.cpus[like.like[:, 0]] / log.cpus[rows]
    causes = {
        "timeout": (like.timed_out[:, 0], np.inf),
        "fewer_cpus": (~same.exists[:, 0] & (fewer > 1), ROOM * fewer * like.seconds[:, 0]),
        "blinks": ((same.seconds[:, 0] < BLINK) & (last_real >= BLINK), ROOM * last_real),
    }
    named = log.name[rows] != ""
    return {cause: np.where(named & holds, least, 0) for cause, (holds, least) in causes.items()}


def rounded(seconds: Floats) -> Floats:
    """Up to five minutes."""
    limits: Floats = np.maximum(300 * np.ceil(seconds / 300), SHORTEST)
    return limits
