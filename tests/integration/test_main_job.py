"""Exporter to Prometheus to sidecar to Prometheus, all real."""

import socket

import pytest

from tests.integration.commands import loadseer, sidecar
from tests.programs import assert_promtool_accepts, eventually, free_address, running
from tests.prometheus import BACK_ENDS, scrape_job


@pytest.fixture(scope="module", params=BACK_ENDS)
def stack(request, tmp_path_factory):
    ours, node, forecaster = free_address(), free_address(), free_address()
    jobs = [
        scrape_job("loadseer-exporter", ours),
        scrape_job("node", node),
        scrape_job("loadseer", forecaster, honor_labels=True),
    ]
    with (
        request.param(tmp_path_factory.mktemp("main-job"), jobs=jobs) as server,
        running("loadseer-exporter", f"--web.listen-address={ours}"),
        sidecar("serve", "--prometheus", server.url, address=forecaster) as serve,
    ):
        yield server, serve, ours, node


def test_the_forecast_comes_back_under_the_hosts_instance_and_two_exporters_are_one_host(stack):
    server, serve, ours, node = stack
    curve = eventually(lambda: server.query('loadseer_forecast_load{bound="median"}'))
    assert [labels["instance"] for labels, _ in curve] == [ours] * 13
    assert server.query('loadseer_forecast_info{predictor="auto",state="warming_up"}')
    assert server.query('loadseer_forecast_run_queue{horizon="60m",bound="upper"}')
    assert server.query('loadseer_qos_ratio{model="vmstat_r"} > 0')
    assert_promtool_accepts(serve.scrape().text)

    collectors = [
        "--collector.disable-defaults",
        *(f"--collector.{c}" for c in ("cpu", "loadavg", "uname")),
    ]
    with running("prometheus-node-exporter", f"--web.listen-address={node}", *collectors):
        eventually(lambda: server.query(f'loadseer_forecast_info{{instance="{node}"}}'))
        ((labels, _),) = server.query("loadseer_forecast_info")
        assert (labels["exporter_instance"], labels["nodename"]) == (ours, socket.gethostname())
        result = loadseer("check", "--prometheus", server.url)
    assert result.returncode == 0, result.stdout
    assert f"1 host ('{node}'); 1 with node_exporter, 1 with loadseer-exporter" in result.stdout
    assert "scraped with honor_labels" in result.stdout


def test_a_selector_that_matches_nothing_is_said_once_and_metrics_still_answer(stack):
    with sidecar("serve", "--prometheus", stack[0].url, "--selector", 'job="nod"') as serve:
        assert serve.scrape_with("loadseer_prometheus_up").value("loadseer_prometheus_up") == 1
        assert serve.log.count('node_load1{job="nod"}') == 1
        assert "no hosts found" in serve.get("/").text


def test_a_wrong_url_is_said_once_and_sigterm_stops_cleanly(tmp_path):
    (tmp_path / "c.yml").write_text("refresh: 1s")
    url = f"http://{free_address()}"
    with sidecar("serve", "--prometheus", url, "--config", tmp_path / "c.yml") as serve:
        eventually(
            lambda: (serve.scrape().value("loadseer_failures_total", stage="prometheus") or 0) > 2
        )
        assert serve.scrape().value("loadseer_prometheus_up") == 0
        assert serve.get("/-/healthy").ok
        assert serve.log.count("cannot reach Prometheus") == 1
    assert serve.process.returncode == 0


def test_a_scrape_does_not_wait_for_a_prometheus_that_hangs():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with sidecar("serve", "--prometheus", url) as serve, silent.accept()[0]:
            scrape = serve.scrape()
    assert scrape.select("loadseer_build_info")
    assert not scrape.select("loadseer_cycle_timestamp_seconds")
    assert serve.process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["serve"], "say where Prometheus is"),
        (["serve", "--prometheus=localhost:9090"], "such as http://localhost:9090"),
        (
            ["serve", "--prometheus=http://127.0.0.1:1", "--web.listen-address=TAKEN"],
            "already in use",
        ),
        (["up", "--config=FOLDER/c.yml"], "c.yml, line 1: stpe: unknown key"),
        (["check", "--config=FOLDER/c.yml"], "c.yml, line 1: stpe: unknown key"),
    ],
)
def test_a_mistake_gives_one_message(arguments, message, tmp_path):
    (tmp_path / "c.yml").write_text("stpe: 5m")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        result = loadseer(
            *(a.replace("TAKEN", address).replace("FOLDER", str(tmp_path)) for a in arguments)
        )
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert message in result.stderr
