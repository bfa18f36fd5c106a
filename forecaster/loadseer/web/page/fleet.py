"""The list of hosts, by risk."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from loadseer.drawing.chart import Chart
from loadseer.hosts.outlook import GroupOutlook, HostOutlook
from loadseer.series.labelled import Grid
from loadseer.web.page import charts
from loadseer.web.page.host_search import search
from loadseer.web.page.listing import page_of
from loadseer.web.page.standing import TITLES, Share, Standing, share_of, standing_of, urgency

GROUP_CARDS = 6  # further groups are links


@dataclass(frozen=True)
class Row:
    host: HostOutlook
    standing: Standing
    share: Share | None
    chart: Chart

    @property
    def now(self) -> float:
        return float(self.host.series[self.host.overload_signal].median[0])

    @property
    def peak(self) -> float:
        """Of what overload is judged on. Where its timing is unsure, no step's median shows it."""
        return max(self.now, float(self.host.series[self.host.overload_signal].peak[1]))


def host_list(hosts: list[HostOutlook], query: Mapping[str, str], grid: Grid) -> dict[str, Any]:
    found = [(standing_of(host), host) for host in search(hosts, query.get("q", ""))]
    counts = Counter(standing for standing, _ in found)
    if query.get("standing") in TITLES:
        found = [pair for pair in found if pair[0] == query["standing"]]
    rank = {standing: place for place, standing in enumerate(TITLES)}
    found.sort(key=lambda pair: (rank[pair[0]], urgency(pair[1])))
    page = page_of(found, query)
    return {
        **page,
        "in_all": Counter(map(standing_of, hosts)),
        "counts": counts,
        "rows": [
            Row(host, standing, share_of(host), _sparkline(host, grid))
            for standing, host in page["rows"]
        ],
    }


def group_cards(groups: tuple[GroupOutlook, ...], grid: Grid) -> list[tuple[GroupOutlook, Chart]]:
    return [
        (group, group_chart(group, charts.ranges(group.history.load, grid)[0], grid))
        for group in groups[:GROUP_CARDS]
    ]


def group_chart(group: GroupOutlook, seconds: int, grid: Grid) -> Chart:
    return charts.forecast_chart(group.history, "load", group.load, seconds, grid.step)


def _sparkline(host: HostOutlook, grid: Grid) -> Chart:
    signal, seconds = host.overload_signal, 2 * grid.horizon
    forecast = host.series[signal]
    risk = host.overload
    chart = charts.forecast_chart(host.history, signal, forecast, seconds, grid.step, risk)
    # With no axis to read, the threshold is what gives a scale: an idle host should look idle.
    return replace(chart, levels=[0, max(chart.levels[-1], risk.limit)]) if risk else chart
