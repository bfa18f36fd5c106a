"""Reading the deployment files."""

import json
import re
import shlex
from collections import defaultdict

import yaml

from loadseer.app.cli import main as loadseer
from loadseer_exporter.cli import main as exporter
from tests.programs import ROOT

DOCKER = ROOT / "docker"
KUBERNETES = DOCKER / "kubernetes"
CHART = DOCKER / "helm/loadseer"
UNITS = sorted((DOCKER / "systemd").glob("*.service"))


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def guide_example(name, start):
    """The YAML example in that guide that begins so."""
    guide = (ROOT / f"docs/guides/{name}.md").read_text()
    return yaml.safe_load(re.search(rf"```yaml\n({start}.*?)```", guide, re.S)[1])


def compose_services():
    return read_yaml(DOCKER / "compose.yml")["services"]


def mounts(service):
    """The source of each target: a Path, or the name of a volume."""
    pairs = (
        entry.split(":")[:2] if isinstance(entry, str) else (entry["source"], entry["target"])
        for entry in service["volumes"]
    )
    return {target: DOCKER / source if "/" in source else source for source, target in pairs}


def default_command():
    return json.loads(re.search(r"^CMD (.*)", (DOCKER / "Dockerfile").read_text(), re.M)[1])


def unit_settings(path):
    """Every value of each key."""
    settings = defaultdict(list)
    for key, value in re.findall(r"^(\w+)=(.*)", path.read_text().replace("\\\n", ""), re.M):
        settings[key].append(value)
    return dict(settings)


def unit_environment(path):
    return dict(pair.split("=", 1) for pair in unit_settings(path).get("Environment", []))


def unit_command(path, state_root="/var/lib"):
    line = unit_settings(path)["ExecStart"][0].removeprefix("/opt/loadseer/bin/")
    line = line.replace("$ARGS", unit_environment(path).get("ARGS", ""))
    return [word.replace("%S", str(state_root)) for word in shlex.split(line)]


def parse(command):
    """The options that one of our programs would take from a command line. Raises if it is bad."""
    name, *arguments = command
    if name == "loadseer":
        return loadseer.commands[arguments[0]].make_context(name, arguments[1:]).params
    assert name == "loadseer-exporter"
    return exporter.make_context(name, arguments).params
