"""Expected starts and ends, from squeue's rows, where every job's runtime is known."""

import numpy as np
import pytest

from loadseer.jobs.live import queue as queue_module
from loadseer.jobs.live.history import NO_JOBS
from loadseer.jobs.live.outlook import DRAWS, look_ahead
from loadseer.jobs.live.planner import CpuPool, Entry, play
from loadseer.jobs.live.queue import Queue
from loadseer.jobs.live.squeue import parse_partitions, parse_queue
from loadseer.jobs.simulation.easy import with_requests
from loadseer.jobs.simulation.workload import Workload
from loadseer.web import jobs_gauges
from loadseer_common.errors import UserError
from tests.exporter.fake_proc import Scrape
from tests.forecaster.jobs.live.fakes import queued
from tests.forecaster.jobs.logs import FIXTURES, job, log_of

NOW = 1798377894
ONE_NODE = "main|n1|8/0/0/8|up\ndebug|n1|8/0/0/8|up\n"


def row(job_id, **cells):
    return queued(job_id, NOW, **cells)


def outlook_of(*rows, sinfo=ONE_NODE, past=NO_JOBS, runtime=600):
    queue = Queue(NOW, parse_queue("".join(rows), NOW))
    partitions = parse_partitions(sinfo) if sinfo else {}
    return look_ahead(queue, lambda rows: np.full((len(rows), DRAWS), runtime), past, partitions)


def starts(*rows, **options):
    return {one.id: time - NOW for one, time in outlook_of(*rows, **options).starts}


def ends(*rows, **options):
    return {one.id: time - NOW for one, time in outlook_of(*rows, **options).ends}


def test_a_queue_recorded_from_a_real_slurm():
    outlook = outlook_of((FIXTURES / "squeue.txt").read_text())
    assert {one.id: (one.name, time - NOW) for one, time in outlook.ends} == {
        "4": ("a|b", 595),
        "5": ("two", 595),
        "6_0": ("arr", 595),
        "6_1": ("arr", 595),
    }
    expected = {f"6_{task}": 595 + 600 * (task // 2 - 1) for task in range(2, 10)}
    expected |= {"10": 595, "9": 2995, "12": 3595, "14": 10796}
    expected |= {f"15_{task}": 595 for task in (1, 5, 9, 13, 17)}
    assert {one.id: time - NOW for one, time in outlook.starts} == expected
    assert outlook.counts == {
        "main": {"running": 4, "waiting": 17, "blocked": 2},
        "debug": {"waiting": 1},
    }


def test_jobs_start_by_priority_and_then_in_order_of_submission():
    rows = row(1, ran=240), row(10), row(9), row(11, priority=500), row(12, submit=NOW - 99)
    assert starts(*rows) == {"11": 360, "12": 960, "9": 1560, "10": 2160}


def test_backfilling_goes_by_requests_as_the_scheduler_does():
    rows = row(1, ran=240, cpus=4), row(2), row(3, cpus=4, limit="2:00:00", reason="None")
    short = row(4, cpus=4, limit="5:00", reason="None")
    assert starts(*rows, short) == {"4": 0, "2": 360, "3": 960}


def test_the_planner_agrees_with_the_simulation():
    rng = np.random.default_rng(0)
    submits, runtimes = rng.exponential(300, 300).cumsum(), rng.uniform(10, 1000, 300)
    sizes, requests = rng.integers(1, 9, 300), runtimes * rng.uniform(1, 5, 300)
    jobs = [
        job(submit, runtime, cpus=cpus, requested=request)
        for submit, runtime, cpus, request in zip(submits, runtimes, sizes, requests, strict=True)
    ]
    entries = [Entry(one.requested, {}, one.cpus, (0,), one.submit) for one in jobs]
    simulated = with_requests(Workload.of(log_of(jobs), 8))
    assert (simulated.start > submits).mean() > 0.5
    assert play([CpuPool(8)], entries, runtimes) == pytest.approx(simulated.start)


@pytest.mark.parametrize(
    "cells",
    [
        {"reason": "JobHeldAdmin"},
        {"reason": "DependencyNeverSatisfied", "after": "afterok:7(failed)"},
        {"reason": "Dependency", "after": "afternotok:1(unfulfilled)"},
        {"reason": "ReqNodeNotAvail, Reserved for maintenance"},
        {"reason": "None", "state": "REQUEUE_HOLD"},
        {"reason": "QOSMaxCpuPerUserLimit", "user": "bob"},
        {"cpus": 64},
    ],
    ids=str,
)
def test_a_job_that_may_never_start_has_no_start_and_holds_up_only_its_dependants(cells):
    child = row(3, reason="Dependency", after="afterok:2(unfulfilled)")
    assert starts(row(1, ran=240), row(2, **cells), child, row(4)) == {"4": 360}


def test_a_job_follows_those_that_it_depends_on():
    small = {"cpus": 1, "reason": "Dependency"}
    chain = [row(n, after=f"afterany:{n - 1}(unfulfilled)", **small) for n in (2, 3)]
    single = row(4, after="singleton(unfulfilled)", **small)
    assert starts(row(1, ran=240, cpus=1), *chain, single) == {"2": 360, "3": 960, "4": 1560}


@pytest.mark.parametrize(
    ("reason", "user"), [("QOSMaxJobsPerUserLimit", "ada"), ("AssocGrpCpuLimit", "bob")]
)
def test_a_user_or_an_account_at_a_limit_waits_for_its_own_jobs(reason, user):
    limited = [row(n, cpus=1, reason=reason, user=user) for n in (3, 4, 5)]
    running = row(1, ran=100, cpus=1), row(2, ran=500, cpus=1)
    assert starts(*running, *limited) == {"3": 100, "4": 500, "5": 700}


def test_partitions_share_the_nodes_that_they_have_in_common():
    sinfo = "all|n1|8/0/0/8|up\nall|n2|0/8/0/8|up\ngpu|n1|8/0/0/8|up\noff|n3|0/0/8/8|up\n"
    rows = row(1, ran=240, partition="all"), row(2, partition="gpu")
    either = row(3, partition="gpu,all", reason="None")
    outlook = outlook_of(*rows, either, sinfo=sinfo)
    assert {one.id: time - NOW for one, time in outlook.starts} == {"2": 360, "3": 0}
    assert outlook.waits == {"all": 600, "gpu": 960}


def test_cpus_that_slurm_does_not_give_out_do_not_count():
    rows = row(1, ran=240, cpus=2), row(2, cpus=2), row(3, cpus=2, reason="Priority")
    assert starts(*rows) == {"2": 360, "3": 960}
    assert starts(row(2)) == {}


def test_without_sinfo_a_partition_is_as_large_as_it_has_been_full():
    past = log_of(job(NOW - 9000, 600, cpus=8, queue="main", requested=900) for _ in range(2))
    rows = row(1, ran=240), row(2, reason="None"), row(3, reason="None")
    assert starts(*rows, sinfo="", past=past) == {"2": 0, "3": 360}
    assert starts(row(1, ran=240), row(2, partition="debug"), sinfo="") == {"2": 360}
    assert outlook_of(sinfo="", past=past).waits == {"main": 0}


def test_ends_lie_ahead_and_within_the_limit():
    running = row(1, ran=60, limit="5:00"), row(2, ran=400, limit="5:00"), row(3, ran=900)
    unlimited = row(4, ran=60, limit="UNLIMITED")
    resumed = row(5, ran=100, start=NOW - 5000, submit=NOW - 5000)
    assert ends(*running, unlimited, resumed) == {"1": 240, "2": 200, "3": 1, "4": 540, "5": 500}


def test_suspended_and_completing_jobs_have_no_end_and_free_their_cpus():
    outlook = outlook_of(
        row(1, ran=9, state="SUSPENDED"), row(2, ran=9, state="COMPLETING"), row(3)
    )
    assert (outlook.ends, [time - NOW for _, time in outlook.starts]) == ([], [1])


def test_a_huge_array_is_counted_but_crowds_nobody_out_of_the_gauges(monkeypatch):
    monkeypatch.setattr(queue_module, "MAX_PLANNED", 50)
    monkeypatch.setattr(jobs_gauges, "MAX_JOBS", 5)
    rows = row(1, ran=240), row("2_[1-20]"), row(3, user='b"o\\b'), row("4_[1-4000000]")
    scrape = Scrape(jobs_gauges.render_outlook(outlook_of(*rows)).decode())
    shown = scrape.label_values("loadseer_job_expected_start_timestamp_seconds", "job_id")
    assert shown == ["2_1", "2_2", "2_3", "2_4", "3"]
    assert scrape.value("loadseer_jobs_over_cap", state="waiting") == 4_000_021 - 5
    assert scrape.value("loadseer_partition_jobs", partition="main", state="waiting") == 4_000_021
    assert not scrape.select("loadseer_partition_expected_wait_seconds")


def test_an_answer_that_is_no_queue_is_not_taken_for_an_empty_one():
    assert parse_queue("\n", NOW) == parse_queue("JOBID|USER\n", NOW) == []
    with pytest.raises(UserError, match="no list of jobs"):
        parse_queue("slurm_load_jobs error: Socket timed out\n", NOW)
