"""`loadseer assets`: the files to give to Prometheus and Grafana."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

import click

from loadseer.app.assets.files import (
    DEFAULT_GRAFANA_URL,
    DEFAULT_PAGE_URL,
    RULES,
    RUNBOOK,
    operator_files,
    plain_files,
)
from loadseer.app.assets.tuning import tuned
from loadseer.app.commands import options
from loadseer.app.commands.output import written
from loadseer.app.config_file import load_config
from loadseer_common.errors import UserError

_WORD = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
_DOMAIN = r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"
_KUBERNETES_LABEL = re.compile(rf"({_DOMAIN}/)?{_WORD}=({_WORD})?", re.ASCII)
# Nothing that YAML or an alert's template would take for its own.
_PLAIN_URL = re.compile(r"https?://[\w\[][\w.:\[\]%~/+@-]*(?<!:)", re.ASCII)
_WITH_QUERY = re.compile(rf"{_PLAIN_URL.pattern}(\?[\w.%~/+=&-]*)?", re.ASCII)


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option(
    "--format",
    "form",
    type=click.Choice(["plain", "operator"]),
    default="plain",
    show_default=True,
    help="`operator` writes Kubernetes objects for kube-prometheus-stack.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    metavar="K=V",
    help="For every Kubernetes object, such as release=kube-prometheus-stack. May be repeated.",
)
@click.option(
    "--grafana-url",
    default=DEFAULT_GRAFANA_URL,
    show_default=True,
    metavar="URL",
    help="Where the alerts' dashboard links lead.",
)
@click.option(
    "--page-url",
    default=DEFAULT_PAGE_URL,
    show_default=True,
    metavar="URL",
    help="Where people reach the sidecar's page, for the alerts' links to a host.",
)
@click.option(
    "--runbook-url",
    metavar="URL",
    help=f"Where a copy of docs/alerts.md is.  [default: the page's {RUNBOOK}]",
)
@click.option(
    "--config", "config_path", type=options.FILE, help="The sidecar's, to tune the rules."
)
@click.option("--force", is_flag=True, help="Replace files that differ, and keep each as NAME.bak.")
def assets(
    folder: Path,
    form: str,
    labels: tuple[str, ...],
    grafana_url: str,
    page_url: str,
    runbook_url: str | None,
    config_path: Path | None,
    force: bool,
) -> None:
    """Write the dashboards, alert rules, routing, runbook and example configs into DIR."""
    if labels and form != "operator":
        raise UserError("--label is for Kubernetes objects; add --format operator")
    grafana_url = _url(grafana_url, "Grafana's", DEFAULT_GRAFANA_URL).rstrip("/")
    page_url = _url(page_url, "the page's", DEFAULT_PAGE_URL).rstrip("/")
    if runbook_url is not None:
        _url(runbook_url, "a runbook's", "https://wiki.example.org/loadseer", _WITH_QUERY)
    config = load_config(config_path)
    files = plain_files(grafana_url, page_url, runbook_url or page_url + RUNBOOK)
    files[RULES] = tuned(files[RULES], config)
    if form == "operator":
        files = operator_files(files, dict(map(_label, labels)))
    _write({folder / name: text for name, text in files.items()}, force)
    if warning := config.export.warning:
        click.echo(f"Warning: {warning}", err=True)


def _url(text: str, whose: str, example: str, form: re.Pattern[str] = _PLAIN_URL) -> str:
    if not form.fullmatch(text):
        raise UserError(f"{text!r} is not {whose} URL; write one such as {example}")
    return text


def _label(text: str) -> tuple[str, str]:
    if not _KUBERNETES_LABEL.fullmatch(text):
        raise UserError(
            f"{text!r} is not a Kubernetes label; write KEY=VALUE, each of at most 63 letters, "
            "digits, '-', '_' and '.', such as release=kube-prometheus-stack"
        )
    key, _, value = text.partition("=")
    return key, value


def _write(files: Mapping[Path, str], force: bool) -> None:
    try:
        for path, text in files.items():
            if not path.exists() or path.read_bytes() == text.encode():
                continue
            if not force:
                raise UserError(f"{path} exists and differs; choose another folder, or add --force")
            shutil.copy2(path, f"{path}.bak")  # it may hold a user's receivers
        for path in files:
            path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}") from None
    for path, text in files.items():
        with written(path) as file:
            file.write(text)
        click.echo(path)
