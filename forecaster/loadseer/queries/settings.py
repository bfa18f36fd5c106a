"""What users can set about a series."""

import math
import re
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, PlainValidator, model_validator

from loadseer.engine.unusual import Side
from loadseer.prometheus.promql import variables_in
from loadseer.series.calendar import DAY, HOUR
from loadseer.series.labelled import MAX_CAPACITY, MAX_STEP, MAX_STEPS_AHEAD, Grid
from loadseer.series.values import Range
from loadseer.text.prose import Unit, format_duration
from loadseer.text.settings import Duration, Section

Reduce = Literal["mean", "max", "min"]
Direction = Literal["above", "below"]
DIRECTIONS: tuple[Direction, ...] = ("above", "below")

FINE_STEP, LONGEST_FINE_HORIZON, LONGEST_HORIZON = 300, 6 * HOUR, 30 * DAY
# History is this long by default, or this many steps if that is shorter: 30 days of 5 minutes.
DEFAULT_HISTORY, DEFAULT_CAPACITY = 90 * DAY, 8640
VARIABLES = ("rate_window", "selector")
LONGEST_QUERY = 100_000  # characters


def _query(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_QUERY:
        raise ValueError(f"write PromQL, in at most {LONGEST_QUERY:,} characters")
    if strangers := [name for name in variables_in(text) if name not in VARIABLES]:
        raise ValueError(f"${strangers[0]} is unknown; use ${' or $'.join(VARIABLES)}")
    return text.strip()


def _limit(given: object) -> float | str | None:
    """
    >>> [_limit(given) for given in (5, "1e9", "off", False, "max(size)")]
    [5.0, 1000000000.0, None, None, 'max(size)']
    """
    text = str(given).strip()
    if text.lower() in ("off", "false"):
        return None
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        raise ValueError("write a number, a query or `off`")
    try:
        number = float(text)
    except ValueError:
        if re.fullmatch(r"[-+]?[\d.,]+ ?(%|[a-zA-Z]{0,3})", text):
            raise ValueError(
                f"{text!r} is not a number; write it in the series' own unit, with no suffix, "
                "such as 0.9 for 90% or 5e9 for 5 GB"
            ) from None
        return _query(text)
    if not abs(number) < 1e38:
        raise ValueError("write a finite number, below 1e38")
    return number


def _side(given: object) -> str | None:
    """YAML reads a bare `off` as false.

    >>> [_side(given) for given in ("up", "off", False, None)]
    ['up', None, None, None]
    """
    text = str(given).strip().lower()
    if text in ("off", "false", "none"):
        return None
    if text not in get_args(Side):
        raise ValueError("write up, down, both or off")
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"[\w.:-]{1,100}", text):
        raise ValueError(f"{text!r} cannot name a series; use letters, digits and _ . : -")
    return text


SeriesName = Annotated[str, AfterValidator(_name)]
Limit = Annotated[float | str | None, PlainValidator(_limit)]


class SeriesSettings(Section):
    query: Annotated[str, AfterValidator(_query)]
    above: Limit = None
    below: Limit = None
    horizon: Duration = HOUR
    step: Duration | None = None
    history: Duration | None = None
    reduce: Reduce | None = None
    range: tuple[float | None, float | None] = (None, None)
    unit: Unit = ""
    unusual: Annotated[Side | None, PlainValidator(_side)] = None

    @property
    def grid(self) -> Grid:
        step = self.step or (FINE_STEP if self.horizon <= LONGEST_FINE_HORIZON else HOUR)
        history = self.history or min(DEFAULT_HISTORY, DEFAULT_CAPACITY * step)
        return Grid(step, math.ceil(self.horizon / step), math.ceil(history / step))

    @property
    def bounds(self) -> Range:
        least, greatest = self.range
        return -math.inf if least is None else least, math.inf if greatest is None else greatest

    def limit(self, direction: Direction) -> float | str | None:
        return self.above if direction == "above" else self.below

    @model_validator(mode="after")
    def _fits_the_step(self) -> Self:
        grid = self.grid
        step = format_duration(grid.step)
        if self.horizon > LONGEST_HORIZON:
            raise ValueError(f"the longest horizon is {format_duration(LONGEST_HORIZON)}")
        if grid.step > MAX_STEP:
            raise ValueError(f"the longest step is {format_duration(MAX_STEP)}")
        if self.horizon % grid.step:
            raise ValueError(f"make the horizon a whole number of steps of {step}")
        if grid.steps_ahead > MAX_STEPS_AHEAD:
            raise ValueError(f"the longest horizon is {MAX_STEPS_AHEAD} steps; lengthen the step")
        if grid.capacity > MAX_CAPACITY:
            raise ValueError(f"the longest history is {MAX_CAPACITY:,} steps of {step}")
        return self

    @model_validator(mode="after")
    def _limits_are_in_range(self) -> Self:
        least, greatest = self.bounds
        if not least < greatest:
            raise ValueError("write the range as [least, greatest], with null for an open end")
        for direction in DIRECTIONS:
            limit = self.limit(direction)
            if isinstance(limit, float) and not least <= limit <= greatest:
                raise ValueError(
                    f"the limit {direction}, {limit:g}, is outside the range {least:g} to "
                    f"{greatest:g}" + ("; write 90% as 0.9" if self.unit == "ratio" else "")
                )
        above, below = self.above, self.below
        if isinstance(above, float) and isinstance(below, float) and above <= below:
            raise ValueError("every value would pass a limit; make `above` greater than `below`")
        return self
