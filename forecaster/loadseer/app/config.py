"""Every setting, with its default. docs/reference/configuration.md describes them."""

import math
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from loadseer.app.calendar_settings import CalendarSettings, Zone
from loadseer.engine.engine import Engine
from loadseer.engine.registry import PREDICTORS, unknown_predictor
from loadseer.hosts.forecaster import HostForecaster
from loadseer.hosts.settings import (
    FleetRules,
    HostSelection,
)
from loadseer.prometheus.connection import Connection
from loadseer.queries.definition import MAX_SERIES, Definition
from loadseer.queries.presets import PRESETS, known_preset
from loadseer.queries.settings import SeriesName, SeriesSettings
from loadseer.series.calendar import Calendar
from loadseer.series.labelled import MAX_CAPACITY, MAX_STEP, MAX_STEPS_AHEAD, Grid
from loadseer.text.prose import format_duration
from loadseer.text.settings import Duration, LabelNames, Section, classic
from loadseer.web.exposition import PREFIX
from loadseer.web.gauges import FOR_ALERTS, PER_HOST
from loadseer.web.snapshot import Display

DEFAULT_HORIZON = 3600
DEFAULT_HISTORY = 90 * 86400
# A short step shortens those two defaults, to this many steps.
DEFAULT_STEPS_AHEAD = 60
DEFAULT_CAPACITY = 25_920
MAX_QUERIES = 200  # each has a thread
COPIED_LABELS = ("team", "env", "node")

# Labels that we put on a host's series ourselves.
OWN_LABELS = (
    *("instance", "job", "horizon", "bound", "model", "signal", "predictor", "module", "state"),
    *("overload_signal", "nodename", "exporter_instance", "user", "name", "args_hash", "copy"),
)


def _known_predictor(name: str) -> str:
    if name not in PREDICTORS:
        raise ValueError(unknown_predictor(name))
    return name


def _copyable(labels: tuple[str, ...]) -> tuple[str, ...]:
    for label in map(classic, labels):
        if label in OWN_LABELS:
            raise ValueError(f"forecasts have a label {label!r} of their own; leave it out")
    return labels


def _host_gauge(name: str) -> str:
    if name.removeprefix(PREFIX) not in PER_HOST:
        raise ValueError(f"{name!r} is not a gauge of a host; choose from {', '.join(PER_HOST)}")
    return name


PredictorName = Annotated[str, AfterValidator(_known_predictor)]


class Export(Section):
    spacing: Duration | None = None  # of horizons; the step by default
    gauges: tuple[Annotated[str, AfterValidator(_host_gauge)], ...] = tuple(PER_HOST)

    @property
    def warning(self) -> str | None:
        """A list that is older than an alert lacks its gauges, and the alert just stays quiet."""
        exported = {name.removeprefix(PREFIX) for name in self.gauges}
        missed = [PREFIX + name for name in FOR_ALERTS if name not in exported]
        if not missed:
            return None
        harm = "" if "overload_routine" in exported else "no overload can page: "
        return f"{harm}the overload alerts also need {', '.join(missed)}; add them to export.gauges"


class Config(HostSelection, FleetRules):
    """Only the commands and the service see it whole. Each part is handed what it uses."""

    prometheus: Connection = Connection()
    copy_labels: Annotated[LabelNames, AfterValidator(_copyable)] = COPIED_LABELS
    step: Duration = 300
    horizon: Duration | None = None
    history: Duration | None = None
    refresh: Duration = 60
    predictor: PredictorName = "auto"
    compare: tuple[PredictorName, ...] = ("nn_selector",)
    export: Export = Export()
    presets: tuple[Annotated[str, AfterValidator(known_preset)], ...] = ()
    series: dict[SeriesName, SeriesSettings] = Field(default_factory=dict, validate_default=True)
    max_series: PositiveInt = MAX_SERIES
    timezone: Zone | None = None
    calendar: CalendarSettings = CalendarSettings()

    @property
    def grid(self) -> Grid:
        horizon = self.horizon or min(DEFAULT_HORIZON, DEFAULT_STEPS_AHEAD * self.step)
        history = self.history or min(DEFAULT_HISTORY, DEFAULT_CAPACITY * self.step)
        calendar = Calendar(self.timezone or "UTC", self.calendar.holidays or ())
        return Grid(
            self.step, math.ceil(horizon / self.step), math.ceil(history / self.step), calendar
        )

    @property
    def selection(self) -> HostSelection:
        return HostSelection(**{key: vars(self)[key] for key in HostSelection.model_fields})

    @property
    def rules(self) -> FleetRules:
        return FleetRules(**{key: vars(self)[key] for key in FleetRules.model_fields})

    @property
    def display(self) -> Display:
        refresh, spacing = min(self.refresh, self.step), self.export.spacing or self.step
        labels = self.identity_labels, self.copy_labels
        return Display(
            self.grid, refresh, spacing, self.export.gauges, *labels, self.source != "none"
        )

    @property
    def definitions(self) -> dict[str, Definition]:
        """Of every series and preset, by name."""
        definitions, hosts = {}, (self.selection, self.copy_labels, self.overload, self.states)
        for name, settings in self.series.items():
            preset = PRESETS.get(name)
            if preset and name not in self.presets and settings.query != preset.keys["query"]:
                preset = None  # a series of the user's own, which only shares the name
            if self.history and not settings.history:
                longest = MAX_CAPACITY * settings.grid.step
                settings = settings.model_copy(update={"history": min(self.history, longest)})
            definitions[name] = Definition(
                name, settings, preset, *hosts, self.max_series, self.grid.calendar
            )
        return definitions

    def forecaster(self, engine: Engine | None = None) -> HostForecaster:
        """With the caches of an earlier engine, if that has the same grid."""
        if engine is None or engine.grid != self.grid:
            engine = Engine(self.grid)
        return HostForecaster(engine, self.rules, self.predictor, self.compare)

    @field_validator("series", mode="before")
    @classmethod
    def _with_presets(cls, given: object, info: ValidationInfo) -> object:
        """A preset's name under `series` changes its keys, and switches it on."""
        if not isinstance(given, dict):
            return given
        if len(given) > MAX_QUERIES:
            raise ValueError(f"the limit is {MAX_QUERIES} queries; share them among sidecars")
        listed = info.data.get("presets", ())
        series = dict.fromkeys(listed) | given
        for name, keys in series.items():
            if name in PRESETS and isinstance(keys, dict | None):
                own = {key: value for key, value in (keys or {}).items() if value is not None}
                if name in listed or "query" not in own:
                    series[name] = {**PRESETS[name].keys, **own}
        return series

    @model_validator(mode="after")
    def _has_something_to_forecast(self) -> Self:
        if self.source == "none" and not self.series:
            raise ValueError("source: `none` leaves nothing to forecast; add `presets` or `series`")
        for name, definition in self.definitions.items():
            if definition.grid.capacity < self.states.warm_up_steps:
                raise ValueError(
                    f"{'history' if self.series[name].history is None else 'series'}: {name!r} "
                    f"warms up for {self.states.warm_up_steps} steps of "
                    f"{format_duration(definition.grid.step)}; keep at least as much history"
                )
        return self

    @model_validator(mode="after")
    def _fits_the_step(self) -> Self:
        step = format_duration(self.step)
        if self.step > MAX_STEP:
            raise ValueError(f"step: the limit is {format_duration(MAX_STEP)}; shorten it")
        if self.horizon is not None and self.horizon % self.step:
            raise ValueError(f"horizon: make it a whole number of steps of {step}, or change step")
        if self.grid.steps_ahead > MAX_STEPS_AHEAD:
            raise ValueError(f"horizon: the limit is {MAX_STEPS_AHEAD} steps of {step}; shorten it")
        spacing = self.export.spacing or self.step
        if spacing % self.step or self.grid.horizon % spacing:
            raise ValueError(f"export: make spacing whole steps of {step} that divide the horizon")
        if self.grid.capacity > MAX_CAPACITY:
            raise ValueError(f"history: the limit is {MAX_CAPACITY:,} steps of {step}; shorten it")
        if self.history is not None and self.grid.capacity < self.states.warm_up_steps:
            raise ValueError(
                f"history: hosts warm up for {self.states.warm_up_steps} steps of {step}; "
                "keep at least as much"
            )
        return self
