"""A series with all its settings worked out: what is asked, and how its results are labelled."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from loadseer.engine.unusual import Concern
from loadseer.hosts.host import Host
from loadseer.hosts.settings import HostSelection, Overload, States
from loadseer.prometheus.promql import one_of, with_variables
from loadseer.queries.presets import CAPACITY, Preset
from loadseer.queries.settings import DIRECTIONS, FINE_STEP, Direction, Reduce, SeriesSettings
from loadseer.series.calendar import PLAIN, Calendar
from loadseer.series.labelled import Grid, SeriesKey

Labels = Mapping[str, str]

# Labels of our gauges and alerts, and those in which replicas or stores differ.
RESERVED_LABELS = frozenset(
    ("series", "horizon", "bound", "direction", "state", "predictor", "value_unit")
) | {
    "alertname",
    "alertstate",
    "severity",
    "job",
    "pod",
    "replica",
    "prometheus_replica",
    "cluster",
}
_OVER_TIME = {"mean": "avg_over_time", "max": "max_over_time", "min": "min_over_time"}
MAX_SERIES = 20_000
IDLE_SHARE = 0.05  # presets are shares, and under this their host is idle
MOST_HORIZONS = 12  # beside the present
ROUND_SPACINGS = (
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 20, 30)),
    *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 48, 72, 96)),
)


@dataclass(frozen=True)
class Definition:
    name: str
    settings: SeriesSettings
    preset: Preset | None = None
    selection: HostSelection = field(default_factory=HostSelection)
    copy_labels: tuple[str, ...] = ()
    overload: Overload = field(default_factory=Overload)
    states: States = field(default_factory=States)
    max_series: int = MAX_SERIES
    calendar: Calendar = PLAIN

    @cached_property
    def grid(self) -> Grid:
        return self.settings.grid._replace(calendar=self.calendar)

    @cached_property
    def resolution(self) -> int:
        """Seconds between evaluations of the query."""
        return max(part for part in range(1, FINE_STEP + 1) if self.grid.step % part == 0)

    @property
    def fresh_for(self) -> int:
        """Seconds after a result's newest reading, which is frequent however long a step is."""
        return self.states.stale_steps * min(self.grid.step, FINE_STEP)

    @cached_property
    def exported_steps(self) -> tuple[int, ...]:
        """The steps ahead that get gauges: round ones, evenly spaced, and the horizon itself."""
        step, steps = self.grid.step, self.grid.steps_ahead
        fewest = math.ceil(steps / MOST_HORIZONS)
        spacings = (one // step for one in ROUND_SPACINGS if one % step == 0)
        fitting = (one for one in spacings if fewest <= one <= 2 * fewest and steps % one == 0)
        spacing = 1 if fewest == 1 else next(fitting, fewest)
        return *range(spacing, steps, spacing), steps

    @property
    def reading_is_a_step(self) -> bool:
        return self.grid.step == self.resolution or bool(self.preset and self.preset.moves_slowly)

    @property
    def reduce(self) -> Reduce:
        return self.settings.reduce or "mean"

    @property
    def concern(self) -> Concern:
        """`serve` scores a series only if it has `unusual`. A backtest can score any."""
        return Concern(self.settings.unusual or "both", IDLE_SHARE if self.preset else 0)

    def judged_on(self, direction: Direction) -> Reduce:
        """A mean would hide a short peak, so only `reduce: mean` in so many words judges by it."""
        is_coarse = self.grid.step > self.resolution
        if self.settings.reduce or not is_coarse or self.settings.limit(direction) is None:
            return self.reduce
        return "max" if direction == "above" else "min"

    @cached_property
    def forecast_reduces(self) -> tuple[Reduce, ...]:
        """The first is the one that is published."""
        return tuple(dict.fromkeys([self.reduce, *map(self.judged_on, DIRECTIONS)]))

    @cached_property
    def reduces(self) -> tuple[Reduce, ...]:
        """All that are kept of each step. Beside an extreme, the mean shows how readings sway."""
        if "mean" in self.forecast_reduces or self.preset or self.reading_is_a_step:
            return self.forecast_reduces
        return *self.forecast_reduces, "mean"

    @property
    def selector(self) -> str:
        own = self.selection.selectors.node_exporter if self.preset else None
        return self.selection.selector if own is None else own

    def promql(self, template: str, instances: Collection[str] = ()) -> str:
        matchers = [self.selector, one_of("instance", instances) if any(instances) else ""]
        selector = ",".join(filter(None, matchers))
        return with_variables(template, rate_window=f"{FINE_STEP}s", selector=selector)

    def promql_of_steps(self, reduce: Reduce, instances: Collection[str] = ()) -> str:
        query, step = self.promql(self.settings.query, instances), self.grid.step
        if step == self.resolution:
            return query
        # One NaN would spoil its whole step. The line break ends any comment. Prometheus 2 counts
        # both ends of a range and 3 only one: a millisecond settles it.
        finite = f"(({query}\n) > -Inf < Inf)"
        return f"{_OVER_TIME[reduce]}({finite}[{step * 1000 - 1}ms:{self.resolution}s])"

    def key_of(self, found: Labels) -> SeriesKey:
        """What stays the same for as long as a result is the same thing."""
        if not self.preset:
            return tuple(sorted(found.items()))
        instance, identity = self.selection.key_of(found)
        parts = ((name, found.get(name, "")) for name in self.preset.parts)
        return ("instance", instance), *identity, *parts

    def labels_of(self, found: Labels) -> dict[str, str]:
        """As they are published, without `series`."""
        if not self.preset:
            return exported(found)
        host = Host(*self.selection.key_of(found))
        kept = (*self.copy_labels, *self.preset.parts, *self.preset.details)
        own = exported({name: found[name] for name in kept if name in found})
        return {"instance": host.instance, **own, **host.published_identity}

    def fixed_limit(self, direction: Direction, found: Labels) -> float:
        """NaN where there is none, or it is a query."""
        is_given = direction in self.settings.model_fields_set
        if self.preset and (self.name, direction) == (CAPACITY, "above") and not is_given:
            return self.overload.per_cpu(Host(*self.selection.key_of(found), found))
        limit = self.settings.limit(direction)
        return limit if isinstance(limit, float) else math.nan


def exported(found: Labels) -> dict[str, str]:
    """
    >>> exported({"job": "a", "exported_job": "b", "service.name": "c"})
    {'exported_job': 'b', 'exported_exported_job': 'a', 'service_name': 'c'}
    >>> exported({"a.b": "1", "a_b": "2", "地域": "3"})
    {'exported_a_b': '1', 'a_b': '2', 'exported__': '3'}
    """
    labels: dict[str, str] = {}
    for name in sorted(found):
        new = re.sub(r"[^a-zA-Z0-9_]|^(?=\d)", "_", name)
        if new != name and new.startswith("__"):  # such names are Prometheus's own
            new = f"exported{new}"
        while new in RESERVED_LABELS or new in labels or (new != name and new in found):
            new = f"exported_{new}"
        labels[new] = found[name]
    return labels
