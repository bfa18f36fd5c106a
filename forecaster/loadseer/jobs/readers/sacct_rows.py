"""The cells of sacct's output. It escapes nothing that users wrote, so rows are found by shape."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from loadseer.files.table import Table
from loadseer_common.errors import UserError

Row = tuple[int, Sequence[str] | str]  # a line's number, and its cells or what is wrong with it
NOT_WHOLE = "not a whole row"
UNCLEAR = "a separator in free text hides the user, so export with JobName last and no other text"

_IDS = {"jobid", "jobidraw"}
_USUAL = {"user", "account", "partition", "state", "submit", "elapsed", "timelimit", "jobname"}
_CELL = r"[^|\n]*+"
_TIME_CELL = r" *+(?:\d[^|\n]*+|Unknown|None|NaT|) *+"
_SPAN_CELL = r" *+(?:[\d:.-]++|UNLIMITED|Partition_Limit|INVALID|nan|) *+"
_SHAPES = {
    # Columns of a known shape show where the free text around them stops.
    **dict.fromkeys(_IDS, r" *+\d[^|\s]*+ *+"),
    **dict.fromkeys(["submit", "start", "end", "eligible"], _TIME_CELL),
    **dict.fromkeys(["elapsed", "elapsedraw", "timelimit", "timelimitraw"], _SPAN_CELL),
    "state": r" *+[A-Z_]++(?: by -?\d++)?\+? *+",
}
_OVER = r"(?![^|\n])"  # the cell stops here
_LIKELY = {  # how cells nearly always start; readings that fit these are tried first
    **dict.fromkeys(["submit", "start", "end", "eligible"], rf"\d{{4}}-|[\d.]*+{_OVER}|[UN]"),
    **dict.fromkeys(["elapsed", "elapsedraw"], r" *[\dI]"),
    **dict.fromkeys(["suspended", "cputime", "totalcpu", "planned"], rf"[\d:.-]*+{_OVER}"),
    **dict.fromkeys(["uid", "gid", "ncpus", "reqcpus", "alloccpus"], rf"[\d.K]*+{_OVER}"),
    **dict.fromkeys(["user", "group", "account", "partition", "qos"], rf"[^|\s/:=\"']*+{_OVER}"),
    "reqmem": rf"\d|{_OVER}",
    "workdir": rf"/|{_OVER}",
    "submitline": rf"[^|\s]*(?:sbatch|srun|salloc)|{_OVER}",
}
_NAMES = ("jobname", "workdir", "constraints")
_PROSE = ("submitline", "comment", "admincomment", "systemcomment", "extra")
_LISTS = ("reqtres", "alloctres", "nodelist", "flags")  # these hold commas


def is_header(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    is_command = "sacct" in words  # pasted from a terminal along with its output
    return not is_command and len(words) > 1 and (bool(words & _IDS) or len(words & _USUAL) > 2)


def table(text: str, path: Path) -> tuple[int, list[str], Iterable[Row]]:
    """The header's line, the columns in lower case, and the rows."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    above = next(index for index, line in enumerate(lines) if is_header(line))
    header = lines[above]
    if "|" in header and '"' not in header:
        columns = [name.strip().lower() for name in header.split("|")]
        rows = _PipedRows(lines[above:], columns).rows()
    elif re.search(r"[,;|\t]", header):
        saved = Table(path, lambda names: is_header(" ".join(names)), "JobID,User,State", text)
        above, columns = saved.header_line - 1, saved.columns
        rows = _saved_rows(lines[above:], saved)
    else:
        raise UserError(
            f"{path}, line {above + 1}: sacct cuts its columns short without -P; add it"
        )
    return above + 1, columns, ((above + line, cells) for line, cells in rows)


class _PipedRows:
    """`lines[0]` is the header. Exports that were joined repeat it."""

    def __init__(self, lines: Sequence[str], columns: Sequence[str]) -> None:
        self._lines, self._plain = lines, _pattern(columns, ())
        # A `|` is likelier in a command than in a name, so the readings are tried in this order.
        self._loose = [
            _pattern(columns, free, likely)
            for likely in (True, False)
            for free in (_PROSE, _PROSE + _NAMES)
        ]
        self._extremes = [_pattern(columns, _PROSE + _NAMES, True, most) for most in (False, True)]
        self._user = 1 + next(
            (columns.index(name) for name in ("user", "uid") if name in columns), 0
        )

    def rows(self) -> Iterator[Row]:
        pieces: list[str] = []
        for number, line in enumerate(itertools.chain(self._lines, self._lines[:1]), 1):
            plain = self._plain.fullmatch(line)
            found = plain or next(filter(None, (one.match(line) for one in self._loose)), None)
            if not found and line != self._lines[0]:
                pieces.append(line)
                continue
            if pieces:
                yield from self._joined(pieces, number - len(pieces))
                pieces = []
            if found:
                yield number, plain.groups() if plain else self._with_sure_user(found)

    def _joined(self, pieces: list[str], first_number: int) -> Iterator[Row]:
        """Rows that run over several lines, and the lines that belong to none."""
        text, place, index = "\n".join(pieces), 0, 0
        while index < len(pieces):
            readings = filter(None, (pattern.match(text, place) for pattern in self._loose))
            found = min(readings, key=re.Match.end, default=None)  # or it swallows the next row
            taken = found[0] if found else pieces[index]
            if taken.strip("| \t"):
                yield first_number + index, self._with_sure_user(found) if found else NOT_WHOLE
            place += len(taken) + 1
            index += taken.count("\n") + 1

    def _with_sure_user(self, found: re.Match[str]) -> Sequence[str] | str:
        """Where readings differ in the user, the rows that need no guess decide."""
        readings = [found, *filter(None, (one.fullmatch(found[0]) for one in self._extremes))]
        by_user = {reading[self._user]: reading for reading in reversed(readings)}
        users = set(by_user) if len(by_user) == 1 else self._known_users.intersection(by_user)
        return by_user[users.pop()].groups() if len(users) == 1 else UNCLEAR

    @cached_property
    def _known_users(self) -> set[str]:
        return {row[self._user] for row in map(self._plain.fullmatch, self._lines) if row}


def _saved_rows(lines: Sequence[str], saved: Table) -> Iterator[Row]:
    """A spreadsheet quotes its separator, but `sacct --delimiter=,` and `tr` do not."""
    columns, mark, width = saved.columns, saved.delimiter, len(saved.columns)
    named_width = max(place for place, name in enumerate(columns, 1) if name)
    text = _PROSE + _NAMES + _LISTS
    patterns = [_pattern(columns, free, True) for free in (text, (*text, "partition"))]
    in_partitions = _pattern(columns, ("partition", *_LISTS), True)  # as only a waiting job is
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=mark, skipinitialspace=True)
    try:
        header = next(reader)
        for cells in reader:
            if not any(cells) or cells == header:
                continue
            if len(cells) >= named_width and not any(cells[width:]):
                yield reader.line_num, cells[:width] + [""] * (width - len(cells))
                continue
            line = "|".join(cell.replace("|", "\0") for cell in cells)
            line = re.sub(r"\[[\d|:%-]+\]", lambda tasks: tasks[0].replace("|", mark), line)
            tried = [in_partitions] * ("PENDING" in cells) + patterns
            found = next(filter(None, (pattern.fullmatch(line) for pattern in tried)), None)
            mended = found and [
                cell.replace("|", mark).replace("\0", "|") for cell in found.groups()
            ]
            yield reader.line_num, mended or NOT_WHOLE
    except csv.Error as error:
        line_number = saved.header_line - 1 + reader.line_num
        raise saved.error(line_number, f"{error}; is a quote left open?") from None


def _pattern(
    columns: Sequence[str], free: Sequence[str], likely: bool = False, most: bool = False
) -> re.Pattern[str]:
    """Only the `free` columns may hold a separator: as few as will do, or the `most` that can."""

    def cell(column: str) -> str:
        start = f"(?={_LIKELY[column]})" if likely and column in _LIKELY else ""
        if column not in free:
            return start + _SHAPES.get(column, _CELL)
        # The repeats are bounded, so that no line takes long to refuse.
        breaks = r"[|\n]" if column in _PROSE else r"\|"
        repeats = f"{{0,{200 if column == 'submitline' else 8}}}" + ("" if most else "?")
        return f"{start}{_CELL}(?:{breaks}{_CELL}){repeats}"

    return re.compile(r"\|".join(f"({cell(column)})" for column in columns) + "$", re.M)
