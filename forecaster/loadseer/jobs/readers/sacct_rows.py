"""The rows of `sacct -P`, which escapes neither a `|` nor a line break in what users wrote."""

import itertools
import re
from collections.abc import Iterator, Sequence

Row = tuple[int, Sequence[str] | None]  # a line's number, and its cells if it is a whole row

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
    plain = re.compile(r"\|".join(f"({_SHAPES.get(column, _CELL)})" for column in columns))
    whole = re.compile("^" + r"\|".join(f"({_shape(column)})" for column in columns) + "$", re.M)
    pieces: list[str] = []
    for number, line in enumerate(itertools.chain(lines, lines[:1]), 1):
        found = plain.fullmatch(line) or whole.fullmatch(line)
        if not found and line != lines[0]:
            pieces.append(line)
            continue
        if pieces:
            yield from _joined(whole, pieces, number - len(pieces))
            pieces = []
        if found:
            yield number, found.groups()


def _shape(column: str) -> str:
    """The repeats are bounded, so that no line takes long to refuse."""
    if column in _NAMES:
        return rf"{_CELL}(?:\|{_CELL}){{0,8}}?"
    if column in _PROSE:
        return rf"{_CELL}(?:[|\n]{_CELL}){{0,{200 if column == 'submitline' else 8}}}?"
    return _SHAPES.get(column, _CELL)


def _joined(whole: re.Pattern[str], pieces: list[str], first_number: int) -> Iterator[Row]:
    """Rows that run over several lines, and the lines that belong to none."""
    text, place, index = "\n".join(pieces), 0, 0
    while index < len(pieces):
        found = whole.match(text, place)
        taken = found[0] if found else pieces[index]
        if taken.strip("| \t"):
            yield first_number + index, found.groups() if found else None
        place += len(taken) + 1
        index += taken.count("\n") + 1
