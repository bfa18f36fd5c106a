"""What can be checked with no container tool, and what `docker compose config` lets through."""

import json
import re
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import jsonschema
import pytest
import yaml

from loadseer.app.config_file import load_config
from loadseer_common import __version__
from tests.deployment.files import (
    CHART,
    DOCKER,
    KUBERNETES,
    UNITS,
    compose_services,
    default_command,
    guide_example,
    mounts,
    parse,
    read_yaml,
    unit_command,
    unit_settings,
)
from tests.programs import ROOT, program

SERVICES = compose_services()


@pytest.mark.parametrize("name", ["loadseer", "loadseer-exporter"])
def test_compose_kubernetes_and_systemd_give_flags_that_exist_and_agree_on_the_port(name):
    manifest = KUBERNETES / ("sidecar.yaml" if name == "loadseer" else "exporter.yaml")
    workload, service = yaml.safe_load_all(manifest.read_text())
    (container,) = workload["spec"]["template"]["spec"]["containers"]
    (port,) = container["ports"]
    for command in (
        SERVICES[name]["command"],
        container["command"] + [one.replace("$(NODE_IP)", "::1") for one in container["args"]],
        unit_command(DOCKER / f"systemd/{name}.service"),
    ):
        assert parse(command)["address"] == f":{port['containerPort']}"
    # The monitors from `loadseer assets --format operator` look for these.
    assert service["metadata"]["labels"]["app.kubernetes.io/name"] == name
    assert service["spec"]["ports"][0]["name"] == port["name"] == "http"


def test_the_chart_holds_links_and_no_copies():
    links = list((CHART / "files").iterdir())
    assert len(links) == 4
    for link in links:
        assert not link.readlink().is_absolute()
        assert link.resolve(strict=True).is_relative_to(ROOT.resolve())


def test_the_charts_links_take_no_file_out_of_a_source_archive(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=sdist", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        files = [Path(name.partition("/")[2]) for name in archive.getnames()]
    for link in (CHART / "files").iterdir():
        target = link.resolve().relative_to(ROOT.resolve())
        assert any(file.is_relative_to(target) for file in files), target


def test_the_charts_defaults_meet_its_schema_and_are_those_of_the_plain_manifests():
    values = read_yaml(CHART / "values.yaml")
    jsonschema.validate(values, json.loads((CHART / "values.schema.json").read_text()))
    assert read_yaml(CHART / "Chart.yaml")["appVersion"] == __version__
    (image,) = read_yaml(KUBERNETES / "kustomization.yaml")["images"]
    assert values["image"] == {"repository": image["newName"], "tag": image["newTag"]}

    specs = {
        part: next(yaml.safe_load_all((KUBERNETES / f"{part}.yaml").read_text()))["spec"]
        for part in ("sidecar", "exporter")
    }
    for part, spec in specs.items():
        assert values[part]["resources"] == spec["template"]["spec"]["containers"][0]["resources"]
    assert values["sidecar"]["replicas"] == specs["sidecar"]["replicas"]
    (claim,) = specs["sidecar"]["volumeClaimTemplates"]
    size = claim["spec"]["resources"]["requests"]["storage"]
    assert values["sidecar"]["persistence"]["size"] == size


def test_the_images_own_command_can_be_reached_from_outside_the_container():
    assert parse(default_command())["address"] == ":10461"


def test_the_build_context_has_all_that_the_wheel_is_made_of():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = [settings["project"]["readme"], *wheel["packages"], *wheel["force-include"]]
    let_in = re.findall("^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    for path in needed:
        assert any(map(Path(path).is_relative_to, let_in)), path


@pytest.mark.parametrize("service", SERVICES.values(), ids=SERVICES)
def test_a_service_is_pinned_and_on_loopback_and_its_files_exist(service):
    assert service["restart"] == "unless-stopped"
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    if build := service.get("build"):
        assert (DOCKER / build["context"] / build["dockerfile"]).is_file()
    else:
        assert re.fullmatch(r"\w+/\w+:v?\d+\.\d+\.\d+", service["image"])
    for source in mounts(service).values():
        if isinstance(source, Path) and source.is_relative_to(DOCKER):
            assert source.exists()


def test_grafana_finds_prometheus_and_the_dashboards():
    mounted = mounts(SERVICES["grafana"])
    (source,) = read_yaml(mounted["/etc/grafana/provisioning/datasources"] / "loadseer.yml")[
        "datasources"
    ]
    assert source["url"] == load_config(DOCKER / "loadseer.yml").prometheus.url
    (provider,) = read_yaml(mounted["/etc/grafana/provisioning/dashboards"] / "loadseer.yml")[
        "providers"
    ]
    home = Path(SERVICES["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert (mounted[provider["options"]["path"]] / home.name).is_file()
    assert str(home.parent) == provider["options"]["path"]


def test_the_sidecars_settings_for_kubernetes_are_valid():
    assert load_config(KUBERNETES / "loadseer.yml").prometheus.url


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("promtool", ["check", "config", "--syntax-only", DOCKER / "prometheus.yml"]),
        ("amtool", ["check-config", DOCKER / "alertmanager.yml"]),
    ],
)
def test_a_config_passes_its_own_tool(tool, arguments):
    result = subprocess.run([program(tool), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_guides_routing_takes_our_alerts_and_leaves_the_others(tmp_path):
    ours, config = read_yaml(DOCKER / "alertmanager.yml"), guide_example("paging", "route:")
    config["route"]["routes"][0] |= ours["route"]
    config["receivers"] = [{"name": "your-default"}, *ours["receivers"]]
    (tmp_path / "merged.yml").write_text(yaml.safe_dump(config))
    test = [program("amtool"), "config", "routes", "test", f"--config.file={tmp_path}/merged.yml"]
    receivers = [
        subprocess.check_output([*test, f"alertname={alert}"], text=True).strip()
        for alert in ("LoadseerOverloadUnusual", "LoadseerDown", "Watchdog")
    ]
    assert receivers == ["page", "ticket", "your-default"]


def test_hardening_leaves_the_exporter_its_view_of_the_host():
    assert {SERVICES["loadseer-exporter"][key] for key in ("pid", "cgroup", "uts")} == {"host"}
    settings = unit_settings(DOCKER / "systemd/loadseer-exporter.service")
    blinding = {"ProtectProc", "ProcSubset", "PrivatePIDs", "PrivateUsers", "ProtectHostname"}
    assert not blinding & set(settings)
    assert settings["ProtectControlGroups"] == ["yes"]  # read-only; `private` would hide them


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_a_unit_keeps_its_state_in_the_one_folder_that_it_may_write_to(unit):
    options = parse(unit_command(unit))
    folder = options.get("state_dir") or options["state_file"].parent
    assert folder == Path("/var/lib", *unit_settings(unit)["StateDirectory"])
