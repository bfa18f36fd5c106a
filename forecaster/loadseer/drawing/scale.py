"""A chart's axis of values: what it spans, its round numbers, and their labels."""

import math
from collections.abc import Iterable

import numpy as np

from loadseer.series.values import ANY_NUMBER, Range
from loadseer.text.prose import Unit

HEADROOM = 0.02  # of the span
# Of the values' size. Below it, single precision would be drawn as if it were change.
LEAST_SPAN = 1e-4
REACH = 2  # a limit further off than this many times the values' size would flatten them

_DECIMAL = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
_MULTIPLES: dict[Unit, tuple[tuple[float, str], ...]] = {
    "": _DECIMAL,
    "ratio": ((0.01, "%"),),
    "bytes": (*((1024.0**n, f" {' KMGTPE'[n]}iB") for n in range(6, 0, -1)), (1, " B")),
    "seconds": ((86400, " d"), (3600, " h"), (60, " min"), (1, " s"), (1e-3, " ms")),
}


def span_of(lowest: float, highest: float, limits: Iterable[float], within: Range) -> Range:
    """The values, the limits within reach, and zero if it is near.

    >>> span_of(60, 70, [90, 500], ANY_NUMBER), span_of(20, 70, [], ANY_NUMBER)
    ((60, 90), (0, 70))
    """
    is_bounded = math.isfinite(within[1] - within[0])
    reach = math.inf if is_bounded else REACH * max(abs(lowest), abs(highest))
    near = [limit for limit in limits if lowest - reach <= limit <= highest + reach]
    lowest, highest = min([lowest, *near]), max([highest, *near])
    size = max(abs(lowest), abs(highest))
    if lowest == highest or highest - lowest >= size / 2:
        return min(lowest, max(within[0], 0)), max(highest, min(within[1], 0))
    short = max(LEAST_SPAN * size - (highest - lowest), 0)
    return (lowest - short / 2, highest + short / 2) if short else (lowest, highest)


def value_ticks(
    highest: float, lowest: float = 0, unit: Unit = "", within: Range = ANY_NUMBER
) -> list[float]:
    """Round numbers from just below `lowest`, or from 0, to just above `highest`.

    >>> value_ticks(7.3), value_ticks(0)
    ([0.0, 2.0, 4.0, 6.0, 8.0], [0.0, 0.2, 0.4, 0.6, 0.8, 1.0])
    >>> value_ticks(-3, -11), value_ticks(1, 0.83, "ratio", within=(0, 1))
    ([-12.0, -10.0, -8.0, -6.0, -4.0, -2.0], [0.8, 0.85, 0.9, 0.95, 1.0])
    """
    room = HEADROOM * (highest - lowest)
    bottom = lowest and max(lowest - room, min(within[0], lowest))
    top = highest and min(highest + room, max(within[1], highest))
    if top <= bottom:
        top = bottom + (abs(bottom) or 1)
    size = _multiple(max(-bottom, top), unit)[0] if unit in ("bytes", "seconds") else 1
    bottom, top = bottom / size, top / size
    power = 10.0 ** math.floor(math.log10((top - bottom) / 5))
    spacing = next((power * n for n in (1, 2, 5) if power * n * 5 >= top - bottom), power * 10)
    counts = range(math.floor(bottom / spacing + 1e-9), math.ceil(top / spacing - 1e-9) + 1)
    return [float(f"{spacing * count:.9g}") * size for count in counts]


def value_label(value: float, unit: Unit = "", largest: float = 0) -> str:
    """Short enough for the margin. Bytes and seconds take the multiple of their axis' `largest`.

    >>> [value_label(value) for value in (0, 2e-5, 0.25, 800, -15000, 2e6, 4e15)]
    ['0', '0.00002', '0.25', '800', '-15k', '2M', '4e+15']
    >>> value_label(0.85, "ratio"), value_label(2**29, "bytes", 2**31), value_label(5400, "seconds")
    ('85%', '0.5 GiB', '1.5 h')
    """
    size, suffix = _multiple(max(abs(value), largest) if unit else abs(value), unit)
    if not unit and abs(value) >= 1e15:
        return f"{value:.7g}"
    digits = np.format_float_positional(value / size + 0.0, 7, fractional=False, trim="-")
    return digits + suffix if value or unit == "ratio" else "0"


def _multiple(size: float, unit: Unit) -> tuple[float, str]:
    multiples = _MULTIPLES[unit]
    return next((one for one in multiples if one[0] <= size), multiples[-1])
