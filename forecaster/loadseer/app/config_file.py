"""A config from a YAML file and flags, or one message that says what is wrong, and where."""

import difflib
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from loadseer.app.config import Config
from loadseer_common.errors import UserError
from loadseer_common.yaml_file import YamlFile, read_yaml

LONGEST_PROBLEM = 600  # characters; it may quote a value of any length

# Where each flag's value goes.
FLAGS: Mapping[str, tuple[str, ...]] = {
    "prometheus": ("prometheus", "url"),
    "selector": ("selector",),
    "history": ("history",),
    "source": ("source",),
    "predictor": ("predictor",),
    "timezone": ("timezone",),
    "preset": ("presets",),
    "threshold": ("overload", "threshold"),
}
_SIGV4 = (
    "loadseer does not sign requests for AWS; run aws-sigv4-proxy beside it, "
    "and give the proxy's URL, as docs/guides/security.md shows"
)
_PLAIN_WORDS = {
    "tuple_type": "write a list, such as [a, b]",
    "model_type": "write `key: value` lines, indented below it",
    "dict_type": "write `key: value` lines, indented below it",
    "string_type": "write text, in quotes",
    "float_parsing": "write a number, such as 1.5",
    "int_parsing": "write a whole number",
    "bool_parsing": "write on or off",
    "too_long": "write two values, such as [0, null]",
    "missing": "this key is needed",
}


def load_config(path: Path | None, **flags: object) -> Config:
    """Flags that are not None replace the file's settings."""
    file = read_yaml(path) if path else YamlFile()
    settings = file.settings
    given = {FLAGS[flag]: flag for flag, value in flags.items() if value not in (None, ())}
    for (*sections, key), flag in given.items():
        section = settings
        for name in sections:
            section[name] = section.get(name) or {}
            section = section[name]
        if isinstance(section, dict):
            section[key] = flags[flag]
    try:
        return Config.model_validate(settings, context=path and path.parent)
    except ValidationError as error:
        location, problem = _explain(error.errors()[0])
        if flag_name := next((f for at, f in given.items() if location[: len(at)] == at), None):
            raise UserError(f"--{flag_name}: {problem}") from None
        keys = ".".join(map(str, location))
        raise UserError(f"{path}, line {file.line_of(location)}: {keys}: {problem}") from None


def _explain(error: ErrorDetails) -> tuple[tuple[str | int, ...], str]:
    location = tuple(part for part in error["loc"] if part != "[key]")
    problem = _PLAIN_WORDS.get(error["type"], error["msg"].removeprefix("Value error, "))
    if len(problem) > LONGEST_PROBLEM:
        problem = f"{problem[: LONGEST_PROBLEM // 2]} ... {problem[-LONGEST_PROBLEM // 2 :]}"
    if not location:  # a rule between settings starts with the key to change
        key, problem = problem.split(": ", 1)
        return (key,), problem
    if error["type"] == "extra_forbidden":
        sections = [Config.model_json_schema(), *Config.model_json_schema()["$defs"].values()]
        keys = {key for section in sections for key in section["properties"]} - {location[-1]}
        beside = Config.model_fields.keys() if len(location) == 1 else keys
        close = difflib.get_close_matches(str(location[-1]), beside, n=1, cutoff=0.75)
        close = close or difflib.get_close_matches(str(location[-1]), keys, n=1, cutoff=0.75)
        cure = f"did you mean {close[0]!r}?" if close else "check its spelling and its indent"
        if location[0] == "prometheus" and not close:  # it may be one of Prometheus's own
            cure = "it is misspelt, or not supported: see docs/reference/configuration.md"
        problem = _SIGV4 if location == ("prometheus", "sigv4") else f"unknown key; {cure}"
    return location, problem
