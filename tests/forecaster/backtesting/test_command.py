import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import loadseer
from loadseer.app.cli import main
from loadseer.engine.registry import PREDICTORS
from tests.builders import DAY, NOW, SHARED, STEP, needs_shared, write_trace

LOAD = SHARED / "data/load"
HOURLY = np.tile([1.0] * 9 + [8] * 3, 2 * 24) + np.random.default_rng(0).uniform(0, 0.2, 2 * DAY)


def backtest(*arguments):
    return CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def trace(tmp_path):
    return write_trace(tmp_path / "trace.csv", {"<script>": HOURLY, "=1+1": HOURLY[::-1]})


def test_with_no_options_it_compares_every_predictor_and_gives_a_verdict(tmp_path):
    result = backtest(write_trace(tmp_path / "a few hours.csv", {"a": HOURLY[:48]}))
    assert {line.split()[0] for line in result.stdout.splitlines() if line} >= set(PREDICTORS)
    assert result.stdout.split("\n\n")[-2].startswith("Curve: auto ")
    assert "Overload is not scored: there is no CPU count" in result.stdout
    assert "first hint" in result.stdout
    assert "Forecasting" in result.stderr


def test_a_recurring_overload_is_foreseen_and_linear_is_beside_it(trace):
    scores = json.loads(backtest(trace, "--cpus=4", "--predictor=similarity", "--json").stdout)
    ours, linear = (scores["predictors"][name]["overload"] for name in ("similarity", "linear"))
    assert scores["hosts"] == 2
    assert ours["foreseen"] == ours["episodes"] > 40
    assert (ours["median_warning_seconds"], ours["false_alerts_per_week"]) == (9 * STEP, 0)
    assert linear["episodes"] == ours["episodes"]


def test_we_warn_earlier_than_linear(tmp_path):
    # Every three hours the load climbs for an hour, and at its ninth step overloads 4 CPUs. The
    # hourly trace would not do: a line through its last spike points at the next one by luck.
    climbs = np.tile(np.r_[np.ones(24), np.linspace(1.6, 8.2, 12)], 16)
    path = write_trace(tmp_path / "climbs.csv", {"a": climbs})
    scores = json.loads(backtest(path, "--cpus=4", "--predictor=auto", "--json").stdout)
    ours, linear = (scores["predictors"][name]["overload"] for name in ("auto", "linear"))
    assert ours["episodes"] == ours["foreseen"] >= linear["foreseen"] > 5
    assert ours["median_warning_seconds"] > linear["median_warning_seconds"]
    assert ours["false_alerts_per_week"] == 0


@pytest.mark.parametrize(
    ("predictor", "opinion"), [("ar", "is worth trusting"), ("linear", "is not worth trusting")]
)
def test_the_verdict_can_go_either_way(trace, predictor, opinion):
    assert f"{predictor} {opinion} here" in backtest(trace, "--predictor", predictor).stdout


@pytest.mark.parametrize(
    ("scale", "opinion"), [(1e-3, "on most hosts, but adds little on the busiest"), (1e3, "here")]
)
def test_idle_hosts_do_not_carry_the_verdict(tmp_path, scale, opinion):
    wandering = 50 + np.random.default_rng(0).normal(size=len(HOURLY)).cumsum()
    loads = {"a": HOURLY * scale, "b": HOURLY * scale, "busy": wandering}
    result = backtest(write_trace(tmp_path / "t.csv", loads), "--predictor=ar", "--json")
    assert json.loads(result.stdout)["verdict"].startswith(f"ar is worth trusting {opinion}.")


def test_the_verdict_names_a_simple_rival_that_did_better(tmp_path):
    rising = write_trace(tmp_path / "t.csv", {"a": np.arange(len(HOURLY))})
    verdict = json.loads(backtest(rising, "--predictor=last", "--json").stdout)["verdict"]
    assert "predict_linear's error was clearly lower" in verdict


def test_a_load_that_never_moves_has_no_ratios(tmp_path):
    idle = write_trace(tmp_path / "idle.csv", {"a": [0] * 30})
    scores = json.loads(backtest(idle, "--json", "--report", tmp_path / "r.html").stdout)
    assert scores["predictors"]["auto"]["pooled"] is None
    assert "never changed" in scores["verdict"]


def test_too_short_says_how_much_is_needed(tmp_path):
    assert backtest(write_trace(tmp_path / "t.csv", {"a": HOURLY[:24]})).exit_code == 0
    result = backtest(write_trace(tmp_path / "t.csv", {"a": HOURLY[:23]}))
    assert result.exit_code == 1
    assert "too short to score: it needs 2 hours" in result.stderr


def test_values_too_far_apart_are_not_called_too_few(tmp_path):
    sparse = np.tile([1] + [np.nan] * 19, 30)
    result = backtest(write_trace(tmp_path / "t.csv", {"a": sparse}))
    assert "further apart than the horizon of 60 minutes" in result.stderr


def test_predictions_hold_auto_alone_unless_predictors_are_named(trace, tmp_path):
    (tmp_path / "at.csv").write_text(f"host,origin\n=1+1,{NOW - 12 * STEP}\n")

    def rows(*options):
        backtest(trace, "--at", tmp_path / "at.csv", "--predictions", tmp_path / "p.csv", *options)
        return list(csv.reader((tmp_path / "p.csv").read_text().splitlines()))

    header, *default = rows()
    assert header == ["predictor", "host", "origin", "horizon", "lower", "median", "upper"]
    assert [(row[0], int(row[3]), all(row)) for row in default] == [
        ("auto", horizon, True) for horizon in range(300, 3601, 300)
    ]
    value = f"{HOURLY[12]:.3f}".rstrip("0")
    assert rows("--predictor=last")[1] == ["last", "'=1+1", str(NOW - 3600), "300", "", value, ""]


def test_the_report_is_self_contained_and_keeps_names_as_text(trace, tmp_path):
    backtest(trace, "--predictor=ar", "--cpus=4", "--report", tmp_path / "r.html")
    report = (tmp_path / "r.html").read_text()
    assert all(part in report for part in ("&lt;script&gt;", "=1+1", "worst cases", "best cases"))
    assert not any(part in report for part in ("<script", "http", "src="))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--predictions", "TRACE"], "also another of this command's files"),
        (["--report", "no/such/folder/r.html"], "cannot write"),
        (["--prometheus", "http://127.0.0.1:1"], "--prometheus is for a server"),
        (["--cpus", "0"], "cannot have 0 CPUs"),
        (["--cpus", "four"], "cannot read four"),
        (["--threshold", "-1"], "--threshold"),
    ],
)
def test_a_bad_option_is_refused_and_the_trace_is_safe(trace, options, message):
    before = trace.read_bytes()
    result = backtest(trace, *(trace if option == "TRACE" else option for option in options))
    assert (result.exit_code, trace.read_bytes()) == (1, before)
    assert message in result.stderr


def test_the_python_api(trace):
    read = loadseer.read_trace(trace, cpus=np.int64(4))
    forecast = loadseer.forecast(read, predictor="last", at=NOW - 3 * STEP + 1)["<script>"]
    assert forecast.times == list(range(NOW - 2 * STEP, NOW + 10 * STEP, STEP))
    assert forecast.median == pytest.approx([HOURLY[-4]] * 12, abs=1e-3)
    scores = loadseer.backtest(read, predictors=["ar"])
    assert scores["ar"].pooled < scores["last"].pooled == 1
    with pytest.raises(loadseer.UserError, match="no predictor 'best'"):
        loadseer.forecast(read, predictor="best")
    with pytest.raises(loadseer.UserError, match="no value up to 5"):
        loadseer.forecast(read, at=5)
    with pytest.raises(loadseer.UserError, match="a step cannot be 0 s"):
        loadseer.read_trace(trace, step=0)


@needs_shared
@pytest.mark.parametrize("family", ["bitbrains", "azure", "aws", "westermo", "batch"])
def test_scores_equal_the_independent_scorers_and_linear_agrees_with_the_peer(family, tmp_path):
    trace, origins, out = LOAD / f"{family}.csv.gz", LOAD / f"{family}.origins.csv", tmp_path / "p"
    predictor = "auto" if family == "westermo" else "linear"  # one band is enough, and quick
    result = backtest(
        trace, "--at", origins, "--predictor", predictor, "--predictions", out, "--json"
    )
    ours = json.loads(result.stdout)["predictors"]
    command = [sys.executable, SHARED / "score_load.py", trace, origins, out]
    for name, value in json.loads(subprocess.check_output(command)).items():
        if name != "coverage" or predictor == "auto":
            assert ours[predictor][name] == pytest.approx(value, abs=0.0006)

    peers = csv.DictReader((LOAD / "peers.csv").read_text().splitlines())
    (peer,) = (row for row in peers if (row["family"], row["predictor"]) == (family, "linear"))
    for name in ("pooled", "per_host"):
        assert ours["linear"][name] == pytest.approx(float(peer[name]), abs=0.003)
        assert ours["last"][name] == 1
