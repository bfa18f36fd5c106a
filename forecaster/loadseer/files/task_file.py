"""The tasks file: `host,user,name,start,end,cores`, and optionally `args_hash,cpu_seconds`."""

from collections import defaultdict
from datetime import tzinfo
from pathlib import Path

import numpy as np

from loadseer.files.numbers import Numbers
from loadseer.files.table import Table
from loadseer.files.times import read_times
from loadseer.series.arrays import Bools
from loadseer.series.tasks import Kinds, TaskKind, Tasks

COLUMNS = ("host", "user", "name", "start", "end", "cores")


def read_tasks(path: Path, shift: int = 0, zone: tzinfo | None = None) -> dict[str, Tasks]:
    """The tasks of each host, with `shift` seconds added to their times."""
    return parse_tasks(Table.with_columns(path, COLUMNS), shift, zone)


def parse_tasks(table: Table, shift: int = 0, zone: tzinfo | None = None) -> dict[str, Tasks]:
    places = map(table.place, ("cores", "cpu_seconds"))
    numbers = Numbers(table, [place for place in places if place is not None])
    cores, cpu_seconds = (
        np.array([numbers.cell(*cell) for cell in table.cells(name)], float)
        for name in ("cores", "cpu_seconds")
    )
    start = read_times(table, "start", zone).seconds + shift
    ends = read_times(table, "end", zone, optional=True)
    end = ends.seconds + shift
    end += np.where(end < start, ends.repeat_after, 0)  # the clocks went back while it ran
    end[np.isnan(end)] = np.inf
    _refuse(table, np.isnan(cores), "`cores` is empty; give the cores that the task used")
    _refuse(table, end < start, "the task ends before it starts; leave `end` empty while it runs")
    elapsed = np.where(np.isinf(end), 0, end - start)
    cpu_seconds = np.where(np.isnan(cpu_seconds), cores * elapsed, cpu_seconds)

    texts = ([cell for _, cell in table.cells(name)] for name in TaskKind._fields)
    kind_of_row = [TaskKind(*parts) for parts in zip(*texts, strict=True)]
    hosts = [cell for _, cell in table.cells("host")]
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row in sorted(
        range(len(hosts)), key=lambda row: (start[row], kind_of_row[row], cores[row])
    ):
        rows_of[hosts[row]].append(row)

    tasks = {}
    for host, rows in rows_of.items():
        kinds: dict[TaskKind, int] = {}
        kind = np.array([kinds.setdefault(kind_of_row[row], len(kinds)) for row in rows])
        tasks[host] = Tasks(
            Kinds(kinds), kind, start[rows], start[rows], end[rows], cores[rows], cpu_seconds[rows]
        )
    return tasks


def _refuse(table: Table, faulty: Bools, problem: str) -> None:
    if faulty.any():
        line, _ = table.cells("host")[faulty.argmax()]
        raise table.error(line, problem)
