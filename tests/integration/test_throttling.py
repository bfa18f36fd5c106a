"""Linux's own counters under a CPU limit, as benchmarks/throttled_threads.sh recorded them."""

import numpy as np
import pytest

from loadseer_exporter import names
from tests.builders import NOW, config, prometheus_feed
from tests.integration.relay import relay
from tests.programs import ROOT
from tests.prometheus import BACK_ENDS, samples

# 32 busy processes on 4 CPUs. They are limited to one CPU until the last minute.
ROWS = np.genfromtxt(ROOT / "tests/fixtures/throttled-threads.csv", delimiter=",", names=True)
SCHEDSTAT = "node_schedstat_{}_seconds_total"


def node(instance, waiting_share=1.0, has_load=True):
    def metric(name, values, **labels):
        return samples(name, {"instance": instance, **labels}, values, NOW, 15)

    loads = ROWS["load1"][ROWS["cpu"] == 0]
    lines = metric("node_load1", loads if has_load else 0 * loads)
    for cpu in range(4):
        rows = ROWS[ROWS["cpu"] == cpu]
        lines += metric("node_cpu_seconds_total", rows["idle"], cpu=str(cpu), mode="idle")
        lines += metric(SCHEDSTAT.format("running"), rows["running"], cpu=str(cpu))
        lines += metric(SCHEDSTAT.format("waiting"), waiting_share * rows["waiting"], cpu=str(cpu))
    return lines


def own_exporter(instance):
    """It finds all 32 runnable while they have quota left, and so while the CPUs are busy."""

    def metric(name, values, **labels):
        return samples(name, {"instance": instance, **labels}, values, NOW, 15)

    rows = ROWS.reshape(-1, 4)
    return [
        *metric(names.LOAD1, rows["load1"][:, 0]),
        *metric(names.CPUS, [4] * len(rows)),
        *metric(names.CPU_SECONDS, rows["idle"].sum(axis=1), mode="idle"),
        *metric(names.RUNNABLE_SECONDS, 32 * rows["running"].mean(axis=1)),
    ]


@pytest.fixture(scope="module", params=BACK_ENDS)
def server(request, tmp_path_factory):
    history = [*node("limited"), *node("unloaded", has_load=False), *node("calm", 0)]
    history += [*own_exporter("own"), *node("both"), *own_exporter("both")]
    with request.param(tmp_path_factory.mktemp("throttling"), history) as server:
        yield server


def host(url, instance, now=NOW, **settings):
    settings |= {"selector": f'instance="{instance}"', "step": "1m", "history": "1h"}
    feed = prometheus_feed(config(prometheus={"url": url}, **settings))
    (history,) = feed.poll(now, lambda: True).histories
    return history


def test_throttled_threads_are_left_out_and_the_same_threads_without_a_limit_are_not(server):
    *limited, free = host(server.url, "limited").run_queue.values
    assert len(limited) == 3
    assert all(1 < queue < 2 for queue in limited)
    assert free == pytest.approx(32, rel=0.05)


@pytest.mark.parametrize("instance", ["own", "both"])
def test_so_it_is_for_our_own_exporter(server, instance):
    *limited, free = host(server.url, instance).run_queue.values
    assert limited == pytest.approx([1.5] * 3, abs=0.5)
    assert 27 < free < 33  # VictoriaMetrics's rate reaches one scrape further back


def test_so_it_is_for_the_present_reading(server):
    assert 1 < host(server.url, "limited", NOW - 60).conditions.runnable < 2
    assert host(server.url, "limited").conditions.runnable == pytest.approx(32, rel=0.05)


def test_a_low_load_holds_the_queue_down_only_while_cpus_are_idle(server):
    *limited, free = host(server.url, "unloaded").run_queue.values
    assert all(1 < queue < 1.3 for queue in limited)
    assert free == pytest.approx(32, rel=0.05)


def test_a_users_own_query_is_taken_as_it_is(server):
    rates = (f"rate({SCHEDSTAT.format(s)}{{$selector}}[1m])" for s in ("running", "waiting"))
    queries = {"node_exporter": {"run_queue": f"sum without (cpu) ({' + '.join(rates)})"}}
    found = host(server.url, "limited", queries=queries).run_queue.values
    assert found[-4:] == pytest.approx(32, rel=0.1)


@pytest.mark.parametrize(("instance", "is_asked"), [("calm", False), ("limited", True)])
def test_only_a_host_with_waiting_threads_costs_the_further_queries(server, instance, is_asked):
    with relay(server.url) as between:
        host(between.url, instance)
    assert bool(between.ranges("max_over_time")) == is_asked
