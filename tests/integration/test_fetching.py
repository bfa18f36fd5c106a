"""How history is fetched from a real Prometheus, and what happens when that goes wrong."""

import json
import threading

import numpy as np
import pytest

from loadseer.sources.prometheus.client import Client
from loadseer.sources.prometheus.live import PrometheusSource
from tests.builders import DAY, NOW, STEP, config
from tests.integration.relay import relay
from tests.prometheus import node_exporter, prometheus

LOADS = np.random.default_rng(0).integers(0, 80, (6, 15 * DAY)) / 8
EARLIER = NOW - 3 * 3600


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    history = [line for n, loads in enumerate(LOADS) for line in node_exporter(f"h{n}", loads, NOW)]
    flags = ["--query.max-samples=5000"]
    with prometheus(tmp_path_factory.mktemp("fetching"), history, flags=flags) as server:
        yield server


@pytest.fixture
def between(server):
    with relay(server.url) as between:
        yield between


def source_at(url, records=(), timeout="30s", **settings):
    settings = config(
        prometheus={"url": url, "timeout": timeout}, source="node_exporter", **settings
    )
    return PrometheusSource(Client(settings.prometheus), settings, records)


def poll(source, now=NOW):
    return source.poll(now, lambda: True)


def assert_has_everything(polled, steps=15 * DAY):
    assert (polled.prometheus_up, polled.notices) == (True, ())
    np.testing.assert_array_equal(
        [host.load.values for host in polled.histories], LOADS[:, -steps:]
    )


def refusal(status, kind, message):
    return status, json.dumps({"status": "error", "errorType": kind, "error": message}).encode()


def test_90_days_are_asked_for_newest_first_and_15_are_found(between, caplog):
    caplog.set_level("INFO")
    assert_has_everything(poll(source_at(between.url)))
    ranges = between.ranges("avg_over_time(node_load1")
    assert (ranges[0][1], ranges[-1][0]) == (NOW, NOW - 90 * 86400 + STEP)
    assert max(end - start for start, end in ranges) <= 7 * 86400
    assert all("h0|h1|h2|h3|h4|h5" in form["query"] for form in between.forms if "step" in form)
    assert "up to 15 days of history; that is all that Prometheus has of the 90 days" in caplog.text


def test_later_only_what_is_new_is_fetched_even_after_a_restart(between):
    source = source_at(between.url, history="2d")
    poll(source, EARLIER)
    between.forms.clear()
    assert_has_everything(poll(source_at(between.url, source.records(), history="2d")), 2 * DAY)
    assert between.ranges("avg_over_time(node_load1") == [(EARLIER - STEP, NOW)]


def test_first_forecasts_do_not_wait_for_older_history(between):
    source = source_at(between.url)
    assert len(source.poll(NOW, lambda: False).histories[0].load) < 9 * DAY
    assert source.has_news()
    assert_has_everything(poll(source))


@pytest.mark.parametrize(
    "answer",
    [
        refusal(400, "bad_data", "exceeded maximum resolution of 11,000 points per timeseries"),
        refusal(422, "execution", "the query time range exceeds the limit (32d)"),
        refusal(503, "timeout", "query timed out in expression evaluation"),
        (413, b"<html>Request Entity Too Large</html>"),
    ],
)
def test_a_request_past_a_limit_is_split(between, answer):
    def cap(form, _):
        return "step" in form and int(form["end"]) - int(form["start"]) > 86400 and answer

    between.spoil = cap
    assert_has_everything(poll(source_at(between.url, history="4d")), 4 * DAY)


FAULTS = {
    "starting": (lambda *_: (503, b"Service Unavailable"), "answered 503"),
    "overloaded": (lambda *_: refusal(429, "too_many_requests", "slow down"), "slow down"),
    "login page": (lambda *_: (200, b"<html>Sign in</html>"), "does not answer as Prometheus"),
    "wrong path": (lambda *_: (404, b"404 page not found"), "base URL"),
    "no password": (lambda *_: (401, b""), "credentials"),
    "cut off": (lambda _, body: (200, body[:-9]), "does not answer as Prometheus"),
    "other JSON": (lambda *_: (200, b'{"status":"success","data":[1]}'), "does not answer as"),
    "odd values": (lambda _, body: (200, body.replace(b'"]', b'x"]')), "does not answer as"),
    "hanging": (lambda *_: threading.Event().wait(3), "did not answer within 2 s"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_through_a_long_fault_the_hosts_stay_and_the_gap_is_fetched_later(between, fault):
    source = source_at(between.url, timeout="2s", history="1d")
    before = poll(source, EARLIER)
    between.spoil, words = FAULTS[fault]
    during = poll(source, NOW - STEP)
    assert (during.prometheus_up, during.histories) == (False, before.histories)
    assert words in during.notices[0]
    between.spoil = None
    assert_has_everything(poll(source), DAY)


def test_time_without_prometheus_does_not_count_towards_being_gone(between):
    source = source_at(between.url, history="1d")
    poll(source)
    between.spoil = FAULTS["starting"][0]
    poll(source, NOW + 600)
    between.spoil = None
    counts = [len(poll(source, NOW + 7200 + later).histories) for later in (0, 3600, 3660)]
    assert counts == [6, 6, 0]


def test_what_a_partial_answer_lacked_is_fetched_later(between):
    empty = {"status": "success", "data": {"result": []}, "warnings": ["a store is down"]}
    source = source_at(between.url, history="1d")
    poll(source, EARLIER)
    between.spoil = lambda form, _: "step" in form and (200, json.dumps(empty).encode())
    assert "partial" in poll(source, NOW - STEP).notices[0]
    between.spoil = None
    assert_has_everything(poll(source), DAY)


def test_a_password_in_the_url_is_in_no_message():
    (notice,) = poll(source_at("http://ada:hunter2@127.0.0.1:1")).notices
    assert "cannot reach Prometheus at http://127.0.0.1:1: Connection refused" in notice
