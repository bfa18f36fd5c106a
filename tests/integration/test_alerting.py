"""The whole way: history, Prometheus, the sidecar, the rules, the shipped routing and webhooks."""

import re
import time
from contextlib import ExitStack

import numpy as np
import requests
import yaml

from loadseer_common.durations import parse_duration
from tests.grafana.alertmanager import alertmanager
from tests.grafana.histories import BUSY, CALM, nightly_load, sample_times, scraped_host
from tests.integration.alerting import example_settings, webhook
from tests.integration.commands import loadseer, sidecar
from tests.programs import ROOT, eventually, free_address
from tests.prometheus import prometheus


def shipped_routing(assets, **urls):
    path = assets / "docker/alertmanager.yml"
    settings = yaml.safe_load(path.read_text())
    settings["route"] |= {"group_wait": "3s", "group_interval": "1s"}
    for route in settings["route"]["routes"]:
        route.pop("group_interval", None)
    for receiver in settings["receivers"]:
        receiver["webhook_configs"] = [{"url": urls[receiver["name"]]}]
    path.write_text(yaml.safe_dump(settings))
    return path


def test_nightly_jobs_give_a_ticket_each_and_a_runaway_gives_one_page(tmp_path):
    now, forecaster = int(time.time()), free_address()
    times = sample_times(now, days=6)
    job_starts, runaway = now + 1800, np.where(times > now - 600, BUSY, CALM)
    history = [
        *scraped_host("db:9100", nightly_load(times, job_starts), now, team="data"),
        *scraped_host("begun:9100", nightly_load(times, now - 600), now),
        *scraped_host("later:9100", nightly_load(times, now + 6 * 3600), now),
        *scraped_host("runaway:9100", runaway, now),
        *scraped_host("muted:9100", runaway, now, role="lab"),
    ]
    config = tmp_path / "loadseer.yml"
    config.write_text("""overload: {overrides: [{match: 'role=~"la."', alerts: off}]}""")
    urls = "--grafana-url=https://grafana.test/", f"--page-url=http://{forecaster}"
    assert loadseer("assets", tmp_path, "--config", config, *urls).returncode == 0

    with ExitStack() as stack:
        (ticket_url, tickets), (page_url, pages) = (stack.enter_context(webhook()) for _ in "ab")
        routing = shipped_routing(tmp_path, ticket=ticket_url, page=page_url)
        manager = stack.enter_context(alertmanager(tmp_path, routing))
        settings = example_settings(tmp_path, forecaster, manager)
        server = stack.enter_context(prometheus(tmp_path / "examples", history, **settings))
        serve = ["serve", "--prometheus", server.url, "--config", config]
        served = stack.enter_context(sidecar(*serve, address=forecaster))

        def told(heard):
            alerts = (alert for notice in list(heard.queue) for alert in notice["alerts"])
            return {(a["labels"]["instance"], a["labels"]["alertname"]): a for a in alerts}

        eventually(lambda: told(pages) and len(told(tickets)) >= 2)
        heard_at = time.time()
        time.sleep(3)  # for any message that should not come
        assert not server.query('ALERTS{instance=~"later:9100|muted:9100"}')
        links = told(pages)["runaway:9100", "LoadseerOverloadUnusual"]["annotations"]
        assert "Not routine" in requests.get(links["page_url"], timeout=60).text
        assert "renice" in requests.get(links["runbook_url"], timeout=60).text
        reason = served.forecast(instance="begun:9100")["overload"]["reason"]

    assert (pages.qsize(), len(told(pages))) == (1, 1)
    assert set(told(tickets)) == {
        ("db:9100", "LoadseerOverloadPredicted"),
        ("begun:9100", "LoadseerOverloaded"),
    }
    assert len({notice["groupKey"] for notice in tickets.queue}) == 1
    assert reason in told(tickets)["begun:9100", "LoadseerOverloaded"]["annotations"]["description"]

    alert = told(tickets)["db:9100", "LoadseerOverloadPredicted"]
    assert heard_at < job_starts - 20 * 60
    assert alert["labels"] == {
        "alertname": "LoadseerOverloadPredicted",
        "instance": "db:9100",
        "severity": "warning",
        "team": "data",
    }
    figures = re.fullmatch(
        r"db:9100 is expected to be overloaded within (\d+)m\. Expected \d\d:\d\d to \d\d:\d\d UTC "
        r"\(\d+%\), as on \d of the last \d days\. 2 CPUs\. Its run queue is (\S+) now\. "
        r"The forecast peaks at (\S+)\. Its band reaches \S+\. The threshold is 3\.",
        alert["annotations"]["description"],
    )
    minutes, present, peak = map(float, figures.groups())
    assert 20 <= minutes <= 45
    assert abs(present - CALM) <= 0.1
    assert BUSY / 2 < peak < BUSY * 1.5
    link = "https://grafana.test/d/loadseer-host?var-instance=db%3A9100&var-cluster="
    assert alert["annotations"]["dashboard_url"] == link


def test_a_second_hosts_page_waits_no_more_than_a_minute_behind_the_first():
    routes = yaml.safe_load((ROOT / "docker/alertmanager.yml").read_text())["route"]["routes"]
    (paging,) = (route for route in routes if route.get("receiver") == "page")
    assert parse_duration(paging.get("group_interval", "5m")) <= 60  # Alertmanager's default
