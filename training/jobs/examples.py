"""Jobs to learn from, drawn from a log and from altered copies of it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from loadseer.jobs import rules
from loadseer.jobs.auto.evidence import gather
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.log import JobLog
from loadseer.series.arrays import Floats, Ints

RUNNING = 0.12  # the share of examples that ask about a job part of the way through
RELATIVE = 0.15  # the weight of the error in log seconds, which keeps short jobs in view
MOST_EXAMPLES = 24_000  # of each copy of a log


class JobExamples(NamedTuple):
    of_marks: Tensor
    of_job: Tensor
    exists: Tensor
    ends: Tensor
    outlasted: Tensor  # of the stretch from each mark to the next, how much the job ran through
    unreached: Tensor  # and how much it did not


def examples(rng: np.random.Generator, log: JobLog) -> JobExamples:
    """Other sites run at another pace, and record less."""
    blank = np.full(len(log), "", object)
    bare = replace(log, name=blank, queue=blank, detail=blank, failed=np.zeros(len(log), bool))
    copies = [log, _paced(log, 3), _paced(bare, 1.5), _paced(_thinned(rng, log), 0.5)]
    shares = [1, 1, 0.5, 0.5]
    copies.append(_paced(replace(log, requested=np.full(len(log), np.nan)), 2))
    shares.append(0.3)
    count = min(MOST_EXAMPLES, 0.7 * len(log))
    parts = [
        part
        for copy, share in zip(copies, shares, strict=True)
        for part in _drawn(rng, copy, int(share * count))
    ]
    return JobExamples(*map(torch.cat, zip(*parts, strict=True)))


def _paced(log: JobLog, factor: float) -> JobLog:
    times = ("submit", "start", "end", "runtime", "requested")
    return replace(log, **{name: getattr(log, name) * factor for name in times})


def _thinned(rng: np.random.Generator, log: JobLog) -> JobLog:
    return log.take(rng.random(len(log)) < 0.6)


def _drawn(rng: np.random.Generator, log: JobLog, count: int) -> list[JobExamples]:
    """Jobs that may cost much are drawn more often, and weigh that much less."""
    history, rows = IndexedLog(log), np.flatnonzero(log.ran)
    miss = np.abs(rules.last2(rules.Recent.of_all(log)) - log.runtime)[rows]
    stake = miss + 0.3 * log.runtime[rows]
    chance = 0.15 + (stake / stake.mean()) ** 0.75
    chance /= chance.mean()
    picks = chance.cumsum().searchsorted((np.arange(count) + rng.random()) / count * len(rows))
    return [
        _examples(rng, history, rows[part], 1 / chance[part], 0.8 * miss.mean())
        for part in np.array_split(picks, count // 256 + 1)
    ]


def _examples(
    rng: np.random.Generator, history: IndexedLog, rows: Ints, weight: Floats, usual_error: float
) -> JobExamples:
    log = history.log
    runtime = log.runtime[rows]
    part_way = log.start[rows] + runtime * rng.random(len(rows)) ** 2
    now = np.where(rng.random(len(rows)) < RUNNING, part_way, log.submit[rows])
    marks = gather(history, rows, now)

    def cost(seconds: Floats) -> Floats:
        return weight[:, None] * (seconds / usual_error + RELATIVE * np.log(seconds + 30))

    costs = cost(marks.seconds)
    stretch = np.diff(costs, axis=1, append=costs[:, -1:])
    outlasted = np.clip(cost(runtime[:, None]) - costs, 0, stretch)
    return JobExamples(
        torch.from_numpy(marks.of_marks).bfloat16().permute(1, 2, 0).contiguous(),
        torch.from_numpy(marks.of_job.T.copy()),
        torch.from_numpy(marks.exists),
        torch.from_numpy(marks.ends),
        torch.from_numpy(outlasted).float(),
        torch.from_numpy(stretch - outlasted).float(),
    )
