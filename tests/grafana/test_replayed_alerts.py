"""A backtest's alerts are, to the minute, those of the shipped rules under Prometheus's engine.

The rules read the gauges that a sidecar would have published at each step.
"""

import json
from collections import defaultdict
from dataclasses import replace

import numpy as np

from loadseer.backtesting.recording import QueryRecording
from loadseer.backtesting.run import run_backtest
from loadseer.hosts.trace import Trace
from loadseer.queries.forecaster import QueryForecaster
from loadseer.queries.history import QueryPoll
from loadseer.queries.trace import QueryTrace, results_of
from loadseer.web.series_gauges import QueryGauges, joined
from tests.builders import DAY, NOW, STEP, config, history, series
from tests.exporter.fake_proc import Scrape
from tests.grafana.histories import published
from tests.grafana.test_rules import RULES, promtool
from tests.recordings import recording_of

ORIGINS = range(NOW, NOW + 60 * STEP, STEP)  # promtool calls the first 0
END = ORIGINS[-1] + 12 * STEP
STEPS = 4 * DAY + 72
MINUTES = (ORIGINS[-1] - NOW) // 60


def loads():
    """Of 4 days and the replay, around a limit of 6."""
    random, since = np.random.default_rng(0), np.arange(STEPS) - 4 * DAY
    calm = random.uniform(0.9, 1.1, STEPS)
    return {
        # Lulls of 3 steps, which an alert just outlasts, and of 4.
        "spikes": calm + 9 * np.isin(since, [3, 7, 12, 13, 14, 15, 30, 40, 41, 42, 43, 44, 50]),
        "nightly": calm + 9 * np.isin(since % DAY, range(20, 26)),
        "overruns": calm
        + 9 * (np.isin(since % DAY, range(20, 26)) | np.isin(since, range(20, 40))),
        "hovers": 5.3 + np.sin(since / 2.3) / 2 + random.normal(0, 0.4, STEPS),
        "wanders": 5.5 + np.convolve(random.normal(0, 0.3, STEPS), 0.8 ** np.arange(30), "same"),
    }


def assert_prometheus_agrees(folder, rules, gauges, expected):
    """`expected` has the alerts for each selector of ALERTS."""
    inputs = []
    for (name, labels), values in gauges.items():
        shift = NOW if name.endswith("timestamp_seconds") else 0
        selector = ",".join(f"{label}={json.dumps(value)}" for label, value in labels)
        cells = (str(values[at] - shift) if at in values else "stale" for at in ORIGINS)
        inputs.append({"series": f"{name}{{{selector}}}", "values": " ".join(cells)})
    checks = []
    for matchers, alerts in expected.items():
        firing = f'ALERTS{{alertstate="firing", {matchers}}}'
        spans = [((a.fired - NOW) // 60, min((a.resolved - NOW) // 60, MINUTES)) for a in alerts]
        spans = [(start, stop) for start, stop in spans if start < stop]
        # It fires for all of each span, and for no more than their sum.
        wanted = [(stop, stop - start, stop - start) for start, stop in spans]
        wanted.append((MINUTES, MINUTES, sum(stop - start for start, stop in spans)))
        checks += [
            {
                "eval_time": f"{stop - 1}m",
                "expr": f"sum(count_over_time({firing}[{60 * length - 30}s])) or vector(0)",
                "exp_samples": [{"labels": "{}", "value": count}],
            }
            for stop, length, count in wanted
        ]
    case = {"interval": "5m", "input_series": inputs, "promql_expr_test": checks}
    (folder / "t.yml").write_text(json.dumps({"rule_files": [str(rules)], "tests": [case]}))
    promtool("test", "rules", folder / "t.yml")


def replayed(recording):
    origins = [(place, at) for place in range(len(recording.names)) for at in ORIGINS]
    return run_backtest(recording, origins, ["auto"]).watchlist


def test_overload(tmp_path):
    hosts = tuple(history(load, name, END, cpus=4) for name, load in loads().items())
    watchlist = replayed(recording_of(Trace("test", STEP, hosts)))
    expected = {}
    for host, track in zip(hosts, watchlist.tracks, strict=True):
        matchers = f'instance="{host.host.name}", alertname="LoadseerOverloadPredicted"'
        expected[matchers] = watchlist.alerts(track, "auto", track.terms)
    assert sum(map(len, expected.values())) >= 8
    assert_prometheus_agrees(
        tmp_path, RULES, published(hosts, ORIGINS, config(compare=[])), expected
    )


def test_a_limit_in_either_direction(tmp_path):
    definition = config(series={"s": {"query": "q", "above": 6, "below": 5}}).definitions["s"]
    readings = {name: series(loads()[name], END) for name in ("hovers", "wanders")}
    results = results_of(readings, STEP, definition)
    watchlist = replayed(QueryRecording(QueryTrace("test", definition, results)))

    forecaster, gauges = QueryForecaster(definition, "auto"), defaultdict(dict)
    for origin in ORIGINS:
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
    assert_prometheus_agrees(tmp_path, RULES, gauges, expected)
