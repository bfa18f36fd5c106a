"""How to reach Prometheus, and what to ask it."""

from string import Template
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator

from loadseer.config.values import Duration, Matchers, Section

Source = Literal["node_exporter", "loadseer"]
PLACEHOLDERS = ("selector", "step", "window", "rate_window")


def _base_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or any(map(str.isspace, text)):
        raise ValueError("this is not a server's URL; write one such as http://localhost:9090")
    return text.rstrip("/")


def _query(text: str) -> str:
    names = Template(text).get_identifiers()
    if strangers := [name for name in names if name not in PLACEHOLDERS]:
        raise ValueError(f"${strangers[0]} is unknown; use ${', $'.join(PLACEHOLDERS)}")
    if text and "selector" not in names:
        raise ValueError("put {$selector} after each metric's name, to pick the hosts")
    return text


Query = Annotated[str, AfterValidator(_query)]


class Connection(Section):
    url: Annotated[str, AfterValidator(_base_url)] | None = None
    timeout: Duration = 30


class Selectors(Section):
    """Each replaces the common selector for one exporter."""

    node_exporter: Matchers | None = None
    loadseer: Matchers | None = None


class QueryOverrides(Section):
    """None keeps the built-in query, and an empty string switches it off."""

    hosts: Query | None = None
    nodename: Query | None = None
    cpus: Query | None = None
    load: Query | None = None
    run_queue: Query | None = None


class Queries(Section):
    node_exporter: QueryOverrides = QueryOverrides()
    loadseer: QueryOverrides = QueryOverrides()
