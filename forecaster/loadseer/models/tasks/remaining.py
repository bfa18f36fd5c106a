"""How long running tasks have left."""

from dataclasses import dataclass

import numpy as np

from loadseer.models.tasks.evidence import RunEvidence
from loadseer.models.tasks.network import WEIGHTS, chance_of
from loadseer.models.tasks.runs import Runs
from loadseer.models.weights import load_weights
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import DAY
from loadseer.series.tasks import Tasks

LADDER = np.r_[0, np.geomspace(0.5, 30 * DAY, 120)]  # seconds ahead; each is 14% past the last
STEP = 300  # the yardstick of "lately"
AT_ONCE = 64  # runs; bounds the memory


@dataclass(frozen=True)
class TimeLeft:
    """An entry for each run that was asked about. Times are seconds from now."""

    run: Ints  # its row among the tasks or jobs
    median: Floats
    upper: Floats  # nine in ten such runs have ended by then
    past_runs: Ints  # ended runs of its kind; without any, its user's and its host's are the guide


def time_left(tasks: Tasks, now: float, rows: Ints | None = None) -> TimeLeft:
    """For tasks as they were known at `now`: all that are running, or those `rows` of them."""
    runs = Runs(tasks, now)
    rows = np.flatnonzero(runs.running) if rows is None else rows
    # Copies started within moments of each other share one answer, which keeps a crowd cheap.
    moment = np.floor(50 * np.log(runs.elapsed[rows]))  # ages within 2%
    size = np.floor(5 * np.log(runs.cores[rows] + 0.05))  # cores within about 20%
    likeness = np.column_stack([tasks.kind[rows], moment, size])
    _, first, group = np.unique(likeness, axis=0, return_index=True, return_inverse=True)
    answers = []
    for offset in range(0, len(first), AT_ONCE):
        evidence = RunEvidence([(runs, rows[first[offset : offset + AT_ONCE]])], STEP)
        for hazard in chance_of("ending", evidence.of_ending(LADDER), load_weights(WEIGHTS)):
            answers.append(np.interp([0.5, 0.9], np.r_[0, 1 - (1 - hazard).cumprod()], LADDER))
    median, upper = np.reshape(answers, (-1, 2))[group.ravel()].T
    ended = np.bincount(tasks.kind[~runs.running], minlength=len(tasks.kinds))
    return TimeLeft(rows, median, upper, ended[tasks.kind[rows]])
