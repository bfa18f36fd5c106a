"""Read a job log of any format, with each job once."""

import itertools
import re
import sys
from collections import Counter
from dataclasses import replace
from datetime import UTC, tzinfo
from io import BufferedReader
from pathlib import Path
from typing import cast

import numpy as np

from loadseer.files.table import MAX_LINES_ABOVE_HEADER
from loadseer.jobs.log import JobLog, labels
from loadseer.jobs.readers import sacct, sacct_rows, swf, tasks
from loadseer.text.decoding import decode, read_text
from loadseer_common.errors import UserError

STANDARD_INPUT = Path("-")
STRAY_BYTES = "backslashreplace"  # job names are any bytes that their users liked


def read_log(path: Path) -> JobLog:
    if path == STANDARD_INPUT:
        path = Path("standard input")
        text = decode(cast(BufferedReader, sys.stdin.buffer), str(path), STRAY_BYTES)
    else:
        text = read_text(path, STRAY_BYTES)
    log = parse_log(text, path)
    if not log.ran.any():
        reasons = ", ".join(f"{reason}: {count}" for reason, count in unscored(log).items())
        only_steps = not len(log) and set(log.skipped) == {"job step"}
        cure = f"export jobs, with: {sacct.COMMAND}" if only_steps else "export a longer period"
        raise UserError(
            f"{path} holds no job that has run to its end ({reasons or 'no rows'}); {cure}"
        )
    return log


def unscored(log: JobLog) -> Counter[str]:
    """How many rows are not finished jobs, by reason."""
    unfinished = {
        "still running": log.running,
        "still waiting": np.isinf(log.start),
        "never ran, or runtime unknown": np.isfinite(log.end) & ~log.finished,
    }
    return log.skipped + Counter({reason: int(rows.sum()) for reason, rows in unfinished.items()})


def parse_log(text: str, path: Path, zone: tzinfo | None = UTC) -> JobLog:
    """`zone` is that of times that name none; None is this machine's."""
    if "\0" in text[:100]:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8, plain or gzipped")
    lines = (found[0] for found in re.finditer(r"[^\r\n]+", text))
    uncommented = (line for line in lines if not line.lstrip().startswith(";"))
    for line in itertools.islice(uncommented, MAX_LINES_ABOVE_HEADER):
        if swf.is_row(line):
            return _each_once(swf.parse(text, path))
        if sacct_rows.is_header(line):
            return _each_once(sacct.parse(text, path, zone))
        if tasks.is_header(line):
            return tasks.parse(text, path)  # equal rows are copies that ran side by side
    raise UserError(
        f"{path} is not a job log. Give SWF, a tasks file ({tasks.HEADER}), or the output, "
        f"with its header, of: {sacct.COMMAND}"
    )


def merged(old: JobLog, new: JobLog) -> JobLog:
    """Two exports as one."""
    return _each_once(old.plus(new))


def _each_once(log: JobLog) -> JobLog:
    """Exports overlap, and a requeued job is listed for each try. The row that knows most stays."""
    if len(set(log.id)) == len(log):
        return log
    job = labels(log.id, log.user, log.name)  # ids start again when a cluster is set up anew
    # A row that begins as late as another one ends is a later try, or a later job with that id.
    begins = np.where(np.isfinite(log.start), log.start, log.submit)
    latest = np.full(len(log), -np.inf)
    np.maximum.at(latest, job, np.where(log.ran | np.isinf(log.end), begins, -np.inf))
    overtaken = ((log.end <= latest[job]) | log.running) & (begins < latest[job])
    # A job that succeeded is not tried again, so its id was reused and both rows count.
    job = labels(job, np.where(overtaken & log.ran & ~log.failed, log.end, np.nan))
    by_merit = np.lexsort((log.end, np.isfinite(log.start), log.finished, ~overtaken))[::-1]
    kept = np.sort(by_merit[np.unique(job[by_merit], return_index=True)[1]])
    repeats = Counter({"listed twice": len(log) - len(kept)})
    return replace(log.take(kept), skipped=log.skipped + repeats)
