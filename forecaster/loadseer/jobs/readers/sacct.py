"""Slurm's accounting, as `sacct -P` prints it, with its columns in any order."""

import itertools
import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from pathlib import Path

from loadseer.files.table import Table
from loadseer.files.times import LATEST
from loadseer.jobs.log import Job, JobLog
from loadseer_common.errors import UserError

FIELDS = (
    "JobID,User,Account,Partition,State,Submit,Start,End,Elapsed,Timelimit,ReqCPUS,ReqMem,JobName"
)
COMMAND = f"SLURM_TIME_FORMAT=%s sacct -a -X -P -S now-90days -o {FIELDS}"

NEEDED = {  # one column of each set
    "User": {"user", "uid"},
    "Submit": {"submit", "start", "end"},
    "State": {"state", "end"},
}
UNFINISHED = {"PENDING", "RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED"}
SUPERSEDED = {"REQUEUED", "RESIZING", "REVOKED"}  # another row tells how the job went on
UNKNOWN = {"", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID"}
_SPAN = re.compile(r"(?:(?:(\d{1,6})-)?(\d{1,6}):)?(\d{1,6}):(\d\d(?:\.\d+)?)")
_CPUS = re.compile(r"(?:^|(?<![^,])cpu=)(\d{1,9}(?:\.\d+)?)(K?)(?:,|$)")

# sacct escapes neither a `|` nor a line break in what users wrote, so rows are found by shape.
_CELL = r"[^|\n]*+"
_TIME_CELL = r" *+(?:\d[^|\n]*+|Unknown|None|) *+"
_SPAN_CELL = r" *+(?:[\d:.-]++|UNLIMITED|Partition_Limit|INVALID|) *+"
_SHAPES = {
    # Columns of a known shape show where the free text around them stops.
    **dict.fromkeys(["jobid", "jobidraw"], r" *+\d[^|\s]*+ *+"),
    **dict.fromkeys(["submit", "start", "end", "eligible"], _TIME_CELL),
    **dict.fromkeys(["elapsed", "elapsedraw", "timelimit", "timelimitraw"], _SPAN_CELL),
    "state": r" *+[A-Z_]++(?: by -?\d++)?\+? *+",
}
_NAMES = ("jobname", "workdir", "constraints")
_PROSE = ("submitline", "comment", "admincomment", "systemcomment", "extra")
_Row = tuple[int, Sequence[str] | None]  # a line's number, and its cells if it is a whole row
_Patterns = Sequence[re.Pattern[str]]


class _SkipError(Exception):
    """The row is not a job to learn from; the argument says why."""


class _FaultError(_SkipError):
    """The row is damaged, so its line is worth naming."""


def is_header(line: str) -> bool:
    words = set(re.findall(r"\w+", line.lower()))
    is_command = "sacct" in words  # pasted from a terminal along with its output
    return bool(words & {"jobid", "jobidraw"}) and len(words) > 1 and not is_command


def parse(text: str, path: Path, zone: tzinfo | None = UTC) -> JobLog:
    header_line, columns, rows = _table(text, path)
    lacking = [name for name, choices in NEEDED.items() if choices.isdisjoint(columns)]
    if not ({"elapsed", "elapsedraw"} & set(columns) or {"start", "end"} <= set(columns)):
        lacking.append("Elapsed")
    if lacking:
        raise UserError(
            f"{path}, line {header_line}: no column {', '.join(lacking)}; export with: {COMMAND}"
        )
    skipped: Counter[str] = Counter()
    faults: dict[str, str] = {}
    written, moment = 0.0, partial(time_of, zone=zone)

    def jobs() -> Iterator[Job]:
        nonlocal written
        for line, cells in rows:
            try:
                if cells is None:
                    raise _FaultError("not a whole row")
                job, last_seen = _job(
                    dict(zip(columns, map(str.strip, cells), strict=True)), moment
                )
            except _FaultError as fault:
                skipped[faults.setdefault(str(fault), f"{fault} (first on line {line})")] += 1
            except _SkipError as reason:
                skipped[str(reason)] += 1
            else:
                written = max(written, last_seen)
                yield job

    log = JobLog.of(jobs())
    if faults and not len(log):
        raise UserError(f"{path}: {', '.join(faults.values())}; export again with: {COMMAND}")
    return replace(log, format="sacct", skipped=skipped, written=written)


def _table(text: str, path: Path) -> tuple[int, list[str], Iterable[_Row]]:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    above = next(index for index, line in enumerate(lines) if is_header(line))
    header = lines[above]
    if "|" in header and '"' not in header:
        columns = [name.strip().lower() for name in header.split("|")]
        rows = _rows(lines[above:], columns)
        return above + 1, columns, ((above + line, cells) for line, cells in rows)
    if not re.search(r"[,;|\t]", header):
        raise UserError(
            f"{path}, line {above + 1}: sacct cuts its columns short without -P; add it"
        )
    table = Table(path, lambda names: is_header(" ".join(names)), FIELDS, text)  # a spreadsheet's
    return table.header_line, table.columns, table.rows()


def _rows(lines: Sequence[str], columns: Sequence[str]) -> Iterator[_Row]:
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


def _shortest(patterns: _Patterns, text: str, place: int) -> re.Match[str] | None:
    """A longer reading would swallow the next row."""
    readings = filter(None, (pattern.match(text, place) for pattern in patterns))
    return min(readings, key=re.Match.end, default=None)


def _joined(patterns: _Patterns, pieces: list[str], first_number: int) -> Iterator[_Row]:
    """Rows that run over several lines, and the lines that belong to none."""
    text, place, index = "\n".join(pieces), 0, 0
    while index < len(pieces):
        found = _shortest(patterns, text, place)
        taken = found[0] if found else pieces[index]
        if taken.strip("| \t"):
            yield first_number + index, found.groups() if found else None
        place += len(taken) + 1
        index += taken.count("\n") + 1


def _job(row: dict[str, str], moment: Callable[[str], float]) -> tuple[Job, float]:
    """With the last moment at which the row shows it."""
    job_id = row.get("jobid") or row.get("jobidraw", "")
    state = row.get("state", "").partition(" ")[0].rstrip("+")
    if "." in job_id:
        raise _SkipError("job step")
    if "[" in job_id and state != "PENDING":
        raise _SkipError("array not started")
    if state in SUPERSEDED:
        raise _SkipError(state.lower())

    submit, start, end = (_read(row, name, moment) for name in ("submit", "start", "end"))
    elapsed = _either(_read(row, "elapsedraw", _count), _read(row, "elapsed", span_of), end - start)
    if "start" not in row and state != "PENDING":
        start = _either(end - elapsed, submit)
    submit = _either(submit, start)
    if math.isnan(submit):
        raise _SkipError("no submit time")

    over = state not in UNFINISHED if state else not math.isnan(end)
    started = state != "PENDING" and not math.isnan(start) and (state, elapsed) != ("CANCELLED", 0)
    start = max(start, submit) if started else math.inf
    last_seen = _either(start + elapsed, start) if started else submit
    if not over:
        end = math.inf
    elif not started:
        start = end = max(submit, end)
    elif elapsed >= 0:
        end = max(last_seen, end)  # suspended time is not part of Elapsed
    else:
        raise _FaultError("no runtime")
    requested = _either(60 * _read(row, "timelimitraw", _count), _read(row, "timelimit", span_of))
    sizes = ("reqcpus", "reqtres", "ncpus", "alloccpus", "alloctres")
    job = Job(
        id=job_id,
        user=sys.intern(row.get("user") or row.get("uid", "")),
        submit=submit,
        start=start,
        end=end,
        runtime=elapsed if over and started else math.nan,
        requested=requested or math.nan,
        cpus=cpus_of(next(filter(None, map(row.get, sizes)), "")),
        name=sys.intern(row.get("jobname", "")),
        group=sys.intern(row.get("account") or row.get("group", "")),
        queue=sys.intern(row.get("partition") or row.get("qos", "")),
        detail=sys.intern(row.get("reqmem", "")),
        failed=over and state not in ("COMPLETED", ""),
        timed_out=state == "TIMEOUT",
    )
    return job, last_seen


def _either(*values: float) -> float:
    """The first that is known."""
    return next((value for value in values if not math.isnan(value)), math.nan)


def _read(row: dict[str, str], column: str, meaning: Callable[[str], float]) -> float:
    cell = row.get(column, "")
    try:
        return math.nan if cell in UNKNOWN else meaning(cell)
    except ValueError:
        raise _FaultError(f"unreadable {column.capitalize()}") from None


def _count(cell: str) -> float:
    if not 0 <= int(cell) < LATEST:
        raise ValueError
    return float(cell)


def time_of(cell: str, zone: tzinfo | None = UTC) -> float:
    if cell.isdigit():
        return _count(cell) or math.nan
    moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


@lru_cache(4096)
def span_of(cell: str) -> float:
    """
    >>> span_of("2-03:00:00"), span_of("01:00:30"), span_of("05:10.250")
    (183600.0, 3630.0, 310.25)
    """
    if not (found := _SPAN.fullmatch(cell)):
        raise ValueError
    days, hours, minutes, seconds = map(float, found.groups("0"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


@lru_cache(4096)
def cpus_of(cell: str) -> float:
    """
    >>> cpus_of("8"), cpus_of("2K"), cpus_of("billing=1,cpu=4,mem=100M"), cpus_of("0")
    (8.0, 2048.0, 4.0, nan)
    """
    found = _CPUS.search(cell)
    return (float(found[1]) * (1024 if found[2] else 1) if found else 0) or math.nan
