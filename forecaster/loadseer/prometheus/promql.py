"""PromQL as text: label matchers, and the variables in a query."""

import ast
import json
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from loadseer.text.settings import LABEL

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)"""
_MATCHER = rf"\s*({LABEL}|{_STRING})\s*(=~|!~|!=|=)\s*({_STRING})\s*"
_VARIABLE = rf"{_STRING}|#.*|\$(\w+|\{{\w+\}})"
_BAD_ESCAPE = re.compile(r"""\\[^abfnrtvxuU0-7"']""")
# What Python's patterns have and RE2's lack, or what the two read differently.
_NOT_SHARED = re.compile(r"\(\?(?:[=!>#(]|<[=!]|P=)|\\[1-9ZuUN]|\[:\w+:\]|(?<!\\)[*+?}]\+")


def _matchers(text: str) -> str:
    matchers = text.strip().removeprefix("{").removesuffix("}").strip().removesuffix(",")
    if matchers and not re.fullmatch(rf"{_MATCHER}(?:,{_MATCHER})*", matchers):
        raise ValueError(
            f'{text!r} is not a list of label matchers; write them as job="node",env=~"prod|test" '
            "(in a shell, inside single quotes)"
            + (
                '; quote a name that has dots: "a.b"="c"'
                if re.search(r"\.\w+\s*[=!]", text)
                else ""
            )
        )
    return matchers


Matchers = Annotated[str, AfterValidator(_matchers)]


def matches(matchers: str, labels: Mapping[str, str]) -> bool:
    r"""As Prometheus would judge it. False for a pattern that Python cannot read.

    >>> [matches(text, {"job": "a.b"}) for text in (r'job=~"a\\.b|c",env=""', "job!=`a.b`")]
    [True, False]
    """
    try:
        return all(one.accepts(labels.get(one.label, "")) for one in parsed(matchers))
    except (SyntaxError, ValueError, re.error):
        return False


class Matcher(NamedTuple):
    label: str
    operator: str
    value: str

    def accepts(self, text: str) -> bool:
        is_pattern = "~" in self.operator
        found = re.fullmatch(self.value, text, re.DOTALL) if is_pattern else text == self.value
        return bool(found) != self.operator.startswith("!")

    def __str__(self) -> str:
        return f"{label_list([self.label])}{self.operator}{_quoted(self.value)}"


@lru_cache(maxsize=1024)
def parsed(matchers: str) -> tuple[Matcher, ...]:
    found = re.findall(_MATCHER, matchers)
    return tuple(Matcher(_unquoted(name), how, _unquoted(value)) for name, how, value in found)


def _read_alike(matchers: str) -> str:
    if not matchers:
        raise ValueError('name a label, as in instance=~"build-.*"')
    for *_, quoted in re.findall(_MATCHER, matchers):
        if quoted[0] != "`" and _BAD_ESCAPE.search(quoted.replace("\\\\", "")):
            raise ValueError(f"{quoted} has a lone backslash; double it, as PromQL asks")
    try:
        for pattern in (one.value for one in parsed(matchers) if "~" in one.operator):
            if found := _NOT_SHARED.search(pattern.replace("\\\\", "")):
                raise ValueError(f"{found[0]} is not supported in the pattern {pattern!r}")
            re.compile(pattern)
    except (SyntaxError, re.error) as error:
        raise ValueError(f"{matchers!r} cannot be read: {error.msg}") from None
    return matchers


# Those that both we and Prometheus apply.
SharedMatchers = Annotated[Matchers, AfterValidator(_read_alike)]


def variables_in(query: str) -> list[str]:
    """A dollar sign in a string or a comment is PromQL's own.

    >>> variables_in('label_replace(rate(a[$window]), "b", "$1", "c", "(.*)") # $d')
    ['window']
    """
    return [name for name in re.findall(_VARIABLE, query) if name]


def with_variables(query: str, **values: str) -> str:
    return re.sub(_VARIABLE, lambda found: values[found[1]] if found[1] else found[0], query)


def code_of(query: str) -> str:
    """Without its strings, comments and variables."""
    return re.sub(_VARIABLE, "", query)


def _unquoted(text: str) -> str:
    return str(ast.literal_eval(text)) if text[0] in "'\"" else text.strip("`")


_AS_LITERALS = str.maketrans({char: "\\" + char for char in "\\.+*?()|[]{}^$"})


def one_of(label: str, values: Collection[str]) -> str:
    r"""A matcher for exactly these values, whatever characters they hold.

    >>> print(one_of("instance", ["a.b:80", 'say "$x|y"']))
    instance=~"a\\.b:80|say \"\\$x\\|y\""
    """
    literals = (value.translate(_AS_LITERALS) for value in sorted(values))
    return str(Matcher(label, "=~", "|".join(literals)))


def label_list(names: Iterable[str]) -> str:
    """Only names that need quotes get them, since Prometheus 2 takes none.

    >>> print(label_list(["job", "service.name"]))
    job, "service.name"
    """
    return ", ".join(name if re.fullmatch(LABEL, name) else _quoted(name) for name in names)


def _quoted(text: str) -> str:
    # Prometheus takes a bare replacement character for broken UTF-8, and refuses the query.
    return json.dumps(text, ensure_ascii=False).replace("\ufffd", r"\ufffd")


def escaped(value: str) -> str:
    """For between the quotes of a label, in PromQL and in a scrape."""
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
