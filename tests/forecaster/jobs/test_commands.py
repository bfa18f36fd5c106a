import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.jobs.readers.sacct import COMMAND, FIELDS
from tests.builders import SHARED, needs_shared
from tests.forecaster.jobs.logs import FIXTURES

SWF, SACCT = FIXTURES / "small.swf", FIXTURES / "sacct.txt"


def jobs(*arguments):
    return CliRunner().invoke(main, ["jobs", *map(str, arguments)], catch_exceptions=False)


def as_json(*arguments):
    result = jobs(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.fixture
def nightly(tmp_path):
    """Each night ada fits for an hour, then plots for a minute. bo always runs out of time."""
    rows = ["JobID|User|State|Submit|Elapsed|Timelimit|ReqCPUS|JobName"]
    for day in range(1, 31):
        night = 86400 * day
        rows += [
            f"{day}1|ada|COMPLETED|{night}|01:00:{day:02}|12:00:00|8|fit",
            f"{day}2|ada|COMPLETED|{night + 7200}|00:01:00|12:00:00|1|plot\x1b[2J",
            f"{day}3|bo|TIMEOUT|{night}|02:00:20|02:00:00|1|md",
        ]
    (path := tmp_path / "nightly").write_text("\n".join(rows))
    return path


def test_evaluate_gives_the_papers_metrics():
    report = as_json("evaluate", SWF)
    assert (report["jobs"], report["skipped"]) == (6, {"never ran, or runtime unknown": 1})
    assert list(report["predictors"]) == ["requested", "alea", "alea_published", "last2", "auto"]
    alea = report["predictors"]["alea"]  # its errors are 900, 400, -100, 550, 2700 and -90
    assert (alea["mae"], alea["medae"]) == (790, 475)
    assert (alea["overestimates"], alea["underestimates"]) == (4, 2)
    assert report["predictors"]["alea_published"]["looks_ahead"]


def test_the_table_labels_the_published_method_and_counts_what_was_skipped():
    text = jobs("evaluate", SACCT).stdout
    assert "alea_published *" in text
    assert "* For comparison with the paper only" in text
    assert "Skipped, still running: 1" in text


@pytest.mark.parametrize("named", [[], ["last2", "auto"]])
def test_predictions_file(tmp_path, named):
    path = tmp_path / "predictions.csv"
    jobs("evaluate", SACCT, "--predictions", path, *(f"--predictor={name}" for name in named))
    header, *rows = csv.reader(path.read_text().splitlines())
    assert header == ["predictor", "job", "actual", "predicted", "limit", "time"]
    ids = ["1", "5", "3_0", "3_1", "3_2", "8", "9", "10"]
    assert [row[:2] for row in rows] == [[name, job] for name in named or ["auto"] for job in ids]
    assert rows[0][2] == "84"
    assert all(bool(row[4]) == (row[0] == "auto") for row in rows)
    assert [row[5] for row in rows if row[1] == "1"][-1] == "60"  # with no past, the request


@needs_shared
def test_the_published_figure_counts_rows_that_have_no_times():
    log = next(SHARED.glob("data/jobs/LLNL-Thunder*"))
    scores = as_json("evaluate", log, "--predictor=alea_published")["predictors"]["alea_published"]
    assert (scores["mae"], scores["medae"]) == pytest.approx((54346, 25), abs=1)


def test_an_id_stays_text_in_a_spreadsheet(tmp_path):
    (log := tmp_path / "tasks").write_text("host,user,name,start,end,cores\n=1+1,a,b,0,9,1\n")
    jobs("evaluate", log, "--predictions", tmp_path / "out")
    assert "auto,'=1+1/1,9," in (tmp_path / "out").read_text()


def test_a_gzipped_log_on_standard_input():
    command = [Path(sys.executable).with_name("loadseer"), "jobs", "evaluate", "-", "--json"]
    done = subprocess.run(command, input=gzip.compress(SACCT.read_bytes()), capture_output=True)
    assert json.loads(done.stdout)["jobs"] == 9


def test_predict_a_new_job(nightly):
    advice = as_json("predict", nightly, "--user=ada", "--name=fit", "--requested=12h")
    assert advice["cpus"] == 8  # as in the last job of that name
    assert 3600 < advice["expected_seconds"] <= advice["limit_seconds"] < 7200
    assert "01:06:00" < advice["time"] < "04:00:00"
    assert (advice["past_jobs"][0]["name"], advice["past_jobs"][0]["seconds"]) == ("fit", 3630)
    assert sum(job["weight"] for job in advice["past_jobs"] if job["name"] != "fit") < 0.1


def test_predict_a_running_job(nightly):
    advice = as_json("predict", nightly, "--user=ada", "--name=fit", "--age=40m")
    assert advice["left_seconds"] == pytest.approx(1215, abs=20)
    assert as_json("predict", SACCT, "--job=2")["age_seconds"] == 106


def test_a_waiting_job_learns_from_those_that_ended_while_it_waited(nightly):
    nightly.write_text(nightly.read_text() + "\n7|ada|PENDING|5|00:00:00|12:00:00|8|fit")
    advice = as_json("predict", nightly, "--job=7")
    assert (advice["job"], advice["age_seconds"]) == ("7", None)
    assert advice["expected_seconds"] == pytest.approx(3615, abs=20)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("01:00:00", 3600),
        ("1-00:00:00", 86400),
        ("2-12", 216000),
        ("90", 5400),
        ("1 h 30 min", 5400),
    ],
)
def test_times_as_sbatch_takes_them(text, seconds):
    advice = as_json("predict", SACCT, "--user=root", "--requested", text, "--age=0:30")
    assert (advice["requested_seconds"], advice["age_seconds"]) == (seconds, 30)


def test_several_jobs_and_the_tasks_of_a_waiting_array(nightly):
    rows = [
        "600_[3-9%2]|ada|PENDING|5|00:00:00|12:00:00|8|fit",
        "600_2|ada|RUNNING|2600000|00:20:00|12:00:00|8|fit",
    ]
    nightly.write_text("\n".join([nightly.read_text(), *rows]))
    waiting, running = as_json("predict", nightly, "--job=600_4", "--job=600_2")
    assert (waiting["job"], waiting["age_seconds"], running["age_seconds"]) == ("600_4", None, 1200)
    assert waiting["expected_seconds"] == pytest.approx(3615, abs=20)
    assert "600_10 is not in the log" in jobs("predict", nightly, "--job=600_10").stderr


def test_advice_tells_of_damaged_rows(nightly):
    nightly.write_text(nightly.read_text() + "\n7|ada|COMPL")
    assert "not a whole row (first on line 92): 1" in jobs("predict", nightly, "--user=bo").stdout


def test_a_file_gets_no_progress_bar():
    assert jobs("evaluate", SACCT).stderr == ""


def test_a_task_that_has_just_started_is_running():
    advice = as_json("predict", FIXTURES / "tasks.csv", "--job=web-1/4")
    assert (advice["age_seconds"], advice["left_seconds"]) == (0, pytest.approx(610, abs=15))


def test_a_new_name_is_filled_in_from_the_nearest_one():
    advice = as_json("predict", SACCT, "--user=root", "--name=sweep2")
    assert (advice["name"], advice["cpus"], advice["requested_seconds"]) == ("sweep2", 1, 600)
    assert "no job of 'root' named 'sweep2'" in advice["notes"][0]


def test_a_job_that_never_ran_is_not_taken_as_the_model():
    assert as_json("predict", SACCT, "--user=root")["name"] == "sim_3"


def test_jobs_that_time_out_are_not_told_to_ask_for_less(nightly):
    text = jobs("predict", nightly, "--user=bo", "--requested=2h").stdout
    assert "--time=04:00:00" in text
    assert "may be too short" in text
    assert " timeout " in text


@pytest.mark.parametrize(("requested", "warned"), [("10m", True), ("4h", False)])
def test_a_request_is_called_short_only_if_like_jobs_reached_it(tmp_path, requested, warned):
    rows = (f"{n}|ada|COMPLETED|{7200 * n}|{30 + n % 29}:00|UNLIMITED\n" for n in range(1, 300))
    (log := tmp_path / "log").write_text(
        "JobID|User|State|Submit|Elapsed|Timelimit\n" + "".join(rows)
    )
    assert (
        "too short" in jobs("predict", log, "--user=ada", "--requested", requested).stdout
    ) == warned


def test_a_name_cannot_steer_the_terminal(nightly):
    assert "plot?[2J" in jobs("predict", nightly, "--user=ada").stdout


def test_an_unknown_user_is_told_so(nightly):
    assert "no job of user 'adda'" in jobs("predict", nightly, "--user=adda").stdout


def test_predict_with_a_rule(nightly):
    advice = as_json("predict", nightly, "--user=ada", "--predictor=last2")
    assert (advice["expected_seconds"], advice["time"]) == ((3630 + 60) / 2, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", SACCT, "--user=root", "--predictor=alea_published"], "comparison only"),
        (["predict", SACCT], "describe a job with --user"),
        (["predict", SACCT, "--job=2", "--cpus=4"], "--job alone"),
        (["predict", SACCT, "--job=8"], "job 8 has ended"),
        (["predict", SACCT, "--job=99"], "not in the log"),
        (["predict", SACCT, "--user=root", "--requested=4 shifts"], "such as 90s"),
        (["predict", SACCT, "--user=root", "--requested=0:00"], "a second or more"),
        (["predict", SACCT, "--user=root", "--confidence=90"], "0.9 or 90%"),
        (["predict", SACCT, "--user=root", "--confidence=nan"], "0.9 or 90%"),
        (["evaluate", "nowhere.swf"], "cannot read nowhere.swf"),
        (["evaluate", SWF, "--predictions", SWF], "choose a new name"),
    ],
)
def test_refusals(arguments, message):
    result = jobs(*arguments)
    assert result.exit_code != 0
    assert message in result.stderr


def test_the_manual_gives_the_command_that_made_the_fixture():
    assert COMMAND in (FIXTURES.parents[2] / "docs/guides/jobs.md").read_text()
    assert SACCT.read_text().startswith(FIELDS.replace(",", "|"))
