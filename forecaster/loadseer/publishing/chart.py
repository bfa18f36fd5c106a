"""The geometry of a chart of what happened, with a forecast over it. chart.html draws it."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from loadseer.arrays import Floats

_TIME_TICKS = (5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800)


@dataclass(frozen=True)
class Chart:
    """Places are percentages of the plot, from its top left, so it can take any size."""

    actual: str  # SVG paths
    median: str
    band: str
    origin: float
    threshold: float | None
    time_ticks: list[tuple[float, str]]
    value_ticks: list[tuple[float, str]]


def forecast_chart(
    actual: Floats, before: int, band: Floats, origin: float, step: int, threshold: float = math.nan
) -> Chart:
    """`actual` starts `before` steps ahead of the origin. `band` starts at the origin."""
    span = before + band.shape[1] - 1
    highest = float(np.nanmax([*actual, *band[2]]))
    # A threshold far above the load would flatten it.
    shows_threshold = threshold <= 3 * highest
    ticks = value_ticks(max(highest, threshold) if shows_threshold else highest)

    def y(value: float) -> float:
        return round(100 - 100 * value / ticks[-1], 2)

    def points(values: Floats, first: int) -> list[str | None]:
        return [
            None if math.isnan(value) else f"{100 * place / span:.2f} {y(value)}"
            for place, value in enumerate(values.tolist(), first)
        ]

    start, seconds = origin - before * step, span * step
    spacing = next((tick for tick in _TIME_TICKS if seconds / tick <= 7), _TIME_TICKS[-1])
    pattern = "%H:%M:%S" if spacing < 60 else "%H:%M" if spacing < 86400 else "%b %d"
    times = range(math.ceil(start / spacing) * spacing, int(start + seconds) + 1, spacing)
    return Chart(
        actual=_path(points(actual, 0)),
        median=_path(points(band[1], before)),
        band=_path(points(band[2], before) + points(band[0], before)[::-1]),
        origin=round(100 * before / span, 2),
        threshold=y(threshold) if shows_threshold else None,
        time_ticks=[
            (
                round(100 * (time - start) / seconds, 2),
                f"{datetime.fromtimestamp(time, UTC):{pattern}}",
            )
            for time in times
        ],
        value_ticks=[(y(tick), f"{tick:g}") for tick in ticks],
    )


def value_ticks(highest: float) -> list[float]:
    """Round numbers from 0 to just above `highest`.

    >>> value_ticks(7.3), value_ticks(0)
    ([0.0, 2.0, 4.0, 6.0, 8.0], [0.0, 0.25, 0.5, 0.75, 1.0])
    """
    top = highest * 1.02 or 1
    power = 10.0 ** math.floor(math.log10(top / 4))
    spacing = next(power * round_ for round_ in (1, 2, 2.5, 5, 10) if power * round_ * 4 >= top)
    return [spacing * count for count in range(math.ceil(top / spacing) + 1)]


def _path(points: list[str | None]) -> str:
    """A gap breaks the line. `h0` makes a dot of a lone point."""
    return "".join(
        f"L{point}" if previous else f"M{point}h0"
        for previous, point in zip([None, *points], points, strict=False)
        if point
    )
