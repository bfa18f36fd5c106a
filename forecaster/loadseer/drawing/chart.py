"""The geometry of a chart of what happened, with forecasts over it. chart.html draws it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from loadseer.drawing.scale import REACH, span_of, value_label, value_ticks
from loadseer.drawing.time_axis import time_ticks
from loadseer.series.arrays import Floats
from loadseer.series.values import ANY_NUMBER, Range, Series
from loadseer.text.prose import Unit, quantity

LEAST_FUTURE = 25  # percent of the width, however long the past is
MOST_POINTS = 600
SPARKLINE_POINTS = 120
TIME_TICKS = 8  # at most, over the whole width


class Curve(NamedTuple):
    times: Floats
    values: Floats  # of a forecast: (lower, median, upper) x times


def measured(series: Series, first: int, last: int, step: int, until: float = math.inf) -> Curve:
    """The last step may be one that is under way, and ends at `until`."""
    times = np.minimum(np.arange(first, last + 1.0) * step, until)
    return Curve(times, series.window(first, last))


def ahead(band: Floats, first_time: float, step: int) -> Curve:
    return Curve(first_time + step * np.arange(band.shape[1], dtype=float), band)


def _extremes(curve: Curve, signs: Sequence[int], most: int) -> Curve:
    """The highest of each few points, and with -1 the lowest, so that no passed limit is lost."""
    count, line = len(curve.times), curve.values[1] if curve.values.ndim > 1 else curve.values
    if count <= most:
        return curve
    size = math.ceil(len(signs) * count / most)
    kept = [np.array([0, count - 1])]
    for sign in signs:
        values = np.nan_to_num(sign * line, nan=-np.inf)
        padded = np.pad(values, (0, -count % size), constant_values=-np.inf)
        kept.append(padded.reshape(-1, size).argmax(axis=1) + np.arange(0, count, size))
    places = np.unique(np.concatenate(kept))
    return Curve(curve.times[places], curve.values[..., places])


class Limit(NamedTuple):
    direction: str  # above or below
    value: float
    expected_at: float = math.nan  # Unix time


@dataclass(frozen=True)
class Chart:
    """Places are percentages of the plot, from its top left, so it can take any size."""

    actual: Curve
    forecasts: Sequence[Curve]
    start: float
    origin: float  # where the past ends
    end: float
    levels: list[float]  # of the grid lines, from the bottom to the top
    limits: Sequence[Limit]
    thinned: bool  # `actual` holds only its extremes
    unit: Unit = ""
    is_load: bool = False  # whose limit is called overload

    @classmethod
    def of(
        cls, actual: Curve, forecasts: Sequence[Curve], origin: float, threshold: float = math.nan
    ) -> "Chart":
        """Of load, from zero up."""
        highest = max(_lowest_and_highest(actual, forecasts)[1], 0)
        is_in_reach = threshold <= (1 + REACH) * highest
        levels = value_ticks(max(highest, threshold) if is_in_reach else highest)
        limits = [] if math.isnan(threshold) else [Limit("above", threshold)]
        start, end = actual.times[0], max(curve.times[-1] for curve in (actual, *forecasts))
        chart = cls(actual, forecasts, start, origin, end, levels, limits, False, is_load=True)
        return chart.thinned_to(MOST_POINTS)

    @classmethod
    def of_any(
        cls,
        actual: Curve,
        forecasts: Sequence[Curve],
        origin: float,
        limits: Sequence[Limit] = (),
        unit: Unit = "",
        within: Range = ANY_NUMBER,
    ) -> "Chart":
        """Of any series, on an axis that fits its values."""
        values = _lowest_and_highest(actual, forecasts)
        lowest, highest = span_of(*values, [limit.value for limit in limits], within)
        levels = value_ticks(highest, lowest, unit, within)
        start, end = actual.times[0], max(curve.times[-1] for curve in (actual, *forecasts))
        chart = cls(actual, forecasts, start, origin, end, levels, limits, False, unit)
        return chart.thinned_to(MOST_POINTS)

    def thinned_to(self, most: int) -> "Chart":
        if len(self.actual.times) <= most:
            return self
        actual = _extremes(self.actual, (1,) if self.is_load else (1, -1), most)
        return replace(self, actual=actual, thinned=True)

    def as_sparkline(self) -> "Chart":
        forecasts = [_extremes(one, (1, -1), SPARKLINE_POINTS // 2) for one in self.forecasts]
        return replace(self.thinned_to(SPARKLINE_POINTS), forecasts=forecasts)

    @property
    def origin_x(self) -> float:
        to_scale = 100 * (self.origin - self.start) / (self.end - self.start)
        return round(min(to_scale, 100 - LEAST_FUTURE), 2) if self.end > self.origin else 100

    @property
    def stretches_future(self) -> bool:
        return 0 < 100 * (self.end - self.origin) / (self.end - self.start) < LEAST_FUTURE - 1

    @property
    def shown_limits(self) -> list[Limit]:
        return [one for one in self.limits if self.levels[0] <= one.value <= self.levels[-1]]

    def label_of(self, limit: Limit) -> str:
        return f"{limit.value:g}" if self.is_load else quantity(limit.value, self.unit)

    def x(self, times: Floats | float) -> Floats:
        places = np.interp(times, [self.start, self.origin, self.end], [0, self.origin_x, 100])
        return np.asarray(np.round(places, 2))

    def y(self, values: Floats | float) -> Floats:
        bottom, top = self.levels[0], self.levels[-1]
        return np.asarray(np.round(100 * (top - np.asarray(values, float)) / (top - bottom), 1))

    @property
    def value_ticks(self) -> list[tuple[float, str]]:
        largest = max(map(abs, self.levels))
        return [(float(self.y(at)), value_label(at, self.unit, largest)) for at in self.levels]

    @property
    def longest_label(self) -> int:
        return max(len(label) for _, label in self.value_ticks)

    @property
    def time_ticks(self) -> list[tuple[float, str]]:
        if self.stretches_future:
            most_ahead = TIME_TICKS * LEAST_FUTURE // 100
            ticks = time_ticks(self.start, self.origin, TIME_TICKS - most_ahead)
            ticks += time_ticks(self.origin, self.end, most_ahead)
        else:
            ticks = time_ticks(self.start, self.end, TIME_TICKS)
        return [(float(self.x(time)), label) for time, label in ticks]

    @property
    def actual_path(self) -> str:
        return self._lines(*self.actual)

    @property
    def median_path(self) -> str:
        return "".join(self._lines(times, band[1]) for times, band in self.forecasts)

    @property
    def band_path(self) -> str:
        return "".join(
            self._lines(np.r_[times, times[::-1]], np.r_[band[2], band[0, ::-1]])
            for times, band in self.forecasts
        )

    def _lines(self, times: Floats, values: Floats) -> str:
        return svg_path(self.x(times).tolist(), self.y(values).tolist())


def _lowest_and_highest(actual: Curve, forecasts: Sequence[Curve]) -> Range:
    values = np.concatenate([actual.values, *(one.values.ravel() for one in forecasts)])
    known = values[np.isfinite(values)]
    return (float(known.min()), float(known.max())) if len(known) else (0, 0)


def svg_path(xs: Sequence[float], ys: Sequence[float]) -> str:
    """A gap breaks the line. `h0` makes a dot of a lone point.

    >>> svg_path([0, 1, 2, 3], [5, 6, math.nan, 8])
    'M0 5L1 6h0M3 8h0'
    """
    stretches = groupby(zip(xs, ys, strict=True), lambda point: math.isfinite(point[1]))
    return "".join(
        "M" + "L".join(f"{x:g} {y:g}" for x, y in points) + "h0"
        for known, points in stretches
        if known
    )
