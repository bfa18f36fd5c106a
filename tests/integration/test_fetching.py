"""How history is fetched from a real Prometheus, and what happens when that goes wrong."""

import json
import threading
import time

import numpy as np
import pytest

from loadseer.engine import Engine
from loadseer.sources.prometheus import client
from loadseer.sources.prometheus.client import Client
from loadseer.sources.prometheus.live import PrometheusSource
from loadseer.sources.prometheus.shards import Shard
from tests.builders import DAY, NOW, STEP, config
from tests.integration.relay import relay
from tests.prometheus import BACK_ENDS, node_exporter

LOADS = np.random.default_rng(0).integers(0, 80, (6, 15 * DAY)) / 8
EARLIER = NOW - 3 * 3600


@pytest.fixture(scope="module", params=BACK_ENDS)
def server(request, tmp_path_factory):
    history = [line for n, loads in enumerate(LOADS) for line in node_exporter(f"h{n}", loads, NOW)]
    flags = ["--query.max-samples=5000"]
    with request.param(tmp_path_factory.mktemp("fetching"), history, flags=flags) as server:
        yield server


@pytest.fixture
def between(server):
    with relay(server.url) as between:
        yield between


def source_at(url, records=(), timeout="30s", shard="0/1", **settings):
    settings = config(
        prometheus={"url": url, "timeout": timeout}, source="node_exporter", **settings
    )
    return PrometheusSource(Client(settings.prometheus), settings, records, Shard.parse(shard))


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


def test_retry_after_is_obeyed_within_reason(between, monkeypatch):
    source = source_at(between.url, history="1d")
    between.spoil, between.extra_headers = FAULTS["overloaded"][0], {"Retry-After": "86400"}
    poll(source)
    between.spoil = None
    assert (poll(source).prometheus_up, source.has_news(), len(between.forms)) == (False, False, 1)
    later = time.monotonic() + client.LONGEST_WAIT_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert_has_everything(poll(source), DAY)


def test_an_answer_past_the_limit_is_asked_for_in_parts(between, monkeypatch):
    monkeypatch.setattr(client, "MAX_ANSWER_BYTES", 8000)
    assert_has_everything(poll(source_at(between.url, history="1d")), DAY)
    assert len(between.ranges("avg_over_time(node_load1")) > 1


def test_more_hosts_than_the_limit_are_refused_before_any_history_is_fetched(between):
    polled = poll(source_at(between.url, max_hosts=5))
    assert (polled.histories, between.ranges("")) == ((), [])
    assert "6 hosts match, and max_hosts is 5" in polled.notices[0]


def test_when_the_clock_steps_back_the_forecast_is_for_the_new_time(between):
    source = source_at(between.url, history="1d")
    poll(source)
    assert {host.origin for host in poll(source, EARLIER).histories} == {EARLIER}
    assert_has_everything(poll(source), DAY)


def test_shards_split_the_hosts_and_one_of_them_has_each_groups_total(between):
    settings = {"history": "1d", "groups": {"some": {"instances": ["h0", "h1", "h2", "h3"]}}}
    engine, names, groups = Engine(config(**settings)), [], []
    for shard in ("0/2", "1/2"):
        between.forms.clear()
        polled = poll(source_at(between.url, shard=shard, **settings))
        names.append([history.host.name for history in polled.histories])
        groups += engine.outlook(polled.histories, NOW, totals=polled.totals).groups
        ours = "|".join(sorted(names[-1]))
        for query in (form["query"] for form in between.forms if "step" in form):
            assert query.startswith("sum(") or f'instance=~"{ours}"' in query
    assert all(names)
    assert sorted(names[0] + names[1]) == [f"h{n}" for n in range(6)]
    (whole,) = engine.outlook(poll(source_at(between.url, **settings)).histories, NOW).groups
    (total,) = groups
    assert total.history.load.values.tolist() == LOADS[:4, -DAY:].sum(axis=0).tolist()
    assert total.load.band == pytest.approx(whole.load.band)
