"""The placement form's answer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.placement.filters import hints
from loadseer.hosts.placement.ranking import Reservation, rank
from loadseer.hosts.placement.request import LABEL_PREFIX, JobRequest, as_duration, one_value_each
from loadseer.web.page.standing import standing_of
from loadseer_common.errors import UserError
from loadseer_common.web import pairs_of

MOST_CHOICES = 20
DEFAULTS = {"cpus": "4", "duration": "1h", "memory": "", "user": "", "labels": "", "exclude": ""}
_LABEL = re.compile(r'[\w./-]+|"[^"]+"')  # Prometheus 3 allows any name, and PromQL quotes it


def answer(
    hosts: Sequence[HostOutlook],
    query: Mapping[str, str],
    now: float,
    reservations: Sequence[Reservation],
) -> dict[str, Any]:
    given = [(name, value.strip()) for name, value in pairs_of(query) if name != "view"]
    form = _form(given)
    try:
        asked = _asked(given, form)
        job = JobRequest.from_query(asked)
    except UserError as error:
        return {"form": form, "error": str(error)}
    choices = rank(hosts, job, now, reservations)
    return {
        "form": form,
        "error": None,
        "job": job,
        "hints": list(hints(hosts, job)),
        "choices": [(one, standing_of(one.outlook)) for one in choices[:MOST_CHOICES]],
        "found": len(choices),
        "api_query": urlencode(asked),
    }


def _form(given: Sequence[tuple[str, str]]) -> dict[str, str]:
    """With the API's `label.NAME` among its labels, so that the next question keeps them."""
    form = DEFAULTS | {name: value for name, value in given if name in DEFAULTS}
    for field in ("labels", "exclude"):
        form[field] = ", ".join(value for name, value in given if name == field and value)
    labels = [
        f"{name.removeprefix(LABEL_PREFIX)}={_quoted(value)}"
        for name, value in given
        if name.startswith(LABEL_PREFIX)
    ]
    return form | {"labels": ", ".join(filter(None, [form["labels"], *labels]))}


def _asked(given: Sequence[tuple[str, str]], form: Mapping[str, str]) -> dict[str, str]:
    """As the API takes it."""
    typed = [pair for name, text in given if name == "labels" for pair in _labels(text)]
    # A field that is left empty asks for nothing.
    others = [(k, value) for k, value in given if k != "labels" and (value or k not in DEFAULTS)]
    asked = one_value_each([*others, *typed])
    return asked | {"cpus": form["cpus"], "duration": as_duration(form["duration"])}


def _quoted(value: str) -> str:
    return f'"{value}"' if re.search("[,=~]", value) else value


def _labels(text: str) -> Iterator[tuple[str, str]]:
    """
    >>> dict(_labels('team=big data, env="prod, eu"'))
    {'label.team': 'big data', 'label.env': 'prod, eu'}
    """
    for pair in filter(str.strip, re.findall(r'(?:"[^"]*"|[^,])+', text)):
        name, equals, value = map(str.strip, pair.partition("="))
        is_plain = "=" not in value and not value.startswith("~")
        if not (_LABEL.fullmatch(name) and equals and (is_plain or re.fullmatch('"[^"]*"', value))):
            raise UserError(
                f"labels: cannot read {pair.strip()!r}; write them as team=data, env=prod"
            )
        yield LABEL_PREFIX + name.strip('"'), value.strip("\"'")
