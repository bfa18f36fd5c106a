import pytest

from loadseer.hosts.host import Host
from loadseer.hosts.prometheus.joining import join
from loadseer.hosts.prometheus.targets import Target


def target(source, instance, nodename="", cluster=None, time=1000, live=True, labels=None, **more):
    identity = (("cluster", cluster),) if cluster else ()
    return Target(source, Host(instance, identity, labels or {}, nodename), time, live, **more)


def node(*arguments, **details):
    return target("node_exporter", *arguments, **details)


def ours(*arguments, **details):
    return target("loadseer", *arguments, **details)


def hosts(*targets):
    machines, _ = join(targets)
    return sorted([one.host.instance for one in machine.targets] for machine in machines.values())


@pytest.mark.parametrize(
    "targets",
    [
        (node("a", "x"), ours("a", "y")),
        (node("a:9100", "x"), ours("10.0.0.7:10460", "x")),
        (node("a:9100"), ours("a:10460", "x")),
        (node("[::1]:9100"), ours("[::1]:10460")),
        (node("10.0.0.1:9100", "aks-vmss00000S"), ours("10.9.0.7:10460", "aks-vmss00000s")),
        (node("10.0.0.1:9100", "db"), ours("10.9.0.7:10460", "db.east.example")),
        (
            node("10.0.0.1:9100", "ip-10-0-0-1.ec2.internal"),
            ours("10.9.0.7:10460", "ip-10-0-0-1.us-east-2.compute.internal"),
        ),
        (node("i-02de93", "ip-10-0-0-1"), ours("10.9.0.7:10460", "i-02de93")),
        (node("10.0.0.1:9100", "x"), ours("10.9.0.7:10460", "y", node_address="10.0.0.1")),
        (node("[FD00:0::7]:9100", "x"), ours("[fd01::1]:10460", "y", node_address="fd00::7")),
    ],
)
def test_two_exporters_are_one_host_under_node_exporters_name(targets):
    (machine,) = join(targets).machines.values()
    assert [machine.host.instance, machine.host.exporter_instance] == hosts(*targets)[0]


@pytest.mark.parametrize(
    "targets",
    [
        (node("a:1", "db.east"), ours("b:2", "db.west")),
        (node("db.east:1", "db"), ours("b:2", "db.west")),
        (node("a:1", "10.0.0.1"), ours("b:2", "10.0.0.2")),
        (node("a:1", "localhost.localdomain"), ours("b:2", "localhost")),
        (node("localhost:1", "x"), ours("b:2", "localhost")),
        (node("10.0.0.1:1", "DB"), ours("b:2", "db", node_address="10.0.0.2")),
        (node("10.0.0.1:1", "x", live=False), ours("b:2", "y", node_address="10.0.0.1")),
    ],
)
def test_machines_that_are_only_named_alike_stay_apart(targets):
    machines, notices = join(targets)
    assert (len(machines), notices) == (2, [])


def test_a_short_name_that_fits_two_domains_is_ambiguous():
    machines, (notice,) = join([node("a:1", "db.east"), node("b:1", "db.west"), ours("c:2", "db")])
    assert (len(machines), "ambiguous" in notice) == (3, True)


def test_the_nodes_address_settles_an_ambiguous_name():
    nodes = node("10.0.0.1:1", "localhost"), node("10.0.0.2:1", "localhost")
    pod = ours("c:2", "localhost", node_address="10.0.0.2")
    assert hosts(*nodes, pod) == [["10.0.0.1:1"], ["10.0.0.2:1", "c:2"]]
    assert join([*nodes, pod]).notices == []


def test_a_pod_from_before_the_address_was_given_is_the_same_host():
    pods = ours("old:2", "y", live=False), ours("new:2", "y", node_address="10.0.0.1")
    assert hosts(node("10.0.0.1:1", "x"), *pods) == [["10.0.0.1:1", "old:2", "new:2"]]


def test_the_nodename_counts_before_the_address():
    found = hosts(node("gw:1", "x"), node("gw:2", "y"), ours("gw:3", "y"))
    assert found == [["gw:1"], ["gw:2", "gw:3"]]


def test_nothing_is_joined_across_clusters():
    assert hosts(node("a", "x", "east"), ours("a", "x", "west")) == [["a"], ["a"]]


@pytest.mark.parametrize(
    "targets",
    [
        (node("a:1", "localhost"), node("b:1", "localhost"), ours("c:2", "localhost")),
        (node("a:1", "localhost"), ours("b:2", "localhost"), ours("c:2", "localhost")),
        (node("gw:1"), node("gw:2"), ours("gw:3")),
    ],
)
def test_an_ambiguous_match_is_reported_and_not_joined(targets):
    machines, (notice,) = join(targets)
    assert len(machines) == 3
    assert "ambiguous" in notice
    assert all(repr(one.host.instance) in notice for one in targets)


@pytest.mark.parametrize("old", [{"live": False}, {"time": 800}])
def test_a_replaced_pod_is_the_same_host(old):
    found = hosts(node("a:1", "x"), ours("new:2", "x"), ours("old:2", "x", **old))
    assert found == [["a:1", "old:2", "new:2"]]


def test_an_address_that_another_machine_used_to_have_joins_nothing():
    assert len(hosts(node("10.0.0.7:1", "x"), ours("10.0.0.7:2", "y", live=False))) == 2


def test_labels_come_from_both_with_node_exporters_first():
    targets = [node("a", labels={"env": "prod"}), ours("a", labels={"env": "x", "node": "n"})]
    (machine,) = join(targets).machines.values()
    assert machine.host.labels == {"env": "prod", "node": "n"}
