"""The replay of the alert rules. tests/grafana/test_replayed_alerts.py holds it to Prometheus."""

import csv
import json

import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.backtesting.alerts import plan
from loadseer.backtesting.alerts.rule import Holding, firing
from loadseer.backtesting.alerts.tally import episodes_of, tally
from loadseer.backtesting.alerts.tuning import to_paste
from loadseer.backtesting.origins import pick_origins
from loadseer.backtesting.run import run_backtest
from loadseer.hosts.trace import Trace
from tests.builders import DAY, NOW, STEP, history, write_trace
from tests.recordings import recording_of

WEEK = 7 * DAY
FLAGS = "--cpus=4", "--history=2d"  # so overload is above 6
RAMP = np.r_[np.ones(24), np.linspace(1.6, 8.2, 12)]
TEASE = np.r_[np.ones(12), 2, 3, 4, 5, 5.5, np.ones(13)]  # a line through it passes 6


def backtest(*arguments):
    return CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)


def scores(*arguments):
    return json.loads(backtest(*arguments, "--json").stdout)


def bursts(seed, count, steps=DAY, longest=8):
    """Of any length and height, at any time."""
    random = np.random.default_rng(seed)
    load = random.uniform(0.5, 1.5, steps)
    for start in random.integers(steps, size=count):
        load[start : start + random.integers(1, longest)] = random.uniform(6.5, 14)
    return load


def test_a_worked_example():
    #        0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23
    loads = [0, 0, 0, 9, 0, 9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0]
    times = STEP * np.arange(len(loads))
    alerts = firing(Holding(STEP * at, STEP * (at + 1)) for at in (1, 2, 3, 5, 11, 20))
    episodes = episodes_of(times, np.array(loads) > 1, STEP)
    assert [(one.fired, one.resolved) for one in alerts] == [
        (420, 2700),
        (3420, 4500),
        (6120, 7200),
    ]
    # The first came 8 minutes early, the second for nothing, and the third too late to warn.
    assert tally(alerts, episodes, times, 2 * STEP)[:4] == (2, 1, 4440, [480, 0])


@pytest.mark.parametrize(("until", "warning"), [(8, 0), (20, 24 * STEP)])
def test_what_is_left_of_an_alert_is_no_warning_of_the_next_episode(until, warning):
    times = STEP * np.arange(30)
    episodes = episodes_of(times, np.isin(times // STEP, [1, 2, 27]), STEP)
    alerts = firing(Holding(time, time + STEP) for time in times[1:until].tolist())
    assert tally(alerts, episodes, times, 24 * STEP).warnings == [0, warning]


def test_the_default_counts_are_those_of_every_step(tmp_path, monkeypatch):
    monkeypatch.setattr("loadseer.backtesting.origins.FORECASTS", 30)
    trace = write_trace(tmp_path / "t.csv", {"a": bursts(1, 14), "b": np.resize(TEASE, DAY)})
    default, whole, sparse = (
        scores(trace, *FLAGS, "--predictor=ar", *more)
        for more in ([], ["--every=5m"], ["--every=1h"])
    )
    assert default["forecasts"] < 30 < 250 < whole["forecasts"]
    for name in ("ar", "last", "linear"):
        assert default["predictors"][name]["overload"] == whole["predictors"][name]["overload"]
    assert (default["alerts"], default["alert_verdict"]) == (
        whole["alerts"],
        whole["alert_verdict"],
    )
    assert default["predictors"]["linear"]["overload"]["false_alerts_per_week"] > 0
    assert sparse["predictors"]["ar"]["overload"]["estimated"]
    assert sparse["alert_verdict"].startswith("No verdict")


def test_a_fleet_that_is_too_large_is_sampled_and_scaled_and_that_is_said(tmp_path, monkeypatch):
    # Four hosts in sixty are noisy, and the sample is about half.
    loads = {f"h{n}": bursts(n, 12 if n % 15 == 7 else n % 3, DAY // 2) for n in range(60)}
    flags = write_trace(tmp_path / "t.csv", loads), *FLAGS, "--predictor=last"
    whole = scores(*flags, "--every=5m")
    monkeypatch.setattr("loadseer.backtesting.origins.FORECASTS", 60)
    monkeypatch.setattr(plan, "BUDGET_SECONDS", 520 * plan.FORECAST_SECONDS)
    found = scores(*flags, "--report", tmp_path / "r.html")
    assert (found["alerts"]["hosts"], found["alerts"]["scaled"]) == (60, True)
    assert 20 <= found["alerts"]["hosts_replayed"] <= 35
    assert found["alerts"]["noisiest"][:3] == whole["alerts"]["noisiest"][:3]
    for name in ("notifications_per_week", "episodes"):
        expected = whole["predictors"]["linear"]["overload"][name]
        assert found["predictors"]["linear"]["overload"][name] == pytest.approx(expected, rel=0.1)
    text = " ".join(backtest(*flags).stdout.split())
    for shown in (text, (tmp_path / "r.html").read_text(), str(found["notes"])):
        assert "scaled to the whole fleet" in shown


def test_where_a_few_hosts_are_too_many_it_takes_fewer_whole_days(monkeypatch):
    recording = recording_of(Trace("t", STEP, (history(np.ones(2 * WEEK), cpus=1),)))
    assert len(plan.plan_every_step(recording, ["auto"]).origins[0]) == WEEK - 11 - 1
    monkeypatch.setattr(plan, "BUDGET_SECONDS", 2.5 * DAY * 4 * plan.FORECAST_SECONDS)
    shortened = plan.plan_every_step(recording, ["auto"])
    assert shortened.is_shortened
    assert shortened.origins[0].tolist() == [NOW - STEP * back for back in range(587, 11, -1)]


@pytest.mark.parametrize(
    ("load", "predictor", "opinion"),
    [
        (np.tile(RAMP, 12), "linear", "The alerts of linear are worth acting on"),
        (np.tile(RAMP, 12), "last", "add little to a static threshold"),
        (np.tile(RAMP, 13), "last", "predict_linear did at least as well"),
        (np.tile(np.r_[TEASE, TEASE, RAMP], 11), "linear", "are worse than a static threshold"),
        (np.tile(np.r_[TEASE, RAMP, RAMP, TEASE, RAMP], 4), "linear", "suit a ticket"),
        (np.tile([1, 2, 1, 3, 1, 8, 9], 20), "similarity", "hardly ever resolve"),
        (np.tile(RAMP, 6), "linear", "No verdict on the alerts: too few overloads began (3,"),
    ],
)
def test_the_verdict_on_the_alerts(tmp_path, load, predictor, opinion):
    trace = write_trace(tmp_path / "t.csv", {"a": load})
    assert opinion in scores(trace, *FLAGS, "--predictor", predictor)["alert_verdict"]


@pytest.mark.parametrize(
    ("predictor", "flags", "keys"),
    [
        ("auto", ["--cpus=4"], ("threshold", "min_duration")),
        ("linear", ["--above=6"], ("above", "horizon")),
    ],
)
def test_a_compared_setting_gives_what_a_run_with_it_gives(tmp_path, predictor, flags, keys):
    load = np.tile(np.r_[np.ones(9), 7, 7, 9, 9, 9, np.ones(9), 6.5], 5)
    trace = write_trace(tmp_path / "t.csv", {"a": load})
    compared = scores(trace, *flags, "--predictor", predictor)["alerts"]["comparisons"]
    assert all(len({row[key] for row in compared}) > 1 for key in keys)
    row = compared[5 if predictor == "auto" else 3]
    if predictor == "auto":
        (tmp_path / "c.yml").write_text(json.dumps({"overload": {key: row[key] for key in keys}}))
        flags = [*flags, "--config", tmp_path / "c.yml"]
    else:
        flags = [f"--above={row['above']}"]
    again = scores(trace, *flags, "--predictor", predictor)["alerts"]["comparisons"][0]
    assert again == row != compared[0]
    assert predictor != "auto" or row["pages_per_week"] is not None


@pytest.mark.parametrize(
    "name", ["db.1:9100", "a\"b\\c' #d: {e}", "off", "x\n  alerts: off\x1b[2J\u2028\u202e", "é.*😀"]
)
def test_pasted_overrides_do_what_they_promise_and_no_more(tmp_path, name):
    east = (("cluster", "east"),)
    hosts = (
        history(bursts(3, 16), name, cpus=4),
        history(bursts(4, 16), name, identity=east, cpus=4),
        history(bursts(5, 2), name + "0", cpus=4),
    )

    def replayed(**settings):
        recording = recording_of(Trace("t", STEP, hosts), history="1d", **settings)
        result = run_backtest(recording, pick_origins(recording), ["linear"])
        watchlist = result.watchlist
        sent = [watchlist.tally(track, "linear").notifications for track in watchlist.tracks]
        return result, [count / watchlist.weeks() for count in sent]

    result, before = replayed()
    promised = {one.name: one.with_override_per_week for one in result.noisiest}
    assert len(promised) == 2
    text = to_paste(result.noisiest)
    assert text.replace("\n", "").isprintable()
    _, after = replayed(**yaml.safe_load(text))
    assert after == pytest.approx([*(promised[host.host.name] for host in hosts[:2]), before[2]])
    assert after[0] <= before[0] / 2


def test_the_printed_overrides_are_a_config(tmp_path):
    flags = write_trace(tmp_path / "t.csv", {"a: b": bursts(3, 16)}), *FLAGS, "--predictor=last"
    (block,) = (part for part in backtest(*flags).stdout.split("\n\n") if "overrides:" in part)
    (tmp_path / "c.yml").write_text(block)
    (noisy,) = scores(*flags)["alerts"]["noisiest"]
    after = scores(*flags, "--config", tmp_path / "c.yml")["predictors"]["last"]["overload"]
    assert after["notifications_per_week"] == noisy["with_override_per_week"]


def test_a_host_whose_alerts_are_off_sends_none(tmp_path):
    (tmp_path / "c.yml").write_text(
        "overload: {overrides: [{match: 'instance=\"a\"', alerts: off}]}"
    )
    trace = write_trace(tmp_path / "t.csv", {"a": bursts(3, 16), "b": np.ones(DAY)})
    found = scores(trace, *FLAGS, "--predictor=last", "--config", tmp_path / "c.yml")
    assert found["predictors"]["last"]["overload"]["notifications_per_week"] == 0
    assert "Overload is not scored on 1 host: the config switches it off." in found["notes"]


@pytest.mark.parametrize("flags", [[], ["--below=-1"]])
def test_unusual_has_a_score_for_each_step_in_both_directions(tmp_path, flags):
    load = 10 + np.sin(np.arange(12 * 24) * np.pi / 12) + np.random.default_rng(0).random(288) / 5
    load[[-40, -10]] = 40, 0
    end = NOW + 420  # off the grid
    trace = write_trace(tmp_path / "t.csv", {"=a": load}, end, step=3600)
    backtest(trace, *flags, "--predictor=last", "--every=1d", "--unusual", tmp_path / "u.csv")
    header, *rows = csv.reader((tmp_path / "u.csv").read_text().splitlines())
    found = {(end - int(time)) / 3600: float(score) for _, time, score in rows}
    assert (header, rows[0][0]) == (["host", "timestamp", "score"], "'=a")
    assert found.keys() >= set(range(4 * 24))
    assert min(found[39], found[9]) > 1 > found[60]


def test_unusual_judges_small_numbers_that_follow_the_day_but_not_an_idle_host(tmp_path):
    noise = np.random.default_rng(0).random(288) / 10
    rate, idle = 2 + np.sin(np.arange(288) * np.pi / 12) + noise, 0.02 + noise / 5
    rate[-10], idle[-10] = 9, 0.3
    trace = write_trace(tmp_path / "t.csv", {"small": rate / 1000, "idle": idle}, step=3600)
    backtest(trace, "--predictor=last", "--every=1d", "--unusual", tmp_path / "u.csv")
    _, *rows = csv.reader((tmp_path / "u.csv").read_text().splitlines())
    assert {host for host, _, score in rows if float(score) > 1} == {"small"}


def test_unusual_names_a_host_that_is_too_new_for_a_score(tmp_path):
    loads = {"old": np.ones(5 * 24), "new": np.repeat([np.nan, 1], [3 * 24, 2 * 24])}
    trace = write_trace(tmp_path / "t.csv", loads, step=3600)
    result = backtest(trace, "--predictor=last", "--every=1d", "--unusual", tmp_path / "u.csv")
    assert "has no score for 'new': a step needs its time of day on 3 earlier days" in result.stderr


def test_an_origin_in_a_gap_has_no_episode(tmp_path):
    gapped = np.where(np.isin(np.arange(60), range(20, 50)), np.nan, 9)
    trace = write_trace(tmp_path / "t.csv", {"a": gapped, "b": np.ones(60)})
    (tmp_path / "at.csv").write_text(f"host,origin\na,{NOW - 30 * STEP}\nb,{NOW - 30 * STEP}\n")
    files = "--at", tmp_path / "at.csv", "--report", tmp_path / "r.html"
    found = scores(trace, *FLAGS, "--predictor=last", *files)
    assert (found["predictors"]["last"]["overload"]["episodes"], found["unscored"]) == (0, ["a"])


def test_other_settings_and_overrides_say_how_many_pages_are_left(tmp_path):
    load = np.ones(2 * DAY + 80)
    load[[-70, -60, -50]] = load[-40:-32] = 7
    flags = write_trace(tmp_path / "t.csv", {"a": load}), "--cpus=4", "--predictor=last"
    alerts = scores(*flags)["alerts"]
    (tmp_path / "c.yml").write_text(alerts["overrides"])
    (noisy,) = alerts["noisiest"]
    before, after = noisy["pages_per_week"], noisy["pages_with_override_per_week"]
    tuned = scores(*flags, "--config", tmp_path / "c.yml")["predictors"]["last"]["overload"]
    assert before > after == tuned["pages_per_week"] > 0
    assert f"# pages from {before:.1f} a week to {after:.1f}" in alerts["overrides"]
    pages = [row["pages_per_week"] for row in alerts["comparisons"]]
    assert before == pages[0] > pages[-1]
