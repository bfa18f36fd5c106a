"""Where alerts are replayed: at every step, of as many hosts as about five minutes allow."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from loadseer.backtesting.origins import forecast_size, scorable_steps
from loadseer.backtesting.recording import Origins, Recording
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import DAY

# Work is counted and not timed, so that a backtest gives the same result on any machine.
BUDGET_SECONDS = 300
FORECAST_SECONDS = 0.0025  # of `auto`, for a host's next hour. The next three are multiples of it.
WITH_TASKS, BY_FORMULA, EACH_ORIGIN = 3, 0.05, 3
OVERLOADED_SECONDS = 0.003  # to judge whether an overload is routine, at the thresholds it passes
FORMULAS = ("last", "mean", "median", "ar", "linear", "seasonal")
FEWEST_HOSTS = 20  # in a sample; where even those are too many, fewer days are taken


@dataclass(frozen=True)
class Plan:
    origins: Mapping[int, Ints]  # by place in the recording
    weights: Mapping[int, float]  # how many hosts each stands for
    fleet: int  # the hosts that could have been replayed
    spacing: int  # the usual seconds between origins; 0 if each host has only one
    is_shortened: bool = False

    @property
    def is_sample(self) -> bool:
        return len(self.origins) < self.fleet


def plan_at(recording: Recording, origins: Origins) -> Plan:
    listed = defaultdict(list)
    for place, time in origins:
        listed[place].append(time)
    times = {place: np.array(some) for place, some in listed.items() if recording.alerts_on(place)}
    gaps = [gap for some in times.values() for gap in np.diff(some).tolist()]
    return Plan(times, dict.fromkeys(times, 1.0), len(times), int(np.median(gaps or 0)))


def plan_every_step(recording: Recording, predictors: Sequence[str]) -> Plan:
    step, budget = recording.grid.step, BUDGET_SECONDS / FORECAST_SECONDS
    steps = {
        place: indices
        for place in filter(recording.alerts_on, range(len(recording.names)))
        if len(indices := scorable_steps(recording, place))
    }
    if not steps:
        return Plan({}, {}, 0, step)
    each = np.array([_cost(recording, *one, predictors) for one in steps.items()])
    longest = max(map(len, steps.values()))
    kept = int(budget / (EACH_ORIGIN + min(len(steps), FEWEST_HOSTS) * each.mean()))
    kept = longest if kept >= longest else max(kept - kept % max(DAY // step, 1) or kept, 1)
    steps = {place: indices[-kept:] for place, indices in steps.items()}

    costs, budget = each * list(map(len, steps.values())), budget - EACH_ORIGIN * kept
    weights: Floats = np.ones(len(steps))
    if costs.sum() > budget and len(steps) > FEWEST_HOSTS:
        sizes = np.array([_restlessness(recording, *one) for one in steps.items()])
        weights = sample(sizes, costs, budget)
    chosen = {place: float(weight) for place, weight in zip(steps, weights, strict=True) if weight}
    origins = {place: steps[place] * step for place in chosen}
    return Plan(origins, chosen, len(steps), step, kept < longest)


def _cost(recording: Recording, place: int, indices: Ints, predictors: Sequence[str]) -> float:
    """Of one origin of one host."""
    model = WITH_TASKS if recording.has_tasks(place) else 1
    signals = {watch.signal for watch in recording.watches(place, 0)}
    each = sum(BY_FORMULA if name in FORMULAS else model for name in predictors)
    overloaded = sum(float((one > 0).mean()) for one in _excesses(recording, place, indices))
    judging = recording.is_load * overloaded * OVERLOADED_SECONDS / FORECAST_SECONDS
    return each * len(signals) * forecast_size(recording.grid) + judging


def _restlessness(recording: Recording, place: int, indices: Ints) -> float:
    """A rough guess at a host's alerts: how often it passed its limit, or went half way there."""
    guess = 0.1
    for excess in _excesses(recording, place, indices):
        passed, neared = (
            np.count_nonzero(np.diff(excess > line, prepend=False))
            for line in (0, np.median(excess) / 2)
        )
        guess += passed**0.7 + 0.1 * neared**0.5
    return guess


def _excesses(recording: Recording, place: int, indices: Ints) -> Iterator[Floats]:
    """Over each of its limits, at these steps."""
    for watch in recording.watches(place, int(indices[-1]) * recording.grid.step):
        values = recording.series(place, watch.signal).window(indices[0], indices[-1])
        if (known := np.isfinite(values)).any():
            yield watch.excess(values[known])


def sample(sizes: Floats, costs: Floats, budget: float) -> Floats:
    """How many each stands for, or 0 if it is left out. The chance of each goes by its size.

    A few hosts raise most alerts, so an even sample would be far off. This one takes all of those.

    >>> sample(np.array([1, 1, 100, 1, 1.0]), costs=np.ones(5), budget=3).round(2)
    array([2., 0., 1., 2., 0.])
    """
    low, high = 0.0, 1 / sizes.min()
    for _ in range(50):
        middle = (low + high) / 2
        fits = np.minimum(middle * sizes, 1) @ costs <= budget
        low, high = (middle, high) if fits else (low, middle)
    chances, order = np.minimum(high * sizes, 1), np.argsort(-sizes, kind="stable")
    drawn = order[np.diff(np.floor(chances[order].cumsum() + 0.51), prepend=0) > 0]
    weights = np.zeros(len(sizes))
    weights[drawn] = 1 / chances[drawn]
    return weights
