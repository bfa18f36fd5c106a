"""The kinds of value that settings take."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    model_validator,
)

from loadseer_exporter.durations import parse_duration

_LABEL = r"[a-zA-Z_][a-zA-Z0-9_]*"
_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)"""
_MATCHER = rf"\s*(?:{_LABEL}|{_STRING})\s*(?:=~|!~|!=|=)\s*{_STRING}\s*"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: object) -> object:
        """A key with nothing after it, as when its lines are commented out, is not given."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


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


def whole_seconds(text: object) -> int:
    seconds = parse_duration(str(text))
    if seconds < 1 or seconds % 1:
        raise ValueError(f"{text} is not a whole number of seconds; write 1s or more")
    return int(seconds)


def _matchers(text: str) -> str:
    matchers = text.strip().removeprefix("{").removesuffix("}").strip().removesuffix(",")
    if matchers and not re.fullmatch(rf"{_MATCHER}(?:,{_MATCHER})*", matchers):
        raise ValueError(
            f'{text!r} is not a list of label matchers; write them as job="node",env=~"prod|test" '
            "(in a shell, inside single quotes)"
        )
    return matchers


def _label_name(text: str) -> str:
    if not re.fullmatch(_LABEL, text) or text.startswith("__"):
        raise ValueError(f"{text!r} is not a label name; use letters, digits and underscores")
    return text


def _readable(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or Path()) / path  # from the config file's folder
    if not path.is_file() or not os.access(path, os.R_OK):
        raise ValueError(f"cannot read {path}; check its name and its owner")
    return path


File = Annotated[Path, AfterValidator(_readable)]
Duration = Annotated[int, BeforeValidator(whole_seconds)]
Matchers = Annotated[str, AfterValidator(_matchers)]
LabelName = Annotated[str, AfterValidator(_label_name)]
