"""The rows of `sacct -P`, which escapes neither a `|` nor a line break in what users wrote."""

import itertools
import re
from collections.abc import Iterator, Sequence

Row = tuple[int, Sequence[str] | None]  # a line's number, and its cells if it is a whole row
Patterns = Sequence[re.Pattern[str]]

_CELL = r"[^|\n]*+"
_TIME = r" *+(?:\d[^|\n]*+|Unknown|None|) *+"
_SPAN = r" *+(?:[\d:.-]++|UNLIMITED|Partition_Limit|INVALID|) *+"
_SHAPES = {
    # Columns of a known shape show where the free text around them stops.
    **dict.fromkeys(["jobid", "jobidraw"], r" *+\d[^|\s]*+ *+"),
    **dict.fromkeys(["submit", "start", "end", "eligible"], _TIME),
    **dict.fromkeys(["elapsed", "elapsedraw", "timelimit", "timelimitraw"], _SPAN),
    "state": r" *+[A-Z_]++(?: by -?\d++)?\+? *+",
}
_NAMES = ("jobname", "workdir", "constraints")
_PROSE = ("submitline", "comment", "admincomment", "systemcomment", "extra")


def rows(lines: Sequence[str], columns: Sequence[str]) -> Iterator[Row]:
    """`lines[0]` is the header. Exports that were joined repeat it."""
    # A `|` is likelier in a command than in a name, so the readings are tried in this order.
    plain, *loose = (_pattern(columns, free) for free in ((), _PROSE, _PROSE + _NAMES))
    pieces: list[str] = []
    for number, line in enumerate(itertools.chain(lines, lines[:1]), 1):
        found = plain.fullmatch(line) or _shortest(loose, line, 0)
        if not found and line != lines[0]:
            pieces.append(line)
            continue
        if pieces:
            yield from _joined(loose, pieces, number - len(pieces))
            pieces = []
        if found:
            yield number, found.groups()


def _pattern(columns: Sequence[str], free: Sequence[str]) -> re.Pattern[str]:
    """Only the `free` columns may hold a separator."""
    cells = (_free(column) if column in free else _SHAPES.get(column, _CELL) for column in columns)
    return re.compile(r"\|".join(f"({cell})" for cell in cells) + "$", re.M)


def _free(column: str) -> str:
    """The repeats are bounded, so that no line takes long to refuse."""
    if column in _NAMES:
        return rf"{_CELL}(?:\|{_CELL}){{0,8}}?"
    return rf"{_CELL}(?:[|\n]{_CELL}){{0,{200 if column == 'submitline' else 8}}}?"


def _shortest(patterns: Patterns, text: str, place: int) -> re.Match[str] | None:
    """A longer reading would swallow the next row."""
    readings = filter(None, (pattern.match(text, place) for pattern in patterns))
    return min(readings, key=re.Match.end, default=None)


def _joined(patterns: Patterns, pieces: list[str], first_number: int) -> Iterator[Row]:
    """Rows that run over several lines, and the lines that belong to none."""
    text, place, index = "\n".join(pieces), 0, 0
    while index < len(pieces):
        found = _shortest(patterns, text, place)
        taken = found[0] if found else pieces[index]
        if taken.strip("| \t"):
            yield first_number + index, found.groups() if found else None
        place += len(taken) + 1
        index += taken.count("\n") + 1
