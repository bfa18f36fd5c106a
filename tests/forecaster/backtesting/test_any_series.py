"""Backtests of a file that holds any series, and of long horizons."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from tests.builders import DAY, NOW, SHARED, needs_shared, write_trace

HOUR = 3600
HOURS = np.arange(1.0, 16 * 24 + 1)  # the last ends at NOW, a midnight
SAWTOOTH = 30 + 2.5 * (HOURS % 24)  # never above 87.5


def backtest(*arguments):
    return CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)


def scores(*arguments):
    return json.loads(backtest(*arguments, "--json").stdout)


def predictions(folder, values, hours_ago, *flags):
    trace = write_trace(folder / "t.csv", {"a": values}, step=HOUR)
    (folder / "at.csv").write_text(f"host,origin\na,{NOW - hours_ago * HOUR}\n")
    backtest(trace, "--at", folder / "at.csv", "--predictions", folder / "p.csv", *flags)
    return list(csv.DictReader((folder / "p.csv").read_text().splitlines()))


def column(rows, name):
    return [float(row[name]) for row in rows]


@pytest.mark.parametrize(
    ("sign", "limits"),
    [(1, ["--above=363.5"]), (-1, ["--below=-363.5"]), (-1, ["--above=0", "--below=-363.5"])],
)
def test_the_last_column_is_the_chance_up_to_each_horizon(tmp_path, sign, limits):
    rows = predictions(tmp_path, sign * HOURS, 24, "--horizon=6h", "--predictor=linear", *limits)
    assert list(rows[0])[-1] == "chance"
    assert column(rows, "median") == [sign * hour for hour in range(361, 367)]
    assert column(rows, "chance") == [0, 0, 0, 1, 1, 1]


def test_load_has_no_such_column_and_a_series_past_its_limit_is_sure(tmp_path):
    assert "chance" not in predictions(tmp_path, HOURS, 24, "--cpus=1", "--predictor=last")[0]
    rows = predictions(tmp_path, SAWTOOTH, 25, "--above=80", "--horizon=3h")
    assert column(rows, "chance") == [1, 1, 1]


@pytest.mark.parametrize(("horizon", "steps", "back"), [("1d", 24, 24), ("2d", 48, 168)])
def test_seasonal_is_yesterday_or_last_week(tmp_path, horizon, steps, back):
    rows = predictions(tmp_path, HOURS, 48, "--horizon", horizon, "--predictor=seasonal")
    assert column(rows, "median") == [336 + ahead - back for ahead in range(1, steps + 1)]


def test_the_line_goes_through_as_long_a_past_as_it_looks_ahead(tmp_path):
    rows = predictions(tmp_path, SAWTOOTH, 50, "--above=99", "--horizon=2d", "--predictor=linear")
    line = np.polyfit(HOURS[-98:-50], SAWTOOTH[-98:-50], 1)
    assert column(rows, "median") == pytest.approx(np.polyval(line, HOURS[-50:-2]))


def test_warnings_are_scored_beside_those_of_predict_linear(tmp_path):
    columns = {"emptied": SAWTOOTH, "nightly": np.where(HOURS % 24 == 3, 120.0, 10)}
    trace = write_trace(tmp_path / "t.csv", columns, step=HOUR)
    found = scores(trace, "--above=110", "--horizon=12h", "--every=5h", f"--report={tmp_path}/r")
    assert set(found["predictors"]) == {"auto", "last", "linear", "seasonal"}
    ours, linear = (found["predictors"][name]["overload"] for name in ("auto", "linear"))
    assert ours["foreseen"] == ours["episodes"] == linear["episodes"] == 7  # of the later half
    assert linear["foreseen"] == 0
    assert ours["false_alerts_per_week"] < linear["false_alerts_per_week"]
    assert "foresaw 7 of 7 episodes" in found["alert_verdict"]
    assert "Limit alerts" in (tmp_path / "r").read_text()


def test_a_coarse_step_hides_no_short_peak(tmp_path):
    peaks = np.where(np.arange(1, 5 * DAY + 1) % DAY == 30, 100.0, 10)
    trace = write_trace(tmp_path / "t.csv", {"a": peaks})
    found = scores(trace, "--above=50", "--horizon=3d", "--every=1h", "--predictor=seasonal")
    assert found["step_seconds"] == HOUR
    assert found["predictors"]["last"]["overload"]["episodes"] == 2  # the second and third night


def test_scores_by_name(tmp_path):
    columns = {"slow": HOURS, "fast": 3 * HOURS, "short": np.where(HOURS > 380, 1, np.nan)}
    found = scores(write_trace(tmp_path / "t.csv", columns, step=HOUR), "--predictor=last")
    by_name = found["per_host_scores"]
    assert list(by_name) == found["names"] == ["slow", "fast", "short"]
    assert [one["last"]["mae"] for one in by_name.values()] == [1, 3, None]
    assert by_name["fast"]["linear"] == {"mae": 0, "relative_error": 0, "coverage": None}


def test_days_ahead_of_load_leave_out_the_predictors_for_the_next_hour(tmp_path):
    trace = write_trace(tmp_path / "t.csv", {"a": SAWTOOTH}, step=HOUR)
    found = scores(trace, "--horizon=2d", "--every=5d")
    assert set(found["predictors"]) == {"auto", "last", "linear", "seasonal"}
    assert "or a shorter --horizon" in backtest(trace, "--horizon=30d").stderr


@needs_shared
@pytest.mark.parametrize(("ours", "theirs"), [("linear", "line"), ("seasonal", "seasonal")])
def test_the_yardsticks_agree_with_the_peers(tmp_path, ours, theirs):
    folder, out = SHARED / "data/series", tmp_path / "p.csv"
    trace, origins = folder / "cpu.1h.csv.gz", folder / "cpu.week.origins.csv"
    backtest(trace, "--horizon=7d", "--at", origins, "--predictor", ours, "--predictions", out)
    command = [sys.executable, SHARED / "score_series.py", trace, origins, out]
    peers = csv.DictReader((folder / "peers.csv").read_text().splitlines())
    (peer,) = (row for row in peers if list(row.values())[:3] == ["cpu", "week", theirs])
    error = json.loads(subprocess.check_output(command))["error"]
    assert error == pytest.approx(float(peer["error"]), abs=0.002)
