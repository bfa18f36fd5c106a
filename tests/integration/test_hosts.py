"""What the source makes of awkward fleets in a real Prometheus. Each case has its own label."""

import math
from functools import partial

import numpy as np
import pytest

from loadseer.hosts.archive import Record
from loadseer.hosts.host import Host
from loadseer.hosts.prometheus.queries import TASK_METRICS
from loadseer_exporter import names
from tests.builders import NOW, config, prometheus_feed, series
from tests.prometheus import BACK_ENDS, node_exporter, samples

ODD_NAME = 'a.b|c"d\\e$step{é\ufffd}:9100'
HOUR = 60  # samples, a minute apart


def node(case, instance, loads, end=NOW, **details):
    return node_exporter(instance, loads, end, spacing=60, case=case, **details)


def metric(case, instance, name, values, end=NOW, /, **labels):
    job = "node" if name.startswith("node") else "loadseer"
    return samples(
        name, {"instance": instance, "job": job, "case": case, **labels}, values, end, 60
    )


def exporter(case, instance, nodename, load, runnable, minutes, end=NOW):
    steady = {names.LOAD1: load, names.VMSTAT_R: runnable, names.CPUS: 8}
    lines = [
        line
        for name, value in steady.items()
        for line in metric(case, instance, name, [value] * minutes, end)
    ]
    lines += metric(case, instance, names.RUNNABLE_SECONDS, 60 * runnable * np.arange(minutes), end)
    return lines + metric(case, instance, names.HOST_INFO, [1] * minutes, end, nodename=nodename)


def schedstat(case, instance, minutes):
    return [
        line
        for cpu in "01"
        for kind, rate in (("running", 1), ("waiting", 0.75))
        for line in metric(
            case,
            instance,
            f"node_schedstat_{kind}_seconds_total",
            60 * rate * np.arange(minutes),
            cpu=cpu,
        )
    ]


def task(slot, start, end, cores):
    """As the exporter shows a run; times are minutes before NOW."""
    labels = {"user": "ada", "name": "sim", "args_hash": "1f", "slot": slot}
    shown = range(start - 1, -1 if end is None else end - 4, -1)
    running = [end is None or ago > end for ago in shown]
    values = {
        names.TASK_START: [NOW - 60 * start for _ in shown],
        names.TASK_END: [None if runs else NOW - 60 * end for runs in running],
        names.TASK_CPU_SECONDS: [60 * cores * (start - max(ago, end or 0)) for ago in shown],
        names.TASK_CPU_RATIO: [cores if runs else None for runs in running],
    }
    last = NOW - 60 * shown[-1]
    return [
        line
        for name, one in values.items()
        for line in metric("tasks", "t", name, one, last, **labels)
    ]


def tasks_of_two_replicas():
    """15 running tasks and 15 that have ended, each series from either replica, as Thanos picks."""
    lag = partial(np.random.default_rng(0).choice, [3, 41])
    lines = exporter("pair", "t", "t", 1, 1, HOUR, end=NOW - 3)
    for slot in range(30):
        labels = {"user": "ada", "name": "sim", "args_hash": "1f", "slot": str(slot)}
        start, end = NOW - 3000 + 37 * slot, NOW - 1500 + 41 * slot if slot >= 15 else math.inf
        for name in TASK_METRICS.values():
            times = NOW - lag() - 60 * np.arange(HOUR)[::-1]
            shown = (start < times) & (times < end + 180)
            value, shown = {
                names.TASK_START: (start, shown),
                names.TASK_CPU_SECONDS: (2 * (np.minimum(times, end) - start), shown),
                names.TASK_CPU_RATIO: (2, shown & (times < end)),
                names.TASK_END: (end, shown & (times >= end)),
            }[name]
            lines += metric("pair", "t", name, np.where(shown, value, None), times[-1], **labels)
    return lines


def counters(case, instance, iowait=0.0, steal=0.0, waiting=0.0):
    """Four CPUs, each half idle, with three threads to run. The first one's counters may drift."""
    minutes, lines = np.arange(HOUR), node(case, instance, [3] * HOUR)
    for cpu in "0123":
        drift = minutes * (cpu == "0")
        modes = {
            "idle": 9000 + 30 * minutes,
            "iowait": 50 + iowait * drift,
            "steal": 1.5e11 + steal * drift,
        }
        for mode, values in modes.items():
            lines += metric(case, instance, "node_cpu_seconds_total", values, cpu=cpu, mode=mode)
        falls = waiting * (drift >= HOUR - 3)
        for kind, values in (("running", 30 * minutes), ("waiting", 15 * minutes + falls)):
            name = f"node_schedstat_{kind}_seconds_total"
            lines += metric(case, instance, name, 1e6 + values, cpu=cpu)
    return lines


HISTORY = [
    *counters("counters", "steady"),
    *counters("counters", "steal falls", steal=-3e7),
    *counters("counters", "steal leaps", steal=3e7),
    *counters("counters", "iowait dips", iowait=-0.01),
    *counters("counters", "waiting falls", waiting=-1000),
    *node("mean", "a", [9, 1, 2, 3, 4, 5, 10, 10, 10, 10, 10, 20, 20], end=NOW + 120, cpus=2),
    *node("schedstat", "a", [9] * 18, cpus=2),
    *schedstat("schedstat", "a", 18),
    *node("schedstat", "young", [9] * 3, end=NOW + 180),
    *metric("schedstat", "young", "node_schedstat_running_seconds_total", [0, 60, 120], NOW + 180),
    *metric("schedstat", "young", "node_schedstat_waiting_seconds_total", [0, 60, 120], NOW + 180),
    *node("rough", "a", [9] * 18, cpus=2),
    *metric("rough", "a", "node_procs_running", [4] * 18),
    *node("vanish", "steady", [1] * 4 * HOUR, end=NOW + 3 * 3600),
    *node("vanish", "vanishes", [2] * HOUR, cpus=4),
    *node("vanish", "nan", [3] * HOUR + [math.nan] * 3 * HOUR, end=NOW + 3 * 3600),
    *node("vanish", "inf", [4] * HOUR + [math.inf] * 3 * HOUR, end=NOW + 3 * 3600),
    *node("clusters", "a", [1] * HOUR, cluster="east"),
    *node("clusters", "a", [2] * HOUR, cluster="west", team="x"),
    *node("clusters", "a", [3] * HOUR),
    *node("clusters", "b", [4] * HOUR, cluster="east"),
    *node("jobs", "a", [1] * HOUR, cpus=2),
    *node("jobs", "a", [7] * 2 * HOUR, cpus=4, job="other"),
    *node("relabelled", "a", [1] * HOUR, end=NOW - 3600, pod="old"),
    *node("relabelled", "a", [2] * HOUR, pod="new"),
    *node("joined", "a:9100", [1] * 6 * HOUR, cpus=8),
    *metric("joined", "a:9100", "node_uname_info", [1] * 6 * HOUR, nodename="alpha"),
    *exporter("joined", "10.0.0.1:10460", "alpha", 2, 5, HOUR, end=NOW - 3 * 3600),
    *exporter("joined", "10.0.0.2:10460", "alpha", 3, 6, 3 * HOUR),
    *node("odd", ODD_NAME, [1] * HOUR),
    *node("counter", "a", np.arange(4 * HOUR)),
    *exporter("tasks", "t", "t", 1, 1, 2 * HOUR),
    *task("0", 100, 99, 1),
    *task("0", 84, 62, 2),
    *task("1", 84, 33, 1),
    *task("0", 12, None, 4),
    *tasks_of_two_replicas(),
]


@pytest.fixture(scope="module", params=BACK_ENDS)
def source_of(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("hosts"), HISTORY) as server:

        def source_of(case, **settings):
            settings = config(
                prometheus={"url": server.url}, selector=f'case="{case}"', history="1d", **settings
            )
            return prometheus_feed(settings)

        yield source_of


def poll(source, now=NOW):
    polled = source.poll(now, lambda: True)
    assert polled.prometheus_up, polled.notices
    return polled


def hosts(source, now=NOW):
    return {history.host.name: history for history in poll(source, now).histories}


def test_load_is_the_mean_of_load1_over_each_step(source_of):
    host = hosts(source_of("mean"))["a"]
    assert (host.load.values.tolist(), host.origin, host.cpus) == ([9, 3, 10], NOW, 2)


def test_between_steps_the_last_value_is_the_step_that_ends_now(source_of):
    source = source_of("mean")
    host = hosts(source, NOW + 130)["a"]
    assert host.load.values.tolist() == [9, 3, 10, 14]
    assert (host.origin, host.data_time) == (NOW + 130, NOW + 120)
    assert source.archive().series(host.host.key, "load").values.tolist() == [9, 3, 10]


def test_the_run_queue_comes_from_schedstat_and_not_from_part_of_a_step(source_of):
    host = hosts(source_of("schedstat"))["a"]
    assert host.run_queue.values.tolist() == pytest.approx([3.5] * 3)
    assert (host.conditions.runnable, host.conditions.idle_cpus) == pytest.approx((3.5, 2))


@pytest.mark.parametrize("name", ["steady", "steal falls", "steal leaps", "iowait dips"])
def test_a_cpu_counter_that_falls_or_leaps_is_not_believed(source_of, name):
    now = hosts(source_of("counters"))[name].conditions
    assert (now.idle_cpus, np.nan_to_num(now.stolen_cpus), now.runnable) == pytest.approx((2, 0, 3))


def test_a_schedstat_counter_that_falls_makes_no_overload(source_of):
    found = hosts(source_of("counters"))
    assert found["steady"].run_queue.values == pytest.approx(3)
    assert found["waiting falls"].run_queue.values.max() == pytest.approx(3)


def test_an_exporter_that_is_joined_to_a_node_brings_its_stored_history(source_of):
    source, alone = source_of("joined"), Host("10.0.0.2:10460")
    source.archive().records[alone.key] = Record(alone)
    source.archive().write(alone.key, "load", series([7], end=NOW - 20 * 3600))
    assert hosts(source)["a:9100"].load.values[0] == 7
    assert alone.key not in source.archive().records


@pytest.mark.parametrize(
    ("load", "words"),
    [
        ("rate(node_cpu_seconds_total{$selector}[$rate_window])", "gives 12 series for"),
        ("sum(node_load1{$selector})", "drops the label `instance`"),
    ],
)
def test_a_load_query_that_does_not_give_one_series_a_host_is_named(source_of, load, words):
    notices = poll(source_of("counters", queries={"node_exporter": {"load": load}})).notices
    assert f"node_exporter.load, {load}, {words}" in notices[0]


@pytest.mark.parametrize(
    ("case", "load", "faults"),
    [
        ("clusters", "max by (instance) (node_load1{$selector})", 1),
        ("clusters", "max by (instance, cluster) (node_load1{$selector})", 0),
        ("jobs", "node_load1{$selector}", 0),
    ],
)
def test_a_load_query_needs_only_the_labels_that_tell_hosts_apart(source_of, case, load, faults):
    notices = poll(source_of(case, queries={"node_exporter": {"load": load}})).notices
    assert sum("the query" in notice for notice in notices) == faults


def test_a_host_that_is_younger_than_a_step_has_a_run_queue(source_of):
    assert hosts(source_of("schedstat"), NOW + 180)["young"].run_queue.values.tolist() == [2]


def test_procs_running_feeds_qos_and_never_the_run_queue(source_of):
    host = hosts(source_of("rough"))["a"]
    assert (host.conditions.runnable, len(host.run_queue)) == (3, 0)


def test_a_host_that_vanishes_or_turns_to_nan_stays_for_an_hour_more_and_then_goes(source_of):
    source = source_of("vanish")
    for minutes in range(0, 76, 15):
        found = hosts(source, NOW + 60 * minutes)
        assert {name: host.data_time - NOW for name, host in found.items()} == {
            "steady": 60 * minutes,
            **dict.fromkeys(["vanishes", "nan", "inf"], 0),
        }
    assert list(hosts(source, NOW + 80 * 60)) == list(hosts(source, NOW + 85 * 60)) == ["steady"]


def test_a_new_sidecar_knows_the_stale_hosts_too(source_of):
    assert hosts(source_of("vanish"), NOW + 1800)["vanishes"].cpus == 4
    assert list(hosts(source_of("vanish"), NOW + 80 * 60)) == ["steady"]


def test_the_same_instance_in_two_clusters_is_two_hosts(source_of):
    found = {name: host.load.values.mean() for name, host in hosts(source_of("clusters")).items()}
    assert found == {"a": 3, "a (cluster=east)": 1, "a (cluster=west)": 2, "b (cluster=east)": 4}


def test_two_jobs_with_one_instance_are_reported_and_never_mixed(source_of):
    polled = poll(source_of("jobs"))
    ((host,), (notice,)) = polled.histories, polled.notices
    assert (set(host.load.values), host.cpus) == ({1}, 2)
    assert "ambiguous" in notice
    assert "add job to identity_labels" in notice
    assert len(hosts(source_of("jobs", identity_labels=["job"]))) == 2


def test_another_pod_label_makes_no_new_host(source_of):
    polled = poll(source_of("relabelled"))
    assert [host.load.values.tolist() for host in polled.histories] == [[1] * 12 + [2] * 12]
    assert not polled.notices


def test_one_host_throughout_as_our_exporter_is_added_and_moves(source_of):
    running = source_of("joined")
    for hours_ago in (5, 3.5, 2.95, 1):
        assert list(hosts(running, int(NOW - 3600 * hours_ago))) == ["a:9100"]
    for source in (running, source_of("joined")):
        (host,) = hosts(source).values()
        assert (host.host.exporter_instance, host.host.nodename) == ("10.0.0.2:10460", "alpha")
        assert host.load.values.tolist() == [1] * 24 + [2] * 12 + [3] * 36
        assert host.run_queue.values.tolist() == pytest.approx([5] * 12 + [6] * 36)


@pytest.mark.parametrize(
    ("source", "name"), [("node_exporter", "a:9100"), ("loadseer", "10.0.0.2:10460")]
)
def test_one_exporter_can_be_chosen(source_of, source, name):
    assert list(hosts(source_of("joined", source=source))) == [name]


def test_an_instance_stays_text_in_a_query(source_of):
    assert list(hosts(source_of("odd"))) == [ODD_NAME]


def test_a_counter_as_the_load_gets_a_warning_that_names_rate(source_of):
    assert "rate()" in poll(source_of("counter")).notices[0]


def test_a_query_can_be_replaced(source_of):
    queries = {"node_exporter": {"load": "60 * rate(node_load1{$selector}[$rate_window])"}}
    assert hosts(source_of("counter", queries=queries))["a"].load.values[1:] == pytest.approx(1)


def test_a_selector_that_matches_nothing_shows_the_query(source_of):
    assert 'node_load1{case="typo"}' in poll(source_of("typo")).notices[0]


@pytest.mark.parametrize("step", ["1m", "5m", "20m"])
def test_which_tasks_ran_when_is_rebuilt_from_history_alone(source_of, step):
    tasks = hosts(source_of("tasks", step=step))["t"].tasks
    minutes = (np.array([tasks.start, tasks.end, tasks.cpu_seconds + NOW]) - NOW) / 60
    assert minutes.T.tolist() == [[-100, -99, 1], [-84, -62, 44], [-84, -33, 51], [-12, np.inf, 48]]
    assert tasks.cores.tolist() == [1, 2, 1, 4]


@pytest.mark.parametrize("step", ["1m", "5m"])
def test_no_task_is_lost_or_doubled_when_its_series_come_from_two_replicas(source_of, step):
    tasks = hosts(source_of("pair", step=step))["t"].tasks
    assert (tasks.start - NOW).tolist() == [37 * slot - 3000 for slot in range(30)]
    assert (tasks.end - NOW).tolist() == [np.inf] * 15 + [41 * n - 1500 for n in range(15, 30)]
    assert tasks.cores == pytest.approx(2)
