"""What the engine concludes: all that gauges, JSON and pages show."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from loadseer.arrays import Floats, Ints
from loadseer.history.host import HostHistory, Signal
from loadseer.overload import OverloadRisk

State = Literal["ok", "warming_up", "stale"]
STATES: tuple[State, ...] = ("ok", "warming_up", "stale")
BOUNDS = ("lower", "median", "upper")


@dataclass(frozen=True)
class SignalOutlook:
    predictor: str
    band: Floats  # bounds x horizons; the first horizon is the present
    overload_chance: Floats
    relative_error: float  # over LAST's, at recent origins; NaN until it is known
    coverage: float
    choice: str | None  # of a selector
    trial_origins: Ints  # places on the grid, of the forecasts behind the error and the coverage
    trial_bands: Floats  # origins x bounds x steps

    @property
    def median(self) -> Floats:
        median: Floats = self.band[1]
        return median


@dataclass(frozen=True)
class Comparison:
    """How the other predictors do on a host's load."""

    relative_errors: Mapping[str, float] = field(default_factory=dict)
    choice: str | None = None


@dataclass(frozen=True)
class HostOutlook:
    history: HostHistory
    state: State
    signals: Mapping[Signal, SignalOutlook]  # always has the load
    overload_signal: Signal
    overload: OverloadRisk | None
    qos: Mapping[str, float]  # now, by model
    expected_qos: Mapping[str, Floats]  # at each horizon, the most trusted model first
    comparison: Comparison
    io_qos: float = math.nan
    qos_trusted: bool | None = None  # None where swapping is not measured

    @property
    def load(self) -> SignalOutlook:
        return self.signals["load"]

    def as_stale(self) -> Self:
        """The forecast stays, but nothing is said of the present."""
        return replace(self, state="stale", qos={}, io_qos=math.nan, qos_trusted=None)


@dataclass(frozen=True)
class GroupOutlook:
    name: str
    members: tuple[str, ...]
    history: HostHistory  # of the total
    load: SignalOutlook


@dataclass(frozen=True)
class FleetOutlook:
    hosts: tuple[HostOutlook, ...] = ()
    groups: tuple[GroupOutlook, ...] = ()
