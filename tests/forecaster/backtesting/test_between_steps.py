"""A trace that is finer than the step is replayed between steps too."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

import loadseer
from loadseer.app.cli import main
from loadseer.backtesting.origins import pick_origins
from loadseer.backtesting.replaying import Cases
from loadseer.backtesting.run import run_backtest
from loadseer.backtesting.yardsticks import seasonal
from loadseer.engine.registry import PREDICTORS
from tests.builders import NOW, STEP, write_trace
from tests.recordings import origins_in, recording_of

MINUTES = 600
RISING = np.arange(1.0, MINUTES + 1)  # the last row is at NOW
NOISE = np.random.default_rng(0).uniform(0, 4, MINUTES)
ORIGIN = NOW - 118 * 60  # two minutes into a step


def backtest(*arguments):
    return CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def by_minute(tmp_path):
    return lambda values: write_trace(tmp_path / "fine.csv", {"a": values}, step=60)


@pytest.fixture
def listing(tmp_path):
    def write(*times):
        (tmp_path / "at.csv").write_text("host,origin\n" + "".join(f"a,{t}\n" for t in times))
        return tmp_path / "at.csv"

    return write


def replayed(path, *times, **settings):
    recording = recording_of(loadseer.read_trace(path, cpus=4), **settings)
    return recording, recording.as_served([(0, time) for time in times], lambda *_: None)


def test_the_last_value_ends_at_the_origin_and_what_follows_at_whole_steps_from_it(by_minute):
    recording, origins = replayed(by_minute(RISING), ORIGIN)
    past, cases = recording.past([0], "load", ORIGIN), Cases(recording, origins)
    # The row at the origin is 482: the means are of 471 to 475, 476 to 480, and 478 to 482.
    assert (past.origin, past.values[0, -3:].tolist()) == (ORIGIN, [473, 478, 480])
    assert (cases.last[0], cases.actual[0].tolist()) == (480, list(range(485, 541, 5)))


def test_a_step_that_the_file_cuts_short_is_not_scored(by_minute):
    recording, origins = replayed(by_minute(RISING), NOW - 8 * 60)
    assert Cases(recording, origins).actual[0, :2] == pytest.approx([595, np.nan], nan_ok=True)


def test_no_predictor_sees_the_rest_of_the_step(by_minute, listing, tmp_path):
    def predictions(values):
        named = [f"--predictor={name}" for name in [*PREDICTORS, "seasonal"]]
        backtest(by_minute(values), "--at", listing(ORIGIN), *named, "--predictions", out)
        return list(csv.DictReader(out.read_text().splitlines()))

    out = tmp_path / "p.csv"
    true = predictions(NOISE)
    assert {row["origin"] for row in true} == {str(ORIGIN)}
    assert predictions(np.where(RISING > 482, 50, NOISE)) == true
    assert predictions(np.where(RISING > 481, 50, NOISE)) != true


def test_by_default_four_origins_in_five_are_between_steps_as_in_serve(by_minute, tmp_path):
    flags = by_minute(NOISE), "--predictor=mean"
    scores = json.loads(backtest(*flags, "--json").stdout)["predictors"]["mean"]
    on, off = scores["at_boundaries"], scores["between_steps"]
    assert off["forecasts"] == 4 * (on["forecasts"] - 1)
    assert min(on["mae"], off["mae"]) < scores["mae"] < max(on["mae"], off["mae"])
    text = backtest(*flags, "--report", tmp_path / "r.html").stdout
    for shown in (text, (tmp_path / "r.html").read_text()):
        assert all(part in shown for part in ("at boundaries", "between steps"))


def test_the_configs_refresh_sets_the_proportion(by_minute, tmp_path):
    (tmp_path / "c.yml").write_text("refresh: 5m")
    trace = loadseer.read_trace(by_minute(NOISE))
    assert loadseer.backtest(trace, predictors=["last"])["last"].between_steps
    once_a_step = loadseer.backtest(trace, predictors=["last"], config=tmp_path / "c.yml")
    assert once_a_step["last"].between_steps is None


@pytest.mark.parametrize(("every", "gap"), [(10, 60), (120, 120), (420, 420), (600, 600)])
def test_origins_are_as_far_apart_as_asked_or_as_the_rows(by_minute, every, gap):
    origins = pick_origins(recording_of(loadseer.read_trace(by_minute(NOISE))), every)
    assert set(np.diff([time for _, time in origins])) == {gap}


def test_without_a_sample_since_the_last_step_serve_stays_there(by_minute, listing):
    gapped = by_minute(np.where(np.isin(RISING, [481, 482]), np.nan, NOISE))
    assert replayed(gapped, ORIGIN, ORIGIN + 60)[1] == [(0, ORIGIN - 120), (0, ORIGIN + 60)]
    with pytest.raises(loadseer.UserError, match=rf"line 3: {ORIGIN} falls inside a step"):
        origins_in(listing(ORIGIN + 60, ORIGIN), loadseer.read_trace(gapped))


def test_a_trace_of_whole_steps_has_nothing_between_them(listing, tmp_path):
    trace = write_trace(tmp_path / "t.csv", {"a": NOISE[:60]})
    refusal = backtest(trace, "--at", listing(ORIGIN)).stderr
    assert f"ends at {ORIGIN - 120}. List that time, or give history with a sample" in refusal
    scores = json.loads(backtest(trace, "--every=1m", "--predictor=last", "--json").stdout)
    assert scores["predictors"]["last"]["between_steps"] is None


def test_an_episode_counts_once_whichever_origins_see_it(by_minute):
    # The mean of five minutes passes 6 in the job's third minute.
    jobs = 12.0 * np.isin(RISING, [*range(302, 322), *range(450, 470)])
    times = range(NOW - 400 * 60, NOW - 60 * 60, 60)
    alarms = run_backtest(*replayed(by_minute(jobs), *times), ["last"]).scores["last"].overload
    assert (alarms.episodes, alarms.foreseen, alarms.false_alerts_per_week) == (2, 0, 0)
    weeks = (times[-1] - times[0] + STEP) / (7 * 86400)
    assert alarms.true_alerts_per_week == pytest.approx(2 / weeks)


def test_the_yardsticks_allow_for_the_short_step(by_minute):
    rising = np.arange(1.0, 2 * 1440 + 1)
    recording, origins = replayed(by_minute(rising), ORIGIN)
    past, actual = recording.past([0], "load", ORIGIN), Cases(recording, origins).actual
    assert PREDICTORS["linear"]()(past, 12).median == pytest.approx(actual)
    assert seasonal(past, 12).median == pytest.approx(actual - 1440)
