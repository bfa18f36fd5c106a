"""The dashboards on what Thanos or Mimir show, and on targets that are scraped once a minute."""

import pytest

from tests.builders import NOW
from tests.grafana.replay import Replay
from tests.prometheus import prometheus, samples

SCRAPES, SPACING, CPUS = 20, 60, 8
TASKS = "Tasks and their expected ends"
PHASE = 20  # so a window of 75 s that ends on a minute holds one sample


def gauge(name, labels, value, ago=PHASE):
    return samples(name, labels, [value] * SCRAPES, NOW - ago, SPACING)


def counter(name, labels, rate):
    return samples(name, labels, [rate * SPACING * n for n in range(SCRAPES)], NOW - PHASE, SPACING)


def sidecar(instance, load, ages=(PHASE, PHASE), **labels):
    """`ages` are those of the last sample of the present's target time, and of all else."""
    host = {"instance": instance, "job": "loadseer", **labels}
    info = {"state": "ok", "exporter_instance": f"{instance}:10460"}
    lines = [
        *gauge("loadseer_forecast_info", host | info, 1),
        *gauge("loadseer_forecast_data_timestamp_seconds", host, NOW),
        *gauge("loadseer_overload_threshold", host, 12, ages[1]),
    ]
    for minutes in (0, 30, 60):
        at, age = host | {"horizon": f"{minutes}m"}, ages[minutes > 0]
        lines += gauge("loadseer_forecast_target_timestamp_seconds", at, NOW + 60 * minutes, age)
        lines += gauge("loadseer_forecast_load", at | {"bound": "median"}, load, ages[1])
    return lines


def task(instance, name, cpus, ago=PHASE, **labels):
    own = {"instance": f"{instance}:10460", "user": "ada", "name": name, "slot": "0", **labels}
    return [
        *gauge("loadseer_task_cpu_ratio", own, cpus, ago),
        *gauge("loadseer_task_start_timestamp_seconds", own, NOW - 3600, ago),
    ]


def exporter(instance, load, runnable=None, **labels):
    target = {"instance": f"{instance}:10460", **labels}
    return [
        *gauge("loadseer_load1", target, load),
        *gauge("loadseer_cpus", target, CPUS),
        *counter("loadseer_runnable_seconds_total", target, runnable or load),
        *counter("loadseer_cpu_seconds_total", target | {"mode": "user"}, load),
        *counter("loadseer_user_cpu_seconds_total", target | {"user": "ada"}, load),
        *task(instance, "fit", load, **labels),
    ]


def node(instance, load, running, waiting=0, **labels):
    lines = gauge("node_load1", {"instance": instance, **labels}, load)
    for cpu in range(CPUS):
        own = {"instance": instance, "cpu": str(cpu), **labels}
        lines += counter("node_cpu_seconds_total", own | {"mode": "user"}, running / CPUS)
        lines += counter("node_cpu_seconds_total", own | {"mode": "idle"}, 1 - running / CPUS)
        lines += counter("node_schedstat_running_seconds_total", own, running / CPUS)
        lines += counter("node_schedstat_waiting_seconds_total", own, waiting / CPUS)
    return lines


# As a pattern, the first name would match the second.
EXTERNAL = {"eu.1": 2, "eu-1": 3}
# The load, the threads that run, those that the kernel counts as waiting, and the true run queue.
SCHEDULED = {
    "throttled": (1.1, 1, 31, 1.1),
    "overloaded": (9, 8, 24, 32),
    "light": (0, 0.5, 0.4, 0.9),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    history = [*sidecar("local", 4), *exporter("local", 4)]
    for cluster, load in EXTERNAL.items():
        history += sidecar("db", load, cluster=cluster) + exporter("db", load, cluster=cluster)
        history += sidecar("web", load, cluster=cluster) + node("web", load, load, cluster=cluster)
        history += sidecar("central", 5, host_cluster="us", cluster=cluster)
    history += exporter("central", 5, cluster="us")
    history += [*sidecar("paired", 6, ages=(PHASE, PHASE + 35)), *exporter("paired", 6)]
    for number in range(14):
        history += task("paired", f"job-{number}", 1, PHASE + (-15, 0, 35)[number % 3])
    history += task("paired", "ended", 1, PHASE + 120)
    for name, (load, running, waiting, _) in SCHEDULED.items():
        history += sidecar(name, load) + node(name, load, running, waiting)
        history += sidecar(f"{name}-own", load) + exporter(f"{name}-own", load, running + waiting)
        idle = {"instance": f"{name}-own:10460", "mode": "idle"}
        history += counter("loadseer_cpu_seconds_total", idle, CPUS - running)
    history.sort(key=lambda line: int(line.split()[-1]))
    with prometheus(tmp_path_factory.mktemp("stores"), history) as running:
        yield running


def last_ten_minutes(value):
    return pytest.approx({NOW - 60 * minutes: value for minutes in range(1, 11)})


def assert_measured(host, load, has_exporter=True):
    """Each line is that host's own, and lacks no point."""
    wanted = {"Load against VmStatR": ["load1", "VmStatR"], "CPU breakdown": ["user"]}
    if has_exporter:
        wanted |= {"CPUs by task": ["fit (ada)"], "CPUs by user": ["ada"]}
        assert host.table(TASKS)["fit", "ada"]["CPUs"] == load
    for title, legends in wanted.items():
        lines = host.lines(title)
        for legend in legends:
            recent = {at: value for at, value in lines[legend].items() if NOW - 600 <= at < NOW}
            assert recent == last_ten_minutes(load), (title, legend)
    assert host.lines("Load")["median"][NOW + 600] == pytest.approx(load)


@pytest.mark.parametrize(("instance", "cluster"), [("db", "eu.1"), ("web", "eu-1")])
def test_a_cluster_that_only_the_store_adds_selects_its_own_host(server, instance, cluster):
    host = Replay("host", server, NOW, instance=instance, external_cluster=cluster)
    assert host.options["external_cluster"] == sorted(EXTERNAL)
    assert_measured(host, EXTERNAL[cluster], has_exporter=instance == "db")


def test_a_link_with_that_cluster_also_works_on_the_local_prometheus(server):
    assert_measured(Replay("host", server, NOW, instance="local", external_cluster="eu.1"), 4)


def test_where_a_central_sidecar_runs_says_nothing_of_its_hosts(server):
    host = Replay("host", server, NOW, instance="central")
    assert (host.options["cluster"], host.options["external_cluster"]) == (["us"], [])
    assert_measured(host, 5)


def test_the_fleet_keeps_those_clusters_apart_and_counts_replicas_once(server):
    totals = Replay("fleet", server, NOW).table("Cluster totals")
    assert {
        cluster: (row["Hosts"], row["Load now"]) for cluster, row in totals.items() if cluster
    } == {
        ("eu.1",): (2, 4),
        ("eu-1",): (2, 6),
        ("us",): (1, 5),
    }


def test_series_from_either_of_two_replicas_count_as_one_scrape(server):
    host = Replay("host", server, NOW, instance="paired")
    assert {name for name, _ in host.table(TASKS)} == {"fit", *(f"job-{n}" for n in range(14))}
    lines = host.lines("Load")
    assert lines["median"] == pytest.approx({NOW + 60 * minutes: 6 for minutes in range(61)})
    assert lines["overload"][NOW] == 12


@pytest.mark.parametrize("instance", SCHEDULED)
@pytest.mark.parametrize("suffix", ["", "-own"], ids=["node_exporter", "loadseer"])
def test_threads_that_a_cpu_limit_holds_back_are_not_in_the_run_queue(server, instance, suffix):
    line = Replay("host", server, NOW, instance=instance + suffix).lines("Run queue")["measured"]
    assert line[NOW - 60] == pytest.approx(SCHEDULED[instance][-1])
