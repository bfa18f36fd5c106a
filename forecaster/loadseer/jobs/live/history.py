"""A log that grows, but not for ever."""

import numpy as np

from loadseer.jobs.log import JobLog
from loadseer.jobs.readers.any_format import merged

MAX_HISTORY = 200_000  # ended jobs
NO_JOBS = JobLog.of([])


def updated(log: JobLog, news: JobLog) -> JobLog:
    log = merged(log, news)
    ends = np.sort(log.end[np.isfinite(log.end)])
    return log.take(log.end >= ends[-MAX_HISTORY]) if len(ends) > MAX_HISTORY else log
