"""An archive as a file of the state folder. docs/compatibility.md gives the layout."""

import math
from functools import reduce
from itertools import starmap
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np

from loadseer.hosts.archive import PARTS, Archive, Record
from loadseer.hosts.host import BUILT_IN, Host, series_key
from loadseer.series.block import Block
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.store import Arrays, read_state, write_state
from loadseer.series.task_log import SeriesTable, TaskLog, TaskSeries
from loadseer.series.values import Series


def load_archive(path: Path) -> Archive:
    return read_state(path, _archive) or Archive()


def save_archive(path: Path, archive: Archive) -> None:
    """Any thread may call this."""
    entries, arrays = [], dict[str, Any]()
    for number, (key, record) in enumerate(dict(archive.records).items()):
        # Read before the values, so that it claims no more than they hold.
        by_part = dict(record.fetched)
        fetched = reduce(Intervals.__and__, by_part.values()).spans
        series = {name: archive.series(key, name) for name in BUILT_IN}
        host, tasks = record.host, record.task_log
        entries.append(
            {
                "instance": host.instance,
                "identity": dict(host.identity),
                "labels": dict(host.labels),
                "nodename": host.nodename,
                "exporter_instance": host.exporter_instance,
                "cpus": None if math.isnan(record.cpus) else record.cpus,
                "watches_tasks": record.watches_tasks,
                "asked": max(fetched, key=lambda span: span[1] - span[0], default=(1, 0)),
                "asked_by_part": {part: asked.spans for part, asked in by_part.items()},
                "first": {name: one.first for name, one in series.items() if one},
                "task_series": tasks.series,
                "has_readings": len(tasks.readings) > 0,
                "gone": record.gone,
                "samples": np.nan_to_num(record.samples, nan=-1).tolist(),
            }
        )
        parts = {name: one.values for name, one in series.items()}
        parts |= {"runs": tasks.runs, "readings": tasks.readings}
        arrays |= {f"{number}/{name}": part for name, part in parts.items() if len(part)}
    write_state(path, {"hosts": entries, "selection": archive.selection}, arrays)


def _archive(index: Any, arrays: Arrays) -> Archive:
    records, block = {}, Block()
    for number, entry in enumerate(index["hosts"]):
        names = entry["labels"], entry["nodename"], entry["exporter_instance"]
        host = Host(entry["instance"], tuple(entry["identity"].items()), *names)
        by_part = entry.get("asked_by_part") or {part: [entry["asked"]] for part in PARTS}
        record = records[host.key] = Record(
            host,
            math.nan if entry["cpus"] is None else entry["cpus"],
            entry["watches_tasks"],
            fetched={
                part: reduce(or_, starmap(Intervals.of, by_part[part]), NEVER) for part in PARTS
            },
            gone=entry.get("gone", False),
            samples=np.array(entry.get("samples", ()), float).reshape(-1, 3),
            stale_for=0,
        )
        for name, first in entry["first"].items():
            block.write(series_key(host.key, name), Series(first, arrays[f"{number}/{name}"]))
        if entry["task_series"]:
            readings = f"{number}/readings"
            has_readings = entry.get("has_readings") or readings in arrays
            record.task_log = TaskLog(
                SeriesTable(TaskSeries(*labels) for labels in entry["task_series"]),
                arrays[f"{number}/runs"],
                arrays[readings] if has_readings else record.task_log.readings,
            )
    return Archive(records, block, index.get("selection"))
