"""`auto` for a whole log, and for single jobs."""

import math
from collections.abc import Callable

import numpy as np

from loadseer.jobs.auto.evidence import NO_JOB, gather
from loadseer.jobs.auto.feedback import Feedback
from loadseer.jobs.auto.history import KIND, IndexedLog
from loadseer.jobs.auto.network import WEIGHTS, quantiles, weigh
from loadseer.jobs.log import JobLog
from loadseer.models.tasks import TimeLeft
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Floats, Ints

AT_ONCE = 192  # jobs; their features then fit in a processor's cache
MEDIAN = 0.5
HOLDS = 0.9  # the share of jobs that are to end within their limit
LOG_ODDS = np.log(HOLDS / (1 - HOLDS)) + np.arange(-6, 9) * 0.3
LEVELS = 1 / (1 + np.exp(-LOG_ODDS))  # from 0.6 to 0.99
TABLE = np.r_[MEDIAN, LEVELS]
NOMINAL = 6  # the place of HOLDS among the levels
PACE = 0.02  # levels moved by a miss
SLACK = 10  # levels' worth of misses or hits that are remembered beyond either end
Progress = Callable[[int, int], None]


class JobModel:
    def __init__(self, log: JobLog | IndexedLog, weights: Weights | None = None) -> None:
        self._history = log if isinstance(log, IndexedLog) else IndexedLog(log)
        self._log = self._history.log
        self._weights = weights or load_weights(WEIGHTS)

    def replay(self, rows: Ints, progress: Progress | None = None) -> tuple[Floats, Floats]:
        """Each job's median and limit as it was submitted. The limit learns from these jobs."""
        return self.median_and_limit(rows, self.table(rows, progress))

    def table(self, rows: Ints, progress: Progress | None = None) -> Floats:
        """Jobs x TABLE: quantiles of each job's runtime, as it was submitted."""
        return self.quantiles(rows, self._log.submit[rows], TABLE, progress)

    def median_and_limit(self, rows: Ints, table: Floats) -> tuple[Floats, Floats]:
        log, order = self._log, np.argsort(self._log.submit[rows], kind="stable")
        times = (column[rows[order]] for column in (log.submit, log.start, log.end))
        limits = calibrated(table[order, 1:], *times)
        return np.maximum(table[:, 0].round(), 1).astype(float), limits[np.argsort(order)]

    def time_left(self, rows: Ints, now: float) -> TimeLeft:
        """Of jobs that have started, and not ended, by `now`."""
        times = np.full(len(rows), now)
        totals = self.quantiles(rows, times, np.array([MEDIAN, HOLDS]))
        median, upper = np.maximum(totals.T - (now - self._log.start[rows]), 0)
        past_runs = self._history.timeline("end", *KIND).count(rows, times)
        return TimeLeft(rows, median, upper, past_runs)

    def like_jobs(self, row: int, now: float) -> tuple[Ints, Floats]:
        """The jobs behind an answer, weightiest first, each with its share of the weight."""
        marks = gather(self._history, np.array([row]), np.array([now]))
        counts = ~marks.passed
        weights = weigh(marks, self._weights) * counts
        cited = counts & (marks.like != NO_JOB) & (marks.like != row)
        rows, which = np.unique(marks.like[cited], return_inverse=True)
        shares = np.bincount(which, weights[cited], len(rows)) / weights.sum()
        order = np.argsort(-shares, kind="stable")
        return rows[order], shares[order]

    def quantiles(
        self, rows: Ints, now: Floats, levels: Floats, progress: Progress | None = None
    ) -> Floats:
        """Jobs x levels: runtimes in all, from what was known at each job's `now`."""
        table = np.empty((len(rows), len(levels)), np.float32)
        for first in range(0, len(rows), AT_ONCE):
            part = slice(first, first + AT_ONCE)
            marks = gather(self._history, rows[part], now[part])
            table[part] = quantiles(marks, weigh(marks, self._weights), levels)
            if progress:
                progress(min(part.stop, len(rows)), len(rows))
        return table


def calibrated(choices: Floats, submit: Floats, start: Floats, end: Floats) -> Floats:
    """A limit for each job, from its quantiles at LEVELS. Jobs are in order of submission."""
    feedback, limits = Feedback(len(LEVELS), NOMINAL, 1 - HOLDS, PACE, (SLACK, SLACK)), []
    times = zip(submit.tolist(), start.tolist(), end.tolist(), strict=True)
    for job, (now, begins, ends) in enumerate(times):
        limits.append(math.ceil(choices[job, feedback.place(now)]))
        feedback.watch(begins, ends, limits[-1])
    return np.array(limits, float)
