"""The runbook that alerts link to. Its text is that section of docs/alerts.md."""

import re
from functools import cache
from pathlib import Path

from loadseer.drawing.html import render
from loadseer_common.web import Response

MANUAL = "docs/alerts.md"


@cache
def runbook_response() -> Response:
    from markdown_it import MarkdownIt  # only a sidecar that is asked pays for it

    text = _manual().partition("\n## Runbook\n")[2].partition("\n## ")[0]
    html = MarkdownIt("js-default").render(text)
    html = re.sub(r"<h3>(\w+)</h3>", lambda one: f'<h2 id="{one[1].lower()}">{one[1]}</h2>', html)
    # The manual's other pages are not served.
    html = re.sub(r'<a href="(?!#loadseer)[^"]*">(.*?)</a>', r"\1", html, flags=re.DOTALL)
    return Response(render("runbook.html", entries=html).encode(), "text/html; charset=utf-8")


def _manual() -> str:
    """The build copies it among the assets. A checkout has it at its top."""
    package = Path(__file__).parents[2]
    places = package / "app/assets" / MANUAL, package.parents[1] / MANUAL
    return next(filter(Path.exists, places)).read_text(encoding="utf-8")
