"""The page: a list of hosts, or one host's forecast."""

import math
from collections.abc import Mapping
from urllib.parse import urlencode

from loadseer.config.schema import Config
from loadseer.history.host import Signal
from loadseer.outlook import HostOutlook
from loadseer.publishing.chart import Chart, forecast_chart
from loadseer.publishing.html import render
from loadseer.publishing.json_api import find_hosts, selecting_labels
from loadseer.publishing.snapshot import Snapshot
from loadseer.task_ends import running_tasks
from loadseer_exporter.web import Response

HORIZONS_OF_HISTORY = 5


def page_response(snapshot: Snapshot, query: Mapping[str, str], config: Config) -> Response:
    hosts = find_hosts(snapshot.outlook.hosts, query)
    common = {
        "notices": snapshot.notices,
        "refresh": min(config.refresh, config.step) if hosts else 3,
        "horizon": config.steps_ahead * config.step,
        "link": lambda outlook: "?" + urlencode(selecting_labels(outlook, config)),
    }
    if len(hosts) == 1:
        (host,) = hosts
        charts = {signal: _chart(host, signal, config) for signal in host.signals}
        tasks = running_tasks(host.history, config)
        html = render("host.html", host=host, charts=charts, tasks=tasks, **common)
    else:
        html = render("fleet.html", hosts=hosts, **common)
    status = 404 if "instance" in query and not hosts else 200
    return Response(html.encode(), "text/html; charset=utf-8", status)


def _chart(host: HostOutlook, signal: Signal, config: Config) -> Chart:
    origin, series = host.history.origin, host.history.series(signal)
    last = math.ceil(origin / config.step)
    before = min(HORIZONS_OF_HISTORY * config.steps_ahead, max(len(series), config.steps_ahead))
    risk = host.overload if signal == host.overload_signal else None
    return forecast_chart(
        series.window(last - before, last),
        before,
        host.signals[signal].band,
        origin,
        config.step,
        risk.threshold if risk else math.nan,
    )
