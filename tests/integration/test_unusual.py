"""What `serve` publishes from a real Prometheus is what `backtest --unusual` replays."""

import csv

import numpy as np
import pytest

from tests.builders import DAY, STEP, write_trace
from tests.integration.commands import loadseer, sidecar
from tests.integration.test_one_engine import last_boundary
from tests.prometheus import node_exporter, prometheus

CONFIG = """
predictor: last
series:
  load: {query: node_load1, unusual: up}
"""


def test_serve_publishes_the_score_that_backtest_replays(tmp_path):
    # The history runs a step ahead, in case one ends during the test.
    end, rng = last_boundary() + STEP, np.random.default_rng(0)
    loads = {name: rng.normal(4, 0.2, 4 * DAY).round(3) for name in ("runaway", "dead")}
    loads["runaway"][-7:], loads["dead"][-7:] = 12, 0
    history = [line for name in loads for line in node_exporter(name, loads[name].tolist(), end)]
    (config := tmp_path / "c.yml").write_text(CONFIG)
    with (
        prometheus(tmp_path, history) as server,
        sidecar("serve", "--prometheus", server.url, "--config", config) as serve,
    ):
        serve.scrape_with("loadseer_unusual_score")
        scrape = serve.scrape_with("loadseer_series_unusual_score")

    trace = write_trace(tmp_path / "trace.csv", loads, end)
    loadseer("backtest", trace, "--predictor=last", "--every=12h", "--unusual", tmp_path / "u.csv")
    rows = csv.DictReader((tmp_path / "u.csv").read_text().splitlines())
    replayed = {(row["host"], int(row["timestamp"])): float(row["score"]) for row in rows}

    def is_replayed(metric, name):
        score = scrape.value(metric, instance=name)
        candidates = [pytest.approx(replayed[name, at], rel=1e-4) for at in (end - STEP, end)]
        return score > 1 and score in candidates

    assert is_replayed("loadseer_unusual_score", "runaway")
    assert is_replayed("loadseer_unusual_score", "dead")
    assert is_replayed("loadseer_series_unusual_score", "runaway")
    assert scrape.value("loadseer_series_unusual_score", instance="dead") == 0
