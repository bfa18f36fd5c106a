"""Names with dots, as OpenTelemetry sends them to Prometheus 3."""

import json
import re

import numpy as np
import pytest
import yaml

from tests.builders import DAY
from tests.integration.commands import loadseer, sidecar
from tests.programs import assert_promtool_accepts, needs_prometheus_3
from tests.prometheus import node_exporter, prometheus, samples
from tests.series_history import soon

pytestmark = needs_prometheus_3

STEPS = 4 * DAY
EAST = {"k8s.cluster.name": "east"}
CART, PAY = ({"service.name": name, **EAST} for name in ("cart", "pay"))
CONFIG = {
    "selector": '"k8s.cluster.name"="east"',
    "compare": [],
    "series": {
        "queue": {"query": '{"queue.size", $selector}', "above": '{"queue.capacity"}'},
        "daily": {"query": 'sum by ("service.name") ({"queue.size"})', "horizon": "1d"},
    },
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    end = soon()
    history = [
        *node_exporter("db", [2] * STEPS, end, cpus=2, **EAST),
        *samples("queue.size", CART, [5] * STEPS, end),
        *samples("queue.size", PAY, [7] * STEPS, end),
        *samples("queue.size", {**PAY, "k8s.cluster.name": "west"}, [1] * STEPS, end),
        *samples("queue.capacity", CART, [50] * STEPS, end),
        *samples("queue.capacity", PAY, [6] * STEPS, end),
        *samples("http.requests_total", CART, np.arange(STEPS), end),
    ]
    for n in range(12):
        history += samples("pod.memory", {"k8s.pod.name": str(n)}, [1, 1], end - 600 * n)
    for shard in "ab":
        history += samples("shard.capacity", {"db.shard": shard}, [9] * STEPS, end)
    with prometheus(tmp_path_factory.mktemp("dotted"), history) as server:
        yield server


def config_file(folder, settings):
    (folder / "c.yml").write_text(yaml.safe_dump(settings))
    return folder / "c.yml"


def test_they_are_forecast_and_published_with_underscores(server, tmp_path):
    flags = ["--prometheus", server.url, "--config", config_file(tmp_path, CONFIG)]
    for _ in ("from Prometheus", "from the state"):
        with sidecar("serve", *flags, "--state-dir", tmp_path) as serve:
            for name in ("queue", "daily"):
                serve.scrape_with("loadseer_series_peak", series=name)
            scrape = serve.scrape_with("loadseer_forecast_load", instance="db")
            assert_promtool_accepts(scrape.text)
            limits = scrape.select("loadseer_series_limit", k8s_cluster_name="east")
            assert {s.labels["service_name"]: s.value for s in limits} == {"cart": 50, "pay": 6}
            peaks = scrape.select("loadseer_series_peak", series="daily", bound="median")
            assert {s.labels["service_name"]: s.value for s in peaks} == {"cart": 5, "pay": 8}
            for spelling in ("label.service.name", "label.service_name"):
                query = {"series": "queue", spelling: "pay"}
                (result,) = serve.get("/api/v1/series", **query).json()["data"]
                assert result["labels"] == {"service_name": "pay", "k8s_cluster_name": "east"}
                page = serve.get("/", **query).text
                assert ("service_name=pay" in page, "service_name=cart" in page) == (True, False)


def test_the_cures_that_check_gives_are_valid_promql(server, tmp_path):
    series = {
        "counter": {"query": '{"http.requests_total"}'},
        "rate": {"query": 'rate({"http.requests_total"}[1h]) * time()'},
        "churn": {"query": '{"pod.memory"}'},
        "limited": {"query": '{"queue.size"}', "above": '{"shard.capacity"}'},
    }
    config = config_file(tmp_path, {"source": "none", "series": series})
    said = loadseer("check", "--prometheus", server.url, "--config", config).stdout
    (rate,) = re.findall(r"forecast (rate.*) instead", said)
    assert server.query(rate.replace("$rate_window", "1h"))
    cures = re.findall(r"`(\w+ without \(.+?\))`", said)
    for cure, metric in zip(cures, ("pod.memory", "shard.capacity"), strict=True):
        assert [labels for labels, _ in server.query(f'{cure} ({{"{metric}"}})')] == [{}]


def test_a_backtest_names_each_result_by_its_own_labels(server):
    query = '{"queue.capacity"}'
    flags = ["--prometheus", server.url, "--query", query, "--predictor=last", "--json"]
    result = loadseer("backtest", *flags)
    assert json.loads(result.stdout)["names"] == [
        f'{{k8s.cluster.name="east", service.name="{name}"}}' for name in ("cart", "pay")
    ]
