"""The queue as a log shows it, where later rows may outdate the row of an array."""

import itertools
import re

import numpy as np

from loadseer.jobs import arrays
from loadseer.jobs.live.queue import MAX_PLANNED, Listed, Queue, count_of
from loadseer.jobs.log import JobLog

PASSED_OVER_AFTER = 120  # seconds of waiting, by which a scheduler has looked at a job
_ARRAY = re.compile(r"(?<![^|])\d+_\[[^|]*")


def cancelled_arrays(text: str) -> set[str]:
    """The reader skips their rows, so an earlier row would go on saying that they wait."""
    found, end = set(), 0
    while (bracket := text.find("_[", end)) >= 0:
        end = text.find("\n", bracket) + 1 or len(text)
        line = text[text.rfind("\n", 0, bracket) + 1 : end].strip()
        if "|CANCELLED" in line and (array := _ARRAY.search(line)):
            found.add(array[0])
    return found


def queue_in(log: JobLog, cancelled: set[str]) -> Queue:
    now, unfinished = log.now, list(map(log.job, np.flatnonzero(np.isinf(log.end)).tolist()))
    latest = {job.id.partition("_[")[0]: job for job in unfinished}  # an array's list shrinks
    gone: set[str] = set()
    if any("_[" in job.id for job in unfinished):
        gone = {job_id for job_id in log.id if "[" not in job_id} | cancelled
        for listed in cancelled:
            if listed.partition("_")[0] in latest:
                gone.update(itertools.islice(arrays.tasks(listed), MAX_PLANNED))
    rows = []
    for job in latest.values():
        passed_over = job.start > now > job.submit + PASSED_OVER_AFTER
        if rest := _without(job.id, gone) if "_[" in job.id else job.id:
            rows.append(Listed(job._replace(id=rest), passed_over=passed_over))
    return Queue(now, rows)


def _without(listed: str, gone: set[str]) -> str:
    """An array's id without some of its tasks; empty if none is left."""
    if listed in gone:
        return ""
    if count_of(listed) > MAX_PLANNED:
        return listed
    rest = [task.partition("_")[2] for task in arrays.tasks(listed) if task not in gone]
    if len(rest) == count_of(listed):
        return listed
    return re.sub(r"(?<=\[)[^\]%]*", ",".join(rest), listed) if rest else ""
