import html
import json
import math
import re
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from loadseer.drawing.chart import MOST_POINTS, Chart, Curve, ahead
from loadseer.hosts.host import Conditions, Host
from loadseer.web.page import views
from loadseer.web.page.views import page_response
from loadseer.web.snapshot import Snapshot
from tests.browser import fleet
from tests.builders import DAY, NOW, STEP, config, history, tasks

FALLING = np.minimum(7.05 + 0.2 * np.arange(DAY)[::-1], 20)


def get(snapshot, now=NOW, /, **query):
    with mock.patch.object(views, "time", mock.Mock(time=lambda: now)):
        return page_response(snapshot, query).body.decode()


def text_of(page):
    visible = re.sub(r"<(style|script).*?</\1>|<[^>]*>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(visible).split())


def names_in(page):
    return [html.unescape(name) for name in re.findall(r'"name"><a [^>]*>(.*?)</a>', page)]


def page_of(*histories, query=None, **changes):
    settings = config(**{"predictor": "linear", "compare": [], **changes})
    return get(
        Snapshot(settings.display, settings.forecaster().outlook(histories, NOW)), **query or {}
    )


def test_hosts_are_in_order_of_risk():
    def rising(by):
        return np.maximum(5.55 - by * np.arange(DAY)[::-1], 0)

    by_risk = [
        history([12] * DAY, "worst", cpus=4),
        history([7] * DAY, "overloaded", cpus=4),
        history(rising(0.3), "sooner", cpus=4),
        history(rising(0.1), "later", cpus=4),
        history([20] * DAY, "stale", NOW - 5 * STEP, cpus=4),
        history([1, 1], "new", cpus=4),
        history([3] * DAY, "fuller", cpus=4),
        history([9] * DAY, "emptier", cpus=64),
        history([99] * DAY, "cpus unknown"),
    ]
    page = page_of(*by_risk)
    assert names_in(page) == [one.host.name for one in by_risk]
    assert "2 are overloaded now. 2 more are expected to overload in the next hour." in text_of(
        page
    )


def test_a_runaway_and_a_dead_service_stand_out_among_routine_and_calm_hosts():
    usual = np.random.default_rng(0).uniform(2.9, 3.1, 8 * DAY)
    by_risk = [
        history(np.r_[usual[:-6], [9] * 6], "runaway", cpus=4),
        history(np.tile([1] * (DAY - 6) + [20] * 6, 8), "nightly", cpus=4),
        history(np.r_[usual[:-6], [0] * 6], "dead", cpus=4),
        history(usual, "calm", cpus=4),
    ]
    page = page_of(*by_risk, predictor="last")
    assert names_in(page) == [one.host.name for one in by_risk]
    for words in ("runaway Overloaded not routine", "dead Unusually low", "1 has an unusual load"):
        assert words in text_of(page)
    assert "Unusually low The load is 0" in text_of(page_of(by_risk[2], predictor="last"))


def test_a_job_that_overruns_is_not_said_to_ease():
    load = np.tile([1] * (DAY - 12) + [9] * 6 + [1] * 6, 4)
    text = text_of(page_of(history(np.r_[load[:-6], [9] * 6], cpus=2), predictor="auto"))
    assert "Not routine Since 23:00 UTC with no end in sight" in text.replace("Dec 31 ", "")
    assert "ease in about" not in text
    assert "Not unusual" not in text


def test_a_fleet_with_nothing_to_go_on_is_not_called_safe():
    stale = [history([1] * DAY, name, NOW - 5 * STEP, cpus=4) for name in "ab"]
    assert "2 hosts 2 have stopped reporting." in text_of(page_of(*stale))


def test_pages_hold_every_host_once_and_do_not_grow_with_the_fleet():
    small, large = fleet.snapshot(copies=114), fleet.snapshot(copies=10_000)
    listed = [name for page in "123" for name in names_in(get(small, page=page))]
    assert sorted(listed) == sorted(host.history.host.name for host in small.outlook.hosts)
    assert len(get(large)) < 1.01 * len(get(small))


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({"q": "team=data"}, ["full", "rising"]),
        ({"q": " DATA  ris"}, ["rising"]),
        ({"q": ".*"}, []),
        ({"standing": "expected"}, ["rising"]),
        ({"group": "data", "q": "l"}, ["full"]),
        ({"q": "idle", "page": "99"}, ["idle"]),
        ({"q": "idle", "page": "-x", "standing": "?"}, ["idle"]),
    ],
)
def test_search_and_filters(query, found):
    assert names_in(get(fleet.snapshot(), **query)) == found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("host_cluster=east", ["db:9100 (cluster=east)", "db:91000 (cluster=east)"]),
        ('cluster="west"', ["db:9100 (cluster=west)"]),
        ('cluster="wes"', []),
        ('cluster="wes', ["db:9100 (cluster=west)"]),
        ("colour=red", []),
        ("DB7", ["db:9100 (cluster=west)"]),
        *(
            (pasted, ["db:9100 (cluster=east)"])
            for pasted in (
                'ALERTS{alertname="X", alertstate="a", host_cluster="east", instance="db:9100"}',
                'alertname="X" + host_cluster="east" + instance="db:9100" + prometheus="k8s/a"',
                'host_cluster="east"instance="db:9100"severity="warning"team="a \\"b\\", c"',
                "Labels: - alertname = X - host_cluster = east - instance = db:9100 - severity = a",
                '{"instance": "db:9100", "host_cluster": "east", "job": "loadseer"}',
                'instance="db:9100",cluster!="west"',
            )
        ),
    ],
)
def test_an_alerts_labels_find_its_host(text, found):
    def host(instance, cluster, nodename=""):
        labels = {"cluster": cluster, "team": 'a "b", c', "job": "node"}
        return replace(
            history([1] * 20), host=Host(instance, (("cluster", cluster),), labels, nodename)
        )

    hosts = host("db:9100", "east"), host("db:91000", "east"), host("db:9100", "west", "db7")
    page = page_of(*hosts, query={"q": text})
    assert names_in(page) == found
    assert ("(cluster=west) db7" in text_of(page)) == any("west" in name for name in found)


@pytest.mark.parametrize(
    "text", ["k8s.zone=east", '{"k8s.zone"="east"}', '{"k8s.zone": "east"}', "k8s.zone!=west"]
)
def test_a_label_name_with_dots_finds_its_host(text):
    hosts = (history([1] * 20, zone, labels={"k8s.zone": zone}) for zone in ("east", "west"))
    assert names_in(page_of(*hosts, query={"q": text})) == ["east"]


def test_a_brief_overload_shows_its_peak_in_the_list_and_its_reason_on_the_page():
    load = np.tile([1.0] * 3 + [9.0] * 4 + [1.0] * (DAY - 7), 4)
    hosts = history(load, "job", cpus=2), history([1] * DAY, "calm", cpus=2)
    now, peak = re.search(
        r"routine .*?(\S+) → (\S+)", text_of(page_of(*hosts, predictor="auto"))
    ).groups()
    assert (float(now), float(peak)) == (1, pytest.approx(9, abs=2))
    text = text_of(page_of(hosts[0], predictor="auto"))
    assert re.search(
        r"Routine Expected 00:15 to 00:35 UTC \(\d+%\), as on 4 of the last 4 days", text
    )
    assert "is usual for this time" in text


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ({"instance": "nobody"}, "nobody"),
        ({"group": "nobody"}, "nobody"),
        ({"host_cluster": "west"}, "host_cluster=west"),
        ({"instance": "idle", "host_cluster": "west"}, "idle host_cluster=west"),
        ({"instance": "nobody", "host_cluster": ""}, "nobody"),
    ],
)
def test_what_does_not_exist_is_not_found(query, name):
    answer = page_response(fleet.snapshot(), query, fleet.CONFIG)
    assert (answer.status, f"no forecast for “{name}”" in answer.body.decode()) == (404, True)


@pytest.mark.parametrize(
    ("host", "words"),
    [
        (history(FALLING, cpus=4), "Overloaded now It is expected to ease in about 25 min."),
        (history([7] * DAY, cpus=4), "It is expected to stay so for the next hour."),
        (history([7] * DAY, cpus=4), "50% of a CPU An hour's work takes 2 h at that pace."),
        (history([7] * DAY, cpus=4), "Judged by the load average alone"),
        (history([7] * DAY, cpus=4), "Nothing has changed lately"),
        (history(FALLING, cpus=4), "Expect 71% in "),
        (
            history([9] * DAY, run_queue=[1] * DAY, cpus=4, conditions=Conditions(9, 1)),
            "100% of a CPU That is full speed. Little change is expected. "
            "Work that waits on the disk would run at about 40% of its speed.",
        ),
        (
            history([1] * DAY, cpus=4, conditions=Conditions(1, swapped_pages=900)),
            "At most 100% of a CPU The host is swapping",
        ),
        (
            history(
                [15] * DAY,
                run_queue=[15] * DAY,
                cpus=4,
                conditions=Conditions(15, 15, 0, fair_share=0.9, fair_cpus=2, own_group=1),
            ),
            "90% of a CPU",
        ),
        (history([1] * DAY), "No threshold Its number of CPUs is unknown."),
        (history([9] * DAY, end=NOW - 5 * STEP, cpus=4), "Unknown Stale: no data has come since"),
        (history([0], cpus=4), "Warming up"),
        (history([0], cpus=4), "Too early to say"),
        (history([1] * DAY), "tasks are not watched"),
        (history([1] * DAY, tasks=tasks(("old", -9, -8))), "No task is running"),
        (
            history([1] * DAY, tasks=tasks(("sim", -40, -33), ("sim", -2, None))),
            "sim ada 1.00 10 min in 25 min 1",
        ),
        (history([1] * DAY, tasks=tasks(*[("sim", -2, None)] * 70)), "And 20 smaller tasks"),
    ],
)
def test_a_host_in_plain_words(host, words):
    assert words in text_of(page_of(host))


def test_the_track_record_draws_the_forecasts_that_its_figures_come_from():
    load = 3 + np.sin(np.arange(2 * DAY) / 7)
    page = page_of(history(load), predictor="ar")
    readings = json.loads(re.findall("data-readings='(.*?)'", page)[-1])
    scored = [(time, dict(lines)) for *_, time, lines in readings if len(lines) == 3]
    assert len(scored) == 24 * 12
    inside = 0
    for time, shown in scored:
        assert shown["Measured"] == f"{np.float32(load[int(time - NOW) // STEP - 1]):.2f}"
        lower, upper = shown["80% band"].split(" to ")
        inside += float(lower) <= float(shown["Measured"]) <= float(upper)
    (claimed,) = re.findall(r"band held (\d+)%", text_of(page))
    assert 100 * inside / len(scored) == pytest.approx(int(claimed), abs=4)  # values are rounded


def test_a_long_history_is_thinned_without_losing_a_peak_or_a_gap():
    values = np.ones(90 * DAY)
    values[1234], values[5000:6000] = 50, math.nan
    times = NOW + STEP * np.arange(1.0 - len(values), 1)
    chart = Chart.of(Curve(times, values), [ahead(np.ones((3, 13)), NOW, STEP)], NOW)
    assert len(chart.actual.times) <= MOST_POINTS + 2
    assert chart.actual.times[chart.actual.values == 50] == [times[1234]]
    assert (chart.actual_path.count("M"), chart.origin_x) == (2, 75)


def test_placement_names_the_best_host_and_says_why_one_is_unfit(monkeypatch):
    monkeypatch.setattr(views, "time", SimpleNamespace(time=lambda: NOW))
    text = text_of(get(fleet.snapshot(), view="place", cpus="2", duration="40m"))
    assert "idle would finish it in about 40 min." in text
    assert "silent Stale" in text
    assert "No host has those labels" in get(fleet.snapshot(), view="place", labels="team=none")


@pytest.mark.parametrize("labels", ["team", "team!=data", "team=~d.*", "team=data env=prod"])
def test_a_label_filter_that_cannot_be_read_is_refused(labels):
    page = get(fleet.snapshot(), view="place", labels=labels)
    assert "labels: cannot read" in page
    assert "<table" not in page


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    values=st.lists(st.floats(0, 1e12) | st.just(math.nan), max_size=80),
    last=st.floats(0, 1e12),
    cpus=st.sampled_from([math.nan, 0.5, 4]),
    horizon=st.sampled_from(["5m", "1h", "1d"]),
    chosen=st.sampled_from(["", "12h", "nonsense"]),
)
@example(values=[0] * 50, last=0, cpus=4, horizon="1h", chosen="")
def test_any_history_can_be_drawn(values, last, cpus, horizon, chosen):
    host = history([*values, last], cpus=cpus)
    for query in ({"range": chosen}, {"view": "place"}):
        page = page_of(host, query=query, horizon=horizon, predictor="last")
        assert not re.search(r"\b(nan|NaN|inf|Infinity|None)\b", re.split("</?main>", page)[1])


def test_without_new_data_its_age_is_shown_and_countdowns_run_on():
    def now_line(page):
        return float(re.search(r'<text x="([\d.]+)%"[^>]*>now<', page)[1])

    fresh, later, overdue = (
        get(fleet.snapshot(), NOW + s, instance="rising") for s in (5, 610, 1510)
    )
    assert "Data from 00:00:00 UTC" in text_of(fresh)
    assert "ago" not in text_of(fresh)
    assert "Likely, in 25 min" in text_of(fresh)
    assert "Data from 00:00:00 UTC, 10 min ago" in text_of(later)
    assert "Likely, in 15 min The chance in the next 50 minutes" in text_of(later)
    assert now_line(later) - now_line(fresh) == pytest.approx(100 * 605 / (4 * 3600), abs=0.02)
    assert "Likely, by now" in text_of(overdue)
    assert "Overload in 15 min" in text_of(get(fleet.snapshot(), NOW + 610))
    assert "Overloaded at 00:00:00 UTC" in text_of(
        get(fleet.snapshot(), NOW + 610, instance="full")
    )


def test_a_tasks_end_counts_down_and_is_never_ahead_once_it_has_passed():
    def tasks_at(now):
        return text_of(get(fleet.snapshot(), now, instance=fleet.HOSTILE)).partition("Past runs")[2]

    assert " in 25 min " in tasks_at(NOW)
    assert " in 5 min " in tasks_at(NOW + 20 * 60)
    assert " was due at 00:25:00 UTC " in tasks_at(NOW + 49 * 60)


@pytest.mark.parametrize(
    ("silent", "words"),
    [("a", "1 of 2 hosts is silent"), ("ab", "No host has reported since 2023-11-14 23:35 UTC")],
)
@pytest.mark.parametrize("query", [{}, {"group": "all"}])
def test_a_group_tells_of_silent_hosts(silent, words, query):
    hosts = [history([7] * 20, name, end=NOW - 5 * STEP * (name in silent)) for name in "ab"]
    text = text_of(page_of(*hosts, query=query, groups={"all": {"labels": {}}}))
    assert words in text
    assert ("total load is 7.00 now" in text or "total load, now" in text) == (silent == "a")
