"""Looks up all that is known around some of a host's runs.

The rows of many hosts can then be worked on together, which costs far fewer calls of numpy.
"""

from typing import NamedTuple

import numpy as np

from loadseer.models.tasks.runs import Runs
from loadseer.series.arrays import Bools, Floats, Ints

OF_KIND, OF_USER, OF_HOST = 24, 56, 2048  # how many runs are consulted
LATEST = 32  # of the host's ends, which tell whether work is queued
TINY = 1e-3  # cores; keeps ratios finite for a run that uses none
WINDOWS = np.array([[3], [12], [48], [288]])  # of recent activity, in steps
_RECENCY = np.array([[0.5], [0.8], [1]]) ** np.arange(LATEST)


class Found(NamedTuple):
    """Each field has a row for each run. Times are as in `Runs`."""

    # The run itself, and then its like runs: others of its kind, then others of its user.
    start: Floats
    stop: Floats
    elapsed: Floats
    cores: Floats
    running: Bools
    # Of the like runs.
    exists: Bools
    handed_over: Floats  # the share of the cores that it freed which anyone took at once
    has_successor: Bools
    successor_start: Floats
    successor_elapsed: Floats
    successor_cores: Floats
    # Cores taken, freed and used in each of the WINDOWS, and those in use now.
    user_activity: Floats
    host_activity: Floats
    host_handovers: Floats  # as `handed_over`, for three lengths of the late past
    usual_cores: Floats


def look_up(runs: Runs, rows: Ints, step: float) -> Found:
    of_kind, kind_exists = runs.kinds.around(rows, OF_KIND)
    of_user, user_exists = runs.users.around(rows, OF_USER)
    both = np.concatenate([rows[:, None], of_kind, of_user], axis=1)
    like = both[:, 1:]
    ended = np.flatnonzero(~runs.running)[-8 * LATEST :]
    latest = ended[np.argsort(-runs.stop[ended], kind="stable")[:LATEST]]
    recency = _RECENCY[:, : len(latest)]

    # Runs share most of their like runs, so each of those is asked about once.
    is_asked = np.zeros(len(runs.start), bool)
    is_asked[like] = is_asked[latest] = True
    asked, place = np.flatnonzero(is_asked), np.zeros(len(is_asked), int)
    place[asked] = np.arange(len(asked))
    shares, at = _handed_over(runs, asked, step), place[like]
    successor, has_successor = (one[at] for one in runs.successor(asked))

    user_activity, host_activity = _activity(runs, rows, step)
    host_handovers = recency @ shares[place[latest]] / (recency.sum(axis=1) + 0.5)
    return Found(
        start=runs.start[both],
        stop=runs.stop[both],
        elapsed=runs.elapsed[both],
        cores=runs.cores[both],
        running=runs.running[both],
        exists=np.concatenate([kind_exists, user_exists], axis=1),
        handed_over=shares[at],
        has_successor=has_successor,
        successor_start=runs.start[successor],
        successor_elapsed=runs.elapsed[successor],
        successor_cores=runs.cores[successor],
        user_activity=user_activity,
        host_activity=host_activity[None].repeat(len(rows), 0),
        host_handovers=host_handovers[None].repeat(len(rows), 0),
        usual_cores=np.full((len(rows), 1), runs.cores[-OF_HOST:].mean()),
    )


def outlasting(runs: Runs, ages: Floats) -> Floats:
    """Along a new second axis: how many of the host's runs, and of its ended ones, got so old."""
    ended = np.sort(runs.elapsed[~runs.running][-OF_HOST:])
    running = np.sort(runs.elapsed[runs.running])
    yet_to_end = len(ended) - ended.searchsorted(ages, side="right")
    at_risk = yet_to_end + len(running) - running.searchsorted(ages, side="right")
    return np.concatenate([at_risk[:, None], yet_to_end[:, None]], axis=1, dtype=np.float32)


def _handed_over(runs: Runs, rows: Ints, step: float) -> Floats:
    stop, started = runs.stop[rows], np.concatenate([[0], runs.cores.cumsum()])
    first = np.maximum(runs.start.searchsorted(stop - 0.02 * step), rows + 1)
    taken = started[runs.start.searchsorted(stop + 0.3 * step)] - started[first]
    share: Floats = np.minimum(np.maximum(taken / (runs.cores[rows] + TINY), 0), 1)
    return share


def _activity(runs: Runs, rows: Ints, step: float) -> tuple[Floats, Floats]:
    windows = WINDOWS * step
    recent = np.flatnonzero(runs.stop > -windows[-1])[-OF_HOST:]
    start, stop, running = runs.start[recent], runs.stop[recent], runs.running[recent]
    took, freed = start > -windows, (stop > -windows) & ~running
    used = np.maximum(stop - np.maximum(start, -windows), 0) / windows
    activity = np.concatenate([took, freed, used, running[None]]) * runs.cores[recent]
    of_user = (runs.users.label[rows, None] == runs.users.label[recent]) @ activity.T
    return of_user, activity.sum(axis=1)
