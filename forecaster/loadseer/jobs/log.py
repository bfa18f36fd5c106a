"""The jobs of one cluster, whatever file they came from."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loadseer.series.arrays import Bools, Floats, Ints


class Job(NamedTuple):
    """Times are seconds. An unknown number is NaN, and unknown text is empty."""

    id: str
    user: str
    submit: float
    start: float = math.inf  # when it left the queue, to run or not; infinite while it waits
    end: float = math.inf  # infinite until it is over
    runtime: float = math.nan  # known only once it has run to an end
    requested: float = math.nan
    cpus: float = math.nan
    name: str = ""
    group: str = ""
    queue: str = ""
    detail: str = ""  # what else tells jobs apart: the memory asked for, or the arguments' hash
    failed: bool = False
    timed_out: bool = False  # the log says that it was killed at its limit; it has also failed


Texts = NDArray[np.object_]


@dataclass(frozen=True)
class JobLog:
    """The fields of `Job` as columns, in the order of the file."""

    id: Texts
    user: Texts
    submit: Floats
    start: Floats
    end: Floats
    runtime: Floats
    requested: Floats
    cpus: Floats
    name: Texts
    group: Texts
    queue: Texts
    detail: Texts
    failed: Bools
    timed_out: Bools
    format: str = ""
    skipped: Counter[str] = field(default_factory=Counter)  # rows left out, by reason
    written: float = 0.0  # the file is known to be no older than this
    size: float = math.nan  # the cluster's CPUs, where the file gives them

    @classmethod
    def of(cls, jobs: Iterable[Job], **about: Any) -> "JobLog":
        kinds = {str: object, float: float, bool: bool}
        layout = np.dtype([(name, kinds[kind]) for name, kind in Job.__annotations__.items()])
        table = np.fromiter(jobs, layout)
        columns: dict[str, Any] = {name: table[name].copy() for name in Job._fields}
        return cls(**columns, **about)

    def __len__(self) -> int:
        return len(self.id)

    @property
    def finished(self) -> Bools:
        return self.runtime >= 0

    @property
    def running(self) -> Bools:
        return np.isfinite(self.start) & np.isinf(self.end)

    @property
    def ran(self) -> Bools:
        """The jobs that are scored, and that predictors learn from once they have ended."""
        return self.runtime > 0

    @property
    def now(self) -> float:
        """The latest moment that the log tells of."""
        times = np.concatenate([self.submit, self.start, self.end, [self.written]])
        return float(times[np.isfinite(times)].max())

    def job(self, row: int) -> Job:
        return Job(*(getattr(self, name).item(row) for name in Job._fields))

    def take(self, rows: Ints | Bools) -> "JobLog":
        return replace(self, **{name: getattr(self, name)[rows] for name in Job._fields})

    def plus(self, more: "JobLog") -> "JobLog":
        columns: dict[str, Any] = {
            name: np.append(getattr(self, name), getattr(more, name)) for name in Job._fields
        }
        return replace(self, **columns, written=max(self.written, more.written))


def labels(*columns: NDArray[Any]) -> Ints:
    """A small number for each row, equal where all the columns are.

    >>> labels(np.array(["b", "a", "b", "b"], object), np.array([np.nan, 1, np.nan, 2]))
    array([1, 2, 1, 0])
    """
    joint = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        if column.dtype == object:
            numbers = {text: number for number, text in enumerate(dict.fromkeys(column))}
            label = np.fromiter(map(numbers.__getitem__, column), np.int64)
        else:
            label = np.unique(column, return_inverse=True)[1]
        joint = np.unique(joint * len(joint) + label, return_inverse=True)[1]
    return joint
