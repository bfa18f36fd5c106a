"""Asks a Prometheus what Grafana would ask for a committed dashboard."""

import json
import math
import re

import requests

from loadseer_common.durations import parse_duration
from tests.programs import ROOT

DASHBOARDS = ROOT / "grafana/dashboards"
RESOLUTION = 60
MOST_POINTS = 360  # as in a narrow panel
ASSUMED_SCRAPE_INTERVAL = 15  # a data source's default


def read_dashboard(name):
    return json.loads((DASHBOARDS / f"loadseer-{name}.json").read_text())


class Replay:
    """Variables that are not `chosen` get the value that Grafana would start with.

    `span` replaces the range with that much on each side of now. `filters` are ad hoc filters.
    """

    def __init__(self, name, server, now, span=None, filters=None, **chosen):
        dashboard, self._server = read_dashboard(name), server
        if span:
            dashboard["time"] = {"from": f"now-{span}", "to": f"now+{span}"}
        self._filters = "".join(f"{k}={json.dumps(v)}, " for k, v in (filters or {}).items())
        self.panels = {one["title"]: one for one in dashboard["panels"] if "targets" in one}
        self._rows = [one for one in dashboard["panels"] if "targets" not in one]
        self.now = now
        self.start, self.end = (now + _offset(dashboard["time"][edge]) for edge in ("from", "to"))
        self._values = {"__range": f"{self.end - self.start}s"}
        self.options = {}
        for variable in dashboard["templating"]["list"]:
            if variable["type"] == "query":
                self._choose(variable, chosen.get(variable["name"]))

    def results(self, title):
        """For each of the panel's queries, by its legend."""
        panel = self.panels[title]
        return {one["legendFormat"]: self._ask(one, self._span(panel)) for one in panel["targets"]}

    def answered(self):
        """Each panel's JSON with its `answers`, `start`, `end` and `step`, and the rows between."""
        return self._rows + [
            panel | self._span(panel) | {"answers": self.results(title)}
            for title, panel in self.panels.items()
        ]

    def lines(self, title):
        """Each line's values by their time, under its legend."""
        lines = {}
        for legend, results in self.results(title).items():
            for result in results:
                name = _filled(legend, result["metric"])
                assert name not in lines, f"{title} has two lines called {name}"
                points = result.get("values") or [result["value"]]
                lines[name] = {time: float(value) for time, value in points}
        return lines

    def stat(self, title):
        (points,) = self.lines(title).values()
        return points[max(points)]

    def table(self, title):
        """Each row's cells by their column, under the values of the row's labels."""
        rows = {}
        for column, results in self.results(title).items():
            for result in results:
                key = tuple(value for _, value in sorted(result["metric"].items()))
                rows.setdefault(key, {})[column] = float(result["value"][1])
        return rows

    def _choose(self, variable, chosen):
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
        match = {"match[]": self._expanded(series)}
        found = self._get("series", start=self.start, end=self.end, **match)
        options = sorted({labels[label] for labels in found if label in labels})
        if variable["sort"] == 4:
            options.sort(key=lambda text: -int(re.search(r"\d+", text)[0]))
        if variable.get("multi"):
            any_of = "|".join(map(re.escape, [chosen] if chosen else options))
            value = any_of if chosen else variable.get("allValue", any_of)
        else:
            value = chosen or next(iter(options), "")
        self.options[variable["name"]] = options
        self._values[variable["name"]] = json.dumps(value)[1:-1]

    def _expanded(self, query):
        return re.sub(r"\$(\w+|{\w+})", lambda name: self._values[name[1].strip("{}")], query)

    def _span(self, panel):
        start, end = self.start, self.end
        if "timeFrom" in panel:
            start, end = self.now - parse_duration(panel["timeFrom"]), self.now
        step = RESOLUTION * math.ceil((end - start) / RESOLUTION / MOST_POINTS)
        return {"start": start, "end": end, "step": step}

    def _ask(self, target, span):
        self._values["__rate_interval"] = f"{span['step'] + ASSUMED_SCRAPE_INTERVAL}s"
        query = self._filtered(self._expanded(target["expr"]))
        if target.get("instant"):
            return self._get("query", query=query, time=span["end"])["result"]
        return self._get("query_range", query=query, **span)["result"]

    def _filtered(self, query):
        if not self._filters:
            return query
        selector = r"(loadseer_\w+)(?:\{(.*?)\})?"
        return re.sub(selector, lambda one: f"{one[1]}{{{self._filters}{one[2] or ''}}}", query)

    def _get(self, endpoint, **form):
        answer = requests.post(f"{self._server.url}/api/v1/{endpoint}", form, timeout=60).json()
        assert answer["status"] == "success", (answer, form)
        return answer["data"]


def _offset(relative_time):
    if relative_time == "now":
        return 0
    return round(parse_duration(relative_time[4:])) * (-1 if relative_time[3] == "-" else 1)


def _filled(legend, labels):
    return re.sub(r"{{(\w+)}}", lambda label: labels.get(label[1], ""), legend).strip()
