"""The Series dashboard, on known forecasts."""

import numpy as np
import pytest

from tests.builders import NOW
from tests.grafana.replay import Replay
from tests.prometheus import prometheus, samples

HOUR, DAY = 3600, 86400
# Seconds after now. The present is not on the grid, and the last horizon may be a shorter hop.
WEEK = [-20, *(day * DAY - 1500 for day in range(1, 8))]
UNEVEN = [-20, 500, 1100, 1700, 2000]
MONTH = [-20, *(day * DAY for day in range(3, 31, 3))]
BOUNDS = {"lower": -1, "median": 0, "upper": 2}


def zigzag(level, ahead):
    """No straight line, so that weighting the wrong horizons shows."""
    return [level + 10 * (place % 3) for place in range(len(ahead))]


def result(now, level, *, ahead=WEEK, chance=0.4, wait=None, ago=0, lag=0, state="ok", **labels):
    """Ten scrapes, the last of them `ago`, of a forecast whose reading was then `lag` old."""
    origin = now - ago - lag
    above = {"direction": "above"}
    series = [
        ("info", {"state": state, "predictor": "auto"}, 1),
        ("data_timestamp_seconds", {}, origin + ahead[0]),
        ("valid_until_timestamp_seconds", {}, origin + 900),
        ("peak", {"bound": "median"}, level + 20),
        ("limit", above, level + 15),
        ("unusual_score", {}, level / 4),
        *(("usual", {"bound": bound}, 10 * level + gap) for bound, gap in BOUNDS.items()),
        *([] if wait is None else [("time_to_limit_seconds", above, wait)]),
    ]
    for place, (seconds, value) in enumerate(zip(ahead, zigzag(level, ahead), strict=True)):
        horizon = {"horizon": f"{max(seconds, 0) // 60}m"}
        series += [
            ("target_timestamp_seconds", horizon, origin + seconds),
            ("limit_probability", horizon | above, chance * place / (len(ahead) - 1)),
            *(("forecast", horizon | {"bound": b}, value + gap) for b, gap in BOUNDS.items()),
        ]
    own = {"series": "disks", "mountpoint": "/", "job": "loadseer", "pod": "0", **labels}
    return [
        line
        for name, more, value in series
        for line in samples(f"loadseer_series_{name}", own | more, [value] * 10, now - ago, 15)
    ]


# In each, the first is the one to draw.
CASES = {
    "a week": ("7d", [{"level": 1}]),
    "uneven horizons below zero": ("1h", [{"level": -50, "ahead": UNEVEN}]),
    "a month": ("30d", [{"level": 5e9, "ahead": MONTH}]),
    "two replicas": ("7d", [{"level": 1}, {"level": 1, "pod": "1", "cluster": "b"}]),
    "a stuck replica": ("7d", [{"level": 1}, {"level": 1.5, "pod": "1", "lag": 120, "chance": 1}]),
    "a replaced pod": ("7d", [{"level": 1}, {"level": 50, "pod": "old", "ago": 600, "chance": 1}]),
    "another horizon before": ("7d", [{"level": 1}, {"level": 50, "ahead": MONTH, "ago": 600}]),
    "a calmer result": ("7d", [{"level": 1, "mountpoint": "/var"}, {"level": 50, "chance": 0}]),
    "a result that has ended": (
        "7d",
        [{"level": 1}, {"level": 50, "mountpoint": "/usb", "lag": 600, "chance": 1}],
    ),
}
FLEET = [
    {"level": 1, "instance": "a", "wait": 2 * DAY, "chance": 0.8},
    {"level": 1, "instance": "a", "wait": 2 * DAY, "chance": 0.8, "pod": "1"},
    {"level": 90, "instance": "a", "wait": 0, "pod": "stuck", "lag": HOUR},
    {"level": 2, "instance": "a", "mountpoint": "/calm"},
    {"level": 3, "instance": "full", "wait": 0, "chance": 1, "state": "warming_up"},
    {"level": 4, "instance": "new", "wait": HOUR, "state": "warming_up"},
    {"level": 5, "instance": "silent", "wait": 0, "lag": HOUR},
    {"level": 6, "instance": "gone", "wait": 0, "ago": HOUR},
    {"level": 7, "series": "queue", "mountpoint": "", "wait": 600, "chance": 0.6},
]
# Each case's range holds no other, so that one server can hold them all.
TIMES = {case: NOW + 15 * DAY // 2 * place for place, case in enumerate(["fleet", *CASES])}
TIMES["a month"] = NOW - 31 * DAY


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    published = {"fleet": FLEET} | {case: results for case, (_, results) in CASES.items()}
    history = [
        line
        for case, now in TIMES.items()
        for one in published[case]
        for line in result(now, **one)
    ]
    history.sort(key=lambda line: int(line.split()[-1]))  # promtool drops what is out of order
    with prometheus(tmp_path_factory.mktemp("series"), history) as running:
        yield running


@pytest.mark.parametrize("case", CASES)
def test_one_forecast_is_drawn_at_its_true_times(server, case):
    now, (span, (wanted, *_)) = TIMES[case], CASES[case]
    level, ahead = wanted["level"], wanted.get("ahead", WEEK)
    dashboard = Replay("series", server, now, span)
    lines = dashboard.lines("Forecast") | dashboard.lines("Chance of passing the limit by then")
    assert set(lines) == {"measured", *BOUNDS, "limit above", "above"}

    everywhere = np.array(list(lines["limit above"]))
    times = everywhere[(everywhere > now + ahead[0]) & (everywhere <= now + ahead[-1])]
    known = {bound: zigzag(level + gap, ahead) for bound, gap in BOUNDS.items()}
    for legend, values in (known | {"above": np.linspace(0, 0.4, len(ahead))}).items():
        expected = dict(zip(times, np.interp(times - now, ahead, values), strict=True))
        assert lines[legend] == pytest.approx(expected, abs=1e-4)
    assert set(lines["limit above"].values()) == {level + 15}
    assert max(lines["measured"]) == now
    (row,) = dashboard.table("The result that is drawn").values()
    assert (row["Latest value"], row["Expected peak"]) == (level, level + 20)


def test_a_filter_draws_a_result_that_is_not_the_most_urgent(server):
    for filters, limit in (({}, 16), ({"mountpoint": "/calm"}, 17)):
        dashboard = Replay("series", server, NOW, filters=filters, instance="a")
        assert dashboard.lines("Forecast")["limit above"][NOW] == limit


def test_the_table_and_the_counts_have_each_fresh_result_once(server):
    dashboard = Replay("series", server, NOW)
    assert dashboard.table("What passes its limit first") == {
        ("above", "full", "/", "disks"): {"Limit in": 0, "Chance": 1, "Now": 3, "Limit": 18},
        ("above", "queue"): {"Limit in": 600, "Chance": 0.6, "Now": 7, "Limit": 22},
        ("above", "a", "/", "disks"): {"Limit in": 2 * DAY, "Chance": 0.8, "Now": 1, "Limit": 16},
    }
    counts = {"Results": 6, "Past a limit": 1, "Limit ahead": 2, "Stale or warming up": 3}
    assert {title: dashboard.stat(title) for title in counts} == counts


def test_what_is_unusual_is_listed_and_drawn(server):
    dashboard = Replay("series", server, NOW, filters={"mountpoint": "/calm"}, instance="a")
    lines = dashboard.lines("What is usual for the time") | dashboard.lines("Unusual score")
    assert {legend: line[NOW] for legend, line in lines.items()} == {
        **{bound: 20 + gap for bound, gap in BOUNDS.items()},
        **{"measured": 2, "score": 0.5, "unusual": 1},
    }
    assert Replay("series", server, NOW).table("What is unusual now") == {
        ("queue",): {"Score": 1.75, "Now": 7, "Usual": 70}
    }


def test_without_a_sidecar_the_counts_are_unknown_and_the_old_forecast_is_dated(server):
    dashboard = Replay("series", server, NOW + HOUR, instance="a")
    assert dashboard.lines("Past a limit") == dashboard.table("What passes its limit first") == {}
    (row,) = dashboard.table("The result that is drawn").values()
    assert row["Valid until"] == 1000 * (NOW + 900)
