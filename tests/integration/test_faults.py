"""Real processes that are stopped, killed or given a bad state folder."""

import random
import subprocess
import sys
import threading
import time
from unittest import mock

import pytest
import requests

from loadseer.app import service
from loadseer.engine.registry import PREDICTORS
from loadseer.engine.track_record import Banded
from loadseer.hosts.archive import Archive
from loadseer.hosts.feed import Feed, Poll
from loadseer.hosts.state import load_archive, save_archive
from loadseer.models.base import Predictor
from loadseer.models.baselines import last
from loadseer.series import store as store_module
from loadseer.series.store import state_folder
from tests.builders import NOW, config, history
from tests.integration.commands import loadseer, sidecar
from tests.integration.relay import relay
from tests.programs import ROOT, eventually, free_address, running
from tests.prometheus import prometheus, scrape_job

SAVING_FOR_EVER = """
import itertools, pathlib, sys
from loadseer.hosts.archive import Archive, Record
from loadseer.hosts.host import Host
from loadseer.hosts.state import save_archive
from loadseer.series.store import state_folder
from tests.builders import series
archive = Archive({host.key: Record(host) for host in map(Host, map(str, range(30)))})
with state_folder(pathlib.Path(sys.argv[1])) as folder:
    for round in itertools.count():
        for key in archive.records:
            archive.write(key, "load", series([round] * 9000))
        save_archive(folder / "history.npz", archive)
        print(flush=True)
"""
DYING_WORKER = """
import loadseer.app.cli, loadseer.app.service
loadseer.app.service.Service.run = lambda self, stop: None
loadseer.app.cli.main()
"""


def test_forecasts_stay_and_turn_stale_while_prometheus_is_down_and_then_recover(tmp_path):
    (tmp_path / "c.yml").write_text("step: 2s\nhistory: 10m\nstates: {warm_up_steps: 2}\n")
    exporter, address = free_address(), free_address()
    server = {"jobs": [scrape_job("host", exporter)], "address": address}
    serve = ["serve", "--prometheus", f"http://{address}", "--config", tmp_path / "c.yml"]
    with running("loadseer-exporter", f"--web.listen-address={exporter}"), sidecar(*serve) as serve:
        with prometheus(tmp_path, **server):
            serve.scrape_with("loadseer_forecast_info", state="ok")
        scrape = serve.scrape_with("loadseer_forecast_info", state="stale")
        assert scrape.value("loadseer_prometheus_up") == 0
        assert scrape.select("loadseer_forecast_load", horizon="2m")
        assert serve.forecast()["age_seconds"] > 6
        assert serve.get("/-/healthy").ok
        with prometheus(tmp_path, **server):
            serve.scrape_with("loadseer_forecast_info", state="ok")
        assert "Prometheus answers again" in serve.log


def test_forecasts_turn_stale_while_a_cycle_waits_for_its_answers(tmp_path):
    settings = "step: 2s\nhistory: 10m\nstates: {warm_up_steps: 2}\nprometheus: {timeout: 10m}\n"
    (tmp_path / "c.yml").write_text(settings)
    exporter, released = free_address(), threading.Event()
    with (
        running("loadseer-exporter", f"--web.listen-address={exporter}"),
        prometheus(tmp_path, jobs=[scrape_job("host", exporter)]) as server,
        relay(server.url) as between,
        sidecar("serve", "--prometheus", between.url, "--config", tmp_path / "c.yml") as serve,
    ):
        serve.scrape_with("loadseer_forecast_info", state="ok")
        between.spoil = lambda *_: not released.wait(200)
        scrape = serve.scrape_with("loadseer_forecast_info", state="stale")
        assert scrape.select("loadseer_forecast_load")
        assert not scrape.select("loadseer_qos_ratio")
        assert serve.get("/-/healthy").ok
        released.set()
        serve.scrape_with("loadseer_forecast_info", state="ok")
        assert "a cycle is overdue" in serve.log


def test_each_shard_has_a_state_file_of_its_own(tmp_path):
    for shard in ("0/1", "0/2", "1/2"):
        serve = ["serve", "--prometheus=http://127.0.0.1:1", "--shard", shard]
        with sidecar(*serve, "--state-dir", tmp_path):
            pass
    assert len(list(tmp_path.glob("*.npz"))) == 3


def test_kill_9_in_the_middle_of_saving_leaves_a_whole_file_and_no_lock(tmp_path):
    moments = random.Random(0)
    for _ in range(4):
        command = [sys.executable, "-c", SAVING_FOR_EVER, tmp_path]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as saver:
            assert saver.stdout.readline()
            time.sleep(moments.uniform(0, 0.05))
            saver.kill()
        with state_folder(tmp_path):
            archive = load_archive(tmp_path / "history.npz")
        loads = [archive.series(key, "load").values for key in archive.records]
        assert (len(loads), len({value for values in loads for value in values})) == (30, 1)


@pytest.fixture
def newer_state(tmp_path, monkeypatch):
    with sidecar("serve", "--prometheus=http://127.0.0.1:1", "--state-dir", tmp_path):
        pass
    monkeypatch.setattr(store_module, "FORMAT", store_module.FORMAT + 1)
    for name in ("this-host-300s", next(tmp_path.glob("prometheus-*")).stem):
        save_archive(tmp_path / f"{name}.npz", Archive())
    before = {path: path.read_bytes() for path in tmp_path.glob("*.npz")}
    yield tmp_path
    assert {path: path.read_bytes() for path in tmp_path.glob("*.npz")} == before


def test_after_a_rollback_serve_warns_and_up_refuses(newer_state):
    with sidecar("serve", "--prometheus=http://127.0.0.1:1", "--state-dir", newer_state) as serve:
        assert "newer loadseer" in serve.log
    refusal = loadseer("up", "--state-dir", newer_state, "--web.listen-address=127.0.0.1:0")
    assert (refusal.returncode, "newer loadseer" in refusal.stderr) == (1, True)


def test_a_state_file_that_cannot_be_written_stops_no_forecast(tmp_path):
    (tmp_path / "c.yml").write_text("refresh: 1s\n")
    (tmp_path / "this-host-300s.draft").mkdir()
    with sidecar("up", "--state-dir", tmp_path, "--config", tmp_path / "c.yml") as up:
        eventually(lambda: up.scrape().value("loadseer_failures_total", stage="state"))
        assert (up.forecast()["state"], up.get("/-/healthy").ok) == ("warming_up", True)
        assert up.log.count("cannot save") == 1


def test_a_look_for_news_that_fails_does_not_end_the_cycles(monkeypatch, caplog):
    monkeypatch.setattr(service, "LOOK_SECONDS", 0)
    source, stop = mock.Mock(Feed), threading.Event()
    source.has_news.side_effect = IndexError
    source.poll.side_effect = lambda *_: (source.has_news.called and stop.set()) or Poll()
    service.Service(service.Setup(config(refresh="1s"), source)).run(stop)
    assert "IndexError" in caplog.text


def test_publishing_goes_on_while_a_compared_predictor_is_stuck(monkeypatch):
    stuck, released, stop = threading.Event(), threading.Event(), threading.Event()

    def slow(past, steps):
        stuck.set()
        released.wait(60)
        return last(past, steps)

    monkeypatch.setitem(PREDICTORS, "mean", lambda: Banded(Predictor(slow)))
    source = mock.Mock(Feed, poll=lambda *_: Poll((history([1, 2] * 200),)))
    running = service.Service(service.Setup(config(predictor="last", compare=["mean"]), source))
    threading.Thread(target=running.comparer.run, args=[stop], daemon=True).start()
    running.cycle(NOW)
    assert stuck.wait(60)
    running.cycle(NOW + 60)
    assert running.snapshot.health.cycle_timestamp_seconds == NOW + 60
    assert list(running.snapshot.outlook.hosts[0].relative_errors) == ["last"]
    released.set()
    eventually(lambda: running.comparer.results)
    stop.set()
    running.cycle(NOW + 120)
    assert running.snapshot.outlook.hosts[0].relative_errors == {"last": 1, "mean": 1}


def test_a_dead_worker_fails_the_health_probe():
    address = free_address()
    serve = ["serve", "--prometheus=http://127.0.0.1:1", f"--web.listen-address={address}"]
    with running(sys.executable, "-c", DYING_WORKER, *serve):
        eventually(
            lambda: requests.get(f"http://{address}/-/healthy", timeout=60).status_code == 503
        )
        assert requests.get(f"http://{address}/metrics", timeout=60).ok
