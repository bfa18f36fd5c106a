"""`loadseer jobs serve` as a process, and its dashboard on a Prometheus that scrapes it."""

import json
import time

import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.web.gauges import PREFIX
from loadseer.web.jobs_gauges import JOBS_HELP
from tests.forecaster.jobs.live.fakes import HEADER, FakeSlurm, accounted, history, queued
from tests.grafana.replay import Replay
from tests.integration.commands import sidecar
from tests.programs import ROOT, assert_promtool_accepts, eventually
from tests.prometheus import prometheus, samples

ADVICE = "/api/v1/jobs/advice"
START = "loadseer_job_expected_start_timestamp_seconds"
END = "loadseer_job_expected_end_timestamp_seconds"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        slurm = FakeSlurm(tmp_path_factory.mktemp("slurm"), patch)
    now = slurm.now
    slurm.prints("sacct", HEADER + history(now).replace("|fit", "|secret"))
    rows = [
        queued(50, now, ran=240, name="secret"),
        queued(51, now, name="secret", partition="main,debug"),
        queued(52, now, user="bob", reason="JobHeldUser", name="bobs"),
    ]
    slurm.prints("squeue", "".join(rows))
    slurm.prints("sinfo", "main|n1|8/0/0/8|up\ndebug|n1|8/0/0/8|up\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(slurm.folder))
        with sidecar("jobs", "serve") as server:
            patch.undo()
            server.scrape_with("loadseer_jobs_in_history")
            yield server, slurm


def test_gauges_come_from_one_round_of_questions_however_often_they_are_scraped(served):
    server, slurm = served
    scrape = [server.scrape() for _ in range(5)][-1]
    assert_promtool_accepts(scrape.text)
    assert {sample.name for sample in scrape.samples} == {PREFIX + name for name in JOBS_HELP}
    (end,), (start,) = scrape.select(END), scrape.select(START)
    assert end.labels == {"job_id": "50", "user": "ada", "partition": "main"}
    assert start.labels == {"job_id": "51", "user": "ada", "partition": "main,debug"}
    assert start.value == end.value == pytest.approx(slurm.now + 360, abs=15)
    assert "secret" not in scrape.text
    assert len(slurm.calls("squeue")) <= 1 + (time.time() - slurm.now) // 60


def test_the_manual_lists_every_gauge():
    manual = (ROOT / "docs/reference/jobs.md").read_text()
    assert [name for name in JOBS_HELP if f"`{PREFIX}{name}`" not in manual] == []


@pytest.mark.parametrize(
    "query",
    [
        {"user": "bob", "cpus": 8, "requested": "01:00:00"},
        {"user": "eve", "cpus": 8, "requested": "1h", "queue": "main", "name": "secre"},
        {"job": "50"},
        {"job": "52"},
    ],
    ids=str,
)
def test_advice_shows_no_other_users_job_names(served, query):
    answer = served[0].get(ADVICE, **query)
    assert "ada" in {job["user"] for job in answer.json()["data"]["past_jobs"]}
    assert "secret" not in answer.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({}, "describe a job with user="),
        ({"user": "ada", "job": "50"}, "job= alone"),
        ({"job": "3"}, "job 3 has ended"),
        ({"job": ["3", "50"]}, "job 3 has ended"),
        ({"job": ["50"] * 101}, "100 at most"),
        ({"user": ["ada", "bob"]}, "user: it has two values"),
        ({"user": "ada", "cpu": "8"}, "'cpu' is not a parameter"),
        ({"user": "ada", "cpus": "0"}, "cpus: '0' is not"),
        ({"user": "ada", "requested": "soon"}, "requested: 'soon' is not"),
        ({"user": "ada", "confidence": "nan"}, "confidence: "),
        ({"user": "ada", "predictor": "alea_published"}, "predictor: "),
        ({"user": "a" * 2000}, "over 1,024 characters"),
    ],
)
def test_a_bad_question_is_refused_with_its_fault(served, query, message):
    answer = served[0].get(ADVICE, **query)
    assert answer.status_code == 400
    assert message in answer.json()["error"]


def test_several_jobs_get_a_list_of_answers(served):
    answer = served[0].get(ADVICE, job=["51", "50"])
    assert [one["job"] for one in answer.json()["data"]] == ["51", "50"]
    assert "secret" not in answer.text


def test_with_a_log_it_answers_as_predict_does_and_follows_the_file(tmp_path):
    path, now = tmp_path / "jobs.txt", int(time.time())
    path.write_text(HEADER + history(now) + accounted(50, now - 240, 240, "RUNNING"))
    with sidecar("jobs", "serve", path) as server:
        for query in (
            {"user": "ada", "name": "fit", "requested": "2:00:00", "confidence": "0.9"},
            {"user": "ada", "age": "5m", "cpus": "4"},
            {"user": "ada", "predictor": "last2"},
        ):
            flags = [f"--{name}={value}" for name, value in query.items()]
            printed = CliRunner().invoke(main, ["jobs", "predict", str(path), "--json", *flags])
            answer = server.get(ADVICE, **query).json()["data"]
            assert 0 <= answer.pop("data_age_seconds") <= time.time() - now + 0.1
            assert answer == json.loads(printed.stdout)
        with path.open("a") as file:
            file.write(accounted(51, now, state="PENDING"))
        assert eventually(lambda: server.scrape().value(START)) == pytest.approx(now + 360, abs=15)
    assert server.process.returncode == 0


def test_the_dashboard_shows_the_queue_until_it_is_old(served, tmp_path):
    scrape = served[0].scrape()
    then = int(scrape.value("loadseer_jobs_outlook_timestamp_seconds")) + 1
    lines = [  # the server goes on giving these answers for 20 minutes
        line
        for one in scrape.samples
        for labels in [one.labels | {"instance": "login:10462", "job": "loadseer-jobs"}]
        for line in samples(one.name, labels, [one.value] * 21, then + 1200, 60)
    ]
    with prometheus(tmp_path, lines) as server:
        board, start = Replay("jobs", server, then), scrape.value(START)
        assert board.options == {
            "instance": ["login:10462"],
            "cluster": [],
            "partition": ["debug", "main"],
            "user": ["ada"],
        }
        assert all(all(board.results(title).values()) for title in board.panels)
        assert [board.stat(title) for title in ("Running", "Waiting", "Blocked")] == [1, 2, 1]
        assert board.stat("Longest wait") == pytest.approx(960, abs=60)
        waiting = {
            ("51", "main,debug", "ada"): {"Starts in": start - then, "Starts at": start * 1e3}
        }
        assert board.table("Waiting jobs") == waiting
        assert list(board.table("Running jobs")) == [("50", "main", "ada")]

        debug = Replay("jobs", server, then, partition="debug")
        assert (debug.table("Waiting jobs"), debug.table("Running jobs")) == (waiting, {})

        late = Replay("jobs", server, then + 900)
        assert (late.table("Waiting jobs"), late.lines("Longest wait")) == ({}, {})
        assert late.stat("Age of the queue") == pytest.approx(900, abs=2)
