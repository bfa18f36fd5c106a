"""HTML from our templates, with everything that users wrote escaped."""

import base64
import hashlib
import math
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from loadseer.config.values import counted, format_span
from loadseer.publishing.axes import spaced
from loadseer_exporter import __version__

UNKNOWN = "\N{EN DASH}"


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


def percent(share: float | None) -> str:
    return UNKNOWN if share is None or math.isnan(share) else f"{share:.0%}"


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


_TEMPLATES = Environment(
    loader=PackageLoader("loadseer.publishing"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    one.__name__: one for one in (amount, clock, counted, duration, percent, period, spaced, utc)
}
_TEMPLATES.filters["span"] = format_span
_TEMPLATES.tests["known"] = math.isfinite


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(version=__version__, **values)


class Script(NamedTuple):
    text: str
    digest: str  # with which a content security policy allows this script and no other


@cache
def script(name: str) -> Script:
    text = (files("loadseer.publishing") / "templates" / name).read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return Script(text, f"sha256-{digest}")
