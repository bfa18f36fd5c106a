"""Which view a query asks for, and what each is shown."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from loadseer.drawing.html import render, script
from loadseer.hosts.host import HostHistory
from loadseer.hosts.outlook import GroupOutlook, HostOutlook
from loadseer.hosts.placement.ranking import Reservations
from loadseer.series.labelled import Grid
from loadseer.web.json_api import find_hosts
from loadseer.web.page import charts, fleet, placing, results, series_list, standing
from loadseer.web.page.result_view import result_values
from loadseer.web.page.standing import NOTICEABLE, share_of
from loadseer.web.snapshot import Display, Snapshot
from loadseer_common.web import Response

WAITING_REFRESH = 2  # seconds, until there is a forecast
SLOWEST_REFRESH = 15
MOST_TASKS = 50

Query = Mapping[str, str]
View = tuple[str, dict[str, Any]]  # a template, and its values


def page_response(
    snapshot: Snapshot, query: Query, reservations: Reservations | None = None
) -> Response:
    def link(**changes: object) -> str:
        """To this view, with some parameters changed, or dropped by None."""
        return "?" + urlencode({k: v for k, v in {**query, **changes}.items() if v is not None})

    hosts, display = snapshot.outlook.hosts, snapshot.display
    now = time.time()
    template, values = _view(snapshot, query, now, reservations)
    shown = [values[view] for view in ("host", "group") if view in values] or hosts
    values.setdefault("data_time", max((one.history.data_time for one in shown), default=None))
    is_waiting = not hosts and not any(one.answered is not None for one in snapshot.series.values())
    html = render(
        template,
        query=query,
        link=link,
        host_link=lambda host: "?" + urlencode(display.selecting_labels(host)),
        readings=charts.readings,
        titles=standing.TITLES,
        result_titles=results.TITLES,
        notices=snapshot.notices,
        has_hosts=display.has_hosts,
        has_series=bool(snapshot.series),
        is_of_series=_asks_for_series(snapshot, query),
        now=now,
        behind=lambda history: _behind(history, now, display.grid.step),
        step=display.grid.step,
        is_fleet=len(hosts) > 1,
        refresh=WAITING_REFRESH if is_waiting else min(display.refresh, SLOWEST_REFRESH),
        horizon=display.grid.horizon,
        script=script("page.js"),
        **values,
    )
    status = 404 if values.get("missing") is not None else 200
    return Response(html.encode(), "text/html; charset=utf-8", status)


def _view(snapshot: Snapshot, query: Query, now: float, reservations: Reservations | None) -> View:
    outlook, grid = snapshot.outlook, snapshot.display.grid
    if _asks_for_series(snapshot, query):
        return _series_view(snapshot, query, now)
    if query.get("view") == "place" and outlook.hosts:
        held = reservations.held(now) if reservations else ()
        return "place.html", placing.answer(outlook.hosts, query, now, held)
    hosts = find_hosts(outlook.hosts, query)
    group = next((one for one in outlook.groups if one.name == query.get("group")), None)
    if group:
        return _group_view(group, hosts, query, grid)
    if not hosts or "group" in query:
        missing = _asked_for(query)
        overview = series_list.overview(snapshot, now) if missing is None else None
        return "empty.html", {"missing": missing, "overview": overview}
    if len(hosts) == 1:
        template, values = _host_view(hosts[0], query, snapshot.display)
        return template, {**values, "resources": series_list.of_host(snapshot, hosts[0], now)}
    return "fleet.html", {
        "groups": outlook.groups,
        "cards": fleet.group_cards(outlook.groups, grid),
        "total": len(hosts),
        "overview": series_list.overview(snapshot, now),
        **fleet.host_list(hosts, query, grid),
    }


def _asks_for_series(snapshot: Snapshot, query: Query) -> bool:
    if not snapshot.display.has_hosts or "series" in query:
        return True
    return query.get("view") == "series" and bool(snapshot.series)


def _series_view(snapshot: Snapshot, query: Query, now: float) -> View:
    """A series' name and labels open the result that they single out, and else list them all."""
    name, labels = query.get("series"), series_list.wanted_labels(query)
    if name is None:
        if missing := _asked_for(query):
            return "empty.html", {"missing": missing, "overview": None}
    elif name not in snapshot.series:
        return "empty.html", {"missing": name, "overview": None}
    elif query.get("view") != "series":
        found = series_list.entries([snapshot.series[name]], labels, now)
        if len(found) > 1:  # one's labels may all be among another's
            found = [entry for entry in found if entry.identity == labels] or found
        if len(found) == 1:
            return "result.html", result_values(snapshot, found[0], query)
        if labels and not found:
            missing = " ".join([name, *(f"{label}={value}" for label, value in labels.items())])
            return "empty.html", {"missing": missing, "overview": None}
    return "series.html", series_list.series_list(snapshot, query, now)


def _behind(history: HostHistory, now: float, step: int) -> float:
    """How much of a forecast has passed, in whole minutes or shorter steps."""
    grain = min(step, 60)
    return max(now - history.origin, 0) // grain * grain


def _asked_for(query: Query) -> str | None:
    identity = [f"{key}={text}" for key, text in query.items() if key.startswith("host_") and text]
    names = [query[key] for key in ("instance", "group") if key in query]
    return " ".join(names + identity) if names or identity else None


def _group_view(group: GroupOutlook, hosts: list[HostOutlook], query: Query, grid: Grid) -> View:
    names = set(group.members)
    members = [host for host in hosts if host.history.host.name in names]
    ranges, chosen = charts.named_ranges(group.history.load, grid, query)
    return "group.html", {
        "group": group,
        "ranges": ranges,
        "chosen_range": chosen,
        "chart": fleet.group_chart(group, chosen, grid),
        **fleet.host_list(members, query, grid),
    }


def _host_view(host: HostOutlook, query: Query, display: Display) -> View:
    history, main, grid = host.history, host.overload_signal, display.grid
    ranges, chosen = charts.named_ranges(history.load, grid, query)
    drawn = []
    for signal in dict.fromkeys((main, *host.series)):
        forecast, risk = host.series[signal], host.overload if signal == main else None
        chart = charts.forecast_chart(history, signal, forecast, chosen, grid.step, risk)
        drawn.append((signal, chart, charts.readings(chart, risk)))
    return "host.html", {
        "host": host,
        "standing": standing.overload_standing(host),
        "possible": standing.POSSIBLE,
        "labels": {k: v for k, v in history.host.labels.items() if k in display.copy_labels},
        "ranges": ranges,
        "chosen_range": chosen,
        "charts": drawn,
        "record": charts.record_chart(history, main, host.series[main], grid.step),
        "share": share_of(host),
        "noticeable": NOTICEABLE,
        "tasks": host.tasks,
        "most_tasks": MOST_TASKS,
    }
