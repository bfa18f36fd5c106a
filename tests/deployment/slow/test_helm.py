"""The chart: what it renders beside the plain files, and its life in a real API server."""

import json
import re
import shlex
import shutil

import pytest
import yaml

from loadseer.app.assets.files import RULES
from loadseer.app.config_file import load_config
from tests.deployment.files import CHART, KUBERNETES, guide_example, parse
from tests.deployment.slow.kubernetes import kubernetes, options_of, volume_at, with_components
from tests.deployment.slow.tools import BIN, attempt, output_of
from tests.integration.commands import loadseer
from tests.programs import ROOT, eventually, program

HELM = BIN / "helm"
MADE_BY_HELM = "app.kubernetes.io/managed-by=Helm"
AT_ONCE = ["--force", "--grace-period=0", "--wait=false"]
CONFIG = "prometheus: {url: 'http://prometheus.test'}\n"
TUNING = f"""{CONFIG}overload:
  min_duration: 15m
  overrides: [{{labels: {{kernel: 6.10}}, alerts: off}}] # {{{{ not a template }}}}
"""
EVERY_VALUE = {
    "image": {"repository": "registry.test:5000/loadseer", "tag": "1.10"},
    "imagePullSecrets": [{"name": "login"}],
    "prometheusUrl": "https://metrics.test/prometheus",
    "config": "prometheus: {authorization: {credentials_file: token}}\n",
    "sidecar": {
        "replicas": 2,
        "secretName": "credentials",
        "persistence": {"size": "5Gi", "storageClass": "fast"},
        "resources": {"limits": {"cpu": None, "memory": "4Gi"}},
        "extraArgs": ["--preset=memory"],
        "podSpec": {"nodeSelector": {"pool": "tools"}},
    },
    "exporter": {
        "tasks": True,
        "extraArgs": ["--collector.tasks.hide-users"],
        "podSpec": {"tolerations": [{"effect": "NoSchedule", "operator": "Exists"}]},
    },
    "monitoringLabels": {"release": "y", "example.org/team": "1e3"},
}


def by_name(text):
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(text) if one}


def rendered(*flags, chart=CHART):
    return by_name(output_of(HELM, "template", "any-name", chart, "-n", "loadseer", *flags))


def values_file(folder, values):
    (folder / "values.json").write_text(json.dumps(values))
    return f"--values={folder}/values.json"


@pytest.mark.parametrize(
    "values",
    [{}, EVERY_VALUE, guide_example("kubernetes", "image:")],
    ids=["defaults", "every value", "the guide's"],
)
def test_helm_lint_finds_nothing(values, tmp_path):
    output_of(HELM, "lint", "--strict", CHART, values_file(tmp_path, values))


@pytest.mark.parametrize("components", [False, True], ids=["alone", "with components"])
def test_the_chart_and_the_plain_manifests_make_the_same_objects(components, tmp_path):
    folder = with_components(tmp_path) if components else KUBERNETES
    text = output_of(BIN / "kubectl", "kustomize", folder)
    # They differ in how a new config reaches the pods: by a new name here, and a checksum there.
    (generated,) = (name for kind, name in by_name(text) if kind == "ConfigMap")
    plain = by_name(text.replace(generated, "loadseer"))
    del plain["Namespace", "loadseer"]
    del plain["StatefulSet", "loadseer"]["spec"]["volumeClaimTemplates"][0]["metadata"]["labels"]

    flags = ["--set=monitors.enabled=false,rules.enabled=false,dashboards.enabled=false"]
    chart = rendered(*flags, *["--set=exporter.tasks=true,sidecar.shards=3"] * components)
    del chart["StatefulSet", "loadseer"]["spec"]["template"]["metadata"]["annotations"]
    assert chart == plain


@pytest.mark.parametrize(
    "links",
    [
        {},
        {"grafana": "https://graphs.test/g/", "page": "http://localhost:3000"},
        {"page": "https://page.test/", "runbook": "https://wiki.test/?page=a&b=c"},
    ],
)
def test_monitors_tuned_rules_and_dashboards_are_those_of_loadseer_assets(links, tmp_path):
    (tmp_path / "loadseer.yml").write_text(TUNING)
    config = ["--config", tmp_path / "loadseer.yml"] if links else []
    urls = [f"--{name}-url={url}" for name, url in links.items()]
    operator = ["--format=operator", "--label=release=stack", *config, *urls]
    assert loadseer("assets", tmp_path / "operator", *operator).returncode == 0
    expected = by_name("---\n".join(path.read_text() for path in (tmp_path / "operator").iterdir()))
    for one in expected.values():
        one["metadata"]["namespace"] = "loadseer"
        one.get("spec", {}).pop("namespaceSelector", None)

    rules = {f"{name}Url": url for name, url in links.items()}
    flags = [values_file(tmp_path, {"monitoringLabels": {"release": "stack"}, "rules": rules})]
    if config:
        assert loadseer("assets", tmp_path, *config).returncode == 0
        flags += [f"--set-file=config={config[1]},rules.tuned={tmp_path / RULES}"]
    chart = rendered(*flags)
    assert {name: chart.get(name) for name in expected} == expected
    assert not config or chart["ConfigMap", "loadseer"]["data"] == {"loadseer.yml": TUNING}

    (tmp_path / "rules.yml").write_text(yaml.safe_dump(chart["PrometheusRule", "loadseer"]["spec"]))
    output_of(program("promtool"), "check", "rules", tmp_path / "rules.yml")


def test_a_proxy_runs_beside_the_sidecar_and_leaves_it_as_it_was(tmp_path):
    def containers(*flags):
        pod = rendered(*flags)["StatefulSet", "loadseer"]["spec"]["template"]
        return pod["spec"]["containers"]

    proxy = {"name": "proxy", "image": "registry.test/proxy:1"}
    with_proxy = containers(values_file(tmp_path, {"sidecar": {"extraContainers": [proxy]}}))
    assert with_proxy == [*containers(), proxy]


def test_an_archive_from_a_clone_needs_nothing_outside_it(tmp_path):
    output_of("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    chart = tmp_path / "clone" / CHART.relative_to(ROOT)
    from_the_clone = rendered(chart=chart)
    output_of(HELM, "package", chart, "--destination", tmp_path)
    shutil.rmtree(tmp_path / "clone")
    assert rendered(chart=next(tmp_path.glob("*.tgz"))) == from_the_clone
    assert from_the_clone.keys() == rendered().keys()


def test_a_clone_without_symbolic_links_is_named_as_the_cause(tmp_path):
    output_of("git", "clone", "--quiet", "--config=core.symlinks=false", ROOT, tmp_path)
    assert "symbolic links" in attempt(HELM, "template", tmp_path / CHART.relative_to(ROOT)).stderr


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"exporter": {"task": True}}, "'task' not allowed"),
        ({"sidecar": {"shards": 0}}, "/sidecar/shards"),
        ({"sidecar": {"shards": 2, "replicas": 2}}, "either sidecar.shards or sidecar.replicas"),
        ({"sidecar": {"extraArgs": ["--web.config.file=a"]}}, "use the plain manifests"),
        ({"sidecar": {"podSpec": {"containers": []}}}, "sidecar.extraContainers"),
        ({"prometheusUrl": "prometheus:9090"}, "/prometheusUrl"),
        ({"rules": {"pageUrl": "http://a/{{.}}"}}, "/rules/pageUrl"),
        ({"rules": {"tuned": "out/rules.yml"}}, "--set-file rules.tuned="),
        ({"config": {"step": "5m"}}, "want string"),
        ({"config": "loadseer.yml"}, "--set-file config="),
        ({"config": CONFIG.encode("utf-16-le").decode()}, "save the file as UTF-8"),
        ({"config": "step: 5m"}, "set prometheusUrl"),
        ({"config": CONFIG + "overload: {min_duration: 10m}"}, "loadseer assets"),
        ({"config": CONFIG + "overload: {overrides: [{alerts: off}]}"}, "loadseer assets"),
    ],
)
def test_a_mistake_in_the_values_is_refused_by_name(values, message, tmp_path):
    result = attempt(HELM, "template", CHART, values_file(tmp_path, values))
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\ntimezone: UTC # München\r\n",
        "overload: {min_duration: 0s, alerts: on, overrides: }",
        "series: {a: {query: up, range: [0, .inf]}}",
        (ROOT / "examples/loadseer.yml").read_text(),
    ],
    ids=["from Windows", "untuned", "infinity", "the example"],
)
def test_a_config_file_arrives_byte_for_byte(text, tmp_path):
    (tmp_path / "loadseer.yml").write_bytes(text.encode())
    found = rendered(f"--set-file=config={tmp_path}/loadseer.yml", "--set=prometheusUrl=http://a")
    assert found["ConfigMap", "loadseer"]["data"] == {"loadseer.yml": text}


def operator_kind(kind):
    """In place of the Prometheus Operator's own definition. It takes any fields."""
    plural, anything = f"{kind.lower()}s", {"x-kubernetes-preserve-unknown-fields": True}
    schema = {"openAPIV3Schema": {"type": "object", **anything}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.monitoring.coreos.com"},
        "spec": {
            "group": "monitoring.coreos.com",
            "names": {"kind": kind, "plural": plural},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with kubernetes(tmp_path_factory.mktemp("cluster")) as cluster:
        kinds = map(operator_kind, ("ServiceMonitor", "PrometheusRule"))
        cluster.kubectl("create", "-f-", input=yaml.safe_dump_all(kinds))
        cluster.kubectl("wait", "--for=condition=established", "crd", "--all")
        yield cluster


@pytest.fixture
def install(cluster, tmp_path):
    def helm(*arguments):
        where = [f"--kubeconfig={cluster.kubeconfig}", "--namespace=loadseer"]
        return output_of(HELM, *arguments, *where, env={"HOME": str(tmp_path)})

    def install(values):
        flags = ["--install", "--create-namespace", values_file(tmp_path, values)]
        return helm("upgrade", "loadseer", CHART, *flags)

    yield install
    helm("uninstall", "loadseer")
    assert not cluster.get("all,configmaps,servicemonitors,prometheusrules", "-l", MADE_BY_HELM)
    # No garbage collector runs here.
    cluster.kubectl("delete", "-n", "loadseer", "pods,pvc,controllerrevisions", "--all", *AT_ONCE)
    eventually(lambda: not cluster.get("pvc"))


def test_every_value_reaches_the_pods_and_the_server_takes_all_strictly(cluster, install, tmp_path):
    install(EVERY_VALUE)
    # `kubectl apply` is stricter about fields and sizes than Helm.
    text = output_of(HELM, "template", CHART, values_file(tmp_path, EVERY_VALUE))
    strictly = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    cluster.kubectl("apply", *strictly, "-f-", input=text)

    sidecar, exporter = cluster.pods("loadseer", 2)[0], cluster.pods("loadseer-exporter", 2)[0]
    for pod in (sidecar, exporter):
        assert pod["spec"]["containers"][0]["image"] == "registry.test:5000/loadseer:1.10"
        assert pod["spec"]["imagePullSecrets"] == [{"name": "login"}]
    assert options_of(exporter)["watch_tasks"]
    assert options_of(exporter)["hide_users"]
    assert {"operator": "Exists"} not in exporter["spec"]["tolerations"]

    options = options_of(sidecar)
    assert (options["prometheus"], options["preset"]) == (EVERY_VALUE["prometheusUrl"], ("memory",))
    assert sidecar["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux", "pool": "tools"}
    assert sidecar["spec"]["containers"][0]["resources"]["limits"] == {"memory": "4Gi"}
    sources = volume_at(sidecar, options["config_path"].parent)["projected"]["sources"]
    assert sources == [{"configMap": {"name": "loadseer"}}, {"secret": {"name": "credentials"}}]
    claim = cluster.get("pvc")[0]["spec"]
    assert (claim["storageClassName"], claim["resources"]["requests"]["storage"]) == ("fast", "5Gi")

    labelled = cluster.get("configmaps,servicemonitors,prometheusrules", "-l", "release=y")
    assert len(labelled) == 3 + len(list((CHART / "files/dashboards").iterdir()))
    assert {one["metadata"]["labels"]["example.org/team"] for one in labelled} == {"1e3"}


@pytest.mark.parametrize(
    ("values", "url"),
    [
        ({}, "http://prometheus-operated.monitoring:9090"),
        ({"config": CONFIG}, "http://prometheus.test"),
        ({"config": CONFIG, "prometheusUrl": "http://a.test/it's"}, "http://a.test/it's"),
    ],
)
def test_the_notes_give_a_check_that_asks_the_sidecars_prometheus(install, values, url):
    command = re.search(r" -- (loadseer check .*?)\n\n", install(values), re.S)[1]
    assert parse(shlex.split(command.replace("\\\n", "")))["prometheus"] == url


def test_a_changed_config_replaces_the_sidecar_and_not_the_exporters(cluster, install, tmp_path):
    def identities(name, count):
        return {pod["metadata"]["uid"] for pod in cluster.pods(name, count)}

    install({"config": CONFIG})
    sidecars, exporters = identities("loadseer", 1), identities("loadseer-exporter", 2)
    # The controller replaces only a pod that is ready.
    ready = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}
    cluster.kubectl(
        "patch", "-n", "loadseer", "pod/loadseer-0", "--subresource=status", "-p", json.dumps(ready)
    )
    install({"config": CONFIG + "horizon: 2h"})
    eventually(lambda: identities("loadseer", 1) != sidecars)
    assert identities("loadseer-exporter", 2) == exporters
    assert cluster.get("daemonsets")[0]["metadata"]["generation"] == 1

    (stored,) = cluster.get("configmaps", "--field-selector=metadata.name=loadseer")
    (tmp_path / "loadseer.yml").write_text(stored["data"]["loadseer.yml"])
    assert load_config(tmp_path / "loadseer.yml").horizon == 7200


def test_shards_run_without_volumes_or_the_exporter(cluster, install):
    install(
        {
            "sidecar": {"shards": 3, "persistence": {"enabled": False}},
            "exporter": {"enabled": False},
        }
    )
    pods = cluster.pods("loadseer", 3)
    shards = [options_of(pod)["shard"] for pod in pods]
    assert [(shard.number, shard.count) for shard in shards] == [(0, 3), (1, 3), (2, 3)]
    assert "emptyDir" in volume_at(pods[0], options_of(pods[0])["state_dir"])
    names = {one["metadata"]["name"] for one in cluster.get("daemonsets,services,servicemonitors")}
    assert names == {"loadseer"}
