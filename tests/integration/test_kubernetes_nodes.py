"""A node whose two exporters give it different names, in a real Prometheus."""

import time

import numpy as np
import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer_exporter import names
from tests.builders import config, prometheus_feed
from tests.prometheus import node_exporter, prometheus, samples

MINUTES = 150
LOAD, OTHER_LOAD = np.random.default_rng(0).uniform(1, 8, (2, MINUTES)).round(2)
NODE, POD = "10.0.0.1:9100", "10.9.0.7:10460"


def machine(case, end, pods_load=LOAD, **told):
    def steady(name, value, **labels):
        return samples(name, {"case": case, **labels}, [value] * MINUTES, end, 60)

    pod = {"instance": POD, "job": "loadseer"}
    return [
        *node_exporter(NODE, LOAD, end, cpus=2, spacing=60, case=case),
        *steady("node_uname_info", 1, instance=NODE, job="node", nodename="ip-10-0-0-1"),
        *samples(names.LOAD1, {"case": case, **pod}, pods_load, end, 60),
        *steady(names.CPUS, 2, **pod),
        *steady(names.HOST_INFO, 1, **pod, nodename=f"i-{case}", **told),
    ]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    end = int(time.time())
    listed = {"node": "i-listed", "internal_ip": "10.0.0.1"}
    history = [
        *machine("told", end, node_address="10.0.0.1"),
        *machine("listed", end),
        *samples("kube_node_info", listed, [1] * 10, end - 1200, 60),
        *machine("unknown", end),
        *machine("two", end, OTHER_LOAD),
    ]
    with prometheus(tmp_path_factory.mktemp("nodes"), history) as server:
        server.end = end
        yield server


@pytest.mark.parametrize("case", ["told", "listed"])
def test_the_nodes_address_joins_them_and_a_gap_in_kube_node_info_does_not_part_them(server, case):
    selector = f'case="{case}"'
    feed = prometheus_feed(config(prometheus={"url": server.url}, selector=selector, history="1d"))
    for now in (server.end - 1200, server.end):
        (history,) = feed.poll(now, lambda: True).histories
        assert (history.host.instance, history.host.exporter_instance) == (NODE, POD)


@pytest.mark.parametrize("case", ["told", "unknown", "two"])
def test_check_names_a_machine_that_counts_twice(server, case):
    arguments = ["check", "--prometheus", server.url, "--selector", f'case="{case}"']
    said = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout
    fault = f"FAULT  counted twice, as both exporters report the same load: 1 machine ('{POD}' and"
    found = [words in said for words in (fault, "counted twice", "--node-address")]
    assert found == [case == "unknown"] * 3
