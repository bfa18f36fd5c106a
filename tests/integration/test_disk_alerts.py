"""The whole way for a preset: disks' history, the sidecar, the rule, Alertmanager and Grafana."""

import re
import time
from contextlib import ExitStack
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
import requests
import yaml

from tests.grafana.alertmanager import alertmanager
from tests.grafana.replay import Replay
from tests.integration.alerting import example_settings, webhook
from tests.integration.commands import loadseer, sidecar
from tests.programs import ROOT, eventually, free_address
from tests.prometheus import Prometheus, prometheus
from tests.series_history import emptied_daily, filesystem, filling

DAYS, USED, A_DAY = 21, 0.9, 0.03  # so it is 99% full in 3 days


def shipped_routing(path, url):
    settings = yaml.safe_load((ROOT / "docker/alertmanager.yml").read_text())
    settings["route"]["group_wait"] = "0s"
    settings["receivers"][0]["webhook_configs"] = [{"url": url}]
    path.write_text(yaml.safe_dump(settings))
    return path


@dataclass
class Stack:
    server: Prometheus
    manager: str
    notice: dict


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """The sidecar is scraped as two replicas."""
    folder, now, forecaster = tmp_path_factory.mktemp("disks"), int(time.time()), free_address()
    history = [
        *filesystem("db:9100", "/data", filling(DAYS, USED, A_DAY), now, team="data"),
        *filesystem("db:9100", "/backup", emptied_daily(DAYS), now, team="data"),
    ]
    assert loadseer("assets", folder).returncode == 0
    (folder / "c.yml").write_text("source: none")
    with ExitStack() as parts:
        url, heard = parts.enter_context(webhook())
        routing = shipped_routing(folder / "a.yml", url)
        manager = parts.enter_context(alertmanager(folder, routing))
        settings = example_settings(folder, forecaster, manager)
        replicas = settings["scrape_configs"][0]["static_configs"]
        replicas.append({"targets": [forecaster], "labels": {"replica": "b"}})
        server = parts.enter_context(prometheus(folder / "examples", history, **settings))
        serve = ["serve", "--prometheus", server.url, "--config", folder / "c.yml"]
        parts.enter_context(sidecar(*serve, "--preset=filesystem", address=forecaster))
        notice = heard.get(timeout=200)
        eventually(lambda: len(server.query('loadseer_series_info{state="ok"}')) == 4)
        yield Stack(server, manager, notice)


def test_alertmanager_hears_of_the_filling_disk_and_not_of_the_one_emptied_daily(stack):
    (alert,) = requests.get(f"http://{stack.manager}/api/v2/alerts", timeout=60).json()
    assert alert["labels"] == {
        "alertname": "LoadseerLimitPredicted",
        "series": "filesystem",
        "direction": "above",
        "instance": "db:9100",
        "mountpoint": "/data",
        "device": "/dev/sda",
        "fstype": "ext4",
        "team": "data",
        "severity": "warning",
    }
    days, hours, chance, present = re.fullmatch(
        r'filesystem\{.*mountpoint="/data".*\} is expected to rise above its limit of 99% in about '
        r"(\d)d(?: (\d+)h)?\. The chance within 7d is (?:over )?(\d+)%\. "
        r"Its latest value is (\S+)%\.",
        alert["annotations"]["description"],
    ).groups(0)
    assert int(days) + int(hours) / 24 == pytest.approx((0.99 - USED) / A_DAY, abs=0.75)
    assert int(chance) > 50
    assert float(present) == pytest.approx(100 * USED, abs=0.1)

    assert stack.server.query('loadseer_series_time_to_limit_seconds{mountpoint="/backup"}') == []
    # Not even a pending alert misses the hosts.
    assert (
        stack.server.query('ALERTS{alertname=~"Loadseer.*Stale"} or ALERTS{mountpoint="/backup"}')
        == []
    )


def test_the_notice_is_for_that_series_alone(stack):
    assert stack.notice["groupLabels"] == {
        "alertname": "LoadseerLimitPredicted",
        "series": "filesystem",
    }


def test_the_alerts_link_draws_the_published_forecast(stack):
    (alert,) = stack.notice["alerts"]
    link = parse_qs(urlsplit(alert["annotations"]["dashboard_url"]).query)
    chosen = {name: link[f"var-{name}"][0] for name in ("series", "instance")}
    filters = dict(one.split("|=|") for one in link["var-labels"])
    assert link["to"] == ["now+10080m"]
    dashboard = Replay("series", stack.server, int(time.time()) + 1, "7d", filters, **chosen)

    def by_horizon(series):
        found = stack.server.query(f'loadseer_series_{series}, mountpoint="/data"}}')
        return {labels["horizon"]: value for labels, value in found}

    targets = by_horizon('target_timestamp_seconds{replica="b"')
    medians = by_horizon('forecast{replica="b", bound="median"')
    times, values = zip(*sorted((targets[one], medians[one]) for one in targets), strict=True)
    drawn = dashboard.lines("Forecast")["median"]
    assert max(drawn) - min(drawn) > 6.8 * 86400
    assert list(drawn.values()) == pytest.approx(np.interp(list(drawn), times, values), abs=1e-4)
    of_unusual = {"What is unusual now", "What is usual for the time", "Unusual score"}
    for title in dashboard.panels.keys() - of_unusual:  # the preset does not ask for them
        assert all(dashboard.results(title).values()), title
