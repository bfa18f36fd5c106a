"""`serve` forecasts any query, and the presets, from a real server."""

import pytest
import yaml

from tests.builders import DAY
from tests.integration.commands import sidecar
from tests.integration.relay import relay
from tests.programs import assert_promtool_accepts, eventually
from tests.prometheus import BACK_ENDS, node_exporter, samples
from tests.series_history import emptied_daily, filesystem, filling, memory, soon

DAYS = 6
STEPS = DAYS * DAY
FORECAST, LIMIT = "loadseer_series_forecast", "loadseer_series_limit"
CHANCE, UNTIL = f"{LIMIT}_probability", "loadseer_series_time_to_limit_seconds"
ODD = 'a "b" \\ {c} <é>\n'


def history():
    end = soon()
    counter = [600 * step for step in range(STEPS)]  # 2 a second
    spiky = [50 if step % 12 == 3 else 1 for step in range(STEPS)]
    stalled = {"instance": "db", "job": "node"}
    return [
        *node_exporter("db", [2] * STEPS, end, cpus=4, team="x"),
        *node_exporter("web", [1] * STEPS, end, cpus=2, team="y"),
        *filesystem("db", "/data", filling(DAYS, 0.9, 0.03), end, team="x"),
        *filesystem("db", "/tmp", emptied_daily(DAYS), end, team="x"),
        *filesystem("db", "/run", [0.999] * STEPS, end, fstype="tmpfs", team="x"),
        *filesystem("db", "/cdrom", [1] * STEPS, end, readonly=1, team="x"),
        *filesystem("web", "/", [0.995] * STEPS, end, team="y"),
        *memory("db", [0.4] * STEPS, end, team="x"),
        *samples("node_pressure_io_waiting_seconds_total", stalled, counter, end),
        *samples("balance", {"account": "a", "job": "bank"}, [-3e9] * STEPS, end),
        *samples("balance", {"account": ODD, "job": "bank"}, [4e12] * STEPS, end),
        *samples("credit", {"account": "a", "bank": "b", "job": "bank"}, [-2e9] * STEPS, end),
        *samples("spiky", {"job": "batch"}, spiky, end),
    ]


CONFIG = {
    "presets": ["filesystem", "memory", "capacity"],
    "compare": [],
    "series": {
        "memory": {"above": 0.8},
        "balance": {"query": "balance", "below": "credit"},
        "peaks": {"query": "spiky", "horizon": "1d", "above": 40},
        "means": {"query": "spiky", "horizon": "1d", "above": 60, "reduce": "mean"},
        "broken": {"query": "sum("},
        "scalar": {"query": "1"},
        "nothing": {"query": "absent_metric"},
    },
}


@pytest.fixture(scope="module", params=BACK_ENDS)
def server(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("series"), history()) as server:
        yield server


@pytest.fixture(scope="module")
def serve(server, tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "c.yml"
    path.write_text(yaml.safe_dump(CONFIG))
    with sidecar("serve", "--prometheus", server.url, "--config", path) as serve:
        for name in ("filesystem", "memory", "capacity", "balance", "peaks", "means"):
            serve.scrape_with("loadseer_series_peak", series=name)
        yield serve


def results(serve, name, **labels):
    query = {f"label.{label}": value for label, value in labels.items()}
    return serve.get("/api/v1/series", series=name, **query).json()["data"]


def test_a_scrape_is_well_formed_and_has_the_hosts_too(serve):
    assert serve.scrape_with("loadseer_forecast_load", instance="db")
    assert_promtool_accepts(serve.get("/metrics").text)


def test_only_real_writable_filesystems_are_forecast_with_their_hosts_labels(serve):
    found = [result["labels"] for result in results(serve, "filesystem")]
    disk = {"device": "/dev/sda", "fstype": "ext4"}
    assert found == [  # the most urgent first
        {"instance": "web", "team": "y", "mountpoint": "/", **disk},
        {"instance": "db", "team": "x", "mountpoint": "/data", **disk},
        {"instance": "db", "team": "x", "mountpoint": "/tmp", **disk},
    ]


def test_a_filling_disk_gets_a_time_and_one_that_is_emptied_daily_none(serve):
    scrape = serve.scrape()
    until = {s.labels["mountpoint"]: s.value for s in scrape.select(UNTIL, series="filesystem")}
    assert until == {"/": 0, "/data": pytest.approx(3 * 86400, rel=0.15)}
    assert scrape.value(CHANCE, mountpoint="/data", horizon="10080m") > 0.8
    assert scrape.value(CHANCE, mountpoint="/tmp", horizon="10080m") < 0.2
    horizons = {s.labels["horizon"] for s in scrape.select(FORECAST, mountpoint="/data")}
    assert "1440m" in horizons
    assert len(horizons) <= 13


def test_a_presets_keys_can_be_changed_and_capacity_follows_the_threshold(serve):
    scrape = serve.scrape()
    assert scrape.value(LIMIT, series="memory") == 0.8
    assert scrape.value(FORECAST, series="memory", horizon="360m", bound="median") == 0.4
    assert scrape.value(LIMIT, series="capacity", instance="db") == 1.5
    load = scrape.value(FORECAST, series="capacity", instance="db", horizon="1440m", bound="median")
    assert load == 0.5


def test_values_may_be_negative_or_huge_and_labels_any_text(serve):
    found = serve.scrape().select(FORECAST, series="balance", horizon="60m", bound="median")
    assert {s.labels["account"]: s.value for s in found} == {"a": -3e9, ODD: 4e12}
    assert {(s.labels["exported_job"], s.labels["instance"]) for s in found} == {("bank", "")}
    assert [one["value"] for one in results(serve, "balance", account=ODD)] == [4e12]


def test_a_limit_that_is_a_query_is_matched_on_shared_labels(serve):
    scrape = serve.scrape()
    assert [(s.labels["account"], s.value) for s in scrape.select(LIMIT, series="balance")] == [
        ("a", -2e9)
    ]
    assert scrape.value(UNTIL, series="balance", direction="below") == 0
    assert "the limit below matches none" in serve.log


def test_an_hourly_step_keeps_a_short_peak_unless_a_mean_is_asked_for(serve):
    scrape = serve.scrape()
    peak = scrape.value("loadseer_series_peak", series="peaks", bound="median")
    assert peak == pytest.approx(50, rel=1e-4)
    assert scrape.value(CHANCE, series="peaks", horizon="120m") > 0.9
    mean = scrape.value("loadseer_series_peak", series="means", bound="median")
    assert mean == pytest.approx(61 / 12, rel=0.01)


def test_bad_series_say_why_and_harm_no_other(serve):
    ran = serve.scrape().select("loadseer_series_query_successful")
    assert {s.labels["series"] for s in ran if not s.value} <= {"broken", "scalar"}
    warnings = serve.get("/api/v1/series").json()["warnings"]
    assert any(warning.startswith("broken: ") for warning in warnings)
    assert any(warning.startswith("nothing: the query gives no series") for warning in warnings)
    assert serve.scrape().value("loadseer_prometheus_up") == 1
    assert serve.get("/api/v1/series", series="other").status_code == 404


def test_a_week_ahead_says_that_six_days_give_no_track_record(serve):
    [disk] = results(serve, "filesystem", mountpoint="/data")
    assert disk["track_record"] is None
    assert "no track record" in disk["notes"][0]
    assert results(serve, "peaks")[0]["track_record"]["trials"] > 1


def test_presets_obey_the_selector_and_need_no_hosts(server):
    flags = ["--preset", "filesystem", "--source", "none", "--selector", 'team="y"']
    with sidecar("serve", "--prometheus", server.url, *flags) as serve:
        scrape = serve.scrape_with("loadseer_series_peak")
    assert {s.labels["instance"] for s in scrape.select(FORECAST)} == {"web"}
    assert not scrape.select("loadseer_forecast_load")


def test_without_series_nothing_of_them_is_fetched_or_exported(server):
    with relay(server.url) as between, sidecar("serve", "--prometheus", between.url) as serve:
        serve.scrape_with("loadseer_forecast_load")
        assert "loadseer_series" not in serve.get("/metrics").text
        assert eventually(lambda: between.forms)
    assert not [form for form in between.forms if "node_filesystem" in str(form)]
