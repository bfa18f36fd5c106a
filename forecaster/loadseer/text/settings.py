"""The kinds of value that settings take."""

import os
import re
from itertools import combinations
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

from loadseer_common.durations import parse_duration

LABEL = r"[a-zA-Z_][a-zA-Z0-9_]*"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, given: object) -> object:
        """A key with nothing after it, as when its lines are commented out, is not given."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


def whole_seconds(text: object) -> int:
    seconds = parse_duration(str(text))
    if seconds < 1 or seconds % 1:
        raise ValueError(f"{text} is not a whole number of seconds; write 1s or more")
    return int(seconds)


def _label_name(text: str) -> str:
    if not re.fullmatch(rf"{LABEL}(\.\w+)*", text, re.ASCII) or classic(text).startswith("__"):
        raise ValueError(f"{text!r} is not a label name; use letters, digits, underscores and dots")
    return text


def classic(label: str) -> str:
    """The name as we publish it, so that Prometheus 2 can scrape it too."""
    return label.replace(".", "_")


def _distinct(labels: tuple[str, ...]) -> tuple[str, ...]:
    for one, other in combinations(sorted(set(labels)), 2):
        if classic(one) == classic(other):
            raise ValueError(f"{one!r} and {other!r} would be published as one label; keep one")
    return labels


def _readable(path: Path, info: ValidationInfo) -> Path:
    path = (info.context or Path()) / path  # from the config file's folder
    if not path.is_file() or not os.access(path, os.R_OK):
        raise ValueError(f"cannot read {path}; check its name and its owner")
    return path


File = Annotated[Path, AfterValidator(_readable)]
Duration = Annotated[int, BeforeValidator(whole_seconds)]
LabelName = Annotated[str, AfterValidator(_label_name)]
LabelNames = Annotated[tuple[LabelName, ...], AfterValidator(_distinct)]
