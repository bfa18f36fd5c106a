"""The Host dashboard's range runs past now. What is old must not pass for the present."""

import numpy as np
import pytest

from tests.builders import NOW
from tests.grafana.histories import scraped_host
from tests.grafana.replay import Replay
from tests.prometheus import prometheus, samples

HOUR = 3600
FIGURES = {"Overload in": -1, "Chance of overload": 0.1, "QoS now": 0.9, "QoS holds": 1}
OK, WARMING_UP, STALE = range(3)


def sidecar(instance, state="ok", ago=0, lag=0):
    """Ten scrapes, the last of them `ago`, of a forecast whose data was then `lag` old."""
    host = {"instance": instance, "job": "loadseer"}
    series = [
        ("forecast_info", {"state": state}, 1),
        ("forecast_data_timestamp_seconds", {}, NOW - ago - lag),
        ("overload_threshold", {}, 3),
        ("overload_probability", {"horizon": "60m"}, 0.1),
        ("forecast_qos_ratio", {"horizon": "0m"}, 0.9),
        ("qos_trusted", {}, 1),
        ("qos_ratio", {"model": "vmstat_r"}, 0.9),
    ]
    return [
        line
        for name, labels, value in series
        for line in samples(f"loadseer_{name}", host | labels, [value] * 10, NOW - ago, 15)
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    history = [
        *sidecar("well"),
        *scraped_host("well", np.full(100, 1.5), NOW),
        *sidecar("new", "warming_up"),
        *sidecar("silent", "stale", lag=1200),
        *sidecar("stuck sidecar", lag=HOUR),
        *sidecar("dead sidecar", ago=HOUR),
        *scraped_host("dead sidecar", np.full(100, 1.5), NOW),
    ]
    with prometheus(tmp_path_factory.mktemp("present"), history) as running:
        yield running


@pytest.mark.parametrize(
    ("instance", "expected"),
    [
        ("well", {"Forecast": OK, **FIGURES}),
        ("new", {"Forecast": WARMING_UP, **FIGURES}),
        ("silent", {"Forecast": STALE}),
        ("stuck sidecar", {"Forecast": STALE}),
        ("dead sidecar", {}),
    ],
)
def test_the_summary_has_figures_only_of_a_fresh_forecast(server, instance, expected):
    host = Replay("host", server, NOW, instance=instance)
    shown = {title: host.stat(title) for title in ("Forecast", *FIGURES) if host.lines(title)}
    assert shown == expected


@pytest.mark.parametrize(
    ("instance", "title", "legend", "value"),
    [
        ("well", "Load", "measured", 1.5),
        ("well", "Run queue", "measured", 1.5),
        ("well", "QoS", "vmstat_r", 0.9),
        ("well", "Load against VmStatR", "VmStatR", 1.5),
        ("well", "CPU breakdown", "user", 1.5),
        ("dead sidecar", "Run queue", "measured", 1.5),
    ],
)
def test_a_measured_line_ends_now_and_does_not_sag(server, instance, title, legend, value):
    line = Replay("host", server, NOW, instance=instance).lines(title)[legend]
    assert max(line.items()) == (NOW, pytest.approx(value))
