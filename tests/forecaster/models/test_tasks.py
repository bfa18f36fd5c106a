from dataclasses import replace

import numpy as np
import pytest

from benchmarks.between_steps import HOURLY, DailyJob, lowest_chances
from loadseer.models.tasks import task_model, time_left
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from tests.builders import past_from

NOW = 1_700_006_400.0  # on the grid of every step used here
HOUR = 3600


def tasks_of(runs):
    """From (user, name, start, duration, cores), with starts relative to now."""
    runs = sorted(runs, key=lambda run: run[2])
    kinds = Kinds(dict.fromkeys(TaskKind(*run[:2]) for run in runs))
    kind = np.array([kinds.index(TaskKind(*run[:2])) for run in runs], int)
    start, duration, cores = np.array([run[2:] for run in runs], float).reshape(-1, 3).T
    tasks = Tasks(
        kinds, kind, NOW + start, NOW + start, NOW + start + duration, cores, cores * duration
    )
    return tasks.between(-np.inf, NOW)


def cores_in_use(runs, edges):
    load = np.zeros(len(edges) - 1)
    for _, _, start, duration, cores in runs:
        load += cores * np.diff(np.clip(edges, start, start + duration))
    return load / np.diff(edges)


def past_with(
    runs, step=300, depth=600, *, signal=lambda load: load, cpus=np.nan, threshold=np.nan
):
    values = signal(cores_in_use(runs, np.arange(-depth, 1) * step)).astype(np.float32)
    return past_from(values[None], NOW, step, threshold, cpus, (tasks_of(runs),))


def sixth_run(step, cores=4):
    """A program that took about 10 steps five times, at odd hours, and began 4.5 steps ago."""
    starts = (-410, -300, -257, -140, -61, -4.5)
    durations = (10.1, 9.8, 10, 10.2, 9.9, 10)
    return [
        ("ann", "fit", s * step, d * step, cores) for s, d in zip(starts, durations, strict=True)
    ]


def busy_host(seed, step=300, count=300):
    rng = np.random.default_rng(seed)
    return [
        (
            f"u{rng.integers(5)}",
            f"p{rng.integers(4)}",
            -rng.uniform(0, 600 * step),
            step * rng.lognormal(1, 2),
            rng.uniform(0, 4),
        )
        for _ in range(count)
    ]


@pytest.mark.parametrize("step", [1, 5, 60, 300, HOUR])
@pytest.mark.parametrize("cores", [0.4, 64])
def test_a_sixth_run_ends_on_time(step, cores):
    median = task_model(past_with(sixth_run(step, cores), step), 12).median[0]
    assert median[:5] == pytest.approx(cores)
    assert median[6:] == pytest.approx(0)


@pytest.mark.parametrize("step", [1, 60, HOUR])
def test_time_left_of_a_sixth_run(step):
    left = time_left(tasks_of(sixth_run(step)), NOW)
    assert (left.run.tolist(), left.past_runs.tolist()) == ([5], [5])
    assert left.median[0] == pytest.approx(5.5 * step, rel=0.15)
    assert left.median[0] < left.upper[0]


def test_time_left_without_running_tasks():
    assert len(time_left(tasks_of([]), NOW).median) == 0
    assert len(time_left(tasks_of(sixth_run(60)[:5]), NOW).median) == 0


def test_an_old_task_without_like_runs_stays():
    runs = [("ann", "train", -30 * HOUR, np.inf, 8)]
    assert task_model(past_with(runs), 12).median == pytest.approx(8)
    left = time_left(tasks_of(runs), NOW)
    assert left.median[0] > 3 * HOUR
    assert left.past_runs[0] == 0


def test_the_level_is_that_of_now_and_not_the_last_mean():
    past = past_with(
        [("ann", "train", -30 * HOUR, 30 * HOUR - 60, 10), ("bo", "db", -40 * HOUR, np.inf, 2)]
    )
    assert past.values[0, -1] == 10
    assert task_model(past, 3).median == pytest.approx(2)


def test_a_limit_that_stopped_other_users_stops_a_newcomer():
    runs = [(f"u{n}", "job", -(6 + n * 1.37) * HOUR, 4 * HOUR + n, 1) for n in range(30)]
    left = time_left(tasks_of([*runs, ("new", "job", -3.5 * HOUR, np.inf, 1)]), NOW)
    assert left.median[0] == pytest.approx(HOUR / 2, rel=0.2)


def test_a_chain_of_jobs_keeps_its_cores():
    durations = np.random.default_rng(0).uniform(900, 1500, 40)
    starts = np.cumsum(durations + 2) - durations - 2
    runs = [
        ("ann", "step", s - starts[-1] - 800, d, 16) for s, d in zip(starts, durations, strict=True)
    ]
    assert time_left(tasks_of(runs), NOW).median[0] < 700
    assert task_model(past_with(runs), 8).median == pytest.approx(16)


@pytest.mark.parametrize("copies", [1, 4])
def test_an_hourly_job_returns(copies):
    runs = [
        ("root", "backup", 1200 - n * HOUR + 0.1 * c, 600, 3)
        for n in range(1, 9)
        for c in range(copies)
    ]
    forecast = task_model(past_with(runs, threshold=2), 12)
    assert forecast.median[0] == pytest.approx(
        copies * np.array([0] * 4 + [3, 3] + [0] * 6), abs=0.05
    )
    assert forecast.chance_above[0, 3] < 0.1
    assert forecast.chance_above[0, 4] > 0.8


def test_a_schedule_that_missed_its_turn_is_dropped():
    runs = [("root", "backup", 1200 - n * HOUR, 600, 3) for n in range(2, 9)]
    assert task_model(past_with(runs), 12).median == pytest.approx(0)


def test_load_that_no_task_explains_stays_with_its_spread():
    noise = np.random.default_rng(0).normal(3, 0.5, 600)
    forecast = task_model(past_with(sixth_run(300), signal=lambda load: load + noise), 12)
    assert forecast.median[0, :4] == pytest.approx(7, abs=0.5)
    assert forecast.median[0, 7:] == pytest.approx(3, abs=0.5)
    assert (forecast.upper - forecast.lower)[0, 0] == pytest.approx(2 * 1.28 * 0.5, rel=0.35)


def test_on_a_crowded_host_a_task_takes_its_waiting_threads_with_it():
    past = past_with(sixth_run(300, cores=4), signal=lambda load: 4 * load, cpus=4)
    median = task_model(past, 12).median[0]
    assert median[:5] == pytest.approx(16)
    assert median[7:] == pytest.approx(0)


@pytest.mark.parametrize("age", [100, 200, 299])
def test_a_host_that_filled_up_within_the_last_step_has_its_whole_queue(age):
    past = past_with([("ann", "fit", -age, np.inf, 4)], signal=lambda load: 4 * load, cpus=4)
    assert task_model(past, 12).median[0, 0] == pytest.approx(16)


def test_a_scheduled_job_that_fills_the_host_brings_its_queue():
    runs = [("ann", "index", 1200 - n * 3 * HOUR, 2400, 4) for n in range(1, 15)]
    past = past_with(runs, signal=lambda load: 3 * load, cpus=4, threshold=6)
    forecast = task_model(past, 12)
    assert forecast.median[0] == pytest.approx([0] * 4 + [12] * 8)
    assert forecast.chance_above[0, 3] < 0.5 < forecast.chance_above[0, 4]


def test_a_scheduled_job_that_fills_no_whole_step_brings_its_queue_too():
    # Twelve threads on four CPUs, for the last and the first 20 minutes of two hours.
    runs = [("ann", "index", 2400 - n * 24 * HOUR, 2400, 4) for n in range(1, 9)]
    past = past_with(runs, HOUR, signal=lambda load: 3 * load, cpus=4, threshold=6)
    forecast = task_model(past, 3)
    assert forecast.median[0] == pytest.approx([4, 4, 0])
    # The hour that ends with the job has a mean of 8, and `serve` will then call it overloaded.
    assert forecast.chance_above[0, 0] < 0.5 < forecast.chance_above[0, 1]


@pytest.mark.parametrize("job", [DailyJob(horizon="30m"), HOURLY._replace(horizon="2h")])
def test_a_scheduled_job_keeps_its_warning_between_steps(job):
    assert (lowest_chances(job._replace(is_watched=True), task_model) > 0.5).all()


def test_load1_follows_a_task_with_the_kernels_lag():
    def load1(cores):
        seconds, average = np.repeat(cores, 20), [0.0]
        for value in seconds:
            average.append(average[-1] + (value - average[-1]) * (1 - np.exp(-1 / 60)))
        return np.reshape(average[1:], (-1, 20)).mean(axis=1)

    runs = sixth_run(20)
    actual = load1(cores_in_use(runs, np.arange(-600, 13) * 20))[-12:]
    assert task_model(past_with(runs, 20, signal=load1), 12).median[0] == pytest.approx(
        actual, abs=0.4
    )


def test_an_origin_inside_a_step():
    runs = [("ann", "train", -30 * HOUR, 30 * HOUR - 200, 6), ("bo", "db", -40 * HOUR, np.inf, 2)]
    earlier = cores_in_use(runs, np.arange(-599, 1) * 300 - 100)
    values = np.r_[earlier, cores_in_use(runs, np.array([-300, 0]))]
    tasks = tasks_of([(*run[:2], run[2] + 100, *run[3:]) for run in runs[:1]] + runs[1:])
    past = replace(past_with([]), values=values[None], origin=NOW + 100, tasks=(tasks,))
    assert task_model(past, 3).median == pytest.approx(2)


def test_a_crowd_keeps_its_level():
    runs = [(f"u{n % 7}", "worker", -40 * HOUR - n, np.inf, 1 + n % 3) for n in range(3000)]
    assert task_model(past_with(runs), 2).median == pytest.approx(6000)
    assert len(time_left(tasks_of(runs), NOW).median) == 3000


def test_hosts_without_tasks():
    past = past_with([], signal=lambda load: load + 2.5, threshold=2)
    for tasks in (None, past.tasks[0]):
        forecast = task_model(replace(past, tasks=(tasks,)), 4)
        assert forecast.band == pytest.approx(2.5)
        assert forecast.chance_above == pytest.approx(1)


def test_a_load_that_equals_its_threshold_is_no_overload():
    past = past_with([("ann", "train", -60 * HOUR, np.inf, 8)], threshold=8)
    assert task_model(past, 12).chance_above == pytest.approx(0)


@pytest.mark.parametrize("seed", range(40))
def test_any_history_gives_a_sound_forecast(seed):
    rng = np.random.default_rng(seed)
    step, steps = rng.choice([1, 15, 300, HOUR]), rng.choice([1, 2, 12, 100])
    runs = busy_host(seed, step, rng.choice([0, 1, 3, 30, 600]))
    runs += [("u0", "blip", 0, 1, 1), ("u0", "blip", -5, 0, 1), ("u1", "asleep", -9, 99, 0)][
        : seed % 4
    ]
    depth = rng.choice([1, 2, 3, 600])
    gaps = np.where(rng.random(depth) < 0.3, np.nan, rng.exponential(1, depth))
    gaps[rng.integers(depth)] = 0
    past = past_with(
        runs,
        step,
        depth,
        signal=lambda load: load * rng.uniform(0, 3) + gaps,
        cpus=rng.choice([np.nan, 2, 64]),
        threshold=5,
    )
    forecast = task_model(past, steps)
    assert forecast.band.shape == (1, 3, steps)
    assert np.isfinite(forecast.band).all()
    assert (np.diff(forecast.band, axis=1, prepend=0) >= 0).all()
    assert (np.diff(forecast.chance_above, prepend=0, append=1) >= 0).all()
    left = time_left(past.tasks[0], NOW)
    assert ((left.median > 0) & (left.median <= left.upper)).all()


def test_a_host_depends_only_on_its_own_past():
    one, other = past_with(busy_host(1), threshold=30), past_with(busy_host(2))
    tasks = one.tasks[0]
    # Kinds that have not run yet, and the order in which kinds are listed, must not matter.
    kinds = Kinds([TaskKind("later", "job"), *tasks.kinds[::-1]])
    relabelled = replace(tasks, kinds=kinds, kind=len(tasks.kinds) - tasks.kind)
    values = np.pad(np.r_[other.values, one.values], ((0, 0), (50, 0)), constant_values=np.nan)
    both = past_from(values, NOW, 300, [np.nan, 30], tasks=(other.tasks[0], relabelled))
    alone, together = task_model(one, 12), task_model(both, 12)
    assert (together.band[1] == alone.band[0]).all()
    assert (together.chance_above[1] == alone.chance_above[0]).all()
    assert np.isnan(together.chance_above[0]).all()
