"""The alert rules, with other thresholds beside them, on the days before the test periods.

python -m benchmarks.alert_thresholds DATA_FOLDER
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from benchmarks.markdown import print_table
from loadseer.app.config import Config
from loadseer.backtesting.alerts.rule import Alert, Holding, firing
from loadseer.backtesting.alerts.tally import Tally, episodes_of, tally
from loadseer.backtesting.alerts.watching import Watchlist
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.run import run_backtest
from loadseer.hosts.host import HostHistory
from loadseer.hosts.trace import Trace, read_trace
from loadseer.series.arrays import Bools, Floats
from loadseer.text.prose import format_duration

CONFIG = Config(compare=())
HOUR, DAY = 12, 288  # steps
TEST_STEPS = 7 * DAY + 2 * HOUR
PER_CPU = 1.5
# These traces count busy cores, which never pass the CPUs. So each host is given as many CPUs as
# put the default threshold at this percentile of its load before the replay.
PERCENTILE = 95
# Overload is scored on hosts whose threshold is above this: in busy cores, or in percent.
LEAST_THRESHOLD = {"bitbrains": 0.5, "azure": 30, "batch": 0}

# The chance, then `for` and `keep_firing_for` in seconds.
OVERLOAD_RULES = [
    *((cut, 120, 900) for cut in (0.3, 0.5, 0.6, 0.7, 0.8, 0.9)),
    *((0.5, wait, keep) for wait, keep in ((300, 900), (120, 0), (120, 1800))),
]
MEASURES = ["Notifications a host a day", "False", "Episodes foreseen"]


def read_family(folder: Path, family: str, days: int) -> tuple[list[HostHistory], range]:
    """The hosts, and the times of the last days before their test period."""
    tasks = folder / "batch.tasks.csv.gz" if family == "batch" else None
    everyone = read_trace(folder / f"{family}.csv.gz", tasks=tasks).hosts
    newest = max(host.load.last for host in everyone)
    # A host that ends earlier has an earlier test period.
    hosts = [host for host in everyone if host.load.last > newest - DAY]
    stop = min(host.load.last for host in hosts) - TEST_STEPS
    start = stop - days * DAY
    return (
        [replace(host, cpus=max(_threshold(host, start), 1e-3) / PER_CPU) for host in hosts],
        range(start * CONFIG.step, stop * CONFIG.step, CONFIG.step),
    )


def replay(hosts: Sequence[HostHistory], origins: range) -> Watchlist:
    recording = HostRecording(Trace("", CONFIG.step, tuple(hosts)), CONFIG.grid, CONFIG.rules)
    known = [
        (place, time)
        for place, host in enumerate(hosts)
        for time in origins
        if host.load.between(time // CONFIG.step, time // CONFIG.step)
    ]
    return run_backtest(recording, known, ["auto"]).watchlist


def _threshold(host: HostHistory, before: int) -> float:
    earlier = host.load.values[: max(before - host.load.first, 0)]
    return float(np.nanpercentile(earlier, PERCENTILE)) if len(earlier) > DAY else 0


def gauges(hosts: Sequence[HostHistory], origins: range) -> Floats:
    """What a backtest lacks: the present QoS, the lowest and the error, as hosts x origins."""
    forecaster, found = CONFIG.forecaster(), []
    for now in origins:
        then = [replace(host, origin=now, data_time=now) for host in hosts]
        outlooks = forecaster.outlook(then, now).hosts
        ahead = ((one.expected_qos["load_average"], one.load.relative_error) for one in outlooks)
        found.append([[qos[0], qos.min(), error] for qos, error in ahead])
    return np.array(found).T


def alerts(holds: Bools, origins: range, **waits: int) -> list[Alert]:
    times = np.array(origins)[holds].tolist()
    return firing((Holding(time, time + origins.step) for time in times), **waits)


def qos_tally(is_low: Bools, is_expected_low: Bools, origins: range) -> Tally:
    times = np.array(origins)
    episodes = episodes_of(times, is_low, CONFIG.step)
    return tally(alerts(is_expected_low, origins), episodes, times, CONFIG.grid.horizon)


def scores(tallies: Sequence[Tally], days: int) -> list[str]:
    sent = sum(one.notifications for one in tallies)
    warnings = [warning for one in tallies for warning in one.warnings]
    return [
        f"{sent / len(tallies) / days:.2f}",
        _share(sum(one.false_alerts for one in tallies), sent),
        _share(sum(map(bool, warnings)), len(warnings)),
    ]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.0%} of {whole}" if whole else "none"


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--days", type=click.IntRange(1), default=2, show_default=True)
def main(data: Path, days: int) -> None:
    """Print the tables of docs/evidence/alerts.md. DATA is the folder that holds load/."""
    watchlists, errors = [], []
    for family, least in LEAST_THRESHOLD.items():
        hosts, origins = read_family(data / "load", family, days)
        busy = [host for host in hosts if host.cpus * PER_CPU > least]
        watchlists.append(replay(busy, origins))
        errors += [(one, origins[::HOUR]) for one in gauges(hosts, origins[::HOUR])[2]]
        print(f"{family}: {len(hosts)} hosts, {len(busy)} of them busy")

    rows = []
    for cut, wait, keep in OVERLOAD_RULES:
        tallies = [
            watchlist.tally(track, "auto", track.terms._replace(cut=cut, wait=wait, keep=keep))
            for watchlist in watchlists
            for track in watchlist.tracks
        ]
        rows.append([cut, format_duration(wait), format_duration(keep), *scores(tallies, days)])
    print_table(
        "LoadseerOverloadPredicted", ["Chance above", "`for`", "`keep_firing_for`", *MEASURES], rows
    )

    # Only `batch` has a load that is in threads.
    hosts, origins = read_family(data / "load", "batch", days)
    qos = gauges(hosts, origins)[:2].swapaxes(0, 1)
    print_table(
        "LoadseerQoSLowPredicted",
        ["QoS below", *MEASURES],
        (
            [cut, *scores([qos_tally(now, ahead, origins) for now, ahead in qos < cut], days)]
            for cut in (0.4, 0.5, 0.7, 0.9)
        ),
    )
    rows = []
    for cut in (1, 1.1, 1.25, 1.5, 2):
        count = sum(bool(alerts(one > cut, hours, wait=3 * 3600)) for one, hours in errors)
        rows.append([cut, f"{count} of {len(errors)}"])
    print_table(
        "LoadseerForecastInaccurate",
        ["Error against LAST above", "Hosts that would have had the alert"],
        rows,
    )


if __name__ == "__main__":
    main()
