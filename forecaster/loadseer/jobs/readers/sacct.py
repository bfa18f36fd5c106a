"""Slurm's accounting, as `sacct -P` prints it, with its columns in any order."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from pathlib import Path

from loadseer.files.times import LATEST
from loadseer.jobs.log import Job, JobLog
from loadseer.jobs.readers.sacct_rows import table
from loadseer_common.errors import UserError

FIELDS = (
    "JobID,User,Account,Partition,State,Submit,Start,End,Elapsed,Timelimit,ReqCPUS,ReqMem,JobName"
)
COMMAND = f"SLURM_TIME_FORMAT=%s sacct -a -X -P -S now-90days -o {FIELDS}"

NEEDED = {  # one column of each set
    "JobID": {"jobid", "jobidraw"},
    "User": {"user", "uid"},
    "Submit": {"submit", "start", "end"},
    "State": {"state", "end"},
}
DAMAGED = "first on line"  # marks the reasons for which damaged rows were skipped
UNFINISHED = {"PENDING", "RUNNING", "SUSPENDED", "CONFIGURING", "STOPPED"}
SUPERSEDED = {"REQUEUED", "RESIZING", "REVOKED"}  # another row tells how the job went on
UNKNOWN = {"", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID", "nan", "NaN", "NaT"}
_SPAN = re.compile(r"(?:(?:(\d{1,6})-)?(\d{1,6}):)?(\d{1,6}):(\d\d(?:\.\d+)?)")
_CPUS = re.compile(r"(?:^|(?<![^,])cpu=)(\d{1,9}(?:\.\d+)?)(K?)(?:,|$)")

_FLOAT_ID = re.compile(r"\d+\.0")


class _SkipError(Exception):
    """The row is not a job to learn from; the argument says why."""


class _FaultError(_SkipError):
    """The row is damaged, so its line is worth naming."""


def parse(text: str, path: Path, zone: tzinfo | None = UTC) -> JobLog:
    header_line, columns, rows = table(text, path)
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
        last_id = ""
        for line, cells in rows:
            try:
                if isinstance(cells, str):
                    raise _FaultError(cells)
                row = dict(zip(columns, map(str.strip, cells), strict=True))
                written_id = row.get("jobid") or row.get("jobidraw", "")
                job_id, last_id = _job_id(written_id, row, last_id), written_id
                job, last_seen = _job(job_id, row, moment)
            except _FaultError as fault:
                skipped[faults.setdefault(str(fault), f"{fault} ({DAMAGED} {line})")] += 1
            except _SkipError as reason:
                skipped[str(reason)] += 1
            else:
                written = max(written, last_seen)
                yield job

    log = JobLog.of(jobs())
    if faults and not len(log):
        raise UserError(f"{path}: {', '.join(faults.values())}; export again with: {COMMAND}")
    return replace(log, format="sacct", skipped=skipped, written=written)


def _job_id(job_id: str, row: dict[str, str], above: str) -> str:
    """A data frame writes job 1001 as `1001.0`. A step of that name has no user, and follows it."""
    if _FLOAT_ID.fullmatch(job_id) and _user(row) and job_id[:-2] != above:
        return job_id[:-2]
    if "." in job_id:
        raise _SkipError("job step")
    return job_id


def _user(row: dict[str, str]) -> str:
    return row.get("user") or row.get("uid", "").removesuffix(".0")


def _job(job_id: str, row: dict[str, str], moment: Callable[[str], float]) -> tuple[Job, float]:
    """With the last moment at which the row shows it."""
    state = row.get("state", "").partition(" ")[0].rstrip("+")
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
    # Without a state, a job that ended within two minutes past its limit was surely killed there.
    timed_out = state == "TIMEOUT" if state else over and 0 <= elapsed - requested <= 120
    sizes = ("reqcpus", "reqtres", "ncpus", "alloccpus", "alloctres")
    job = Job(
        id=job_id,
        user=sys.intern(_user(row)),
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
        failed=timed_out or (over and state not in ("COMPLETED", "")),
        timed_out=timed_out,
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
    if not 0 <= int(cell.removesuffix(".0")) < LATEST:
        raise ValueError
    return float(cell)


def time_of(cell: str, zone: tzinfo | None = UTC) -> float:
    if cell.removesuffix(".0").isdigit():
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
