"""What `check` finds out about a server and its alerts, with the cure for each fault."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from loadseer.prometheus.client import Client, NotThereError, PrometheusError
from loadseer.text.prose import counted

HONOR_LABELS_CURE = """\
In prometheus.yml, add to the job that scrapes the sidecar:
    honor_labels: true
With the Prometheus Operator, add to the endpoint of its ServiceMonitor or PodMonitor:
    honorLabels: true
  and leave overrideHonorLabels off in the Prometheus resource."""

SERVER_URL_CURE = """\
A plain Prometheus listens on http://HOST:9090, under any --web.external-url path.
With the Prometheus Operator it is http://prometheus-operated.NAMESPACE:9090 in the cluster;
from outside, run: kubectl -n NAMESPACE port-forward svc/prometheus-operated 9090"""

RULES_CURE = """\
Run `loadseer assets DIR`, and add DIR/grafana/rules/loadseer.yml to rule_files in prometheus.yml.
With the Prometheus Operator, add --format operator, and apply DIR/rules.yaml."""

ALERTING_CURE = """\
In prometheus.yml, with the right host:
  alerting:
    alertmanagers:
      - static_configs:
          - targets: ["localhost:9093"]
With the Prometheus Operator, set spec.alerting in the Prometheus resource."""


class Finding(NamedTuple):
    level: Literal["ok", "note", "warn", "FAULT"]
    text: str
    cure: str = ""


def diagnose(client: Client, of_sources: Iterable[Finding], now: int) -> Iterator[Finding]:
    """`of_sources` is read only if the server answers."""
    try:
        client.instant("vector(1)", now)
    except PrometheusError as error:
        yield Finding("FAULT", str(error), SERVER_URL_CURE * isinstance(error, NotThereError))
        return
    yield Finding("ok", f"Prometheus answers at {client.url}")
    try:
        yield from of_sources
        yield _sidecar(client, now)
        yield from (_rules(client, now), _alertmanagers(client))
    except PrometheusError as error:
        yield Finding("FAULT", str(error))


def _sidecar(client: Client, now: int) -> Finding:
    hosts = 'loadseer_forecast_info{exported_instance!=""}'
    series = "loadseer_series_info and on (job, instance) loadseer_build_info"
    if client.instant(f"count({hosts} or ({series}))", now):
        text = "the sidecar is scraped without honor_labels: forecasts lose their host's instance"
        return Finding("FAULT", text, HONOR_LABELS_CURE)
    if client.instant("count(loadseer_forecast_info or loadseer_series_info)", now):
        return Finding("ok", "the sidecar is scraped with honor_labels")
    if client.instant("count(loadseer_build_info)", now):
        return Finding("note", "the sidecar is scraped, but has no forecast yet; see its log")
    text = "the sidecar is not scraped: start `loadseer serve`, and have Prometheus scrape it"
    return Finding("FAULT", text, scrape_cure("loadseer", 10461, honor_labels=True))


def _rules(client: Client, now: int) -> Finding:
    """Another program may evaluate them, as with Thanos or vmalert. Then their series show."""
    loaded = '"LoadseerOverloadPredicted"' in json.dumps(_status(client, "rules", "groups"))
    if loaded or client.instant("count(instance:loadseer_forecast_age_seconds:fresh)", now):
        return Finding("ok", "loadseer's alert rules are loaded")
    return Finding("warn", "loadseer's alert rules are not loaded, so no alert fires", RULES_CURE)


def _alertmanagers(client: Client) -> Finding:
    active = _status(client, "alertmanagers", "activeAlertmanagers")
    if active:
        return Finding("ok", f"Prometheus knows {counted(len(active), 'Alertmanager')}")
    if active is None:
        return Finding("note", "this server does not say whether an Alertmanager gets its alerts")
    return Finding(
        "warn", "Prometheus knows no Alertmanager, so alerts reach nobody", ALERTING_CURE
    )


def _status(client: Client, path: str, field: str) -> list[object] | None:
    """None if the server does not tell."""
    with suppress(PrometheusError, KeyError, TypeError):
        return list(client.status(path)[field])
    return None


def scrape_cure(job: str, port: int, honor_labels: bool) -> str:
    plain = "\n    honor_labels: true" if honor_labels else ""
    operator = "\n        honorLabels: true" if honor_labels else ""
    return f"""\
In prometheus.yml, under scrape_configs, with the right host:
  - job_name: {job}{plain}
    static_configs:
      - targets: ["localhost:{port}"]
With the Prometheus Operator, with the labels that its serviceMonitorSelector asks for:
  apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  metadata:
    name: {job}
  spec:
    selector:
      matchLabels:
        app.kubernetes.io/name: {job}
    endpoints:
      - port: http{operator}"""
