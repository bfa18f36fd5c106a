import json
import subprocess
import sys
import zipfile

import pytest
import yaml
from click.testing import CliRunner

from loadseer.app.cli import main
from tests.programs import ROOT, program

RULES = "grafana/rules/loadseer.yml"
DASHBOARDS = [f"loadseer-{name}" for name in ("host", "fleet", "trust", "series", "jobs")]
FILES = {
    RULES,
    "docker/alertmanager.yml",
    "docs/alerts.md",
    *(f"grafana/dashboards/{name}.json" for name in DASHBOARDS),
    *(f"grafana/provisioning/{kind}/loadseer.yml" for kind in ("dashboards", "datasources")),
    *(f"examples/{path.name}" for path in (ROOT / "examples").iterdir()),
}


def loadseer(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def objects(folder):
    found = (one for text in contents(folder).values() for one in yaml.safe_load_all(text))
    return {(one["kind"], one["metadata"]["name"]): one for one in found}


def test_it_writes_the_repositorys_files_and_lists_them(tmp_path):
    folder = tmp_path / "not yet/there"
    result = loadseer("assets", folder)
    assert contents(folder) == {name: (ROOT / name).read_text() for name in FILES}
    assert set(result.stdout.splitlines()) == {str(folder / name) for name in FILES}


def test_the_examples_are_valid_where_they_are_written(tmp_path):
    loadseer("assets", tmp_path)
    assert loadseer("check", "--config", tmp_path / "examples/loadseer.yml").exit_code == 0
    command = [program("promtool"), "check", "config", tmp_path / "examples/prometheus.yml"]
    assert "20 rules found" in subprocess.check_output(command, text=True)


def test_a_wheel_writes_the_same(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    start = "import loadseer.app.cli as cli; assert '/site/' in cli.__file__; "
    start += "from loadseer.web.routes import runbook_response; runbook_response(); cli.main()"
    command = [sys.executable, "-c", start, "assets", tmp_path / "out"]
    subprocess.run(command, cwd=tmp_path / "site", check=True)
    assert contents(tmp_path / "out") == {name: (ROOT / name).read_text() for name in FILES}


def test_the_operator_gets_monitors_rules_and_dashboards_with_the_users_labels(tmp_path):
    labels = {"release": "kps", "example.com/tier": "1e3", "on": "y", "empty": ""}
    flags = [f"--label={key}={value}" for key, value in labels.items()]
    assert loadseer("assets", tmp_path, "--format=operator", *flags).exit_code == 0
    found = objects(tmp_path)
    assert len(found) == 8
    assert all(labels.items() <= one["metadata"]["labels"].items() for one in found.values())
    assert {'"1e3"', '"y"'} <= set((tmp_path / "monitors.yaml").read_text().split())

    for name, honours in (("loadseer", True), ("loadseer-exporter", None)):
        spec = found["ServiceMonitor", name]["spec"]
        assert spec["selector"] == {"matchLabels": {"app.kubernetes.io/name": name}}
        assert [(e["port"], e.get("honorLabels")) for e in spec["endpoints"]] == [("http", honours)]
    assert found["PrometheusRule", "loadseer"]["spec"] == yaml.safe_load((ROOT / RULES).read_text())
    for name in DASHBOARDS:
        config_map = found["ConfigMap", f"{name}-dashboard"]
        assert config_map["metadata"]["labels"]["grafana_dashboard"] == "1"
        assert json.loads(config_map["data"][f"{name}.json"])["uid"] == name
        # `kubectl apply` keeps a copy in an annotation, and refuses one that is larger.
        assert len(json.dumps(config_map)) < 256 * 1024


def test_every_dashboard_link_leads_to_the_users_grafana(tmp_path):
    loadseer("assets", tmp_path, "--format=operator", "--grafana-url=https://[::1]:3/graphs/")
    (group,) = objects(tmp_path)["PrometheusRule", "loadseer"]["spec"]["groups"]
    links = [rule.get("annotations", {}).get("dashboard_url") for rule in group["rules"]]
    assert {link.split("/d/")[0] for link in links if link} == {"https://[::1]:3/graphs"}


@pytest.mark.parametrize(
    ("flags", "runbook"),
    [
        ([], "https://a.test/l/runbook"),
        (["--runbook-url=http://w.test/?p=1"], "http://w.test/?p=1"),
    ],
)
def test_alerts_link_to_the_users_page_and_runbook(flags, runbook, tmp_path):
    loadseer("assets", tmp_path, "--page-url=https://a.test/l/", *flags)
    (group,) = yaml.safe_load((tmp_path / RULES).read_text())["groups"]
    links = [rule["annotations"] for rule in group["rules"] if "alert" in rule]
    assert {one["runbook_url"].split("#")[0] for one in links} == {runbook}
    assert {one["page_url"].split("?")[0] for one in links if "page_url" in one} == {
        "https://a.test/l/"
    }
    assert all((tmp_path / one["runbook"].split("#")[0]).exists() for one in links)


def test_a_config_tunes_the_operators_rules_and_missing_gauges_are_named(tmp_path):
    (tmp_path / "c.yml").write_text(
        "overload: {min_duration: 15m}\nexport: {gauges: [forecast_info]}"
    )
    result = loadseer(
        "assets", tmp_path / "out", "--format=operator", "--config", tmp_path / "c.yml"
    )
    assert "loadseer_overload_routine" in result.stderr
    assert "900 + 0 * " in (tmp_path / "out/rules.yaml").read_text()
    assert not loadseer(
        "assets", tmp_path / "a", "--config", ROOT / "examples/large-fleet.yml"
    ).stderr


def test_an_edited_file_is_replaced_only_by_force(tmp_path):
    loadseer("assets", tmp_path)
    assert loadseer("assets", tmp_path).exit_code == 0
    (tmp_path / "examples/loadseer.yml").write_text("mine")
    (tmp_path / RULES).unlink()
    before = contents(tmp_path)
    assert "loadseer.yml exists and differs" in loadseer("assets", tmp_path).stderr
    assert contents(tmp_path) == before
    loadseer("assets", tmp_path, "--force")
    shipped = {name: (ROOT / name).read_text() for name in FILES}
    assert contents(tmp_path) == shipped | {"examples/loadseer.yml.bak": "mine"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out", "--label=a=b"], "add --format operator"),
        (["out", "--format=operator", "--label=release"], "write KEY=VALUE"),
        (["out", "--format=operator", "--label=a=b\nkind: Pod"], "not a Kubernetes label"),
        (["out", "--format=operator", f"--label=a={'b' * 64}"], "at most 63"),
        (["out", "--grafana-url=grafana:3000"], "such as http://localhost:3000"),
        (["out", "--grafana-url=http://a/{{ $value }}"], "is not Grafana's URL"),
        (["out", "--page-url=loadseer:10461"], "is not the page's URL"),
        (["out", "--runbook-url=http://a/b#c"], "is not a runbook's URL"),
        (["out", "--config=absent.yml"], "absent.yml"),
        (["file/out"], "Not a directory"),
    ],
)
def test_a_mistake_gives_one_message_and_writes_nothing(arguments, message, tmp_path):
    (tmp_path / "file").touch()
    result = loadseer("assets", tmp_path / arguments[0], *arguments[1:])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert contents(tmp_path) == {"file": ""}
