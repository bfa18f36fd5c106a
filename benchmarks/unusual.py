"""python -m benchmarks.unusual DATA_FOLDER [labels] [alerts] [events] [cost]"""

import time
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.markdown import print_table
from loadseer.engine.unusual import Judge, replayed_scores
from loadseer.hosts.trace import read_trace
from loadseer.hosts.usual import LOAD_CONCERN
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.calendar import DAY
from loadseer.series.labelled import LabelledSeries
from loadseer.series.values import NOT_NEGATIVE, Series
from loadseer_common.durations import parse_duration
from training.curve.traces import LOAD_FAMILIES, TEST_STEPS
from training.unusual.anomalies import GRID, read_labelled, tally

RULES = Path(__file__).parents[1] / "grafana/rules/loadseer.yml"
WEEK = 7 * DAY // GRID.step
# These are in percent of a machine, and are read as the load of one with four CPUs.
TO_LOAD = {"azure": 0.04, "aws": 0.04}
EVENTS, EVENT_STEPS = 10, 6  # for each host
HOSTS, MINUTES = 1000, 30


def unusual_times(values: Series) -> list[int]:
    return [at for at, score in replayed_scores(values, GRID, LOAD_CONCERN) if score > 1]


def loads_of(data: Path, family: str) -> list[Series]:
    hosts = read_trace(data / "load" / f"{family}.csv.gz").hosts
    return [Series(one.load.first, one.load.values * TO_LOAD.get(family, 1)) for one in hosts]


def label_table(data: Path) -> None:
    series = read_labelled(data / "series", "web")
    counts = tally((one, np.array(unusual_times(one.values), int) // GRID.step) for one in series)
    header = ["Anomalies", "Found", "False hours", "F1"]
    print_table("Labelled KPIs", header, [[*counts, f"{counts.f1:.3f}"]])


def firings(times: Iterable[int], pending: float, kept: float) -> list[int]:
    """When an alert begins, if its condition holds for one step from each of these times.

    >>> firings([0, 300, 600, 3000, 3300, 3600, 3900, 6000], pending=900, kept=3600)
    [3900]
    """
    began, since, until, firing_until = [], 0, 0, 0.0
    for at in times:
        since, until = since if at == until else at, at + GRID.step
        if at < firing_until or until - since > pending:
            began += [at] if at >= firing_until else []
            firing_until = until + kept
    return began


def alert_table(data: Path) -> None:
    rules = [
        rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]
    ]
    rule = next(one for one in rules if one.get("alert") == "LoadseerLoadUnusual")
    pending, kept = (parse_duration(rule[key]) for key in ("for", "keep_firing_for"))
    rows = []
    for family in LOAD_FAMILIES:
        alerts, weeks = [], 0.0
        for load in loads_of(data, family):
            since = (load.last - TEST_STEPS) * GRID.step
            alerts.append(sum(at > since for at in firings(unusual_times(load), pending, kept)))
            weeks += np.isfinite(load.values[-TEST_STEPS:]).sum() / WEEK
        quiet = f"{alerts.count(0)} of {len(alerts)}"
        rows.append([f"`{family}`", f"{sum(alerts) / weeks:.2f}", quiet, max(alerts)])
    header = ["Family", "Alerts a host a week", "Hosts with none", "Most on one host"]
    print_table("LoadseerLoadUnusual in the test periods", header, rows)


def ends_unusual(values: Series, event: Floats) -> bool:
    changed = Series.of(values.first, np.append(values.values[: -len(event)], event))
    series = LabelledSeries((), changed.last * GRID.step)
    judged = Judge(GRID, LOAD_CONCERN)(Block({(): changed}), [series])
    return any(one.is_unusual for one in judged.values())


def event_table(data: Path) -> None:
    """Each event is written into a real host's test period, and judged half an hour in."""
    rng, rows = np.random.default_rng(0), []
    last_week = np.arange(8)[:, None] * (WEEK // 7) + np.arange(1, EVENT_STEPS + 1)
    for family in LOAD_FAMILIES:
        runaways, deaths = [], []
        for load in loads_of(data, family):
            for back in rng.integers(WEEK, size=EVENTS):
                known = load.between(load.first, load.last - back)
                real = known.values[-EVENT_STEPS:]
                if np.isfinite(real).all():
                    rise = max(2 * float(np.nanquantile(known.values, 0.99)), 2)
                    runaways.append(ends_unusual(known, real + rise))
                    if len(known) > last_week.max() and (known.values[-last_week] > 1).all():
                        deaths.append(ends_unusual(known, 0 * real))
        rows.append([f"`{family}`", *(f"{sum(one)} of {len(one)}" for one in (runaways, deaths))])
    print_table("Flagged half an hour in", ["Family", "Runaways", "Dead services"], rows)


def cost_table(data: Path) -> None:
    """Real hosts, each at several times of day, judged every minute as `serve` does."""
    loads = [one.values for one in loads_of(data, "bitbrains")]
    last = 20_000 * DAY // GRID.step
    block = Block(
        {
            (("host", str(number)),): Series.of(
                last - GRID.capacity,
                np.roll(np.resize(loads[number % len(loads)], GRID.capacity + MINUTES), number),
            )
            for number in range(HOSTS)
        }
    )
    judge, spent = Judge(GRID, LOAD_CONCERN), []
    for minute in range(-1, MINUTES):
        now = last * GRID.step + 60 * minute
        hosts = [LabelledSeries((("host", str(n)),), now, NOT_NEGATIVE) for n in range(HOSTS)]
        started = time.process_time()
        judge(block, hosts)
        spent.append(1000 * (time.process_time() - started) / HOSTS)
    cycles = np.reshape(spent[1:], (-1, GRID.step // 60))
    means = cycles[:, 0].mean(), cycles[:, 1:].mean(), cycles.mean()
    header = ["When a step ends", "In other minutes", "On average"]
    print_table("CPU ms a host", header, [[f"{mean:.3f}" for mean in means]])


PARTS = {"labels": label_table, "alerts": alert_table, "events": event_table, "cost": cost_table}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
def main(data: Path, parts: tuple[str, ...]) -> None:
    """Print the tables of docs/evidence/unusual.md. DATA holds load/ and series/."""
    threadpool_limits(1)
    for part in parts or PARTS:
        PARTS[part](data)


if __name__ == "__main__":
    main()
