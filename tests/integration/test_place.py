"""Placement from real exporters, which are stopped, through a real Prometheus."""

import time
from contextlib import ExitStack

from loadseer.hosts.placement.ranking import rank
from loadseer.hosts.placement.request import JobRequest
from loadseer.web.page.views import page_response
from loadseer.web.snapshot import Snapshot
from loadseer_exporter import names
from tests.builders import NOW, config, prometheus_feed
from tests.programs import eventually, free_address, running
from tests.prometheus import node_exporter, prometheus, samples

GIB = 2**30
COLLECTORS = ["--collector.disable-defaults", "--collector.loadavg", "--collector.cpu"]


def outlook_of(settings, feed, now):
    return settings.forecaster().outlook(feed.poll(now, lambda: True).histories, now)


def reasons(outlook, now, **job):
    choices = rank(outlook.hosts, JobRequest(1, 600, **job), now)
    return {one.outlook.history.host.instance: one.reason for one in choices}


def test_a_host_is_down_at_the_first_poll_after_its_last_exporter_stops(tmp_path):
    ours, node = "loadseer-exporter", "prometheus-node-exporter"
    exporters = [("ours", ours), ("node", node), ("both", ours), ("both", node)]
    addresses = {exporter: free_address() for exporter in exporters}
    # Another job's target that is down says nothing of the host.
    targets = {**addresses, ("node", "other"): free_address()}
    jobs = [
        {
            "job_name": job,
            "scrape_interval": "500ms",
            "static_configs": [
                {"targets": [address], "labels": {"instance": host}}
                for (host, program), address in targets.items()
                if program == job
            ],
        }
        for job in (ours, node, "other")
    ]
    with ExitStack() as stack:
        server, processes = stack.enter_context(prometheus(tmp_path, jobs=jobs)), {}

        def start(host, program):
            flags = [f"--nodename={host}"] if program == ours else [*COLLECTORS]
            flags.append(f"--web.listen-address={addresses[host, program]}")
            processes[host, program] = stack.enter_context(running(program, *flags))

        def exporters_up():
            return {(labels["instance"], labels["job"]) for labels, _ in server.query("up == 1")}

        def down_once_prometheus_knows(*stopped):
            for exporter in stopped:
                processes[exporter].terminate()
                processes.pop(exporter).wait()
            # Not by their number, which is the same when one has started and another has stopped.
            eventually(lambda: exporters_up() == set(processes))
            now = int(time.time()) + 1
            time.sleep(now - time.time())
            found = reasons(outlook_of(settings, feed, now), now)
            return len(found) == 3 and {host for host, why in found.items() if why == "down"}

        for exporter in exporters:
            start(*exporter)
        settings = config(prometheus={"url": server.url}, predictor="last", history="1d")
        feed = prometheus_feed(settings)
        eventually(lambda: down_once_prometheus_knows() == set())
        assert down_once_prometheus_knows(("ours", ours), ("both", node)) == {"ours"}
        start("both", node)
        assert down_once_prometheus_knows(("node", node), ("both", ours)) == {"ours", "node"}
        start("node", node)
        assert down_once_prometheus_knows(("both", node)) == {"ours", "both"}


def test_memory_users_and_up_are_read_from_either_exporter(tmp_path):
    def series(host, name, level=0, rate=0, **labels):
        job = "node" if name.startswith(("node", "up")) else "loadseer"
        values = [level + 60 * rate * minute for minute in range(30)]
        return samples(name, {"instance": host, "job": job, **labels}, values, NOW, 60)

    def node(host, available, stall=0):
        return [
            *node_exporter(host, [0] * 30, NOW, cpus=2, spacing=60),
            *series(host, "node_memory_MemTotal_bytes", 512 * GIB),
            *series(host, "node_memory_MemAvailable_bytes", available * GIB),
            *series(host, "node_pressure_memory_waiting_seconds_total", rate=stall),
        ]

    def ours(host, available, stall=0):
        return [
            *series(host, names.LOAD1),
            *series(host, names.CPUS, 8),
            *series(host, names.MEMORY_TOTAL, 512 * GIB),
            *series(host, names.MEMORY_AVAILABLE, available * GIB),
            *series(host, names.PRESSURE_SECONDS, rate=stall, resource="memory", stalled="some"),
            *series(host, names.PRESSURE_SECONDS, rate=0.9, resource="cpu", stalled="some"),
        ]

    sizes = {"full": (0.2,), "stalled": (100, 0.6), "small": (20,), "roomy": (100,)}
    history = [
        *(line for name, size in sizes.items() for line in node(f"node-{name}", *size)),
        *(line for name, size in sizes.items() for line in ours(name, *size)),
        # Where staleness markers are lost on the way, its other series linger.
        *node("failing", 100),
        *series("failing", "up", 0),
        *series("roomy", names.USER_CPU_SECONDS, rate=4, user="<ada>"),
        *series("roomy", names.USER_CPU_SECONDS, 500, user="idle"),
    ]
    with prometheus(tmp_path, history) as server:
        settings = config(prometheus={"url": server.url}, predictor="last", history="1d")
        outlook = outlook_of(settings, prometheus_feed(settings), NOW)

    for memory, fit in ((0, ["small", "roomy"]), (64 * GIB, ["roomy"])):
        by_name = {name: None if name in fit else "no_memory" for name in sizes}
        expected = by_name | {f"node-{name}": why for name, why in by_name.items()}
        assert reasons(outlook, NOW, memory=memory) == expected | {"failing": "down"}
    page = page_response(Snapshot(settings.display, outlook), {"instance": "roomy"}).body.decode()
    users = page.partition('id="users"')[2].partition("</section>")[0]
    assert [text in users for text in ("&lt;ada&gt;", "4.00", "50%", "idle")] == [1, 1, 1, 0]
