"""HTML from our templates, with everything that users wrote escaped."""

import base64
import hashlib
import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from loadseer.drawing.time_axis import spaced
from loadseer.text import prose
from loadseer_common import __version__

_PROSE = (
    "amount",
    "chance",
    "clock",
    "counted",
    "duration",
    "percent",
    "period",
    "quantity",
    "utc",
)
_LOADERS = [PackageLoader(f"loadseer.{one}") for one in ("drawing", "web", "backtesting")]
_TEMPLATES = Environment(
    loader=ChoiceLoader(_LOADERS),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"span": prose.format_span, "spaced": spaced}
_TEMPLATES.tests["known"] = math.isfinite
_TEMPLATES.filters |= {name: getattr(prose, name) for name in _PROSE}


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(version=__version__, **values)


class Script(NamedTuple):
    text: str
    digest: str  # with which a content security policy allows this script and no other


@cache
def script(name: str) -> Script:
    text = (files("loadseer.web") / "templates" / name).read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return Script(text, f"sha256-{digest}")
