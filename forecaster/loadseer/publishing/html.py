"""HTML from our templates, with everything that users wrote escaped."""

import math
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from loadseer.config.values import format_span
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


_TEMPLATES = Environment(
    loader=PackageLoader("loadseer.publishing"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"amount": amount, "percent": percent, "span": format_span, "utc": utc}
_TEMPLATES.tests["known"] = math.isfinite


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(version=__version__, **values)
