"""Why a host overloads, and what is usual for it, from what the engine publishes."""

import math

import numpy as np
import pytest

from tests.builders import DAY, NOW, STEP, config, history
from tests.grafana.histories import BUSY, CALM, CPUS, nightly_load, published
from tests.grafana.replay import Replay
from tests.prometheus import prometheus, samples

DUE = NOW + 1800
TIMES = NOW - STEP * np.arange(6 * DAY)[::-1]
QUIET = CALM + np.random.default_rng(1).uniform(-0.05, 0.05, len(TIMES))
LOADS = {
    "nightly": nightly_load(TIMES, DUE),
    "runaway": np.where(TIMES > NOW - 1800, BUSY, QUIET),
    "calm": QUIET,
}


@pytest.fixture(scope="module")
def gauges():
    hosts = [history(loads, name, cpus=CPUS) for name, loads in LOADS.items()]
    return published(hosts, [NOW], config(compare=[]))


@pytest.fixture(scope="module")
def server(tmp_path_factory, gauges):
    """Two replicas are scraped for an hour, and are stuck after the first scrape."""
    lines = [
        line
        for (name, labels), values in gauges.items()
        for pod in "01"
        for line in samples(name, {**dict(labels), "pod": pod}, [values[NOW]] * 13, NOW + 3600)
    ]
    with prometheus(tmp_path_factory.mktemp("reasons"), lines) as running:
        yield running


def reason_of(gauges, instance):
    found = (dict(labels) for name, labels in gauges if name == "loadseer_overload_info")
    return next(one["overload_reason"] for one in found if one["instance"] == instance)


def test_the_fleet_gives_each_overload_once_with_its_reason(server, gauges):
    rows = Replay("fleet", server, NOW).table("Why they overload")
    nightly, runaway = (
        rows.pop((name, reason_of(gauges, name))) for name in ("nightly", "runaway")
    )
    assert not rows
    assert (nightly["Routine"], runaway["Routine"]) == (1, 0)
    times = [nightly["Starts"], nightly["Ends"], runaway["Starts"]]
    assert np.array(times) / 1000 == pytest.approx([DUE, DUE + 3600, NOW - 1800], abs=2 * STEP)
    assert math.isnan(runaway["Ends"])


def test_a_host_gives_only_its_own_reason(server, gauges):
    ((reason,),) = Replay("host", server, NOW, instance="nightly").table("Why it overloads")
    assert reason == reason_of(gauges, "nightly")
    assert not Replay("host", server, NOW, instance="calm").table("Why it overloads")


def test_a_runaway_is_listed_and_drawn_against_what_is_usual(server):
    rows = Replay("fleet", server, NOW).table("Load that is unusual for the time")
    assert list(rows) == [("runaway",)]
    row = rows["runaway",]
    assert CALM - 0.1 < row["Usual from"] < row["Usual up to"] < CALM + 0.1
    assert row["Load now"] == BUSY
    assert row["Score"] > 1
    lines = Replay("host", server, NOW, instance="runaway").lines("What is usual for the time")
    assert {name: line[NOW] for name, line in lines.items()} == {
        "measured": BUSY,
        "lower": row["Usual from"],
        "median": pytest.approx(CALM, abs=0.05),
        "upper": row["Usual up to"],
    }


def test_a_stuck_sidecar_gives_no_reason_and_nothing_unusual(server):
    fleet, host = (
        Replay(name, server, NOW + 3600, instance="runaway") for name in ("fleet", "host")
    )
    assert not fleet.table("Why they overload")
    assert not fleet.table("Load that is unusual for the time")
    assert not host.table("Why it overloads")
