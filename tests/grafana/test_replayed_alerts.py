"""A backtest's alerts are, to the minute, those of the shipped rules under Prometheus's engine.

The rules read the gauges that a sidecar would have published at each step.
"""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import yaml

from loadseer.app.assets.tuning import tuned
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.query_recording import QueryRecording
from loadseer.backtesting.run import run_backtest
from loadseer.hosts.host import Host
from loadseer.hosts.trace import Trace
from loadseer.queries.forecaster import QueryForecaster
from loadseer.queries.history import QueryPoll
from loadseer.queries.trace import QueryTrace, results_of
from loadseer.web.series_gauges import QueryGauges, joined
from tests.builders import DAY, NOW, STEP, config, history, series
from tests.exporter.fake_proc import Scrape
from tests.grafana.histories import published
from tests.grafana.test_rules import RULES, promtool

ORIGINS = range(NOW, NOW + 48 * STEP, STEP)  # promtool calls the first 0
END = ORIGINS[-1] + 12 * STEP
STEPS = 4 * DAY + 60


def loads():
    """Of 4 days and the replay, around a limit of 6."""
    random, since = np.random.default_rng(0), np.arange(STEPS) - 4 * DAY
    calm = random.uniform(0.9, 1.1, STEPS)
    return {
        # Lulls of 3 steps, which an alert just outlasts, and of 4.
        "spikes": calm + 9 * np.isin(since, [3, 7, 12, 13, 14, 15, 22, 30, 31, 32, 33, 34, 42]),
        "nightly": calm + 9 * np.isin(since % DAY, range(20, 26)),
        "overruns": calm
        + 9 * (np.isin(since % DAY, range(20, 26)) | np.isin(since, range(20, 40))),
        "hovers": 5.3 + np.sin(since / 2.3) / 2 + random.normal(0, 0.4, STEPS),
        "wanders": 5.5 + np.convolve(random.normal(0, 0.3, STEPS), 0.8 ** np.arange(30), "same"),
    }


def assert_prometheus_agrees(folder, rules, origins, gauges, expected):
    """`expected` has the alerts for each selector of ALERTS."""
    # promtool is slow, so it is spared other alerts, all wording, and gauges that are not read.
    (group,) = yaml.safe_load(rules)["groups"]
    kept = [one for one in group["rules"] if f'{one.get("alert", "")}"' in "".join(expected)]
    group["rules"] = [{**rule, "annotations": None} for rule in kept]
    (folder / "rules.yml").write_text(rules := json.dumps({"groups": [group]}))
    inputs, minutes = [], (origins[-1] - NOW) // 60
    for (name, labels), values in gauges.items():
        if name not in rules:
            continue
        shift = NOW if name.endswith("timestamp_seconds") else 0
        selector = ",".join(f"{label}={json.dumps(value)}" for label, value in labels)
        cells = (str(values[at] - shift) if at in values else "stale" for at in origins)
        inputs.append({"series": f"{name}{{{selector}}}", "values": " ".join(cells)})
    checks = []
    for matchers, alerts in expected.items():
        firing = f'ALERTS{{alertstate="firing", {matchers}}}'
        spans = [((a.fired - NOW) // 60, min((a.resolved - NOW) // 60, minutes)) for a in alerts]
        spans = [(start, stop) for start, stop in spans if start < stop]
        # It fires for all of each span, and for no more than their sum.
        wanted = [(stop, stop - start, stop - start) for start, stop in spans]
        wanted.append((minutes, minutes, sum(stop - start for start, stop in spans)))
        checks += [
            {
                "eval_time": f"{stop - 1}m",
                "expr": f"sum(count_over_time({firing}[{60 * length - 30}s])) or vector(0)",
                "exp_samples": [{"labels": "{}", "value": count}],
            }
            for stop, length, count in wanted
        ]
    case = {"interval": "5m", "input_series": inputs, "promql_expr_test": checks}
    (folder / "t.yml").write_text(json.dumps({"rule_files": ["rules.yml"], "tests": [case]}))
    promtool("test", "rules", folder / "t.yml")


def replayed(recording, origins):
    wanted = [(place, at) for place in range(len(recording.names)) for at in origins]
    return run_backtest(recording, wanted, ["auto"]).watchlist


def test_overload_and_its_pages_with_a_least_duration_or_none(tmp_path):
    hosts = tuple(history(load, name, END, cpus=4) for name, load in loads().items())
    hosts += tuple(replace(one, host=Host(f"patient {one.host.name}")) for one in hosts[::3])
    hosts += (replace(hosts[1], host=Host("slow nightly")),)
    waits = {"patient": "15m", "slow": "30m"}
    overrides = [{"match": f'instance=~"{k}.*"', "min_duration": v} for k, v in waits.items()]
    settings = config(compare=[], history="5d", overload={"overrides": overrides})
    watchlist = replayed(
        HostRecording(Trace("test", STEP, hosts), settings.grid, settings.rules), ORIGINS
    )
    predicted, pages = {}, {}
    for host, track in zip(hosts, watchlist.tracks, strict=True):
        matchers = f'instance="{host.host.name}", alertname="LoadseerOverload'
        predicted[f'{matchers}Predicted"'] = watchlist.alerts(track, "auto", track.terms)
        pages[f'{matchers}Unusual"'] = watchlist.pages(track, track.terms)
    assert [len(list(pages.values())[place]) for place in (0, 1, 2, 5)] == [5, 0, 1, 2]
    nightly, slow = (list(predicted.values())[place] for place in (1, 7))
    assert slow == nightly != []  # a least duration that a job usually reaches costs no warning
    assert sum(map(len, predicted.values())) > sum(map(len, pages.values()))
    rules, gauges = tuned(RULES.read_text(), settings), published(hosts, ORIGINS, settings)
    assert_prometheus_agrees(tmp_path, rules, ORIGINS, gauges, predicted | pages)


def test_a_limit_in_either_direction(tmp_path):
    definition = config(
        series={"s": {"query": "q", "above": 6, "below": 5, "history": "1d"}}
    ).definitions["s"]
    noise = np.random.default_rng(0).normal(0, 0.15, (8, STEPS))
    wandering = (5.5 + np.convolve(one, 0.9 ** np.arange(30), "same") for one in noise)
    readings = {f"r{number}": series(one, END) for number, one in enumerate(wandering)}
    results, origins = results_of(readings, STEP, definition), ORIGINS[:30]
    watchlist = replayed(QueryRecording(QueryTrace("test", definition, results)), origins)

    forecaster, gauges = QueryForecaster(definition, "auto"), defaultdict(dict)
    for origin in origins:
        then = []
        for result in results.values():
            known = result.steps["mean"].between(0, origin // STEP)
            present = float(known.values[-1])
            then.append(replace(result, steps={"mean": known}, present=present, data_time=origin))
        families = QueryGauges(definition).render(forecaster.outlook(QueryPoll(then), origin))
        for sample in Scrape(b"".join(one.data for one in joined([families])).decode()).samples:
            gauges[sample.name, tuple(sample.labels.items())][origin] = sample.value

    expected, lingering = {}, 0
    for track in watchlist.tracks:
        matchers = f'instance="{list(results)[track.place]}", direction="{track.direction}"'
        alerts = watchlist.alerts(track, "auto", track.terms)
        expected[f'{matchers}, alertname="LoadseerLimitPredicted"'] = alerts
        chances = {one.origin: one.chances[-1] for one in track.readings["auto", track.terms.limit]}
        lingering += sum(chances[alert.last_origin] < 0.5 for alert in alerts)
    assert lingering  # the rule's lower cut for an alert that is firing was put to the test
    assert_prometheus_agrees(tmp_path, RULES.read_text(), origins, gauges, expected)
