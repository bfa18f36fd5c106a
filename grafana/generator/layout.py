"""Grafana's JSON for a dashboard: its variables, and its panels in rows."""

from collections.abc import Iterator, Sequence

from grafana.generator.panels import DATA_SOURCE, Json

GRID_WIDTH = 24
ALL = {"multi": True, "includeAll": True, "current": {"text": "All", "value": "$__all"}}

_LINK: Json = {
    "tags": [],
    "icon": "dashboard",
    "tooltip": "",
    **dict.fromkeys(["asDropdown", "targetBlank", "includeVars", "keepTime"], False),
}


def variable(name: str, title: str, series: str, label: str, **options: object) -> Json:
    return {
        "type": "query",
        "name": name,
        "label": title,
        "datasource": DATA_SOURCE,
        "query": f"label_values({series}, {label})",
        "refresh": 2,  # when the time range changes
        "sort": 1,  # alphabetically
        **options,
    }


def external_cluster(*matchers: str, **options: object) -> Json:
    return variable(
        "external_cluster",
        "External cluster",
        "loadseer_forecast_info{{{}}}".format(", ".join([*matchers, 'host_cluster=""'])),
        "cluster",
        description="The `cluster` that Thanos or Mimir adds, for hosts whose sidecar saw none.",
        **options,
    )


# The clusters follow the instance, so that they always name one host. One or both are empty.
ONE_HOST = [
    variable("instance", "Host", "loadseer_forecast_info", "instance"),
    variable("cluster", "Cluster", 'loadseer_forecast_info{instance="$instance"}', "host_cluster"),
    external_cluster('instance="$instance"', 'host_cluster="$cluster"'),
]


def filters(name: str, title: str) -> Json:
    """Any labels and values, which Grafana adds to every selector of every panel."""
    return {"type": "adhoc", "name": name, "label": title, "datasource": DATA_SOURCE}


def range_link(name: str, span: str) -> Json:
    """Opens that dashboard with its variables as they are, and `span` on each side of now."""
    url = f"/d/{_uid(name)}?from=now-{span}&to=now%2B{span}"
    return _LINK | {"type": "link", "title": f"Next {span}", "url": url, "includeVars": True}


def row(title: str) -> Json:
    size = {"w": GRID_WIDTH, "h": 1}
    return {"type": "row", "title": title, "collapsed": False, "panels": [], "gridPos": size}


def dashboard(
    name: str,
    description: str,
    variables: Sequence[Json],
    panels: Sequence[Json],
    since: str = "now-6h",
    until: str = "now",
    links: Sequence[Json] = (),
) -> Json:
    source = {"type": "datasource", "name": "datasource", "label": "Data source"}
    others = {"type": "dashboards", "title": "loadseer", **_LINK, "tags": ["loadseer"]}
    return {
        "uid": _uid(name),
        "title": f"loadseer / {name}",
        "description": description,
        "tags": ["loadseer"],
        "schemaVersion": 39,
        "time": {"from": since, "to": until},
        "refresh": "1m",
        "graphTooltip": 1,  # one crosshair for all panels
        "links": [others, *links],
        "annotations": {"list": []},
        "templating": {"list": [source | {"query": "prometheus"}, *variables]},
        "panels": list(_placed(panels)),
    }


def _uid(name: str) -> str:
    return f"loadseer-{name.lower()}"


def _placed(panels: Sequence[Json]) -> Iterator[Json]:
    """From left to right, wrapping like text."""
    x = y = bottom = 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        if x + size["w"] > GRID_WIDTH:
            x, y = 0, bottom
        yield {"id": number, **panel, "gridPos": {"x": x, "y": y, **size}}
        x, bottom = x + size["w"], max(bottom, y + size["h"])
