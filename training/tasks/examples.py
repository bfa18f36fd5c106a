"""What was known of a host's runs at some moment, beside what they then did."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from loadseer.hosts.host import HostHistory
from loadseer.models.tasks import remaining
from loadseer.models.tasks.evidence import RunEvidence
from loadseer.models.tasks.paths import followed, interval_edges, return_lags
from loadseer.models.tasks.runs import Runs
from loadseer.series.arrays import Floats, Ints
from loadseer.series.tasks import Tasks
from training.tasks.synthetic import DAY, synthetic_host

TEST_PERIOD = 7 * DAY + 7200  # the end of each host's trace, which training must not see
ZEROS_KEPT = 0.2  # most rows say that nothing happened; the fit makes up for dropping them
RUNS_KEPT = 8  # of those followed at one moment


class TaskExamples(NamedTuple):
    features: Floats
    outcome: Floats  # from 0 to 1
    weight: Floats


@dataclass(frozen=True)
class Moment:
    tasks: Tasks  # as known at `cut`
    cut: float
    now: float
    step: float
    depth: float  # seconds of history


def real_moments(
    rng: np.random.Generator, history: HostHistory, step: int, count: int
) -> Iterator[Moment]:
    assert history.tasks is not None
    first, cut = history.load.first * step, history.origin - TEST_PERIOD
    tasks = history.tasks.between(-np.inf, cut)
    for now in rng.uniform(first, cut, count):
        other_step = rng.choice([60, 300, 900, 3600], p=[0.12, 0.75, 0.1, 0.03])
        yield Moment(tasks, cut, now, other_step, rng.choice([3, 14, 30, 90]) * DAY)


def synthetic_moments(rng: np.random.Generator, hosts: int) -> Iterator[Moment]:
    days = 8
    for _ in range(hosts):
        tasks = synthetic_host(rng, days)
        pace = 1 if rng.random() < 0.8 else 300 ** -rng.random()
        start = tasks.start * pace
        tasks = replace(tasks, start=start, seen=start, end=tasks.end * pace)
        for now in rng.random(30) ** 1.3 * days * DAY * pace:
            step = pace * rng.choice([60, 300, 900], p=[0.15, 0.75, 0.1])
            yield Moment(tasks, np.inf, now, step, np.inf)


def tables(
    rng: np.random.Generator, moments: Iterable[Moment]
) -> tuple[TaskExamples, TaskExamples]:
    """The examples for the ending network and for the returning network."""
    pairs = [pair for moment in moments if (pair := _examples(rng, moment))]
    ending, returning = (
        TaskExamples(*map(np.concatenate, zip(*parts, strict=True)))
        for parts in zip(*pairs, strict=True)
    )
    return ending, returning


def _examples(rng: np.random.Generator, moment: Moment) -> tuple[TaskExamples, TaskExamples] | None:
    tasks, now, step = moment.tasks, moment.now, moment.step
    steps = rng.choice([12, 48], p=[0.95, 0.05])
    runs = Runs(tasks.between(now - moment.depth, now), now)
    rows, cores = followed(runs, step)
    if not len(rows) or now + steps * step > moment.cut:
        return None
    in_tasks = np.flatnonzero((tasks.seen <= now) & (tasks.end > now - moment.depth))[rows]
    left = tasks.end[in_tasks, None] - now
    filled, freed = _refills(moment, in_tasks, cores, steps)

    kept = rng.permutation(len(rows))[:RUNS_KEPT]
    evidence = RunEvidence([(runs, rows[kept])], step)
    left, filled, freed = left[kept], filled[kept], freed[kept]
    # Large runs matter most, but must not drown the rest.
    weight = np.sqrt(
        cores[kept, None] / (runs.cores.mean() + cores.sum() / 4) * len(rows) / len(kept)
    )

    edges, rarity = interval_edges(steps) * step, 1.0
    if step == remaining.STEP and rng.random() < 0.05:
        edges, rarity = remaining.LADDER, 0.5
    at_risk = (left > edges[:-1]) & (now + edges[1:] <= moment.cut)
    return (
        _thinned(rng, evidence.of_ending(edges), left <= edges[1:], rarity * weight * at_risk),
        _thinned(rng, evidence.of_return(return_lags(steps) * step), filled, weight * freed),
    )


def _refills(moment: Moment, rows: Ints, cores: Floats, steps: int) -> tuple[Floats, Floats]:
    """Runs x steps from each one's end: the share of its freed cores that its user's new runs
    filled, and the share of the step for which they were free."""
    tasks, now, step = moment.tasks, moment.now, moment.step
    new = np.flatnonzero((tasks.start > now) & (tasks.start < now + steps * step))
    edges = now + np.arange(steps + 1) * step
    seconds = np.diff(edges.clip(tasks.start[new, None], tasks.end[new, None]))
    loads = tasks.cores[new, None] * seconds / step
    user, new_user = (
        np.array([tasks.kinds[k].user for k in tasks.kind[r]], str) for r in (rows, new)
    )

    left = (tasks.end[rows, None] - now) / step
    freed = 1 - (left - np.arange(steps)).clip(0, 1)
    freed_by_user = (user[:, None] == user) @ (freed * cores[:, None])
    filled = ((user[:, None] == new_user) @ loads / (freed_by_user + 1e-9)).clip(0, 1)
    at = left.clip(0, steps).astype(int) + np.arange(steps)
    place = np.arange(len(rows))[:, None], at.clip(max=steps - 1)
    return filled[place], freed[place] * (at < steps)


def _thinned(
    rng: np.random.Generator, features: Floats, outcome: np.ndarray, weight: Floats
) -> TaskExamples:
    """Scale the odds by 1 / ZEROS_KEPT: drop most zeros, and reweigh the outcomes in between."""
    zero = outcome < 1e-6
    total = np.where(zero, 1, outcome + ZEROS_KEPT * (1 - outcome))
    kept = (weight > 1e-6) & (~zero | (rng.random(outcome.shape) < ZEROS_KEPT))
    return TaskExamples(
        features[kept].astype(np.float16),
        (outcome / total)[kept].astype(np.float32),
        (weight * total)[kept].astype(np.float32),
    )
