"""Slurm lists the tasks of an array that have not started as one job, such as `600_[3-9%2]`."""

import re
from collections.abc import Iterator

_ARRAY = re.compile(r"(\d+)_\[([\d,:-]*)")
_TASKS = re.compile(r"(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?")


def holds(listed: str, job_id: str) -> bool:
    """Whether the row with the id `listed` is that job, or stands for it.

    >>> [holds("600_[1,3-9:2%2]", job) for job in ("600", "600_1", "600_4", "600_5", "60_1")]
    [True, True, False, True, False]
    """
    if listed == job_id or not (found := _ARRAY.match(listed)):
        return listed == job_id
    array, _, task = job_id.partition("_")
    is_task = re.fullmatch(r"[0-9]{1,9}", task) and any(int(task) in run for run in _runs(found[2]))
    return job_id == found[1] or bool(array == found[1] and is_task)


def tasks(listed: str) -> Iterator[str]:
    """The ids of the jobs that a row stands for.

    >>> list(tasks("600_[1,3-5:2%2]")), list(tasks("600_4"))
    (['600_1', '600_3', '600_5'], ['600_4'])
    """
    if (found := _ARRAY.match(listed)) and (runs := _runs(found[2])):
        yield from (f"{found[1]}_{task}" for run in runs for task in run)
    else:
        yield listed


def throttle(listed: str) -> int:
    """How many of them may run at once, or 0 for any number.

    >>> throttle("600_[3-9%2]"), throttle("600_4")
    (2, 0)
    """
    return int(found[1]) if (found := re.search(r"%([0-9]{1,9})", listed)) else 0


def _runs(tasks: str) -> list[range]:
    return [
        range(int(first), int(last or first) + 1, int(step or 1))
        for first, last, step in _TASKS.findall(tasks)
    ]
