"""A chart's axis of time: its round moments, and their labels."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

from loadseer.series.calendar import DAY

_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720)
_SPACINGS = (1, 5, 10, 15, 30, *(60 * n for n in _MINUTES), *(DAY * n for n in (1, 2, 4, 7, 14)))


def spaced(ticks: Iterable[tuple[float, str]], clearance: float) -> list[tuple[float, str]]:
    """Without the labels that come too close to the next one. A date outranks a time of day.

    >>> spaced([(10, "a"), (40, "b"), (45, "c")], clearance=8)
    [(10, 'a'), (45, 'c')]
    >>> spaced([(10, "Jan 2"), (20, "12:00"), (30, "Jan 3"), (40, "12:00")], clearance=15)
    [(10, 'Jan 2'), (30, 'Jan 3')]
    """
    kept: list[tuple[float, str]] = []
    for tick in sorted(ticks, key=lambda tick: (":" in tick[1], -tick[0])):
        if all(abs(place - tick[0]) >= clearance for place, _ in kept):
            kept.append(tick)
    return sorted(kept)


def time_ticks(start: float, end: float, most: int) -> list[tuple[int, str]]:
    """Midnight bears its date.

    >>> time_ticks(80_000, 95_000, most=3)
    [(86400, 'Jan 2'), (93600, '02:00')]
    """
    fitting = (spacing for spacing in _SPACINGS if (end - start) / spacing <= most)
    spacing = next(fitting, DAY * math.ceil((end - start) / most / DAY))
    ticks = []
    for time in range(math.ceil(start / spacing) * spacing, int(end) + 1, spacing):
        moment = datetime.fromtimestamp(time, UTC)
        clock = f"{moment:%H:%M:%S}" if spacing < 60 else f"{moment:%H:%M}"
        ticks.append((time, clock if time % DAY else f"{moment:%b} {moment.day}"))
    return ticks
