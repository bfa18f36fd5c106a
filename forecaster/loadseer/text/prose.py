"""Amounts, durations and times, as people read them."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

UNKNOWN = "\N{EN DASH}"
Unit = Literal["", "ratio", "bytes", "seconds"]


def some_of(hosts: Sequence[str]) -> str:
    """
    >>> some_of(["a"]), some_of(["a", "b", "c"])
    ("'a'", "'a' and 2 more")
    """
    return repr(hosts[0]) + (f" and {len(hosts) - 1:,} more" if hosts[1:] else "")


def format_duration(seconds: float) -> str:
    """As in a config file, with the largest unit that divides it.

    >>> [format_duration(seconds) for seconds in (90, 5400, 7200, 172800)]
    ['90s', '90m', '2h', '2d']
    """
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds and seconds % size == 0:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"


def format_span(seconds: float) -> str:
    """Roughly, for people.

    >>> [format_span(seconds) for seconds in (40, 60, 1500, 9000, 1_300_000)]
    ['40 seconds', '60 seconds', '25 minutes', '2.5 hours', '15 days']
    """
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            count = seconds / size
            return f"{round(count, 1 if count < 10 else 0):g} {unit}"
    return f"{seconds:.0f} seconds"


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "host"), counted(1200, "host"), counted(0.5, "CPU")
    ('1 host', '1,200 hosts', '0.5 CPUs')
    """
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def amount(value: float | None) -> str:
    """
    >>> [amount(value) for value in (0.004, 0.5, 12.34, 1234.5)]
    ['0.004', '0.50', '12.3', '1,234']
    """
    if value is None or not math.isfinite(value):
        return UNKNOWN
    if 0 < value < 0.01:
        return f"{value:.1g}"
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def quantity(value: float, unit: Unit = "") -> str:
    """Any number, in its series' own unit.

    >>> [quantity(value) for value in (0, -0.00123, 0.5, -12.345, 1234.5, 5.25e9)]
    ['0', '-0.00123', '0.5', '-12.35', '1,234', '5.25G']
    >>> quantity(0.9912, "ratio"), quantity(-3 * 2**29, "bytes"), quantity(5400, "seconds")
    ('99.1%', '-1.5 GiB', '1 h 30 min')
    """
    if not math.isfinite(value):
        return UNKNOWN
    if unit == "ratio":
        return f"{100 * value:,.{1 if abs(value) >= 0.01 else 2}f}".rstrip("0").rstrip(".") + "%"
    if unit == "seconds":
        return duration(value) if 60 <= value < 1e10 else f"{value:.4g} s"
    base, least = (1024, 1024) if unit == "bytes" else (1000, 1e6)
    power = min(int(math.log(abs(value), base) + 1e-9), 6) if abs(value) >= least else 0
    scaled, prefix = value / base**power, " KMGTPE"[power].strip()
    figure = f"{scaled:,.0f}" if 1000 <= abs(scaled) < 1e6 else f"{scaled:.4g}"
    return f"{figure} {prefix}{'iB' if power else 'B'}" if unit == "bytes" else figure + prefix


def percent(share: float | None) -> str:
    return UNKNOWN if share is None or math.isnan(share) else f"{share:.0%}"


def chance(share: float | None) -> str:
    """No forecast is certain.

    >>> chance(0), chance(0.5), chance(0.998)
    ('<1%', '50%', '>99%')
    """
    if share is None or not (share < 0.01 or share > 0.99):
        return percent(share)
    return "<1%" if share < 0.01 else ">99%"


def utc(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def clock(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%H:%M:%S} UTC"


def period(seconds: float) -> str:
    """To follow "the next".

    >>> [period(seconds) for seconds in (60, 1800, 3600, 7200)]
    ['minute', '30 minutes', 'hour', '2 hours']
    """
    return {60: "minute", 3600: "hour", 86400: "day"}.get(int(seconds)) or format_span(seconds)


def duration(seconds: float) -> str:
    """Finer than a span, to compare one with another.

    >>> [duration(seconds) for seconds in (42, 150, 2400, 3599.8, 5520, 93600)]
    ['42 s', '2 min 30 s', '40 min', '1 h', '1 h 32 min', '1 d 2 h']
    """
    if not math.isfinite(seconds):
        return UNKNOWN
    grain = 1 if seconds < 300 else 60 if seconds < 86400 else 3600
    left, parts = max(round(seconds / grain) * grain, 0), []
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        count, left = divmod(left, size)
        parts += [f"{count:,} {unit}"] if count else []
    return " ".join(parts) or "0 s"


def horizon_label(seconds: int) -> str:
    """
    >>> [horizon_label(seconds) for seconds in (0, 90, 3600)]
    ['0m', '90s', '60m']
    """
    return f"{seconds}s" if seconds % 60 else f"{seconds // 60}m"


def printable(text: str) -> str:
    r"""Such that no terminal obeys it.

    >>> print(printable("café"), printable("a\x1b[2J"))
    café 'a\x1b[2J'
    """
    return text if text.isprintable() else repr(text)
