"""What a backtest says of each host, and when it says nothing."""

import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from tests.builders import DAY, NOW, STEP, write_trace

STEPS = np.arange(2.0 * DAY)
LOADS = {
    "large": 1000 + STEPS * 10 + np.random.default_rng(0).normal(0, 10, len(STEPS)),
    "rising": STEPS / 10,
    "jagged": 1 + np.random.default_rng(1).random(len(STEPS)).round(),
    "stopped": np.minimum(STEPS, DAY + 1),  # just as the scored half begins
    "idle": 0 * STEPS,
    "new": np.where(STEPS > 2 * DAY - 5, 1, np.nan),
}


def backtest(*arguments):
    return CliRunner().invoke(main, ["backtest", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    trace = write_trace(folder / "t.csv", LOADS)
    times = range(NOW - (DAY - 2) * STEP, NOW - 3600, 1800)
    listed = (f"{name},{time}\n" for name in list(LOADS)[:-1] for time in times)
    (folder / "at.csv").write_text("host,origin\n" + "".join(listed))
    flags = trace, "--predictor=linear", "--at", folder / "at.csv", "--cpus=2", "--threshold=0.8"
    found = json.loads(backtest(*flags, "--json", "--report", folder / "r.html").stdout)
    return backtest(*flags).stdout, found, (folder / "r.html").read_text()


def test_each_host_has_a_word_and_those_in_doubt_are_named_under_the_verdict(outputs):
    text, found, report = outputs
    words = ["trust", "trust", "distrust", "distrust", "steady", "unscored"]
    assert found["per_host_verdicts"] == dict(zip(LOADS, words, strict=True))
    assert (found["distrusted"], found["unscored"]) == (["stopped", "jagged"], ["new"])
    assert "lower on 2 of 4 hosts" in found["verdict"]
    assert "Distrust (2 hosts): stopped, jagged\nNot scored (1 host): new" in text
    assert report.index("stopped, jagged") < report.index("What was tested")
    rows = re.findall(r'"name">(\w+)</td><td data-title="verdict"[^>]*>(\w+)', report)
    assert dict(rows) == found["per_host_verdicts"]
    assert [name for name, _ in rows] == ["stopped", "jagged", "large", "rising", "idle", "new"]


def test_the_worst_cases_go_by_relative_error(outputs):
    _, found, report = outputs
    errors = {name: one["linear"]["mae"] or 0 for name, one in found["per_host_scores"].items()}
    assert max(errors, key=errors.get) == "large"
    best, worst = (set(re.findall("<h3>(.*)</h3>", part)) for part in report.split("worst cases"))
    assert (best, worst) == ({"large", "rising"}, {"stopped", "jagged"})


def test_it_says_what_was_tested(outputs):
    text, _, report = outputs
    for fact in ("2023-11-14 00:10 UTC to 2023-11-14 22:40 UTC", "0.8 per CPU, with 2 CPUs a host"):
        assert fact in text
        assert fact in report


@pytest.mark.parametrize("flags", [[], ["--above=1"]])
def test_no_figure_has_an_exponent_and_one_step_ahead_has_no_chart(tmp_path, flags):
    rows = "".join(f"{NOW + 3600 * n},{8e-11 * (n % 3)},{2e-6 * (n % 5)}\n" for n in range(90))
    (tmp_path / "t.csv").write_text("timestamp,a,b\n" + rows)
    result = backtest(tmp_path / "t.csv", "--predictor=ar", *flags, "--report", tmp_path / "r.html")
    report = (tmp_path / "r.html").read_text()
    assert not re.search(
        r"\de-\d", result.stdout.partition("\n\n")[2] + report.split("<h2>Pred")[1]
    )
    assert "looks only one step ahead" in report


@pytest.mark.parametrize("count", [1, 19, 30])
def test_too_few_forecasts_or_ones_that_overlap_give_no_verdict(tmp_path, count):
    trace = write_trace(tmp_path / "t.csv", {"a": LOADS["rising"]})
    times = (NOW - 3600 - n * (3600 if count < 20 else STEP) for n in range(count))
    (tmp_path / "at.csv").write_text("host,origin\n" + "".join(f"a,{time}\n" for time in times))
    found = backtest(trace, "--predictor=linear", "--at", tmp_path / "at.csv", "--json").stdout
    assert json.loads(found)["verdict"].startswith("linear gets no verdict: too few forecasts")
    assert "trust" not in found.replace("distrusted", "")
