"""The plain manifests in a real API server."""

import json
import re

import pytest
import requests
import yaml

from tests.deployment.files import KUBERNETES, read_yaml
from tests.deployment.slow.kubernetes import (
    NODE_IP,
    kubernetes,
    node_of,
    options_of,
    volume_at,
    with_components,
)
from tests.deployment.slow.tools import BIN
from tests.grafana.replay import DASHBOARDS
from tests.integration.commands import loadseer
from tests.programs import eventually, free_address, running
from tests.prometheus import Prometheus


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kubernetes(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def deploy(cluster, folder=KUBERNETES):
    """From nothing, so that every pod is of these manifests."""
    everything = ["daemonsets,statefulsets,pods", "--all", "--force", "--grace-period=0"]
    cluster.kubectl("delete", "-n", "loadseer", *everything)
    cluster.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", folder)


def test_each_linux_node_gets_an_exporter_that_sees_it_and_knows_its_name(cluster):
    deploy(cluster)
    pods = cluster.pods("loadseer-exporter", 2)
    assert {options_of(pod)["nodename"] for pod in pods} == {"node-a", "node-b"}
    options = options_of(pods[0])
    assert options["node_address"] == NODE_IP
    assert not options["watch_tasks"]
    assert pods[0]["spec"]["hostPID"]
    assert volume_at(pods[0], options["procfs"])["hostPath"]["path"] == "/proc"
    cgroups = options["procfs"].parent / "sys/fs/cgroup"
    assert volume_at(pods[0], cgroups)["hostPath"]["path"] == "/sys/fs/cgroup"


def test_the_sidecar_finds_its_settings_and_each_service_its_pods(cluster):
    deploy(cluster)
    (pod,) = cluster.pods("loadseer", 1)
    config = options_of(pod)["config_path"]
    files = {one["metadata"]["name"]: one["data"] for one in cluster.get("configmaps")}
    assert config.name in files[volume_at(pod, config.parent)["configMap"]["name"]]
    selectors = {
        one["metadata"]["name"]: one["spec"]["selector"] for one in cluster.get("services")
    }
    for name, count in [("loadseer", 1), ("loadseer-exporter", 2)]:
        labels = cluster.pods(name, count)[0]["metadata"]["labels"]
        assert selectors[name].items() <= labels.items()


def test_the_components_turn_tasks_on_and_give_each_shard_a_pod_and_a_volume(cluster, tmp_path):
    deploy(cluster, with_components(tmp_path))
    exporter = cluster.pods("loadseer-exporter", 2)[0]
    assert options_of(exporter)["watch_tasks"]
    assert "emptyDir" in volume_at(exporter, options_of(exporter)["state_file"].parent)
    assert volume_at(exporter, "/etc/machine-id")["hostPath"]["path"] == "/etc/machine-id"

    pods = cluster.pods("loadseer", 3)
    shards = [options_of(pod)["shard"] for pod in pods]
    assert [(shard.number, shard.count) for shard in shards] == [(0, 3), (1, 3), (2, 3)]
    states = [volume_at(pod, options_of(pod)["state_dir"]) for pod in pods]
    assert len({state["persistentVolumeClaim"]["claimName"] for state in states}) == 3


def test_the_sidecar_meets_the_restricted_standard_and_the_exporter_but_for_its_view(cluster):
    deploy(cluster)
    cluster.pods("loadseer", 1)
    cluster.pods("loadseer-exporter", 2)
    label = "pod-security.kubernetes.io/enforce=restricted"
    result = cluster.attempt("label", "--dry-run=server", "--overwrite", "ns/loadseer", label)
    faults = re.findall(r"^Warning: (loadseer\S*?)-\w+(?: \(.*\))?: (.*)", result.stderr, re.M)
    assert faults == [("loadseer-exporter", "host namespaces, restricted volume types")]


def test_the_server_would_refuse_a_misspelt_field(cluster):
    text = cluster.kubectl("kustomize", KUBERNETES).replace("hostPID:", "hostPid:")
    result = cluster.attempt("apply", "--dry-run=server", "--validate=strict", "-f-", input=text)
    assert result.returncode == 1
    assert "hostPid" in result.stderr


def test_the_operator_formats_dashboards_arrive_whole_with_labels_that_stay_text(cluster, tmp_path):
    labels = {"release": "y", "example.org/team": "1e3"}
    flags = [f"--label={key}={value}" for key, value in labels.items()]
    assert loadseer("assets", tmp_path, "--format=operator", *flags).returncode == 0
    manifest = tmp_path / "dashboards.yaml"
    answer = cluster.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-ojson", "-f", manifest
    )
    maps = json.loads(answer)["items"]
    assert all(labels.items() <= one["metadata"]["labels"].items() for one in maps)
    files = {name: text for one in maps for name, text in one["data"].items()}
    assert files == {path.name: path.read_text() for path in DASHBOARDS.iterdir()}


def test_the_plain_scrape_configs_find_the_pods_and_name_an_exporter_after_its_node(
    cluster, tmp_path
):
    deploy(cluster)
    exporter, sidecar = cluster.pods("loadseer-exporter", 2)[0], cluster.pods("loadseer", 1)[0]
    for pod in (exporter, sidecar):
        name = pod["metadata"]["name"]
        binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}}
        binding["target"] = {"name": node_of(exporter)}
        cluster.kubectl("create", "-n", "loadseer", "-f-", input=json.dumps(binding))
        status = json.dumps({"status": {"podIP": "127.0.0.1"}})
        cluster.kubectl(
            "patch", "-n", "loadseer", "pod", name, "--subresource=status", "-p", status
        )

    jobs = read_yaml(KUBERNETES / "scrape-configs.yml")["scrape_configs"]
    nobody = {"target_label": "__address__", "replacement": free_address()}
    for job in jobs:
        job["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(cluster.kubeconfig)
        job["relabel_configs"].append(nobody)  # the pods' ports may be anyone's here
    settings = {"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    address = free_address()
    server = Prometheus(f"http://{address}")
    # conda-forge's, because Debian's is built without Kubernetes discovery.
    with running(str(BIN / "prometheus"), f"--web.listen-address={address}", cwd=tmp_path):
        eventually(lambda: requests.get(f"{server.url}/-/ready", timeout=60).ok)
        eventually(lambda: len(server.query("up")) == 2)
        targets = {labels["job"]: labels for labels, _ in server.query("up")}
    assert targets["loadseer"]["pod"] == "loadseer-0"
    assert targets["loadseer-exporter"]["instance"] == node_of(exporter)
