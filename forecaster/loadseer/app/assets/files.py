"""The files as the repository holds them, or as Kubernetes objects for kube-prometheus-stack."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import yaml

DEFAULT_GRAFANA_URL = "http://localhost:3000"
DEFAULT_PAGE_URL = "http://localhost:10461"
RUNBOOK = "/runbook"
DASHBOARDS = "grafana/dashboards/"
RULES = "grafana/rules/loadseer.yml"

_PATTERNS = (
    *(DASHBOARDS + "*.json", RULES, "grafana/provisioning/*/*.yml", "examples/*"),
    *("docker/alertmanager.yml", "docs/alerts.md"),
)

_MONITORS = Path(__file__).with_name("monitors.yaml")


def plain_files(grafana_url: str, page_url: str, runbook_url: str) -> dict[str, str]:
    """The text of each, by its relative path."""
    root = _root()
    files = {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
        for pattern in _PATTERNS
        for path in sorted(root.glob(pattern))
    }
    urls = {
        DEFAULT_PAGE_URL + RUNBOOK: runbook_url,
        DEFAULT_PAGE_URL: page_url,
        DEFAULT_GRAFANA_URL: grafana_url,
    }
    rules = re.sub("|".join(map(re.escape, urls)), lambda found: urls[found[0]], files[RULES])
    return files | {RULES: rules}


def _root() -> Path:
    """The build copies the files here. A checkout has them at its top."""
    here = Path(__file__).parent
    return here if (here / RULES).exists() else here.parents[3]


def operator_files(plain: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    """The text of each manifest, by its file name. Every object gets `labels`."""
    monitors = [
        one | _object(one["apiVersion"], one["kind"], one["metadata"]["name"], labels)
        for one in yaml.safe_load_all(_MONITORS.read_text(encoding="utf-8"))
    ]
    rules = _object("monitoring.coreos.com/v1", "PrometheusRule", "loadseer", labels)
    dashboards = [
        _dashboard(PurePosixPath(path), text, labels)
        for path, text in plain.items()
        if path.startswith(DASHBOARDS)
    ]
    return {
        "monitors.yaml": _manifest(*monitors),
        "rules.yaml": _manifest(rules | {"spec": yaml.safe_load(plain[RULES])}),
        "dashboards.yaml": _manifest(*dashboards),
    }


def _object(api: str, kind: str, name: str, labels: Mapping[str, str]) -> dict[str, object]:
    metadata = {"name": name, "labels": {"app.kubernetes.io/part-of": "loadseer", **labels}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata}


def _dashboard(path: PurePosixPath, text: str, labels: Mapping[str, str]) -> dict[str, object]:
    found_by_grafana = {"grafana_dashboard": "1", **labels}
    config_map = _object("v1", "ConfigMap", f"{path.stem}-dashboard", found_by_grafana)
    return config_map | {"data": {path.name: text}}


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Quoted, because Kubernetes takes more words for booleans and numbers than PyYAML does.
        style = "|" if "\n" in text else '"' if _could_be_mistaken(text) else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


def _could_be_mistaken(text: str) -> bool:
    return len(text) == 1 or text[:1].isdigit()  # such as `y` and `1e3`


_Dumper.add_representer(str, _Dumper.represent_text)


def _manifest(*objects: Mapping[str, object]) -> str:
    return yaml.dump_all(objects, Dumper=_Dumper, sort_keys=False)
