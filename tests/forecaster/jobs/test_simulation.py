import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.rules import RULES, Recent
from loadseer.jobs.simulation.comparison import BY_WIDTH, Comparison, Outcome, replay
from loadseer.jobs.simulation.easy import Easy
from loadseer.jobs.simulation.verdict import verdict
from loadseer.jobs.simulation.workload import Workload
from loadseer_common.errors import UserError
from tests.forecaster.jobs.logs import FIXTURES, cluster, job, log_of


def queue(*jobs):
    """On 4 CPUs. A job is its submission, CPUs, runtime and request."""
    listed = (job(at, runtime, cpus=cpus, requested=asks) for at, cpus, runtime, asks in jobs)
    return Workload.of(log_of(listed), 4)


# The second job waits for the whole cluster, which the first is expected to leave at 100.
BLOCKED = queue((0, 2, 100, 100), (1, 4, 10, 10), (2, 1, 50, 500), (3, 1, 200, 500))


@pytest.mark.parametrize(
    ("estimates", "kills", "starts"),
    [
        ([100, 10, 500, 500], False, [0, 100, 110, 110]),
        ([100, 10, 50, 200], False, [0, 100, 2, 110]),  # the third fits in before it
        ([100, 10, 50, 60], False, [0, 203, 2, 3]),  # a guess that is too short delays it
        ([100, 10, 50, 60], True, [0, 100, 2, 110]),  # the fourth is killed at 63, and waits again
    ],
)
def test_backfilling(estimates, kills, starts):
    schedule = Easy(BLOCKED, np.array(estimates, float).__getitem__, kills).run()
    assert schedule.start.tolist() == starts
    assert schedule.killed.tolist() == [False, False, False, kills]


def test_a_long_job_may_take_only_cpus_that_the_first_in_line_leaves_over():
    workload = queue((0, 2, 100, 100), (1, 3, 10, 10), (2, 1, 900, 900), (2, 1, 900, 900))
    assert replay(workload, "requested", kills=False).start.tolist() == [0, 100, 2, 110]


def test_a_job_that_outlasts_its_plan_is_expected_to_use_its_request():
    workload = queue((0, 2, 100, 1000), (1, 4, 10, 10), (50, 1, 500, 500))
    assert Easy(workload, np.array([20.0, 10, 500]).__getitem__).run().start[2] == 50


def busy(count=120):
    return Workload.of(cluster(4, count), 5)


@pytest.mark.parametrize("name", ["alea", "last2", "auto"])
def test_predictions_are_those_for_the_simulated_timeline(name):
    workload = busy()
    schedule = replay(workload, name, kills=False)
    assert (schedule.start != workload.log.start).mean() > 0.3
    log = replace(workload.log, start=schedule.start, end=schedule.end)
    if name == "auto":
        expected = JobModel(log).replay(np.arange(len(log)))[0]
    else:
        expected = RULES[name](Recent.of_all(log))
    assert schedule.estimate == pytest.approx(np.minimum(expected, log.requested))


@pytest.mark.parametrize(
    ("name", "kills"), [("last2", True), ("alea", False), (BY_WIDTH, False), ("auto", True)]
)
def test_no_estimate_depends_on_a_job_that_had_not_ended(name, kills):
    workload = busy()
    log, one = workload.log, replay(workload, name, kills)
    now = log.submit[70]
    unended = one.end > now
    longer = np.where(unended, log.requested, log.runtime)
    changed = replace(log, runtime=longer, failed=log.failed ^ unended, end=log.end * 0)
    other = replay(replace(workload, log=changed), name, kills)
    earlier = log.submit <= now
    assert (unended & earlier).any()
    assert one.estimate[earlier].tolist() == other.estimate[earlier].tolist()
    assert one.estimate.tolist() != other.estimate.tolist()


def test_the_cluster_is_as_large_as_its_peak_and_the_rest_is_counted():
    log = log_of(
        [
            job(0, 100, cpus=2, requested=50),
            job(50, 100, cpus=3, requested=200),
            job(100, 100, cpus=4, requested=200),
            job(300, 100, cpus=1),
        ]
    )
    assert Workload.of(log).cpus == 7
    workload = Workload.of(log, cpus=3, most=1)
    assert workload.left_out == {
        "no requested time": 1,
        "more than 3 CPUs": 1,
        "before the latest 1": 1,
    }
    with pytest.raises(UserError, match="more than 1 CPUs: 3"):
        Workload.of(log, cpus=1)


def outcome(mean, wide=100, killed=0):
    return Outcome(mean, 1000, wide, 1, 0, killed, 0, 0.1)


@pytest.mark.parametrize(
    ("last2", "by_width", "advised", "phrases"),
    [
        (
            outcome(80, wide=200),
            outcome(90),
            outcome(100),
            [f"Plan with {BY_WIDTH}", "by 10%", "wide jobs wait 100% longer", "is safe"],
        ),
        (outcome(96), outcome(99), outcome(110), ["Keep planning with the requests", "does harm"]),
        (outcome(80, wide=200), outcome(99), outcome(90, killed=0.02), ["Keep plan", "does harm"]),
    ],
)
def test_the_verdict_weighs_wide_jobs_kills_and_chance(last2, by_width, advised, phrases):
    plans = {"requested": outcome(100), "last2": last2, BY_WIDTH: by_width, "perfect": outcome(1)}
    text = verdict(Comparison(busy(700), 4, plans, {"auto": advised}, noise=0.05))
    assert [phrase for phrase in phrases if phrase not in text] == []


def test_the_command(tmp_path):
    rows = [
        "1 0 0 100 4 -1 -1 4 1000 -1 1 1 1 -1 1 -1 -1 -1",
        "2 200 0 300 4 -1 -1 4 1000 -1 1 1 1 -1 1 -1 -1 -1",
        "3 250 0 50 4 -1 -1 4 50 -1 1 2 1 -1 1 -1 -1 -1",
    ]
    (path := tmp_path / "log").write_text("\n".join(["; MaxProcs: 4", *rows]))
    result = CliRunner().invoke(main, ["jobs", "simulate", str(path), "--json"])
    report = json.loads(result.stdout)
    assert (report["jobs"], report["cpus"], result.stderr) == (3, 4, "")
    assert report["plans"]["requested"]["longest_wait_seconds"] == 250
    # Job 2 is killed after 100 seconds, job 3 starts at 300, and job 2 again at 350.
    last2 = report["limits"]["last2"]
    assert (last2["kills"], last2["wasted_cpu_seconds"]) == (1, 400)
    assert last2["mean_wait_seconds"] == pytest.approx((0 + 150 + 50) / 3)
    assert last2["slowdown"] == pytest.approx((1 + 1.5 + 2) / 3)


def test_the_table_ends_with_a_verdict():
    text = CliRunner().invoke(main, ["jobs", "simulate", str(FIXTURES / "sacct.txt")]).stdout
    assert "the most in use at once" in text
    assert text.splitlines()[-1].startswith("Verdict: Too few jobs")
