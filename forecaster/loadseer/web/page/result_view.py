"""What the page of one result shows."""

import math
from collections.abc import Mapping
from typing import Any

from loadseer.drawing.result_chart import drawn_reduce, result_chart, what_is_drawn
from loadseer.hosts.host import host_label
from loadseer.queries.outlook import Crossing, Projection, needed_for_a_record, needed_for_a_score
from loadseer.queries.settings import DIRECTIONS
from loadseer.web.json_api import find_hosts
from loadseer.web.page import charts
from loadseer.web.page.results import Entry
from loadseer.web.page.series_list import notices_of
from loadseer.web.page.standing import POSSIBLE
from loadseer.web.snapshot import Snapshot

EARLIEST = 0.1  # the chance at which a limit could first be passed


def result_values(snapshot: Snapshot, entry: Entry, query: Mapping[str, str]) -> dict[str, Any]:
    definition, result = entry.definition, entry.result
    history, projection, settings = result.history, result.projection, definition.settings
    reduce = drawn_reduce(definition, result)
    ranges, chosen = charts.result_ranges(history.steps[reduce], definition.grid, query)
    chart = result_chart(definition, result, chosen)
    limits = {f"The limit {direction}": settings.limit(direction) for direction in DIRECTIONS}
    queries = {"Query": settings.query, **limits}
    return {
        "entry": entry,
        "host_query": _host_query(snapshot, entry),
        "series_notices": notices_of([snapshot.series[definition.name]]),
        "data_time": history.data_time,
        "possible": POSSIBLE,
        "needed_for_a_record": needed_for_a_record(definition.grid),
        "needed_for_a_score": needed_for_a_score(definition.grid),
        "earliest": lambda crossing: _earliest(crossing, projection),
        "band": projection and projection.bands[reduce][:, -1].tolist(),
        "ranges": ranges,
        "chosen_range": chosen,
        "chart": chart,
        "chart_readings": charts.result_readings(chart, result),
        "drawn": what_is_drawn(definition, result),
        "queries": {k: definition.promql(v) for k, v in queries.items() if isinstance(v, str)},
    }


def _earliest(crossing: Crossing, projection: Projection | None) -> float:
    if projection is None or crossing.chances is None or crossing.chances[-1] < EARLIEST:
        return math.nan
    return projection.time_of(int((crossing.chances >= EARLIEST).argmax()) + 1)


def _host_query(snapshot: Snapshot, entry: Entry) -> dict[str, str] | None:
    if not entry.definition.preset:
        return None
    names = "instance", *map(host_label, snapshot.display.identity_labels)
    query = {name: entry.identity.get(name, "") for name in names}
    return query if find_hosts(snapshot.outlook.hosts, query) else None
