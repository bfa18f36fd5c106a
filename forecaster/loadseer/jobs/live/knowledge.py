"""All that is worked out from what is known of a cluster: the adviser, and the outlook."""

import math
from dataclasses import dataclass, replace

import numpy as np

from loadseer.jobs.advice import Adviser
from loadseer.jobs.live.feed import Cluster
from loadseer.jobs.live.history import NO_JOBS
from loadseer.jobs.live.outlook import LEVELS, QueueOutlook, look_ahead
from loadseer.jobs.live.queue import Queue
from loadseer.jobs.log import Job, JobLog
from loadseer.series.arrays import Floats, Ints


@dataclass(frozen=True)
class Knowledge:
    cluster: Cluster
    adviser: Adviser | None = None
    outlook: QueueOutlook | None = None
    time: float = math.nan  # up to which the adviser knows both what has ended and what runs

    def after(self, cluster: Cluster) -> "Knowledge":
        """An old queue is not planned again: its outlook stays as it was."""
        before = self.cluster
        same_jobs = cluster.ended is before.ended and cluster.queue is before.queue
        if same_jobs and cluster.partitions == before.partitions:
            return replace(self, cluster=cluster)
        ended = cluster.ended or NO_JOBS
        queue = _with_news_of_ends(cluster.queue or Queue(0, []), ended)
        unfinished = np.array([not listed.leaving for listed in queue.rows], bool)
        jobs = JobLog.of(_as_in_history(queue, ended), written=queue.time)
        log = ended.plus(jobs.take(unfinished))
        adviser = Adviser(log, self.adviser)

        def runtimes(rows: Ints) -> Floats:
            table, asked = np.zeros((len(rows), len(LEVELS))), unfinished[rows]
            in_log = len(ended) + unfinished.cumsum()[rows[asked]] - 1
            table[asked] = adviser.quantiles(in_log, np.full(len(in_log), queue.time), LEVELS)
            return table

        outlook = self.outlook
        if cluster.queue and cluster.queue_is_current:
            outlook = look_ahead(queue, runtimes, log, cluster.partitions)
        if cluster.ended is None:
            return Knowledge(cluster, None, outlook)
        return Knowledge(cluster, adviser, outlook, min(cluster.ended_time, queue.time or math.inf))


def _with_news_of_ends(queue: Queue, ended: JobLog) -> Queue:
    """A job may have ended since the queue was listed. One that is requeued is submitted anew."""
    ids = {listed.job.id for listed in queue.rows}
    over = ended.take(np.array([job_id in ids for job_id in ended.id], bool))
    submitted = dict(sorted(zip(over.id, over.submit.tolist(), strict=True)))
    rows = []
    for listed in queue.rows:
        if listed.job.submit > submitted.get(listed.job.id, -np.inf):
            rows.append(listed)
        elif listed.started:
            rows.append(listed._replace(leaving=True))
    return Queue(queue.time, rows)


def _as_in_history(queue: Queue, ended: JobLog) -> list[Job]:
    """squeue words a request for memory otherwise than sacct, so the last like job's is taken."""
    jobs = [listed.job for listed in queue.rows]
    names = {job.name for job in jobs if not job.detail}
    like = ended.take(np.array([name in names for name in ended.name], bool))
    detail_of = dict(
        zip(zip(like.user, like.name, like.cpus, strict=True), like.detail, strict=True)
    )
    return [
        job._replace(detail=job.detail or detail_of.get((job.user, job.name, job.cpus), ""))
        for job in jobs
    ]
