"""Grafana's JSON for panels. Only options that its documentation describes are used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

Json = dict[str, Any]

DATA_SOURCE = {"type": "prometheus", "uid": "${datasource}"}
HOST_LINK = (
    "/d/loadseer-host?${datasource:queryparam}"
    "&var-instance=${__data.fields.instance:percentencode}"
    "&var-cluster=${__data.fields.host_cluster:percentencode}"
    "&var-external_cluster=${__data.fields.external_cluster:percentencode}"
)
CLUSTER_TITLES = {"host_cluster": "Cluster", "external_cluster": "External cluster"}
HOST_TITLES = {"instance": "Host", **CLUSTER_TITLES}

_FINEST = "1m"  # forecasts change no more often, and a fleet's queries are costly
_NAME_WIDTH, _LABEL_WIDTH = 150, 120  # pixels
_DASH = {"type": "special", "options": {"match": "null+nan", "result": {"text": "-"}}}
# Grafana would give a missing value the colour of the lowest threshold, which may be green.
_UNKNOWN = {
    "type": "special",
    "options": {"match": "null+nan", "result": {"text": "unknown", "color": "text"}},
}
# Not the dashboard's range, in which the last value may be hours old.
JUST_NOW = {"timeFrom": "2m", "hideTimeOverride": True}


@dataclass(frozen=True)
class Column:
    title: str
    query: str
    unit: str = "short"
    decimals: int | None = 1  # None leaves it to Grafana
    words: Mapping[int, str] | None = None  # shown in place of these values
    optional: bool = False  # some rows have no value


def graph(
    title: str,
    description: str,
    queries: Mapping[str, str],
    *styles: Json,
    unit: str = "short",
    stacked: bool = False,
    minimum: float | None = 0,
    maximum: float | None = None,
    width: int = 12,
    height: int = 8,
) -> Json:
    """`queries` are by their legend."""
    custom: Json = {"lineWidth": 2, "fillOpacity": 0, "showPoints": "never"}
    if stacked:
        custom |= {"lineWidth": 0, "fillOpacity": 70, "stacking": {"mode": "normal", "group": "A"}}
    colour = {"mode": "palette-classic"}
    defaults = {"unit": unit, "min": minimum, "custom": custom, "color": colour, "max": maximum}
    return _panel("timeseries", title, description, width, height) | {
        "interval": _FINEST,
        "targets": _targets(queries, range=True),
        "fieldConfig": {"defaults": _given(defaults), "overrides": list(styles)},
        "options": {
            "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom"},
            "tooltip": {"mode": "multi", "sort": "desc"},
        },
    }


def stat(
    title: str,
    description: str,
    query: str,
    *,
    unit: str = "short",
    decimals: int | None = None,
    colours: Mapping[float | None, str] | None = None,
    words: Mapping[int, str] | None = None,
    instant: bool = False,
    width: int = 4,
) -> Json:
    """`colours` are by the value at which each begins; None is the lowest."""
    steps = [{"value": at, "color": name} for at, name in (colours or {None: "text"}).items()]
    defaults = {
        "unit": unit,
        "decimals": decimals,
        "noValue": "unknown",
        "mappings": [*_mappings(words), _UNKNOWN],
        "color": {"mode": "thresholds"},
        "thresholds": {"mode": "absolute", "steps": steps},
    }
    return _panel("stat", title, description, width, 4) | {
        **({} if instant else JUST_NOW),
        "targets": _targets({title: query}, instant=instant, range=not instant),
        "fieldConfig": {"defaults": _given(defaults), "overrides": []},
        "options": {
            "reduceOptions": {"calcs": ["lastNotNull"], "fields": "", "values": False},
            "colorMode": "value",
            "graphMode": "none",
            "textMode": "value",
        },
    }


def table(
    title: str,
    description: str,
    labels: Mapping[str, str],
    columns: Sequence[Column],
    *,
    link: tuple[str, str] = ("instance", HOST_LINK),
    sentence: tuple[str, str] | None = None,
    if_empty: str | None = None,
    descending: bool = True,
    width: int = 12,
    height: int = 9,
) -> Json:
    """A row for each set of `labels`, which are given with their titles. Sorted by column one.

    Other labels come last. `link` is a label, and where a click on it leads.
    `sentence` is a label of many words with its title, which gets all the width that is left.
    """
    # Some versions of Grafana do not merge results if one is empty, so NaN stands in.
    filler = f"\nor ({columns[0].query}) * NaN"
    queries = {column.title: column.query + filler * column.optional for column in columns}
    targets = _targets(queries, instant=True, range=False, format="table")
    fields = [f"Value #{target['refId']}" for target in targets]
    overrides = [_override(label, {"displayName": name}) for label, name in labels.items()]
    linked, url = link
    if linked in labels:
        overrides.append(_override(linked, {"links": [{"title": "Open", "url": url}]}))
    for field, column in zip(fields, columns, strict=True):
        look = {"displayName": column.title, "unit": column.unit, "decimals": column.decimals}
        mappings = [*_mappings(column.words), _DASH]
        overrides.append(_override(field, _given(look | {"mappings": mappings})))
    # Grafana's own least width pushes columns out of a panel that is half a screen wide.
    widths = {field: max(_LABEL_WIDTH, _width_of(name)) for field, name in labels.items()}
    widths |= {
        field: _NAME_WIDTH if column.unit.startswith(("date", "time")) else _width_of(column.title)
        for field, column in zip(fields, columns, strict=True)
    }
    widths |= dict.fromkeys(list(labels)[:1], _NAME_WIDTH)
    kind = "custom.width" if sentence else "custom.minWidth"
    overrides += [_override(field, {kind: pixels}) for field, pixels in widths.items()]
    if if_empty:  # or it would stand for each label that a row lacks, in the cell and in the link
        overrides += [_override(label, {"noValue": ""}) for label in labels]
    if sentence:
        label, name = sentence
        # Grafana shows the whole text when the pointer is on it.
        overrides.append(_override(label, {"displayName": name, "custom.inspect": True}))
    order = {name: place for place, name in enumerate([*labels, *fields])}
    return _panel("table", title, description, width, height) | {
        "targets": targets,
        "transformations": [
            {"id": "merge", "options": {}},
            {"id": "organize", "options": {"excludeByName": {"Time": True}, "indexByName": order}},
        ],
        "fieldConfig": {"defaults": _given({"noValue": if_empty}), "overrides": overrides},
        "options": {
            "showHeader": True,
            "sortBy": [{"displayName": columns[0].title, "desc": descending}],
        },
    }


def line(legend: str, colour: str, dashed: bool = False) -> Json:
    dashes = {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}} if dashed else {}
    return _override(legend, {"color": {"mode": "fixed", "fixedColor": colour}, **dashes})


def band(colour: str) -> list[Json]:
    """Styles for the series `lower`, `median` and `upper`."""
    edge = {"color": {"mode": "fixed", "fixedColor": colour}, "custom.lineWidth": 0}
    return [
        line("median", colour, dashed=True),
        _override("lower", edge),
        _override("upper", edge | {"custom.fillBelowTo": "lower", "custom.fillOpacity": 20}),
    ]


def _panel(kind: str, title: str, description: str, width: int, height: int) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": description,
        "datasource": DATA_SOURCE,
        "gridPos": {"w": width, "h": height},
    }


def _width_of(title: str) -> int:
    """In pixels."""
    return max(80, 7 * len(title) + 25)


def _given(options: Mapping[str, object]) -> Json:
    return {name: value for name, value in options.items() if value is not None}


def _targets(queries: Mapping[str, str], **options: object) -> list[Json]:
    return [
        {"refId": ref, "datasource": DATA_SOURCE, "expr": query, "legendFormat": legend, **options}
        for ref, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False)
    ]


def _override(field: str, properties: Mapping[str, object]) -> Json:
    return {
        "matcher": {"id": "byName", "options": field},
        "properties": [{"id": name, "value": value} for name, value in properties.items()],
    }


def _mappings(words: Mapping[int, str] | None) -> list[Json]:
    options = {str(value): {"text": text} for value, text in (words or {}).items()}
    return [{"type": "value", "options": options}] if options else []
