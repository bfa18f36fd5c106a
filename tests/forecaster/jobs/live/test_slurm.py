"""What Slurm's commands are asked, and what comes of their answers."""

import itertools
import threading
import time
from datetime import UTC, datetime

import psutil
import pytest

from loadseer.jobs.live import commands
from loadseer.jobs.live.feed import Cluster
from loadseer.jobs.live.knowledge import Knowledge
from loadseer.jobs.live.slurm import Slurm
from loadseer_common.errors import UserError
from tests.forecaster.jobs.live.fakes import HEADER, FakeSlurm, accounted, history, queued
from tests.programs import eventually

DAY = 86400


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    return FakeSlurm(tmp_path, monkeypatch)


def rounds(timeout=30):
    """What is known after each round of questions."""
    knowledge = Knowledge(Cluster({}))
    for cluster in Slurm(period=0, timeout=timeout).follow(threading.Event()):
        yield (knowledge := knowledge.after(cluster))


@pytest.fixture(autouse=True)
def _whole_rounds(monkeypatch):
    monkeypatch.setattr("loadseer.jobs.live.slurm.PATIENCE", 60)


def reach(slurm):
    """How far back each call of sacct asked."""
    starts = (call.split()[call.split().index("-S") + 1] for call in slurm.calls("sacct"))
    return [slurm.now - datetime.fromisoformat(f"{one}Z").timestamp() for one in starts]


def test_jobs_are_expected_to_take_as_long_as_those_before_them(slurm):
    outlook = next(rounds()).outlook
    ((running, end),), ((waiting, start),) = outlook.ends, outlook.starts
    assert (running.id, waiting.id) == ("50", "51")
    assert end == start == pytest.approx(slurm.now + 360, abs=15)
    assert outlook.waits["main"] == pytest.approx(960, abs=60)


def test_a_job_that_outlives_its_estimate_gets_a_later_one(slurm):
    slurm.prints("squeue", queued(50, slurm.now, ran=1500))
    ((_, end),) = next(rounds()).outlook.ends
    assert slurm.now + 30 < end <= slurm.now + 2100 + 1


def test_sacct_is_asked_only_for_what_is_new_and_overlaps_count_once(slurm):
    known = rounds()
    assert len(next(known).cluster.ended) == 40
    slurm.prints("sacct", HEADER + history(slurm.now, 40) + accounted(50, slurm.now - 240, 230))
    knowledge = next(known)
    assert len(knowledge.cluster.ended) == 41
    assert reach(slurm) == pytest.approx([90 * DAY, 120], abs=30)
    assert knowledge.outlook.ends == []  # though squeue still lists it


def test_a_requeued_job_waits_again(slurm):
    slurm.prints("sacct", HEADER + accounted(51, slurm.now - 900, state="NODE_FAIL"))
    assert [job.id for job, _ in next(rounds()).outlook.starts] == ["51"]


@pytest.mark.parametrize("fault", ["echo down >&2; exit 1", "echo Usage", "sleep 60 & wait"])
def test_the_last_answers_stay_with_their_age_until_slurm_is_back(slurm, fault, caplog):
    known = rounds(timeout=1.5 if "sleep" in fault else 30)
    before = next(known)
    for name in ("sacct", "squeue"):
        slurm.does(name, fault.replace("& wait", f"& echo $! > {slurm.folder}/pid; wait"))
    during = next(known)
    assert (during.outlook, during.adviser, during.time) == (
        before.outlook,
        before.adviser,
        before.time,
    )
    assert during.cluster.sources == {
        name: (False, source.time) for name, source in before.cluster.sources.items()
    }
    assert caplog.text.count("its last answer stays") == 2
    if "sleep" in fault:
        eventually(lambda: has_ended(int((slurm.folder / "pid").read_text())))
    slurm.prints("sacct", HEADER)
    slurm.prints("squeue", "")
    after = next(known)
    assert (after.outlook.starts, len(after.cluster.ended)) == ([], 40)
    assert all(source.up for source in after.cluster.sources.values())


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_an_outage_of_sacct_leaves_no_gap(slurm, monkeypatch):
    clock = [slurm.now]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    known = rounds()
    for works in (True, False, True, True, True):
        slurm.does("sacct", f"exit {int(not works)}")
        next(known)
        clock[0] += 1000
    # The first answer after the outage may come before the database has caught up.
    assert reach(slurm) == [90 * DAY, 120, 120, 120, 120 - 2000]


def test_a_database_that_refuses_a_long_history_is_asked_for_less(slurm):
    earliest = datetime.fromtimestamp(slurm.now - 7 * DAY, UTC).strftime("%Y%m%d")
    refuse = "echo 'sacct: error: Too wide of a date range in query' >&2; exit 1"
    slurm.does(
        "sacct", f'if [ "$(echo "$5" | cut -c1-10 | tr -d -)" -lt {earliest} ]; then {refuse}; fi'
    )
    known = list(itertools.islice(rounds(), 5))
    assert [round(back / DAY) for back in reach(slurm)] == [90, 20, 5, 90, 0]
    assert [one.adviser is not None for one in known] == [False, False, True, True, True]
    assert all(one.outlook.starts for one in known)


def test_sacct_recovers_from_an_outage_that_is_longer_than_it_may_be_asked_for(slurm, monkeypatch):
    clock = [slurm.now]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    known = rounds()
    next(known)
    clock[0] += 8 * DAY
    slurm.does("sacct", "echo 'sacct: error: Too wide of a date range in query' >&2; exit 1")
    next(known), next(known)
    slurm.prints("sacct", HEADER)
    assert all(next(known).cluster.sources["sacct"].up for _ in range(3))
    assert [round(8 + back / DAY) for back in reach(slurm)[1:]] == [8, 5, 1, 1, 0]


def test_a_slow_sacct_does_not_keep_the_queue_back(slurm, monkeypatch):
    monkeypatch.setattr("loadseer.jobs.live.slurm.PATIENCE", 1)
    slurm.does("sacct", "sleep 60")
    feed = Slurm()
    cluster = next(feed.follow(threading.Event()))
    feed.close()
    assert (cluster.ended, len(cluster.queue.rows)) == (None, 2)


def test_the_callers_defaults_do_not_reach_the_commands(slurm, monkeypatch):
    given = {"SQUEUE_USERS": "bob", "SACCT_FORMAT": "jobid", "SLURM_TIME_FORMAT": "relative"}
    for name, value in (given | {"TZ": "Asia/Tokyo", "SLURM_CONF": "/etc/other.conf"}).items():
        monkeypatch.setenv(name, value)
    next(rounds())
    seen = (slurm.folder / "squeue.env").read_text().splitlines()
    assert {"SLURM_TIME_FORMAT=%s", "TZ=UTC0", "SLURM_CONF=/etc/other.conf"} <= set(seen)
    assert not [line for line in seen if line.startswith(("SQUEUE_", "SACCT_"))]


def test_sinfo_gives_the_size_of_a_partition_and_may_fail(slurm):
    slurm.prints("squeue", queued(50, slurm.now, ran=240))
    slurm.does("sinfo", "exit 1")
    known = rounds()
    assert next(known).outlook.waits["main"] == pytest.approx(360, abs=30)
    slurm.prints("sinfo", "main|n1|8/0/0/8|up\nmain|n2|0/8/0/8|up\n")
    assert next(known).outlook.waits == {"main": 0}


def test_of_a_huge_answer_the_latest_rows_are_kept(slurm, monkeypatch):
    monkeypatch.setattr(commands, "MAX_BYTES", 3 * len(accounted(40, slurm.now)) + 9)
    assert list(next(rounds()).cluster.ended.id) == ["38", "39", "40"]


def test_without_slurm_the_cure_is_named(slurm):
    (slurm.folder / "squeue").unlink()
    with pytest.raises(UserError, match=r"cannot find squeue; .* or give a LOG"):
        Slurm()
