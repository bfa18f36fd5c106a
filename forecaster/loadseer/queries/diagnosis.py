"""What `check` finds out about a series, with the cure for each fault."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.decoding import Result
from loadseer.prometheus.diagnosis import Finding
from loadseer.prometheus.promql import code_of, label_list
from loadseer.prometheus.ranges import BoundedClient
from loadseer.queries.backfill import SERIES_READ
from loadseer.queries.definition import Definition
from loadseer.queries.feed import no_result, too_many
from loadseer.queries.reading import read_limits, read_present
from loadseer.queries.settings import DIRECTIONS, FINE_STEP
from loadseer.series.calendar import DAY, HOUR
from loadseer.text.prose import counted, format_duration, format_span

LOOKS = ((2 * HOUR, FINE_STEP), (7 * DAY, 2 * HOUR))  # how far back, and how closely
GENERATIONS = 2  # labels churn if there were more results than so many times those at one time
_COUNTER = r"[\w:.]+[_.](?:total|count|sum|bucket)"
_NAME_IN_BRACES = rf"""\{{\s*(?:__name__\s*=\s*)?["']({_COUNTER})["'](?=\s*[,}}])"""
_FOR_COUNTERS = r"\b(?:i?rate|increase|i?delta|deriv|resets|changes|count_over_time)\s*\(\s*"


def diagnose_series(client: Client, definition: Definition, now: int) -> Iterator[Finding]:
    def fault(message: str) -> Finding:
        return Finding("FAULT", f"the series {definition.name!r}: {message}")

    try:
        started = time.monotonic()
        readings = read_present(client, definition, now)
        took = time.monotonic() - started
        if not 0 < len(readings) <= definition.max_series:
            yield fault(too_many(definition, len(readings)) if readings else no_result(definition))
            return
        yield Finding("ok", *_size_and_cost(definition, len(readings), took))
        for direction in DIRECTIONS:
            try:
                yield from map(fault, read_limits(client, definition, direction, readings, now)[1])
            except PrometheusError as error:
                yield fault(f"the limit {direction} cannot be read: {error}")
        yield from map(fault, faults_over_time(client, definition, len(readings), now))
    except PrometheusError as error:
        yield fault(str(error))


def _size_and_cost(definition: Definition, count: int, took: float) -> tuple[str, str]:
    grid, horizons = definition.grid, len(definition.exported_steps) + 1
    limits = sum(definition.settings.limit(direction) is not None for direction in DIRECTIONS)
    gauges = count * (4 * horizons + 8 + limits * (horizons + 2))
    memory = count * grid.capacity * len(definition.reduces) * np.float32().nbytes
    points = count * grid.capacity * grid.step // definition.resolution * len(definition.reduces)
    return (
        f"the series {definition.name!r} gives {count:,} series, forecast "
        f"{format_duration(grid.horizon)} ahead in steps of {format_duration(grid.step)}",
        f"Its cost: {1000 * took:,.0f} ms of Prometheus at each refresh, and up to {points:,} "
        f"points at a start without state;\nabout {gauges:,} samples in each scrape, and up to "
        f"{max(memory / 2**20, 0.1):,.1f} MiB of history.",
    )


def faults_over_time(client: Client, definition: Definition, count: int, now: int) -> Iterator[str]:
    query, faults = definition.promql(definition.settings.query), dict[str, str]()
    for back, spacing in () if definition.preset else LOOKS:
        times = range(now - back, now + 1, spacing)
        found = list(
            BoundedClient(client).results(lambda _: query, [""], times, SERIES_READ * count)
        )
        if fault := _raw_counter(client, query, found, back, now):
            faults.setdefault("counter", fault)
        if fault := _churn(found, back):
            faults.setdefault("churn", fault)
    yield from faults.values()


def _raw_counter(client: Client, query: str, found: Sequence[Result], back: int, now: int) -> str:
    changes = np.concatenate([[0], *(np.diff(result.values) for result in found)])
    if (changes > 0).sum() > 4 * (changes < 0).sum():
        # A filling disk only rises too, and the name of its size may end in _total.
        for name in _bare_counters(query):
            window = f"{name}[{min(back, DAY)}s]"
            if client.instant(f"count(changes({window}) > 4 * resets({window}))", now):
                return (
                    f"{name} is a raw counter, which only rises until its process restarts; "
                    f"forecast rate({name}[$rate_window]) instead"
                )
    return ""


def _bare_counters(query: str) -> list[str]:
    """Names that counters have, outside rate() and the like.

    >>> _bare_counters('rate(a_total[5m]) + max_over_time(b_total[5m]) + {__name__="c_total"}')
    ['b_total', 'c_total']
    >>> _bare_counters('rate({"a.b_total"}[5m]) + {"c.d_total", "e.count"="1"} + {"f.count"="1"}')
    ['{"c.d_total"}']
    """
    named = re.sub(_NAME_IN_BRACES, r"\1{", query)
    rest = re.sub(_FOR_COUNTERS + _COUNTER, "", code_of(named))
    found = dict.fromkeys(re.findall(rf"\b({_COUNTER})\b(?!\s*[(=!~])", rest))
    return [f'{{"{name}"}}' if "." in name else name for name in found]


def _churn(found: Sequence[Result], back: int) -> str:
    seen = {frozenset(result.labels.items()) for result in found}
    at_once = max(Counter(time for one in found for time in one.times.tolist()).values(), default=0)
    if len(seen) <= GENERATIONS * at_once:
        return ""
    # Labels are dropped, the one with the most values first, until the results stop changing.
    values = Counter(name for name, _ in frozenset().union(*seen))
    dropped: list[str] = []
    for name, _ in values.most_common():
        dropped.append(name)
        left = {frozenset(pair for pair in one if pair[0] not in dropped) for one in seen}
        if len(left) <= at_once:
            break
    return (
        f"its labels churn: {counted(len(seen), 'result')} came and went in {format_span(back)}, "
        f"with at most {at_once:,} at a time, and each starts with no history; "
        f"put `sum without ({label_list(dropped)})` or `max without` around it"
    )
