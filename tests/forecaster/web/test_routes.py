import json
import math
from dataclasses import replace

import numpy as np
import pytest

from loadseer.hosts.host import Conditions, Host
from loadseer.models.curve.update import Update
from loadseer.web.gauges import render_forecasts
from loadseer.web.json_api import forecast_response
from loadseer.web.routes import routes
from loadseer.web.snapshot import Health, Snapshot
from loadseer_common.web import Request
from loadseer_common.web_body import Chunk
from tests.builders import DAY, NOW, STEP, config, history, tasks
from tests.exporter.fake_proc import Scrape
from tests.programs import assert_promtool_accepts

HOSTILE = '<script>alert("x")</script>\\\n'
CONFIG = config(predictor="runtime", groups={"all": {"labels": {}}})
RUNS = tasks((HOSTILE, -40, -33), (HOSTILE, -20, -13), (HOSTILE, -2, None), ("new", -1, None, 0.9))
WAVE = 2 + np.sin(np.arange(DAY))
HISTORIES = [
    history(
        WAVE,
        name="db",
        identity=(("cluster", "east"),),
        labels={"team": "data", "pod": "p-1", "cluster": "east"},
        run_queue=WAVE + 5,
        cpus=4,
        tasks=RUNS,
        conditions=Conditions(load1=7, runnable=4, idle_cpus=0),
    ),
    history([1, 2], name="db"),
    history([1] * 20, name=HOSTILE, end=NOW - 4 * STEP),
]


@pytest.fixture(scope="module")
def get():
    forecaster = CONFIG.forecaster()
    outlook = forecaster.outlook(HISTORIES, NOW, compared=forecaster.comparisons(HISTORIES))
    health = Health(True, NOW, 0.1, {"cycle": 0})
    snapshot = Snapshot(
        CONFIG.display,
        outlook,
        Chunk(render_forecasts(outlook, CONFIG.display)),
        (HOSTILE,),
        health,
    )
    served = routes(lambda: snapshot, lambda: True)
    return lambda path, **query: served[path](Request(path, query))


@pytest.fixture(scope="module")
def scrape(get):
    answer = get("/metrics")
    return Scrape(b"".join(answer.start.plain_with(answer.body)).decode())


def test_promtool_accepts_the_metrics_and_no_series_is_there_twice(scrape):
    assert_promtool_accepts(scrape.text)
    series = [(sample.name, *sorted(sample.labels.items())) for sample in scrape.samples]
    assert len(series) == len(set(series))
    assert all(math.isfinite(one.value) and one.timestamp is None for one in scrape.samples)


def test_a_host_has_its_identity_and_its_copied_labels_and_no_others(scrape):
    (threshold,) = scrape.select("loadseer_overload_threshold")
    assert threshold.labels == {"instance": "db", "host_cluster": "east", "team": "data"}
    assert threshold.value == 6


def test_horizons_are_evenly_spaced_from_now(scrape):
    targets = scrape.select("loadseer_forecast_target_timestamp_seconds", host_cluster="east")
    expected = {f"{minutes}m": NOW + 60 * minutes for minutes in range(0, 61, 5)}
    assert {one.labels["horizon"]: one.value for one in targets} == expected
    assert scrape.value("loadseer_horizon_spacing_seconds") == 300


@pytest.mark.parametrize(
    ("metric", "labels", "value"),
    [
        ("forecast_load", {"horizon": "0m", "bound": "upper"}, WAVE[-1]),
        ("forecast_load", {"horizon": "25m", "bound": "median"}, 2),
        ("forecast_load", {"horizon": "30m", "bound": "median"}, 1),
        ("forecast_run_queue", {"horizon": "0m", "bound": "lower"}, WAVE[-1] + 5),
        (
            "forecast_info",
            {"predictor": "runtime", "state": "ok", "overload_signal": "run_queue"},
            1,
        ),
        ("forecast_data_timestamp_seconds", {}, NOW),
        ("forecast_tasks_known", {}, 1),
        ("qos_ratio", {"model": "load_average"}, 0.5),
        ("qos_ratio", {"model": "vmstat_r"}, 0.8),
        ("forecast_qos_ratio", {"horizon": "60m"}, 1),
        ("overload_probability", {"horizon": "60m"}, 1),
        ("time_to_overload_seconds", {}, 0),
    ],
)
def test_a_hosts_gauges(scrape, metric, labels, value):
    assert scrape.value(f"loadseer_{metric}", host_cluster="east", **labels) == pytest.approx(value)


def test_the_track_record_and_the_selectors_choice_are_published(scrape):
    def values_of(metric, label):
        return {one.labels[label]: one.value for one in scrape.select(metric, team="data")}

    errors = values_of("loadseer_forecast_relative_error_ratio", "signal")
    compared = values_of("loadseer_predictor_relative_error_ratio", "predictor")
    assert errors.keys() == values_of("loadseer_forecast_coverage_ratio", "signal").keys()
    assert (compared.keys(), compared["runtime"]) == ({"runtime", "nn_selector"}, errors["load"])
    assert sorted(values_of("loadseer_selector_choice", "module").values()) == [0, 0, 1]


def test_a_tasks_expected_end_is_published_where_it_is_known(scrape):
    (end,) = scrape.select("loadseer_forecast_task_end_timestamp_seconds")
    assert (end.labels["name"], end.labels["copy"], end.value) == (HOSTILE, "0", NOW + 5 * STEP)


def test_users_choose_the_horizons_and_gauges():
    lean = config(export={"spacing": "30m", "gauges": ["loadseer_overload_probability"]})
    scrape = Scrape(
        render_forecasts(lean.forecaster().outlook(HISTORIES, NOW), lean.display).decode()
    )
    assert [one.labels["horizon"] for one in scrape.samples] == ["0m", "30m", "60m"]


def test_what_is_unknown_is_absent(scrape):
    assert scrape.select("loadseer_forecast_load", instance=HOSTILE)
    for metric in ("forecast_run_queue", "qos_ratio", "forecast_qos_ratio", "overload_probability"):
        assert not scrape.select(f"loadseer_{metric}", instance=HOSTILE)


def test_hosts_are_counted_by_state_and_a_group_has_no_instance(scrape):
    assert [one.value for one in scrape.select("loadseer_hosts")] == [1, 1, 1]
    (total,) = scrape.select("loadseer_group_forecast_load", horizon="0m", bound="median")
    assert total.labels.keys() == {"group", "horizon", "bound"}
    assert total.value == pytest.approx(WAVE[-1] + 2)


def test_the_json_forecast_explains_itself(get):
    answer = json.loads(get("/api/v1/forecast", instance="db", host_cluster="east").body)
    assert answer["status"] == "success"
    assert answer["data"]["horizons"][6]["load"]["median"] == 1
    explained = [
        (task["name"], task["expected_end_timestamp"], task["past_runs"])
        for task in answer["data"]["tasks"]
    ]
    assert explained == [(HOSTILE, NOW + 5 * STEP, 2), ("new", None, 0)]


def test_the_json_forecast_says_when_tasks_are_unknown(get):
    data = json.loads(get("/api/v1/forecast", instance=HOSTILE).body)["data"]
    assert (data["state"], data["tasks"], data["cpus"]) == ("stale", None, None)
    assert "fall back to similarity" in data["notes"][0]


def test_an_ambiguous_instance_gives_candidates_that_each_find_one_host(get):
    answer = get("/api/v1/forecast", instance="db")
    candidates = json.loads(answer.body)["candidates"]
    assert (answer.status, len(candidates)) == (409, 2)
    assert [get("/api/v1/forecast", **candidate).status for candidate in candidates] == [200, 200]


@pytest.mark.parametrize("name", ["10.0.0.7", "node7", "10.2.0.1:10460"])
def test_another_name_of_a_host_leads_to_its_instance(name):
    host = Host("10.0.0.7:9100", nodename="node7", exporter_instance="10.2.0.1:10460")
    outlook = CONFIG.forecaster().outlook([replace(history([1]), host=host), history([1])], NOW)
    answer = forecast_response(Snapshot(CONFIG.display, outlook), {"instance": name})
    (candidate,) = json.loads(answer.body)["candidates"]
    assert (answer.status, candidate["instance"]) == (404, host.instance)


@pytest.mark.parametrize(("query", "status"), [({"instance": "nobody"}, 404), ({}, 400)])
def test_other_mistakes_are_errors_in_the_envelope(get, query, status):
    answer = get("/api/v1/forecast", **query)
    assert (answer.status, json.loads(answer.body)["status"]) == (status, "error")


@pytest.mark.parametrize("query", [{}, {"instance": HOSTILE}, {"host_cluster": "east"}])
def test_users_text_stays_text_in_the_page(get, query):
    page = get("/", **query).body.decode()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page


@pytest.mark.parametrize(("running", "status"), [(True, 200), (False, 503)])
def test_before_the_first_cycle_everything_answers(running, status):
    served = routes(lambda: Snapshot(CONFIG.display), lambda: running)
    assert served["/-/healthy"](Request("", {})).status == status
    assert served["/"](Request("", {})).status == 200
    assert b"loadseer_build_info" in served["/metrics"](Request("", {})).body


def test_no_model_runs_in_publishing_or_in_a_request(monkeypatch):
    running = history([1] * 20, cpus=2, tasks=tasks(("sim", -9, -5), ("sim", -2, None)))
    outlook = config().forecaster().outlook([running], NOW)
    monkeypatch.delattr(Update, "__call__")
    monkeypatch.delattr("loadseer.models.tasks.remaining.chance_of")
    display = config().display
    assert b"task_end_timestamp_seconds{" in render_forecasts(outlook, display)
    served = routes(lambda: Snapshot(display, outlook), lambda: True)
    for path in ("/", "/api/v1/forecast"):
        assert b"sim" in served[path](Request(path, {})).body


def test_a_group_with_a_silent_host_says_so_in_the_gauges_and_the_api():
    settings = config(predictor="last", groups={"all": {"labels": {}}})
    hosts = [history([1] * 20, "a"), history([10] * 20, "b", end=NOW - 5 * STEP)]
    outlook = settings.forecaster().outlook(hosts, NOW)
    for shown, state, silent in ((outlook, "partial", 1), (outlook.as_of(NOW + 901), "stale", 2)):
        scrape = Scrape(render_forecasts(shown, settings.display).decode())
        assert scrape.value("loadseer_group_forecast_info", group="all", state=state) == 1
        assert scrape.value("loadseer_group_hosts", state="silent") == silent
        assert scrape.value("loadseer_group_forecast_data_timestamp_seconds") == NOW
        snapshot = Snapshot(settings.display, shown)
        data = json.loads(forecast_response(snapshot, {"group": "all"}).body)["data"]
        assert (data["state"], data["silent_hosts"]) == (state, silent)
        assert data["horizons"][12]["load"]["median"] == 1
    assert forecast_response(snapshot, {"group": "none"}).status == 404
