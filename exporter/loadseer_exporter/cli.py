"""The `loadseer-exporter` command."""

import ipaddress
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from prometheus_client import generate_latest

from loadseer_common import __version__
from loadseer_common.command import Command
from loadseer_common.durations import parse_duration
from loadseer_common.lifecycle import configure_logging, stop_on_signals, wait_for
from loadseer_common.web import METRICS_CONTENT_TYPE, Response, Route, WebServer
from loadseer_exporter.exporter import DEFAULT_PROCFS, Exporter
from loadseer_exporter.tasks.roster import TaskOptions

LANDING_PAGE = f"""<!doctype html>
<html lang="en">
<title>loadseer-exporter</title>
<h1>loadseer-exporter {__version__}</h1>
<p>This host's load, run queue, CPU time and tasks, for Prometheus: <a href="metrics">metrics</a>
</html>
"""

_Callback = Callable[..., None]

log = logging.getLogger(__name__)


def _scan_interval(text: str) -> float:
    seconds = parse_duration(text)
    if not 0.1 <= seconds <= 60:
        raise ValueError(f"{text} is out of range: choose from 100ms to 1m")
    return seconds


def _ip_address(text: str) -> str:
    """Empty text is no address, as from a variable that is not set."""
    return text and str(ipaddress.ip_address(text.strip("[]")))


def _task_option(name: str, **settings: Any) -> Callable[[_Callback], _Callback]:
    """The flag for the field of TaskOptions that has this name."""
    field = name.replace("-", "_")
    settings.setdefault("default", getattr(TaskOptions, field))
    return click.option(f"--collector.tasks.{name}", field, **settings)


_COUNT = {"type": click.IntRange(min=0), "metavar": "N"}
_FILE: dict[str, Any] = {"type": click.Path(dir_okay=False, path_type=Path)}


@click.command(
    cls=Command, context_settings={"show_default": True, "help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, prog_name="loadseer-exporter")
@click.option(
    "--web.listen-address", "address", default=":10460", metavar="ADDR", help="Where to listen."
)
@click.option("--web.config.file", "web_config", **_FILE, help="TLS and passwords, in YAML.")
@click.option(
    "--path.procfs",
    "procfs",
    type=click.Path(path_type=Path),
    default=DEFAULT_PROCFS,
    metavar="DIR",
    help="Where the host's /proc is mounted.",
)
@click.option("--nodename", metavar="NAME", help="The host's name, if not the kernel's.")
@click.option(
    "--node-address",
    type=_ip_address,
    metavar="IP",
    help="In a pod: the node's address, at which node_exporter is scraped.",
)
@click.option(
    "--collector.tasks/--no-collector.tasks",
    "watch_tasks",
    default=True,
    help="Publish the processes whose CPU share has passed 5%.",
)
@_task_option(
    "interval",
    type=_scan_interval,
    default=f"{TaskOptions.interval:.0f}s",
    metavar="DURATION",
    help="Time between scans of all processes.",
)
@_task_option("max-series", **_COUNT, help="The most task series in one scrape.")
@_task_option("max-new-series-per-hour", **_COUNT, help="The most new task series in any hour.")
@_task_option("hide-users", is_flag=True, help="Publish a keyed hash in place of each user name.")
@_task_option("key-file", **_FILE, help="The key for hashes, in place of the machine id.")
@_task_option("accounting-file", **_FILE, help="Process accounting, for exact ends and totals.")
@_task_option("state-file", **_FILE, help="Where to keep running tasks across restarts.")
def main(
    address: str,
    web_config: Path | None,
    procfs: Path,
    nodename: str | None,
    node_address: str | None,
    watch_tasks: bool,
    **task_options: Any,
) -> None:
    """Export this host's load, run queue, CPU time and tasks to Prometheus."""
    configure_logging()
    stop = stop_on_signals()
    tasks = TaskOptions(**task_options) if watch_tasks else None
    with (
        Exporter(procfs, nodename, tasks, node_address) as exporter,
        WebServer(address, _routes(exporter), web_config, stop) as server,
    ):
        log.info("loadseer-exporter %s serves %s/metrics", __version__, server.url)
        wait_for(stop)


def _routes(exporter: Exporter) -> dict[str, Route]:
    return {
        "/": lambda _: Response(LANDING_PAGE.encode(), "text/html; charset=utf-8"),
        "/metrics": lambda _: Response(generate_latest(exporter), METRICS_CONTENT_TYPE),
    }
