"""The predictors that are one rule each. Every one gives seconds for each job."""

from typing import NamedTuple

import numpy as np

from loadseer.jobs.log import JobLog, labels
from loadseer.jobs.timeline import Timeline
from loadseer.series.arrays import Floats, Ints

FIRST_GUESS = 3600.0  # with no request and no past
ALEA_JOBS = 5


class Recent(NamedTuple):
    """What a rule reads of some jobs: their requests, and their users' last jobs, or NaN."""

    request: Floats
    runtimes: Floats  # jobs x ALEA_JOBS, the last to end first
    requests: Floats

    @classmethod
    def of(cls, log: JobLog, user_ends: Timeline, rows: Ints) -> "Recent":
        past, exists = user_ends.latest(rows, log.submit[rows], ALEA_JOBS)
        runtimes = np.where(exists, log.runtime[past], np.nan)
        return cls(log.requested[rows], runtimes, log.requested[past])

    @classmethod
    def of_all(cls, log: JobLog) -> "Recent":
        return cls.of(log, Timeline.of_ends(log, labels(log.user)), np.arange(len(log)))


def requested(recent: Recent) -> Floats:
    return np.where(np.isnan(recent.request), FIRST_GUESS, recent.request)


def alea(recent: Recent) -> Floats:
    """The request, times the largest share of theirs that the user's last five jobs used."""
    by_share = recent.request * np.fmax.reduce(recent.runtimes / recent.requests, axis=1)
    longest = np.fmax.reduce(recent.runtimes, axis=1)
    return _capped(recent, np.where(np.isnan(recent.request), longest, by_share))


def last2(recent: Recent) -> Floats:
    """The mean of the user's last two jobs (Tsafrir, Etsion and Feitelson's rule)."""
    last, before = recent.runtimes.T[:2]
    return _capped(recent, np.where(np.isnan(before), last, (last + before) / 2))


RULES = {"requested": requested, "alea": alea, "last2": last2}


def alea_published(log: JobLog) -> Floats:
    """As the published table was made: from the five rows above, whether they had ended or not."""
    rows = np.arange(len(log))
    request = as_written(log.requested)
    by_row = Timeline(labels(log.user), rows + 0.5, np.ones(len(log), bool))
    above, exists = by_row.latest(rows, rows.astype(float), ALEA_JOBS)
    share = np.where(exists, (as_written(log.runtime) / request)[above], -np.inf).max(axis=1)
    return request * np.where(exists[:, 0], share, 1)


def as_written(values: Floats) -> Floats:
    """With SWF's -1 for unknown."""
    return np.where(np.isnan(values), -1, values)


def _capped(recent: Recent, guess: Floats) -> Floats:
    return np.where(np.isnan(guess), requested(recent), np.fmin(guess, recent.request))
