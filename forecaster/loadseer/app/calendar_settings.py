"""The keys `timezone` and `calendar`."""

import re
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, PlainValidator, TypeAdapter

from loadseer.files.times import time_zone
from loadseer.prometheus.promql import variables_in
from loadseer.queries.settings import LONGEST_QUERY
from loadseer.series.calendar import public_holidays
from loadseer.text.settings import Section
from loadseer_common.errors import UserError


def _zone(name: str) -> str:
    try:
        return str(time_zone(name))
    except UserError as error:
        raise ValueError(str(error)) from None


def _date(given: object) -> date:
    try:
        return date.fromisoformat(str(given))
    except ValueError:
        raise ValueError(f"{given!r} is no date; write it as 2026-12-24") from None


_PLACE = re.compile(r"[A-Za-z]{2,3}(-.+)?")
_DATES = TypeAdapter(tuple[Annotated[date, PlainValidator(_date)], ...])


def _holidays(given: object) -> str | tuple[date, ...]:
    if isinstance(given, list | tuple):
        if any(_PLACE.fullmatch(str(one)) for one in given):
            raise ValueError("write one country without brackets, such as DE, or list only dates")
        return _DATES.validate_python(given)
    if str(given)[:1].isdigit():
        return (_date(given),)
    if not isinstance(given, str):
        raise ValueError("write a country, such as DE or DE-BY, or a list of dates")
    country, dash, subdivision = given.strip().partition("-")
    # Codes are in capitals, and a few subdivisions go by their names.
    place = country.upper() + dash + (subdivision.upper() if len(subdivision) < 4 else subdivision)
    public_holidays(place, date.today().year)
    return place


def _query(text: str) -> str:
    if not text.strip() or len(text) > LONGEST_QUERY:
        raise ValueError(f"write PromQL, in at most {LONGEST_QUERY:,} characters")
    if variables := variables_in(text):
        raise ValueError(f"${variables[0]} is unknown here; write out its value")
    return text.strip()


Zone = Annotated[str, AfterValidator(_zone)]


class CalendarSettings(Section):
    holidays: Annotated[str | tuple[date, ...], PlainValidator(_holidays)] | None = None
    ignore: Annotated[str, AfterValidator(_query)] | None = None
