"""The Standard Workload Format of the Parallel Workloads Archive."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from loadseer.jobs.log import JobLog, Texts
from loadseer.series.arrays import Floats
from loadseer_common.errors import UserError

FORMAT = "SWF"
COLUMNS = 18
LARGEST = 1e15
PARTS = (2, 3, 4)  # statuses of rows that tell of one stretch of a checkpointed job
FAILURES = (0, 5)
_ROW = re.compile(r"\s*\d+(\s+-?[\d.]+){5}")
_SIZE = re.compile(r"; *MaxProcs: *([1-9]\d{0,8})\b")


def is_row(line: str) -> bool:
    return bool(_ROW.match(line))


def parse(text: str, path: Path) -> JobLog:
    job, submit, wait, runtime, used, _, _, asked, requested, memory, status, *rest = _columns(
        text, path
    )
    user, group, executable, queue = rest[:4]
    submit = np.where(submit >= 0, submit, np.maximum.accumulate(np.maximum(submit, 0)))
    start = submit + np.maximum(wait, 0)
    log = JobLog(
        id=_texts(job),
        user=_texts(user),
        submit=submit,
        start=start,
        end=start + np.maximum(runtime, 0),
        runtime=np.where(runtime >= 0, runtime, np.nan),
        requested=np.where(requested > 0, requested, np.nan),
        cpus=np.where(asked > 0, asked, np.where(used > 0, used, np.nan)),
        name=_texts(executable),
        group=_texts(group),
        queue=_texts(queue),
        detail=_texts(memory),
        failed=np.isin(status, FAILURES),
        timed_out=np.zeros(len(job), bool),  # SWF has no such status
        format=FORMAT,
        size=float(found[1]) if (found := _SIZE.search(text)) else np.nan,
    )
    part = np.isin(status, PARTS)
    part &= np.isin(job, job[~part])
    return replace(log.take(~part), skipped=+Counter({"part of a job": int(part.sum())}))


def _columns(text: str, path: Path) -> Floats:
    lines = text.splitlines()
    if (table := _numbers(lines)) is not None:
        return table.T
    good, bad = 0, len(lines)  # the first fault is between them
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _numbers(lines[good:middle]) is None else (middle, bad)
    raise UserError(
        f"{path}, line {bad}: an SWF row is {COLUMNS} numbers, with -1 for unknown; "
        "complete the line, or put ';' before it"
    )


def _numbers(lines: list[str]) -> Floats | None:
    a_row = "0 " * COLUMNS  # numpy warns of a table that has none
    try:
        table = np.loadtxt([a_row, *lines], comments=";", usecols=range(COLUMNS), ndmin=2)[1:]
    except ValueError:
        return None
    return table if (np.abs(table) < LARGEST).all() else None


def _texts(numbers: Floats) -> Texts:
    distinct, which = np.unique(numbers, return_inverse=True)
    texts = ["" if number < 0 else f"{number:.15g}" for number in distinct.tolist()]
    return np.array(texts, object)[which]
