"""The gauges of `jobs serve`, named without their prefix. What is unknown is left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from loadseer.jobs.live.feed import Cluster
from loadseer.jobs.live.outlook import QueueOutlook
from loadseer.jobs.log import Job
from loadseer.web.exposition import Exposition, Sample

MAX_JOBS = 2_000  # series of expected starts, and as many of expected ends
MAX_PARTITIONS = 200
STATES = ("running", "waiting", "blocked")

JOBS_HELP = {
    "job_expected_end_timestamp_seconds": "When a running job is expected to end.",
    "job_expected_start_timestamp_seconds": "When a waiting job is expected to start.",
    "partition_expected_wait_seconds": "How long a typical job would wait if submitted now.",
    "partition_jobs": "Jobs that run, that wait for their turn, or that are blocked, as by a hold.",
    "jobs_over_cap": "Jobs whose expected start or end is left out to keep the series few.",
    "jobs_outlook_timestamp_seconds": "The time of the queue behind the expected starts and ends.",
    "jobs_in_history": "Ended jobs that the model knows.",
    "jobs_source_up": "1 if a source answered when it was last asked.",
    "jobs_source_timestamp_seconds": "The time of a source's last answer, or the latest in a log.",
}


def render_outlook(outlook: QueueOutlook | None) -> bytes:
    return _render(_outlook_samples(outlook)) if outlook else b""


def render_sources(cluster: Cluster) -> bytes:
    samples: list[Sample] = []
    for name, source in cluster.sources.items():
        samples.append(("jobs_source_up", {"source": name}, source.up))
        samples.append(("jobs_source_timestamp_seconds", {"source": name}, source.time))
    if cluster.ended is not None:
        samples.append(("jobs_in_history", {}, len(cluster.ended)))
    return _render(samples)


def _render(samples: Iterable[Sample]) -> bytes:
    text = Exposition(JOBS_HELP)
    for name, labels, value in samples:
        text.add(labels, [(name, {}, value)])
    return text.encoded()


def _outlook_samples(outlook: QueueOutlook) -> Iterator[Sample]:
    yield "jobs_outlook_timestamp_seconds", {}, outlook.time
    for event, state, times, unplanned in (
        ("end", "running", outlook.ends, 0),
        ("start", "waiting", outlook.starts, outlook.unplanned),
    ):
        for job, time in _fair_choice(times):
            labels = {"job_id": job.id, "user": job.user, "partition": job.queue}
            yield f"job_expected_{event}_timestamp_seconds", labels, round(time)
        yield "jobs_over_cap", {"state": state}, max(len(times) - MAX_JOBS, 0) + unplanned
    busiest = sorted(outlook.counts, key=lambda name: (-outlook.counts[name].total(), name))
    for name in busiest[:MAX_PARTITIONS]:
        if name in outlook.waits:
            yield "partition_expected_wait_seconds", {"partition": name}, round(outlook.waits[name])
        for state in STATES:
            yield "partition_jobs", {"partition": name, "state": state}, outlook.counts[name][state]


def _fair_choice(times: Sequence[tuple[Job, float]]) -> list[tuple[Job, float]]:
    """Users take turns, soonest job first, so that one's array cannot crowd out the others."""
    taken: Counter[str] = Counter()

    def turn(pair: tuple[Job, float]) -> int:
        taken[pair[0].user] += 1
        return taken[pair[0].user]

    return sorted(sorted(times, key=lambda pair: pair[1]), key=turn)[:MAX_JOBS]
