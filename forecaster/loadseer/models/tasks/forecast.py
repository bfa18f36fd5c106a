"""A forecast from many possible futures of a host's tasks."""

from typing import NamedTuple

import numpy as np

from loadseer.models.base import Forecast, Predictor
from loadseer.models.tasks.network import WEIGHTS
from loadseer.models.tasks.paths import PATHS, ROOM, arrivals, followed_loads
from loadseer.models.tasks.response import SignalResponse, study_response
from loadseer.models.tasks.runs import Runs
from loadseer.models.tasks.schedules import Schedules, find_schedules
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Bools, Floats
from loadseer.series.past import Past
from loadseer.series.tasks import Tasks

DOUBT = 0.07  # the median leaves the present level only if a half plus this share of paths do
CROWDING = 0.6  # the share of its usual arrivals that a host at its fullest does not get
USUAL = 2016  # steps against which fullness is judged: a week, at 5 minutes
DECIMALS = 4  # sums of cores are not exact, and a load that equals its limit is not above it
AT_ONCE = 16  # hosts: enough to pay for numpy's calls, few enough to stay in cache


class _Host(NamedTuple):
    row: int
    runs: Runs
    response: SignalResponse
    level: Floats  # at each step, if no task starts or ends
    on_schedule: Bools  # for each run
    schedules: Schedules | None
    arrivals: Floats  # steps x paths


def forecast(past: Past, steps: int, weights: Weights | None = None) -> Forecast:
    """Forecast from each host's tasks. A host whose tasks are not watched stays as it is."""
    lower, median, upper = np.tile(past.latest[:, None], (3, 1, steps))
    chances = (median > past.above[:, None]) * 1.0
    watched = [(host, tasks) for host, tasks in enumerate(past.tasks) if tasks is not None]
    for first in range(0, len(watched), AT_ONCE):
        hosts = [_study(past, *one, steps) for one in watched[first : first + AT_ONCE]]
        trained, rows = weights or load_weights(WEIGHTS), [host.row for host in hosts]
        loads = followed_loads([(h.runs, h.on_schedule) for h in hosts], past.step, steps, trained)
        futures = (_futures(past, *pair) for pair in zip(hosts, loads, strict=True))
        level, paths, peaks = map(np.array, zip(*futures, strict=True))
        lower[rows], median[rows], upper[rows] = _band(level, paths)
        has_passed = np.maximum.accumulate(peaks, axis=1) > past.above[rows, None, None]
        chances[rows] = has_passed.mean(axis=2)
    chances[np.isnan(past.above)] = np.nan
    return Forecast(median, lower, upper, chances)


task_model = Predictor(forecast)  # reads everything: a kind of task is judged by runs of any age


def _band(level: Floats, paths: Floats) -> tuple[Floats, Floats, Floats]:
    """Lower, median and upper."""
    ranked = np.sort(paths)
    low, high = (ranked[..., int((0.5 + doubt) * PATHS)] for doubt in (-DOUBT, DOUBT))
    median = np.minimum(np.maximum(level, low), high)
    # Whole cores make many paths tie with a percentile, so that less than a tenth lie beyond it.
    # The other bound then comes in, to keep the band near four paths in five.
    tail = round(PATHS / 10)
    below = (ranked < ranked[..., tail, None]).sum(axis=2, keepdims=True)
    above = (ranked > ranked[..., -1 - tail, None]).sum(axis=2, keepdims=True)
    lower, upper = (
        np.take_along_axis(ranked, place, axis=2)[..., 0]
        for place in (2 * tail - above, -1 - 2 * tail + below)
    )
    return lower, median, upper


def _study(past: Past, row: int, tasks: Tasks, steps: int) -> _Host:
    values, step, cpus = past.values[row], past.step, past.cpus[row]
    values = values[np.isfinite(values).argmax() :]
    runs = Runs(tasks, past.origin)
    ends = np.arange(past.last_index + 1.0 - len(values), past.last_index + 1) * step - past.origin
    ends[-1] = 0
    response = study_response(runs, values, ends, cpus, step, steps)
    level = response.of(np.full(steps, response.demand * runs.cores[runs.running].sum()))

    on_schedule, schedules = find_schedules(runs)
    watched = min(len(values) * step, past.origin - tasks.seen.min(initial=past.origin))
    has_room = ROOM[0] > CROWDING * (values[-USUAL:] < level[-1] - 1e-3).mean()
    new = has_room * arrivals(runs, ~on_schedule, watched, step, steps)
    schedules = schedules and schedules.with_queues(runs, values, ends, step, cpus)
    return _Host(row, runs, response, level, on_schedule, schedules, new)


def _futures(past: Past, host: _Host, followed: Floats) -> tuple[Floats, Floats, Floats]:
    """The signal at each step if no task starts or ends, and steps x paths of what it may be.

    The second paths are of the highest that it may be at any time since the step before.
    """
    response, level, schedules, step = host.response, host.level, host.schedules, past.step
    others = response.demand * followed + host.arrivals

    def signal(cores: Floats | float = 0.0, waiting: Floats | float = 0.0) -> Floats:
        paths = response.noise + response.of(others + cores, waiting)
        return np.asarray(paths.round(DECIMALS).clip(*past.ranges[host.row]))

    if schedules is None:
        paths = signal()
        return level.round(DECIMALS), paths, paths
    ahead = step * np.arange(1.0, len(level) + 1)
    paths = peaks = signal(*schedules.paths(ahead, step))
    # The steps ahead move with the origin. A warning must not lapse while two of them share a job.
    if ((busiest := schedules.busiest_ends(ahead, step)) != ahead).any():
        peaks = np.maximum(paths, signal(*schedules.paths(busiest, step)))
    return level.round(DECIMALS), paths, peaks
