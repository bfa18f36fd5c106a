"""A query's result in a few words: what it is called, and how it stands."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal
from urllib.parse import urlencode

from loadseer.drawing.chart import Chart
from loadseer.drawing.result_chart import result_chart
from loadseer.hosts.host import host_label
from loadseer.queries.definition import Definition
from loadseer.queries.outlook import ResultOutlook
from loadseer.web.page.standing import POSSIBLE
from loadseer.web.series_api import LABEL

Standing = Literal[
    "past", "expected", "unusual", "possible", "stale", "warming_up", "calm", "unrated"
]
# The most urgent first.
TITLES: dict[Standing, str] = {
    "past": "Past a limit",
    "expected": "Expected",
    "unusual": "Unusual",
    "possible": "Possible",
    "stale": "Stale",
    "warming_up": "Warming up",
    "calm": "Calm",
    "unrated": "No limit",
}
URGENT: tuple[Standing, ...] = ("past", "expected", "unusual", "possible")

_RANKS = {standing: rank for rank, standing in enumerate(TITLES)}


@dataclass(frozen=True)
class Entry:
    """Every result gets one for each list, so what only a shown one needs is worked out later."""

    definition: Definition
    result: ResultOutlook
    standing: Standing
    # The lowest is the most urgent: by standing, then the soonest, likeliest and closest.
    urgency: tuple[int, float, float, float]

    @classmethod
    def of(cls, definition: Definition, result: ResultOutlook, now: float) -> "Entry":
        state, crossings, present = result.state(now), result.crossings, result.history.present
        soonest, chance, distance = math.inf, 0.0, math.inf
        for one in crossings:
            # With NaN second, min and max keep what they have.
            soonest = min(soonest, one.seconds_from(now))
            chance = max(chance, one.chance_by(-1))
            gap = abs(one.limit - present) / (max(abs(one.limit), abs(present)) or 1)
            distance = min(distance, -gap if one.is_past else gap)
        standing: Standing
        if state == "stale":
            standing = "stale"
        elif soonest == 0:  # measured, so true of a new result as well
            standing = "past"
        elif state == "warming_up" or any(one.chances is None for one in crossings):
            standing = "warming_up"
        elif not crossings:
            standing = "unrated"
        elif soonest < math.inf:
            standing = "expected"
        else:
            standing = "possible" if chance >= POSSIBLE else "calm"
        usual = result.usual(now)
        if usual and usual.is_unusual and _RANKS[standing] > _RANKS["unusual"]:
            standing = "unusual"
        urgency = _RANKS[standing], soonest, -round(chance, 2), distance
        return cls(definition, result, standing, urgency)

    @cached_property
    def identity(self) -> dict[str, str]:
        """The labels that tell it from the others, without those that may change."""
        labels, preset = self.result.history.labels, self.definition.preset
        if not preset:
            return dict(labels)
        of_host = map(host_label, self.definition.selection.identity_labels)
        return {
            key: labels[key] for key in ("instance", *of_host, *preset.parts) if labels.get(key)
        }

    @property
    def name(self) -> str:
        """Empty for a result without labels."""
        preset = self.definition.preset
        plain = ("instance", *preset.parts) if preset else ()
        return " ".join(v if k in plain else f"{k}={v}" for k, v in self.identity.items())

    @property
    def part(self) -> str:
        """Its name among the results of its host."""
        parts = self.definition.preset.parts if self.definition.preset else ()
        return " ".join(self.identity.get(name, "") for name in parts)

    @property
    def link(self) -> str:
        labels = {LABEL + name: value for name, value in self.identity.items()}
        return "?" + urlencode({"series": self.definition.name, **labels})

    @property
    def sparkline(self) -> Chart:
        seconds = 2 * self.definition.grid.horizon
        chart = result_chart(self.definition, self.result, seconds).as_sparkline()
        # With no axis to read, shares are drawn on one scale: a half-full disk looks half full.
        bounds = list(self.definition.settings.bounds)
        fits = bounds[0] <= self.result.history.present <= bounds[1]
        return replace(chart, levels=bounds) if fits and all(map(math.isfinite, bounds)) else chart
