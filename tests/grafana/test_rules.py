"""The alert rules under promtool: on written cases, and on what the engine really forecasts."""

import json
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import yaml

from loadseer.app.assets.tuning import tuned
from loadseer.hosts import alerting
from loadseer.hosts.host import Conditions
from loadseer.web.page.runbook import runbook_response
from loadseer_common.durations import parse_duration
from tests.builders import DAY, NOW, STEP, config, history
from tests.grafana.histories import BUSY, CALM, CPUS, nightly_load, published
from tests.programs import ROOT, program

RULES = ROOT / "grafana/rules/loadseer.yml"
CASES = sorted(RULES.parent.glob("tests/*.yml"))
HOUR = 3600


def promtool(*arguments):
    result = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("cases", CASES, ids=lambda path: path.stem)
def test_each_alert_fires_and_stays_quiet(cases):
    promtool("test", "rules", cases)


def test_each_alert_has_a_case_and_a_runbook_entry_and_only_one_is_critical():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    alerts = {rule["alert"]: rule for rule in group["rules"] if "alert" in rule}
    runbook = (ROOT / "docs/alerts.md").read_text()
    served = runbook_response().body.decode()
    assert set(alerts) == set(re.findall(r"^### (Loadseer\w+)$", runbook, re.MULTILINE))
    for name, rule in alerts.items():
        pages = name == "LoadseerOverloadUnusual"
        assert rule["labels"] == {"severity": "critical" if pages else "warning"}
        assert f'id="{rule["annotations"]["runbook_url"].split("#")[1]}"' in served
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
        assert any(f"alertname: {name}" in path.read_text() for path in CASES)


def test_the_terms_that_a_backtest_replays_are_the_rules():
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    rules = [one for one in group["rules"] if "overload" in one.get("alert", one["expr"]).lower()]
    waits = {(one["for"], one["keep_firing_for"]) for one in rules if "alert" in one}
    assert [tuple(map(parse_duration, pair)) for pair in waits] == [
        (alerting.FOR, alerting.KEEP_FIRING_FOR)
    ]
    cuts = re.findall(r"loadseer_overload_probability > ([\d.]+)", RULES.read_text())
    assert list(map(float, cuts)) == [alerting.CUT, alerting.SURE]


def test_rules_written_from_a_config_follow_its_tuning(tmp_path):
    odd = 'a"\\\n\u2028{{ b }}'
    overrides = [
        {"match": 'instance="eager"', "min_duration": "0"},
        {"match": 'instance=~"off.*",cluster!="east"', "alerts": "off"},
        {"labels": {"role": odd}, "alerts": "off"},
    ]
    overload = {"min_duration": "30m", "overrides": overrides}
    settings = config(predictor="last", compare=[], overload=overload)
    (tmp_path / "rules.yml").write_text(tuned(RULES.read_text(), settings))
    end = NOW + HOUR
    brief, lasting = ([CALM] * 2 * DAY + [BUSY] * n + [CALM] * (12 - n) for n in (5, 12))
    swapping = {"cpus": CPUS, "conditions": Conditions(BUSY, swapped_pages=900)}
    hosts = [
        history(brief, "brief", end, cpus=CPUS),
        history(brief, "eager", end, cpus=CPUS),
        history(lasting, "lasting", end, cpus=CPUS),
        history(lasting, "off", end, **swapping),
        history(lasting, "off-east", end, identity=(("cluster", "east"),), cpus=CPUS),
        history(lasting, "by-role", end, labels={"role": odd}, **swapping),
    ]
    hosts = [
        replace(h, host=replace(h.host, exporter_instance=f"{h.host.instance}:1")) for h in hosts
    ]
    inputs = _inputs(hosts, range(NOW, end + 1, STEP), settings) + [
        {"series": f'up{{instance="{name}:1",job="loadseer-exporter"}}', "values": "1x11 0x30"}
        for name in ("off", "by-role", "lasting")
    ]
    ever = 'count_over_time(ALERTS{alertstate="firing",instance!="",%s}[4h])'
    expected = [
        ("25m", ever % 'alertname=~".*(Overload|QoS).*"', ["eager"]),
        ("1h", ever % 'alertname=~".*(Overload|QoS).*"', ["eager", "lasting", "off-east"]),
        ("1h", ever % 'severity="critical"', ["eager", "lasting", "off-east"]),
        ("3h", ever % 'instance=~"off|by-role"', []),
        ("3h", ever % 'alertname="LoadseerExporterDown"', ["lasting:1"]),
    ]
    _check(tmp_path / "rules.yml", inputs, expected, tmp_path)


def test_alerts_on_real_forecasts(tmp_path):
    """From midnight to 04:00, which promtool calls 0 to 4h."""
    end = NOW + 4 * HOUR
    times = np.arange(end - 7 * DAY * STEP, end + 1, STEP)
    noise = np.random.default_rng(1).uniform(-0.05, 0.05, len(times))
    dipping = np.where((times > NOW + HOUR) & (times != NOW + 2 * HOUR), BUSY, CALM) + noise
    hosts = [
        history(nightly_load(times, NOW + 2 * HOUR), "nightly", end, cpus=CPUS),
        history(np.where(times > NOW + HOUR, 9, 2) + noise, "moved", end, cpus=4),
        history(dipping, "dipping", end, cpus=CPUS),
        history(64 + noise, "well used", end, run_queue=64 + noise, cpus=64),
        history(1 + noise, "one busy CPU", end, cpus=1),
        history(10 + noise, "disk wait", end, 0.1 + noise, cpus=2, conditions=Conditions(10, 0.1)),
    ]
    inputs = _inputs(hosts, range(NOW, end + 1, STEP), config(compare=[]))
    overload = 'ALERTS{alertname="LoadseerOverloadPredicted", alertstate="firing"}'
    expected = [
        ("30m", overload, []),
        ("80m", overload, ["dipping", "moved", "nightly"]),
        ("4h", f"count_over_time({overload}[169m30s]) == 170", ["dipping", "moved"]),
        ("4h", overload, ["dipping", "moved"]),
        ("4h", 'count_over_time(ALERTS{instance!=""}[5h])', ["dipping", "moved", "nightly"]),
        ("4h", 'count_over_time(ALERTS{severity="critical"}[5h])', ["dipping", "moved"]),
    ]
    _check(RULES, inputs, expected, tmp_path)


def _inputs(hosts, origins, settings):
    return [
        {"series": _selector(name, labels), "values": _values(name, values, origins)}
        for (name, labels), values in published(hosts, origins, settings).items()
    ]


def _check(rules, inputs, expected, tmp_path):
    checks = [
        {
            "eval_time": at,
            "expr": f"group by (instance) ({query})",
            "exp_samples": [{"labels": f'{{instance="{name}"}}', "value": 1} for name in names],
        }
        for at, query, names in expected
    ]
    case = {"interval": "5m", "input_series": inputs, "promql_expr_test": checks}
    (tmp_path / "t.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [case]}))
    promtool("test", "rules", tmp_path / "t.yml")


def _selector(name, labels):
    return name + "{" + ",".join(f"{label}={json.dumps(value)}" for label, value in labels) + "}"


def _values(name, values, origins):
    shift = NOW if name.endswith("timestamp_seconds") else 0
    return " ".join(str(values[at] - shift) if at in values else "stale" for at in origins)
