"""Overload alarms through the test periods of `bitbrains` and `batch`."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.accuracy.errors import read_family
from benchmarks.markdown import print_table
from loadseer.app.config_file import load_config
from loadseer.backtesting.alerts.tally import AlarmScores
from loadseer.backtesting.alerts.watching import LINGERS
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.origins import pick_origins
from loadseer.backtesting.run import Backtest, run_backtest
from loadseer.hosts.trace import Trace

TEST_STEPS = 7 * 288 + 24
BITBRAINS_THRESHOLD = 0.7  # busy cores per CPU, which never pass 1
BATCH_PERCENTILE = 90  # of each host's load before its test period; it has no CPU count
EVERY = 300
CUTS = np.arange(0.99, LINGERS, -0.01)
BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0001)


def alarm_tables(folder: Path) -> None:
    batch = read_family(folder, "batch")
    hosts = (
        replace(h, cpus=float(np.nanpercentile(h.load.values[:-TEST_STEPS], BATCH_PERCENTILE)))
        for h in batch.hosts
    )
    results = {
        "bitbrains": _backtest(read_family(folder, "bitbrains"), BITBRAINS_THRESHOLD),
        "batch": _backtest(replace(batch, hosts=tuple(hosts)), 1),
    }
    print_table(
        "Overload alarms",
        ["Family", "Alarm", "Episodes foreseen", "Notifications a week", "False"],
        ([f"`{family}`", *row] for family, result in results.items() for row in _alarms(result)),
    )
    print_table(
        "Reliability: the mean chance given for the next hour, what came, and the number of cases",
        ["Chance", *(f"`{family}`" for family in results)],
        (
            [f"{low:.0%} to {high:.0%}", *(_reliability(r, low, high) for r in results.values())]
            for low, high in pairwise(BINS)
        ),
    )


def _backtest(trace: Trace, threshold: float) -> Backtest:
    config = load_config(None, threshold=threshold)
    recording = HostRecording(trace, config.grid, config.rules)
    return run_backtest(recording, pick_origins(recording, EVERY), ["auto"])


def _alarms(result: Backtest) -> list[list[str]]:
    watchlist = result.watchlist

    def at(cut: float) -> AlarmScores:
        return watchlist.scores("auto", [one.terms._replace(cut=cut) for one in watchlist.tracks])

    linear = watchlist.scores("linear")
    matching = next((cut for cut in CUTS if at(cut).foreseen >= linear.foreseen), CUTS[-1])
    rows = {
        "a static threshold": watchlist.scores("last"),
        "`linear` crosses the threshold": linear,
        f"`auto` above {matching:.0%}, for the same recall": at(matching),
        "`auto` above 50%, as shipped": watchlist.scores("auto"),
    }
    return [
        [
            name,
            f"{one.foreseen} of {one.episodes}",
            f"{one.notifications_per_week:.0f}",
            f"{one.false_alerts_per_week:.0f}",
        ]
        for name, one in rows.items()
    ]


def _reliability(result: Backtest, low: float, high: float) -> str:
    cases, chances = result.cases, result.predictions["auto"].chances[:, -1]
    limits = np.array([watches[0].limit if watches else np.nan for watches in cases.watches])
    calm = (cases.last <= limits) & (low <= chances) & (chances < high)
    came = (cases.actual > limits[:, None])[calm].any(axis=1)
    return f"{chances[calm].mean():.0%}, {came.mean():.0%} ({calm.sum():,})" if calm.any() else ""
