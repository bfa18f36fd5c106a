"""Every panel's queries, against a Prometheus that the real programs have fed.

The fleet is this machine, under both exporters, and `db:9100` in two clusters: east has a nightly
job due in half an hour, and west is calm. The sidecar is scraped as two pods, after an older one.
"""

import getpass
import os
import sys
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
import requests

from tests.builders import STEP, config, history
from tests.grafana.histories import (
    BUSY,
    CALM,
    CPUS,
    nightly_load,
    published,
    sample_times,
    scraped_host,
)
from tests.grafana.replay import Replay
from tests.integration.commands import sidecar
from tests.programs import eventually, free_address, running
from tests.prometheus import Prometheus, prometheus, samples, scrape_job

DB = "db:9100"
EAST, WEST = ("east", DB), ("west", DB)
THRESHOLD = 1.5 * CPUS
HOUR = 3600
SCRAPE_SECONDS = 2
CRUNCH = """
import pathlib, time
pathlib.Path("/proc/self/comm").write_text("crunch")
while True:
    until = time.process_time() + 0.05
    while time.process_time() < until: pass
    time.sleep(0.1)
"""
COLLECTORS = [f"--collector.{name}" for name in ("disable-defaults", "cpu", "loadavg", "uname")]


def old_pod(start, job_starts):
    """What it published about east, from 90 to 10 minutes before the start."""
    last = start // STEP * STEP
    loads = nightly_load(np.arange(last - 6 * 86400, last + 1, STEP), job_starts)
    east = history(loads, DB, last, identity=(("cluster", "east"),), cpus=CPUS)
    series = published([east], range(last - 18 * STEP, last - STEP, STEP), config(compare=[]))
    return [
        line
        for (name, labels), values in series.items()
        for at, value in values.items()
        for line in samples(name, {**dict(labels), "job": "loadseer", "pod": "old"}, [value], at)
    ]


@dataclass
class Stack:
    server: Prometheus
    start: int
    now: int
    node: str
    exporter: str

    def query(self, query):
        """As it was at `now`."""
        return self.server.query(f"last_over_time(({query})[999ms:1s] @ {self.now})")

    def is_complete(self):
        """Whether every target answered, and the sidecar had all to say, at `now`."""
        expected = [
            f'loadseer_qos_trusted{{instance="{self.node}"}}',
            'loadseer_time_to_overload_seconds{host_cluster="east"}',
            "count by (pod) (loadseer_selector_choice == 1) == 3",
            "loadseer_forecast_task_end_timestamp_seconds"
            " and on (user, name, args_hash) loadseer_task_cpu_ratio",
            "rate(loadseer_failures_total[1m])",
        ]
        in_each_pod = [f"count(group by (pod) ({one})) == 2" for one in expected]
        crunch = 'loadseer_task_cpu_ratio{name="crunch"}'
        return self.query(" and on () ".join(["min(up) == 1", crunch, *in_each_pod]))


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder, start = tmp_path_factory.mktemp("dashboards"), int(time.time())
    times = sample_times(start, days=6)
    calm = CALM + np.random.default_rng(0).uniform(-0.05, 0.05, len(times) // 4)
    past = [
        *scraped_host(DB, nightly_load(times, start + 1800), start, cluster="east"),
        *scraped_host(DB, calm, start, cluster="west"),
        *old_pod(start, start + 1800),
    ]
    exporter, node, forecaster = free_address(), free_address(), free_address()
    pods = [{"targets": [forecaster], "labels": {"pod": pod}} for pod in "01"]
    jobs = [
        scrape_job("loadseer-exporter", exporter),
        scrape_job("node", node),
        {"job_name": "loadseer", "honor_labels": True, "static_configs": pods},
    ]
    settings = {"global": {"scrape_interval": f"{SCRAPE_SECONDS}s"}}
    (folder / "c.yml").write_text("refresh: 5s\ngroups: {databases: {instances: ['db:9100']}}")
    with (
        running(sys.executable, "-c", CRUNCH),
        running(
            "loadseer-exporter", f"--web.listen-address={exporter}", "--collector.tasks.interval=2s"
        ),
        running("prometheus-node-exporter", f"--web.listen-address={node}", *COLLECTORS),
        prometheus(folder, past, jobs, **settings) as server,
        sidecar(
            "serve", "--prometheus", server.url, "--config", folder / "c.yml", address=forecaster
        ),
    ):

        def complete_stack():
            now = int(time.time()) - SCRAPE_SECONDS - 1  # no scrape from before is under way
            return (found := Stack(server, start, now, node, exporter)).is_complete() and found

        found = eventually(complete_stack, 240)
    # Time stops at that moment, so that every query sees the same forecast.
    with prometheus(folder, flags=["--web.enable-admin-api"]) as server:
        later = {"match[]": '{__name__=~".+"}', "start": found.now + 0.001}
        url = f"{server.url}/api/v1/admin/tsdb/delete_series"
        requests.post(url, later, timeout=60).raise_for_status()
        yield replace(found, server=server)


def gauge(stack, name, cluster="east", instance=DB, **labels):
    """A host's values by their horizon, from the replica with the newest data."""
    host = f'instance="{instance}", host_cluster="{cluster}"'
    ages = stack.query(f"loadseer_forecast_data_timestamp_seconds{{{host}}}")
    pod = max(ages, key=lambda one: one[1])[0]["pod"]
    own = "".join(f', {label}="{value}"' for label, value in labels.items())
    found = stack.query(f'loadseer_{name}{{{host}, pod="{pod}"{own}}}')
    return {one.get("horizon"): value for one, value in found}


def replay(stack, name, **chosen):
    return Replay(name, stack.server, stack.now, **chosen)


@pytest.fixture(scope="module")
def east(stack):
    return replay(stack, "host", instance=DB, cluster="east")


@pytest.fixture(scope="module")
def this_machine(stack):
    return replay(stack, "host", instance=stack.node)


def test_every_query_has_data_for_some_host(stack, east, this_machine):
    trust = replay(stack, "trust", instance=DB, cluster="east")
    for views in ([east, this_machine], [replay(stack, "fleet")], [trust]):
        for title in views[0].panels.keys() - {"Load that is unusual for the time"}:  # none is
            answers = [view.results(title) for view in views]
            for legend in answers[0]:
                assert any(answer[legend] for answer in answers), (title, legend)


def test_variables_follow_the_host(stack, east, this_machine):
    assert {DB, stack.node} <= set(east.options["instance"])
    assert (east.options["cluster"], east.options["exporter"]) == (["east", "west"], [])
    assert this_machine.options["exporter"] == [stack.exporter]


@pytest.mark.parametrize(
    ("title", "legend", "name", "labels"),
    [
        *(("Load", bound, "forecast_load", {"bound": bound}) for bound in ("lower", "upper")),
        ("Load", "median", "forecast_load", {"bound": "median"}),
        ("Run queue", "median", "forecast_run_queue", {"bound": "median"}),
        ("Chance of overload by then", "chance", "overload_probability", {}),
        ("QoS", "forecast", "forecast_qos_ratio", {}),
    ],
)
def test_a_curve_is_the_published_forecast_at_its_times(stack, east, title, legend, name, labels):
    targets, values = (
        gauge(stack, "forecast_target_timestamp_seconds"),
        gauge(stack, name, **labels),
    )
    times, known = zip(*sorted((targets[one], values[one]) for one in targets), strict=True)
    drawn = east.lines(title)[legend]
    assert len(drawn) in (60, 61)
    assert list(drawn.values()) == pytest.approx(np.interp(list(drawn), times, known), rel=1e-3)


def test_the_past_and_the_overload_line_are_drawn(stack, east):
    before = stack.now - HOUR
    for title in ("Load", "Run queue"):
        lines = east.lines(title)
        assert lines["measured"][before] == pytest.approx(CALM, abs=0.06)
        assert lines["overload"][before] == lines["overload"][stack.now + HOUR] == THRESHOLD
    causes = {**east.lines("Load against VmStatR"), **east.lines("CPU breakdown")}
    expected = {"load1": CALM, "VmStatR": CALM, "CPUs": CPUS, "user": CALM}
    assert {name: line[before] for name, line in causes.items()} == pytest.approx(
        expected, abs=0.06
    )
    qos = east.lines("QoS")
    assert qos["load_average"][stack.now] == qos["I/O-bound work"][stack.now] == 1


def test_the_summary_tells_the_two_clusters_apart(stack, east):
    west = replay(stack, "host", instance=DB, cluster="west")
    assert east.stat("Overload in") == gauge(stack, "time_to_overload_seconds")[None] > 0
    assert east.stat("Chance of overload") == gauge(stack, "overload_probability")["60m"] > 0.5
    error = gauge(stack, "forecast_relative_error_ratio", signal="load")[None]
    assert east.stat("Error against LAST") == pytest.approx(error, rel=0.1)
    assert (east.stat("Forecast"), east.stat("QoS now")) == (0, 1)
    assert (west.stat("Overload in"), west.stat("Chance of overload") < 0.2) == (-1, True)


def test_a_host_under_both_exporters_shows_its_cpus_and_tasks(stack, this_machine):
    assert this_machine.stat("Forecast") == 1  # warming up
    assert this_machine.stat("QoS holds") == gauge(stack, "qos_trusted", "", stack.node)[None]
    assert this_machine.lines("Load against VmStatR")["CPUs"][stack.now] == os.cpu_count()
    assert {"user", "system", "steal"} <= set(this_machine.lines("CPU breakdown"))
    assert "median" in this_machine.lines("Run queue")

    assert any(name.startswith("crunch (") for name in this_machine.lines("CPUs by task"))
    assert getpass.getuser() in this_machine.lines("CPUs by user")


def test_the_tasks_table_holds_what_runs_now_and_its_expected_ends(stack, this_machine):
    def by_task(query):
        found = stack.query(f"{query} by (args_hash, name, user)")
        return {tuple(text for _, text in sorted(task.items())): value for task, value in found}

    tasks = this_machine.table("Tasks and their expected ends")

    def column(title):
        return {
            task: row[title] for task, row in tasks.items() if np.isfinite(row.get(title, np.nan))
        }

    assert column("CPUs") == pytest.approx(by_task("sum(loadseer_task_cpu_ratio)"))
    assert column("Copies") == by_task("count(loadseer_task_cpu_ratio)")
    started = max(at for (_, name, _), at in column("Started").items() if name == "crunch")
    assert stack.start - 2 <= started / 1000 <= stack.now
    ends = [
        by_task(f'max(1000 * loadseer_forecast_task_end_timestamp_seconds{{pod="{pod}"}})')
        for pod in "01"
    ]
    assert column("Expected to end")
    assert column("Expected to end") in [
        {t: one[t] for t in one if t in column("CPUs")} for one in ends
    ]
    assert set(tasks) == set(column("CPUs"))


def test_the_fleet_counts_each_host_once(stack):
    fleet = replay(stack, "fleet")
    counts = {"Hosts": 3, "Overloaded now": 0, "Overload ahead": 1, "Stale or warming up": 1}
    assert {title: fleet.stat(title) for title in counts} == counts
    assert replay(stack, "fleet", cluster="west").stat("Overload ahead") == 0
    assert fleet.lines("Hosts in trouble")["overload ahead"][stack.now] == 1
    loads = {name: line[stack.now] for name, line in fleet.lines("Load by cluster").items()}
    assert loads == pytest.approx({"load east": CALM, "load west": CALM}, abs=0.06)


def test_the_fleet_lists_risk_room_and_totals(stack):
    fleet = replay(stack, "fleet")
    queue = gauge(stack, "forecast_run_queue", bound="median")
    risk = {
        "Chance": gauge(stack, "overload_probability")["60m"],
        "Overload in": gauge(stack, "time_to_overload_seconds")[None],
        "Now": queue["0m"],
        "Expected peak": max(queue.values()),
        "Threshold": THRESHOLD,
    }
    assert fleet.table("Which hosts will overload, and when") == {EAST: pytest.approx(risk)}

    top = max(gauge(stack, "forecast_run_queue", "west", bound="upper").values())
    room = {"Threads until overload": THRESHOLD - top, "Lowest QoS ahead": 1}
    assert fleet.table("Where there is room") == {WEST: pytest.approx(room)}

    load = gauge(stack, "forecast_load", bound="median")
    totals = {"Load now": load["0m"], "Expected peak": max(load.values())}
    totals |= {"Thresholds": THRESHOLD, "Hosts": 1}
    assert fleet.table("Cluster totals")["east",] == pytest.approx(totals)
    group = fleet.table("Group totals")["databases",]
    assert group["Load now"] == pytest.approx(2 * CALM, abs=0.12)
    assert BUSY / 2 < group["Expected peak"] <= group["Top of the band"]


def test_trust_shows_what_was_said_an_hour_before(stack):
    trust = replay(stack, "trust", instance=DB, cluster="east")
    lines = trust.lines("What we said against what happened")
    said = 'loadseer_forecast_load{{pod="old", horizon="60m", bound="{}"}} offset 1h1ms'.format
    for bound in ("lower", "median", "upper"):
        ((_, value),) = stack.query(said(bound))
        assert lines[bound][stack.now] == value
    assert lines["happened"][stack.now] == pytest.approx(CALM, abs=0.06)


def test_trust_shows_scores_choices_and_health(stack):
    trust = replay(stack, "trust", instance=DB, cluster="east")

    def now(title):
        return {name: at[stack.now] for name, at in trust.lines(title).items() if stack.now in at}

    errors = [
        gauge(stack, "forecast_relative_error_ratio", c, signal="load") for c in ("east", "west")
    ]
    covered = [gauge(stack, "forecast_coverage_ratio", c, signal="load") for c in ("east", "west")]
    errors, covered = [one[None] for one in errors], [one[None] for one in covered]
    assert set(now("Error against LAST")) == {"auto", "nn_selector", "LAST"}
    assert now("Error against LAST")["auto"] == errors[0]
    assert now("The median host's error against LAST")["auto"] == pytest.approx(np.mean(errors))
    assert now("Coverage")["load"] == covered[0]
    assert now("Mean coverage")["load"] == pytest.approx(np.mean(covered))
    assert trust.table("The hardest hosts") == {
        host: {"Error against LAST": error, "Coverage": coverage}
        for host, error, coverage in zip((EAST, WEST), errors, covered, strict=True)
    }
    assert sorted(now("The selector's choice").values()) == [0, 0, 1]
    assert sum(now("The selector's choices").values()) == 3

    assert now("Hosts by state") == {"ok": 2, "warming_up": 1}
    assert list(now("Prometheus answers").values()) == [1]
    assert now("Failures")["cycle"] == 0
    for title in ("Time since the last cycle", "Length of a cycle"):
        (seconds,) = now(title).values()
        assert 0 < seconds < stack.now - stack.start
