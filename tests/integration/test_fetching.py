"""How history is fetched from a real Prometheus, and what happens when that goes wrong."""

import html
import json
import tempfile
import threading
import time
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import strategies as st

from loadseer.app.cli import main
from loadseer.hosts.prometheus import feed
from loadseer.hosts.prometheus.download import download_trace
from loadseer.hosts.prometheus.shards import Shard
from loadseer.hosts.state import load_archive, save_archive
from loadseer.hosts.totals import total_host
from loadseer.prometheus import client
from loadseer.prometheus.client import Client
from loadseer.prometheus.promql import one_of
from loadseer_common.errors import UserError
from tests.builders import DAY, NOW, STEP, config, prometheus_feed
from tests.integration.relay import relay
from tests.prometheus import BACK_ENDS, node_exporter

LOADS = np.random.default_rng(0).integers(0, 80, (6, 15 * DAY)) / 8
EARLIER = NOW - 3 * 3600
PARTIAL = b'{"status":"success","data":{"result":[]},"warnings":["a store is down"]}'
THANOS_LIMIT = b"the query time range exceeds the limit (query length: 96h0m0s, limit: 24h0m0s)\n"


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


def source_at(url, archive=None, timeout="30s", shard="0/1", **settings):
    settings = config(
        prometheus={"url": url, "timeout": timeout}, source="node_exporter", **settings
    )
    return prometheus_feed(settings, archive, shard)


def stored(source):
    """What a restart would find."""
    with tempfile.TemporaryDirectory() as folder:
        save_archive(Path(folder, "state.npz"), source.archive())
        return load_archive(Path(folder, "state.npz"))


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
    assert_has_everything(poll(source_at(between.url, stored(source), history="2d")), 2 * DAY)
    assert between.ranges("avg_over_time(node_load1") == [(EARLIER - STEP, NOW)]


def test_after_a_long_stop_the_recent_history_comes_first_and_then_just_the_gap(between):
    stopped = NOW - 10 * 86400
    before = source_at(between.url)
    poll(before, stopped)
    between.forms.clear()
    source = source_at(between.url, stored(before))
    assert np.isnan(source.poll(NOW, lambda: False).histories[0].load.values[-9 * DAY])
    assert_has_everything(poll(source))
    ranges = between.ranges("avg_over_time(node_load1")
    assert (ranges[0], min(ranges)[0]) == ((NOW - 35 * STEP, NOW), stopped - STEP)


def test_first_forecasts_do_not_wait_for_older_history(between):
    source = source_at(between.url)
    assert len(source.poll(NOW, lambda: False).histories[0].load) < 9 * DAY
    assert source.has_news()
    assert_has_everything(poll(source))


def test_where_run_queues_are_slow_their_history_waits_for_the_first_forecasts(
    between, monkeypatch
):
    monkeypatch.setattr(feed, "SLOW_SECONDS", 0)
    source, run_queue = source_at(between.url, history="2d"), "sum without (cpu) ((rate("
    assert_has_everything(first := poll(source), 2 * DAY)
    assert not first.is_complete
    assert not any(host.is_fetched for host in first.histories)
    assert min(between.ranges(run_queue))[0] > NOW - 2 * 3600
    assert (second := poll(source)).is_complete
    assert all(host.is_fetched for host in second.histories)
    assert min(between.ranges(run_queue))[0] == NOW - 2 * 86400 + STEP


def as_victoria_metrics(cause):
    query = "node_load1{instance=~" + json.dumps("db.example:9100|" * 99) + "}"
    return refusal(422, "422", f"error when executing query={json.dumps(query)}: {cause}")


@pytest.mark.parametrize(
    "answer",
    [
        as_victoria_metrics("too many points for the given step=300000"),
        as_victoria_metrics("cannot select more than -search.maxSamplesPerQuery=500 samples"),
        as_victoria_metrics("not enough memory for processing 1698176844 data points"),
        refusal(400, "bad_data", "exceeded maximum resolution of 11,000 points per timeseries"),
        refusal(422, "execution", "the query time range exceeds the limit (32d)"),
        refusal(503, "timeout", "query timed out in expression evaluation"),
        (400, THANOS_LIMIT),
        (422, json.dumps({"message": THANOS_LIMIT.decode()}).encode()),
        (413, b"<html>Request Entity Too Large</html>"),
    ],
)
def test_a_request_past_a_limit_is_split(between, answer):
    def cap(form, _):
        return "step" in form and int(form["end"]) - int(form["start"]) > 86400 and answer

    between.spoil = cap
    assert_has_everything(poll(source_at(between.url, history="4d")), 4 * DAY)


@pytest.mark.parametrize(
    "answer",
    [
        as_victoria_metrics("duplicate time series on the right side"),
        refusal(422, "execution", 'duplicate series: [{__name__="kube_resource_limits"}]'),
    ],
)
def test_a_faulty_query_is_not_taken_for_a_large_one_and_its_fault_is_shown(between, answer):
    between.spoil = lambda *_: answer
    with pytest.raises(client.QueryError, match="duplicate"):
        Client(config(prometheus={"url": between.url}).prometheus).instant("up", NOW)


def test_a_list_of_series_past_a_limit_is_split(between):
    between.spoil = lambda form, _: (
        int(form["end"]) - int(form["start"]) > 86400 and (400, THANOS_LIMIT)
    )
    asker = Client(config(prometheus={"url": between.url}).prometheus)
    found = asker.series("node_load1", NOW - 4 * 86400, NOW)
    assert sorted(labels["instance"] for labels in found) == [f"h{n}" for n in range(6)]


def test_a_plain_refusal_is_quoted_only_from_a_server_that_has_answered_as_prometheus(between):
    asker = Client(config(prometheus={"url": between.url}).prometheus)
    between.spoil = lambda form, _: form["query"] == "up" and (400, b"no org id\n")
    with pytest.raises(client.NotThereError):
        asker.instant("up", NOW)
    asker.instant("vector(1)", NOW)
    with pytest.raises(client.QueryError, match="no org id"):
        asker.instant("up", NOW)


def as_google(known=("query", "match[]", "time", "start", "end", "step", "timeout")):
    """Its managed Prometheus refuses a parameter that it does not know, in JSON of its own."""

    def spoil(form, _):
        for name in (name for name in form if name not in known):
            message = f'Invalid JSON payload received. Unknown name "{name}": Cannot bind it.'
            error = {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}
            return 400, json.dumps({"error": error}, indent=2).encode()
        return None

    return spoil


def test_parameters_that_google_refuses_are_sent_once(between):
    between.spoil = as_google()
    assert_has_everything(poll(source_at(between.url, history="1d")), DAY)
    assert sum("partial_response" in form for form in between.forms) == 1


def test_a_refused_parameter_that_is_needed_is_named_and_the_url_is_not_blamed(between):
    between.spoil = as_google(known=["query"])
    said = CliRunner().invoke(main, ["check", "--prometheus", between.url]).stdout
    assert ('Unknown name "time"' in said, "URL" in said) == (True, False)


FAULTS = {
    "starting": (lambda *_: (503, b"Service Unavailable"), "answered 503"),
    "overloaded": (lambda *_: refusal(429, "too_many_requests", "slow down"), "slow down"),
    "gateway": (lambda *_: (502, b'{"status":502}'), "answered 502; it may be"),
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


def let_go(source, between, since):
    """Prometheus answers that it has no series, until the hosts have gone."""
    between.spoil = lambda *_: (200, b'{"status":"success","data":{"result":[]}}')
    polls = [poll(source, since + minutes * 60) for minutes in (20, 50, 80)]
    assert [len(one.histories) for one in polls] == [6, 6, 0]


@pytest.mark.parametrize("restart", [False, True])
def test_a_host_that_goes_and_returns_has_the_history_that_prometheus_lost(between, restart):
    source = source_at(between.url, history="5d")
    poll(source, EARLIER)
    let_go(source, between, EARLIER)
    if restart:
        source = source_at(between.url, stored(source), history="5d")
        assert not poll(source, EARLIER + 90 * 60).histories
    between.spoil = None
    between.forms.clear()
    assert_has_everything(poll(source), 5 * DAY)
    assert between.ranges("avg_over_time(node_load1") == [(EARLIER - STEP, NOW)]


def test_a_gone_hosts_history_ages_out_but_not_by_a_leap_of_the_clock(between):
    source = source_at(between.url, history="3h")
    poll(source, EARLIER)
    let_go(source, between, EARLIER)
    kept = []
    for hours in range(3):
        poll(source, NOW + 365 * 86400 + hours * 3600)
        kept.append(len(source.archive().records))
    assert kept == [6, 6, 0]


def test_a_backtest_tells_of_partial_answers_and_names_the_host_that_they_lost(
    between, monkeypatch
):
    def without_h3(form, body):
        answer = json.loads(body)
        if "step" in form:
            found = answer["data"]["result"]
            found[:] = [one for one in found if one["metric"]["instance"] != "h3"]
            answer["warnings"] = ["a store is down"]
        return 200, json.dumps(answer).encode()

    monkeypatch.setattr(time, "time", lambda: NOW)
    between.spoil = without_h3
    arguments = ["backtest", "--prometheus", between.url, "--history=1d", "--predictor=last"]
    with tempfile.NamedTemporaryFile("r", suffix=".html") as report:
        printed = CliRunner().invoke(main, [*arguments, "--json", "--report", report.name]).stdout
        texts = json.loads(printed)["notes"][0], html.unescape(Path(report.name).read_text())
    for text in texts:
        assert "partial answers ('a store is down')" in text
        assert "none came for 1 host: 'h3'" in text


def test_what_a_partial_answer_lacked_is_fetched_later(between):
    source = source_at(between.url, history="1d")
    poll(source, EARLIER)
    between.spoil = lambda form, _: "step" in form and (200, PARTIAL)
    assert "partial" in poll(source, NOW - STEP).notices[0]
    between.spoil = None
    assert_has_everything(poll(source), DAY)


def test_old_history_that_stays_partial_is_asked_for_less_and_less_often(between):
    def without_old_data(form, _):
        return int(form.get("start", NOW)) < EARLIER - 4 * 3600 and (200, PARTIAL)

    source, asked_at = source_at(between.url, history="1d"), []
    between.spoil = without_old_data
    for minute in range(10):
        between.forms.clear()
        assert "partial" in poll(source, EARLIER + 60 * minute).notices[0]
        asked_at += [minute] * any(end < EARLIER for _, end in between.ranges("node_load1"))
    assert asked_at == [0, 1, 2, 4, 8]
    between.spoil = None
    assert_has_everything(poll(source), DAY)


def test_samples_that_arrive_long_after_their_time_are_fetched(between):
    source = source_at(between.url, history="1d")
    poll(source, NOW - 3600)
    between.spoil = lambda *_: (200, b'{"status":"success","data":{"result":[]}}')
    poll(source, NOW - STEP)
    between.spoil = None
    assert_has_everything(poll(source), DAY)


@pytest.mark.parametrize("status", [502, 504])
def test_a_size_of_request_that_keeps_failing_at_a_gateway_is_halved(between, caplog, status):
    def cap(form, _):
        return "step" in form and int(form["end"]) - int(form["start"]) > 86400 and (status, b"")

    caplog.set_level("INFO")
    between.spoil = cap
    source = source_at(between.url, history="4d")
    for _ in range(3):
        assert "older history is missing" in poll(source).notices[0]
    assert "all that Prometheus has" not in caplog.text
    assert_has_everything(poll(source), 4 * DAY)


def test_one_failure_makes_no_request_smaller(between):
    source = source_at(between.url, history="1d")
    between.spoil = lambda form, _: "step" in form and (504, b"")
    poll(source)
    between.spoil = None
    between.forms.clear()
    poll(source)
    assert {end - start for start, end in between.ranges("avg_over_time(node_load1")} >= {37 * STEP}


def test_a_password_in_the_url_is_in_no_message():
    (notice,) = poll(source_at("http://ada:hunter2@127.0.0.1:1")).notices
    assert "cannot reach Prometheus at http://127.0.0.1:1: Connection refused" in notice


@pytest.mark.parametrize("target", ["http://[no", "/\xff"])
def test_a_redirect_to_no_url_is_a_fault_like_any_other(between, target):
    between.spoil, between.extra_headers = lambda *_: (302, b""), {"Location": target}
    assert "a redirect to" in poll(source_at(between.url)).notices[0]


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


def test_too_many_hosts_are_refused_before_any_history_is_fetched(between, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    source = source_at(between.url, max_hosts=5)
    polled = poll(source)
    settings = config(prometheus={"url": between.url}, max_hosts=5)
    with pytest.raises(UserError, match="max_hosts is 5"):
        download_trace(
            Client(settings.prometheus), settings.selection, settings.rules, settings.grid, print
        )
    assert (polled.histories, between.ranges("")) == ((), [])
    assert "6 hosts match, and max_hosts is 5" in polled.notices[0]


def test_when_the_clock_steps_back_the_forecast_is_for_the_new_time(between):
    source = source_at(between.url, history="1d")
    poll(source)
    assert {host.origin for host in poll(source, EARLIER).histories} == {EARLIER}
    assert_has_everything(poll(source), DAY)


def test_a_clock_that_leaps_ahead_and_comes_back_loses_no_history(between):
    source = source_at(between.url, history="1d")
    poll(source, EARLIER)
    assert len(poll(source, NOW + 30 * 86400).histories) == 6
    assert_has_everything(poll(source), DAY)


@hypothesis.settings(derandomize=True, deadline=None, max_examples=40)
@hypothesis.given(st.lists(st.text() | st.text("\\\"'$|.\n\0\ufffd"), min_size=1, max_size=3))
def test_any_label_values_match_themselves_alone(server, values):
    matcher = one_of("instance", [f"h1{value}x" for value in values] + ["h0"])
    found = Client(config(prometheus={"url": server.url}).prometheus).instant(
        f"node_load1{{{matcher}}}", NOW
    )
    assert [result.labels["instance"] for result in found] == ["h0"]


def test_shards_split_the_hosts_and_one_of_them_has_each_groups_total(between):
    settings = {"history": "1d", "groups": {"some": {"instances": ["h0", "h1", "h2", "h3"]}}}
    engine, names, groups = config(**settings).forecaster(), [], []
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
    assert (total.state, total.reporting) == (whole.state, whole.reporting) == ("ok", 4)


@pytest.mark.parametrize(("count", "is_fetched_anew"), [(2, False), (3, True)])
def test_a_stored_total_serves_until_its_group_is_redefined(between, count, is_fetched_anew):
    def settings(count):
        group = {"instances": [f"h{n}" for n in range(count)]}
        return {"history": "1d", "groups": {"some": group}, "shard": f"{owner}/2"}

    owner = int(Shard(1, 2).owns(total_host("some").key))
    source = source_at(between.url, **settings(2))
    poll(source)
    between.forms.clear()
    (total,) = poll(source_at(between.url, stored(source), **settings(count))).totals
    assert total.load.values.tolist() == LOADS[:count, -DAY:].sum(axis=0).tolist()
    assert (between.ranges("sum(max") != [(NOW - STEP, NOW)]) == is_fetched_anew


def answer_with(**series):
    return 200, json.dumps({"status": "success", "data": {"result": [series]}}).encode()


@pytest.mark.parametrize("sample", [{}, {"values": []}, {"value": [NOW, "NaN"]}])
def test_a_series_without_a_usable_sample_is_no_host(between, sample):
    between.spoil = lambda *_: answer_with(metric={"instance": "h0"}, **sample)
    source = source_at(between.url)
    assert "no hosts found" in poll(source).notices[0]
    assert source.has_news() == ("value" in sample)


JSON = st.recursive(
    st.none() | st.floats() | st.sampled_from(["1", "NaN", "x", NOW, 10**400]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["metric", "value", "values", "instance"]), inner)
    ),
    max_leaves=8,
)


@hypothesis.settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(hypothesis.HealthCheck),
)
@hypothesis.given(st.just({"instance": "h0"}) | JSON, st.sampled_from(["value", "values"]), JSON)
def test_any_json_in_a_series_gives_hosts_or_a_notice(between, metric, key, samples):
    answer = {"status": "success", "data": {"result": [{"metric": metric, key: samples}]}}
    between.spoil = lambda *_: (200, json.dumps(answer).encode())
    polled = poll(source_at(between.url, history="2h"))
    assert polled.histories or polled.notices


def test_a_group_without_hosts_is_named(between):
    groups = {"real": {"instances": ["h0"]}, "typo": {"instances": ["h00"]}}
    (notice,) = poll(source_at(between.url, history="2h", groups=groups)).notices
    assert "'typo' has no hosts" in notice


def test_a_mistake_that_touches_every_host_gives_few_notices(between):
    twice = [
        {"metric": {"instance": f"h{n}", "job": job}, "value": [NOW, str(NOW)]}
        for n in range(25)
        for job in ("node", "other")
    ]
    listing = json.dumps({"status": "success", "data": {"result": twice}}).encode()
    between.spoil = lambda form, _: form.get("query", "").startswith("timestamp") and (200, listing)
    notices = poll(source_at(between.url, history="1d")).notices
    assert sum("ambiguous" in notice for notice in notices) == 10
    assert "15 more such faults are not shown" in notices
