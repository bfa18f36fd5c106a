"""`loadseer jobs serve` on a real Slurm. Slurm is asked once a minute, so this takes four."""

import time

import pytest

from tests.deployment.slow.slurm import slurm
from tests.grafana.replay import Replay
from tests.integration.commands import sidecar
from tests.programs import assert_promtool_accepts, eventually
from tests.prometheus import prometheus, scrape_job

START = "loadseer_job_expected_start_timestamp_seconds"
END = "loadseer_job_expected_end_timestamp_seconds"
ADVICE = "/api/v1/jobs/advice"
# What a user's profile may hold. Each would change or empty the commands' output.
PROFILE = {
    "TZ": "Asia/Tokyo",
    "SLURM_TIME_FORMAT": "relative",
    "SQUEUE_USERS": "nobody",
    "SQUEUE_STATES": "CD",
    "SACCT_FORMAT": "jobid",
    "SINFO_PARTITION": "none",
}


def by_job(scrape, metric):
    return {one.labels["job_id"]: one.value for one in scrape.select(metric)}


def answering(server):
    return [one for one in server.scrape().select("loadseer_jobs_source_up") if one.value]


def test_it_follows_a_real_cluster_through_changes_and_an_outage(tmp_path):
    with slurm() as cluster:
        cluster.submit("sleep 20", "-J", "fit", "-t", "30", "--array=1-8")
        eventually(lambda: not cluster.states(), 120)
        long = cluster.submit("sleep 900", "-J", "a|b\nc", "-c", "6")
        array = cluster.submit("sleep 900", "-J", "sweep", "-t", "1-0", "--array=0-3%2")
        eventually(lambda: list(cluster.states().values()).count("RUNNING") == 3)
        wide = cluster.submit("true", "-c", "8", "-t", "10")
        both = cluster.submit("true", "-c", "8", "-t", "10", "-p", "main,debug")
        held = cluster.submit("true", "--hold")
        child = cluster.submit("true", "-t", "5", "-d", f"afterok:{wide}")
        later = cluster.submit("true", "-t", "5", "--begin=now+3days")
        eventually(lambda: "Resources" in cluster.run("squeue", "-ho", "%r"))

        with sidecar("jobs", "serve", env=cluster.env | PROFILE) as server:
            first, now = server.scrape_with("loadseer_jobs_in_history"), time.time()
            assert_promtool_accepts(first.text)
            assert first.value("loadseer_jobs_in_history") == 8
            ends, starts = by_job(first, END), by_job(first, START)
            assert set(ends) == {long, f"{array}_0", f"{array}_1"}
            assert set(starts) == {f"{array}_2", f"{array}_3", wide, both, child, later}
            assert min(ends.values()) > now - 10
            assert starts[child] > starts[wide] >= ends[long]
            assert starts[later] == pytest.approx(now + 3 * 86400, abs=120)
            assert first.value("loadseer_partition_jobs", partition="main", state="blocked") == 1
            assert first.value("loadseer_partition_expected_wait_seconds", partition="debug") > 0

            advice = server.get(ADVICE, user="root", name="fit", requested="30").json()["data"]
            assert advice["expected_seconds"] == pytest.approx(21, abs=5)
            assert server.get(ADVICE, job=held).ok
            assert "fit" not in server.get(ADVICE, user="eve", cpus=1, requested="30").text

            with prometheus(tmp_path, jobs=[scrape_job("jobs", server.address)]) as store:
                eventually(lambda: store.query(START))
                board = Replay("jobs", store, int(time.time()) + 1)
                assert {row[0] for row in board.table("Waiting jobs")} == set(starts)
                assert all(all(board.results(title).values()) for title in board.panels)

            cluster.run("scancel", array, wide, both, child)
            cluster.run("scontrol", "requeue", long)
            second = eventually(lambda: (one := server.scrape()).text != first.text and one, 90)
            assert time.time() - now > 50
            second = eventually(lambda: long in by_job(one := server.scrape(), START) and one)
            assert (set(by_job(second, START)), by_job(second, END)) == ({long, later}, {})
            assert second.value("loadseer_jobs_in_history") >= 10
            assert "has ended" in server.get(ADVICE, job=f"{array}_0").text

            with cluster.frozen("slurmctld", "slurmdbd"):
                eventually(lambda: not answering(server), 150)
                third = server.scrape()
                assert by_job(third, START) == by_job(second, START)
                assert server.get(ADVICE, user="root").json()["data"]["data_age_seconds"] > 60
