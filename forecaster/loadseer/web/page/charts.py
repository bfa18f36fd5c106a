"""The page's charts, and what they say under the pointer."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from loadseer.drawing.chart import Chart, ahead, measured
from loadseer.drawing.result_chart import HORIZONS_OF_HISTORY
from loadseer.engine.engine import SeriesOutlook
from loadseer.engine.limits import LimitRisk
from loadseer.hosts.host import HostHistory
from loadseer.queries.outlook import ResultOutlook
from loadseer.series.calendar import DAY
from loadseer.series.labelled import Grid
from loadseer.series.values import Series
from loadseer.text.prose import amount, chance, format_duration, percent, quantity

LONGER_RANGES = (900, 3 * 3600, 12 * 3600, 2 * DAY, 7 * DAY, 30 * DAY, 90 * DAY)
Lines = list[tuple[str, str]]
# Place, height, Unix time, and the lines to show.
Reading = tuple[float, float, float, Lines]


def ranges(history: Series, grid: Grid) -> list[int]:
    """The lengths of history on offer, up to the first that holds all of it."""
    offered = [HORIZONS_OF_HISTORY * grid.horizon]
    for seconds in LONGER_RANGES:
        if offered[-1] < len(history) * grid.step and seconds >= 2 * offered[-1]:
            offered.append(seconds)
    return offered


def named_ranges(
    history: Series, grid: Grid, query: Mapping[str, str]
) -> tuple[dict[str, int], int]:
    """Those on offer, by name, and the length of the chosen one."""
    offered = {format_duration(seconds): seconds for seconds in ranges(history, grid)}
    return offered, offered.get(query.get("range", ""), min(offered.values()))


def result_ranges(
    history: Series, grid: Grid, query: Mapping[str, str]
) -> tuple[dict[str, int], int]:
    """Three horizons may be months, so one is on offer too, and is chosen if that holds it all."""
    shortest = format_duration(grid.horizon)
    if len(history) <= grid.steps_ahead:
        return {shortest: grid.horizon}, grid.horizon
    offered, chosen = named_ranges(history, grid, query)
    return {shortest: grid.horizon, **offered}, grid.horizon if query.get(
        "range"
    ) == shortest else chosen


def forecast_chart(
    history: HostHistory,
    signal: str,
    forecast: SeriesOutlook,
    seconds: int,
    step: int,
    risk: LimitRisk | None = None,
) -> Chart:
    origin, last = history.origin, math.ceil(history.origin / step)
    actual = measured(history.series(signal), last - math.ceil(seconds / step), last, step, origin)
    threshold = risk.limit if risk else math.nan
    return Chart.of(actual, [ahead(forecast.band, origin, step)], origin, threshold)


def record_chart(
    history: HostHistory, signal: str, forecast: SeriesOutlook, step: int
) -> Chart | None:
    """The forecasts that the track record is scored on, over what then happened."""
    trials = [
        ahead(band.astype(float), (index + 1) * step, step)
        for index, band in zip(forecast.trial_origins.tolist(), forecast.trial_bands, strict=True)
        if np.isfinite(band).all()
    ]
    if not trials:
        return None
    first, last = int(trials[0].times[0]) // step - 1, int(trials[-1].times[-1]) // step
    return Chart.of(measured(history.series(signal), first, last, step), trials, last * step)


def readings(chart: Chart, risk: LimitRisk | None = None) -> list[Reading]:
    """Of load. `risk` goes with a chart of one forecast."""

    def chances(place: int, time: float) -> Lines:
        return [("Overload by then", percent(risk.chance[place]))] if risk else []

    return _readings(chart, amount, chances)


def result_readings(chart: Chart, result: ResultOutlook) -> list[Reading]:
    in_unit = partial(quantity, unit=chart.unit)
    projection, crossings = result.projection, result.crossings

    def chances(place: int, time: float) -> Lines:
        ahead = round((time - projection.origin) / projection.step) if projection else 0
        return [
            (f"{one.direction.title()} {in_unit(one.limit)} by then", chance(one.chance_by(ahead)))
            for one in crossings
        ]

    return _readings(chart, in_unit, chances)


def _readings(
    chart: Chart, in_unit: Callable[[float], str], chances: Callable[[int, float], Lines]
) -> list[Reading]:
    """In order of time."""
    lines: dict[float, Lines] = defaultdict(list)
    heights: dict[float, float] = {}
    for time, value in np.column_stack(chart.actual).tolist():
        if math.isfinite(value):
            lines[time].append(("Measured", in_unit(value)))
            heights[time] = value
    for forecast in chart.forecasts:
        for place, (time, lower, median, upper) in enumerate(np.vstack(forecast).T.tolist()):
            if place == 0 and time == chart.origin and time in lines:
                continue  # a forecast starts from what was measured
            lines[time].append(("Forecast", in_unit(median)))
            lines[time].append(("80% band", f"{in_unit(lower)} to {in_unit(upper)}"))
            lines[time] += chances(place, time)
            heights.setdefault(time, median)
    return [(float(chart.x(t)), float(chart.y(heights[t])), t, lines[t]) for t in sorted(lines)]
