"""Names with dots, as OpenTelemetry sends them to Prometheus 3."""

import json
import re
import time

import numpy as np
import pytest
import yaml

from loadseer.app.assets.tuning import EXPORTERS_OFF, OFF, tuned
from tests.builders import DAY, config
from tests.integration.commands import loadseer, sidecar
from tests.programs import ROOT, assert_promtool_accepts, needs_prometheus_3
from tests.prometheus import node_exporter, prometheus, samples
from tests.series_history import soon

pytestmark = needs_prometheus_3

STEPS = 4 * DAY
EAST, WEST = ({"k8s.cluster.name": name} for name in ("east", "west"))
OWNER = {"team.name": "data", "host.type": "m5"}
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
        *node_exporter("db", [2] * STEPS, end, cpus=2, **EAST, **OWNER),
        *node_exporter("db", [5] * STEPS, end, cpus=2, **WEST),
        *samples("queue.size", CART, [5] * STEPS, end),
        *samples("queue.size", PAY, [7] * STEPS, end),
        *samples("queue.size", {**PAY, **WEST}, [1] * STEPS, end),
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


HOSTS = {
    "identity_labels": ["k8s.cluster.name"],
    "copy_labels": ["team.name", "host.type"],
    "compare": [],
    "presets": ["capacity"],
    "groups": {"all": {"labels": {}}},
}


def test_they_tell_hosts_apart_and_are_copied(server, tmp_path):
    flags = ["--prometheus", server.url, "--config", config_file(tmp_path, HOSTS)]
    east = {"instance": "db", "host_k8s_cluster_name": "east", "team_name": "data"}
    east |= {"host_type": "m5"}
    west = {"instance": "db", "host_k8s_cluster_name": "west"}
    with sidecar("serve", *flags, "--state-dir", tmp_path) as serve:
        serve.scrape_with("loadseer_series_peak", **east)
        scrape = serve.scrape_with("loadseer_forecast_load", **east)
        assert_promtool_accepts(scrape.text)
        for labels, load in ((east, 2), (west, 5)):
            now = scrape.value("loadseer_forecast_load", **labels, horizon="0m", bound="median")
            assert now == load
            # An alert's link has every label that starts with host_.
            link = {name: value for name, value in labels.items() if name != "team_name"}
            assert serve.get("/api/v1/forecast", **link).json()["data"]["labels"] == labels
            assert serve.get("/", **link).ok


def test_rules_that_are_tuned_by_them_pick_the_right_host(tmp_path):
    overrides = [{"match": '"team.name"="data"', "alerts": False}]
    settings = config(**HOSTS, overload={"overrides": overrides})
    rules = yaml.safe_load(tuned((ROOT / "grafana/rules/loadseer.yml").read_text(), settings))
    queries = {
        one.get("record"): one["expr"] for group in rules["groups"] for one in group["rules"]
    }
    history, end = [], int(time.time())
    for cluster, team in (("east", "data"), ("west", "web")):
        host = {"instance": "db", "host_k8s_cluster_name": cluster, "team_name": team}
        history += samples("loadseer_forecast_data_timestamp_seconds", host, [1], end)
        history += samples("loadseer_forecast_info", host | {"exporter_instance": "a"}, [1], end)
        history += samples("up", {"instance": "a", "k8s.cluster.name": cluster}, [1], end)
    with prometheus(tmp_path, history) as server:
        found = server.query(queries[EXPORTERS_OFF].replace(OFF, f"({queries[OFF]})"))
    assert found == [({"instance": "a", **EAST}, 0)]


def test_the_cures_that_check_gives_are_valid_promql(server, tmp_path):
    series = {
        "counter": {"query": '{"http.requests_total"}'},
        "rate": {"query": 'rate({"http.requests_total"}[1h]) * time()'},
        "churn": {"query": '{"pod.memory"}'},
        "limited": {"query": '{"queue.size"}', "above": '{"shard.capacity"}'},
    }
    path = config_file(tmp_path, {"source": "none", "series": series})
    said = loadseer("check", "--prometheus", server.url, "--config", path).stdout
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
