"""The forecast curve, on known forecasts: one line at its true times, whoever published it."""

import pytest

from tests.builders import NOW
from tests.grafana.replay import Replay
from tests.prometheus import prometheus, samples

HOUR = 3600
ODD_NAME = 'a.b"\\:9100'


def sidecar(now, level, *, pod="0", spacing=300, ago=0, lag=0, instance="a", cluster="east"):
    """Ten scrapes, the last of them `ago`. The forecast is `level` plus one for each minute."""
    end, origin = now - ago, now - ago - lag
    target = {"job": "loadseer", "pod": pod}
    host = {"instance": instance, "host_cluster": cluster, **target}
    series = [
        ("horizon_spacing_seconds", {**target, "instance": f"sidecar of {cluster}"}, spacing),
        ("forecast_info", host, 1),
    ]
    for ahead in range(0, HOUR + 1, spacing):
        labels = {**host, "horizon": f"{ahead // 60}m"}
        series.append(("forecast_target_timestamp_seconds", labels, origin + ahead))
        series.append(("forecast_load", {**labels, "bound": "median"}, level + ahead / 60))
    return [
        line
        for name, labels, value in series
        for line in samples(f"loadseer_{name}", labels, [value] * 10, end, 15)
    ]


# In each, the right curve starts at 1.
CASES = {
    "one sidecar": [{"level": 1}],
    "a step of a minute": [{"level": 1, "spacing": 60}],
    "thinned horizons": [{"level": 1, "spacing": 900}],
    "two replicas": [{"level": 1}, {"level": 1, "pod": "1"}],
    "a stuck replica": [{"level": 1}, {"level": 50, "pod": "1", "lag": 600}],
    "a replaced pod": [{"level": 50, "pod": "old", "ago": 600}, {"level": 1}],
    "a finer step before": [{"level": 50, "spacing": 60, "ago": 600}, {"level": 1}],
    "a coarser step before": [
        {"level": 50, "pod": "old", "spacing": 900, "ago": 600},
        {"level": 1, "spacing": 60},
    ],
    "two clusters": [{"level": 1}, {"level": 50, "cluster": "west"}],
    "no cluster and an odd name": [{"level": 1, "cluster": "", "instance": ODD_NAME}],
}
# A day each, so that one server holds them all.
TIMES = {case: NOW + day * 86400 for day, case in enumerate(CASES)}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    history = [
        line for case, now in TIMES.items() for one in CASES[case] for line in sidecar(now, **one)
    ]
    with prometheus(tmp_path_factory.mktemp("curves"), history) as running:
        yield running


@pytest.mark.parametrize("case", CASES)
def test_the_newest_forecast_is_drawn_once_at_its_true_times(server, case):
    now = TIMES[case]
    lines = Replay("host", server, now).lines("Load")
    assert lines["median"] == pytest.approx({now + 60 * minute: 1 + minute for minute in range(61)})
