"""Equations 4 to 7, against examples worked out on paper. Times are in steps."""

import numpy as np

from loadseer.hosts.host import past_of
from loadseer.hosts.task_ends import running_tasks
from loadseer.hosts.totals import total_of
from loadseer.models.runtime import runtime
from loadseer.models.similarity import similarity
from loadseer.series.labelled import Grid
from tests.builders import NOW, STEP, config, history, past, tasks


def earlier(name, *lengths):
    return [(name, -9000 + 200 * n, -9000 + 200 * n + length) for n, length in enumerate(lengths)]


def forecast(*runs, cpus=2):
    return runtime(past([1], tasks=tasks(*runs), cpus=cpus), 12).median[0].tolist()


def lasting(steps):
    return [1] * steps + [0] * (12 - steps)


def test_a_task_lasts_as_long_as_like_tasks_did():
    assert forecast(*earlier("sim", 7, 7), *earlier("other", 30), ("sim", -2, None)) == lasting(5)


def test_a_task_on_eight_cores_ends_when_like_tasks_did():
    # Their spread of 2 steps is 16 of CPU time, which is more than the span.
    runs = [(*run, 8) for run in [*earlier("sim", 3, 7), ("sim", -2, None)]]
    assert forecast(*runs, cpus=16) == lasting(5)
    (task,) = running_tasks(history([8], cpus=16, tasks=tasks(*runs)), config().grid, "runtime")
    assert task.expected_end == NOW + 5 * STEP


def test_runs_shorter_than_its_age_are_left_out():
    assert forecast(*earlier("sim", 9, 1, 2, 3), ("sim", -3, None)) == lasting(6)


def test_only_the_later_class_counts():
    # The cut after 3, 4, 3 has the greatest variance between classes. The later mean is 10.
    assert forecast(*earlier("sim", 3, 4, 3, 9, 11), ("sim", -2, None)) == lasting(8)


def test_only_the_newest_ten_count():
    assert forecast(*earlier("sim", 150, *[6] * 10), ("sim", -2, None)) == lasting(4)
    assert forecast(*earlier("sim", 150, *[6] * 9), ("sim", -2, None)) == lasting(12)


def test_a_standard_deviation_above_the_span_means_the_whole_span():
    assert forecast(*earlier("sim", 28, 4), ("sim", -1, None)) == lasting(3)  # it is 12
    assert forecast(*earlier("sim", 30, 4), ("sim", -1, None)) == lasting(12)  # it is 13


def test_an_unknown_task_lasts_the_whole_span():
    assert forecast(("sim", -1, None)) == lasting(12)


def test_equation_4_counts_a_task_from_80_percent_of_what_it_can_get():
    assert forecast(("a", -1, None, 0.8), ("b", -1, None, 0.79)) == [1] * 12
    five = [
        (name, -1, None, cores)
        for name, cores in zip("abcde", [0.7, 0.65, 0.63, 1, 1], strict=True)
    ]
    assert forecast(*five, cpus=4) == [4] * 12  # M = 400 / 5 x 0.8 = 64%


def test_the_regulation_on_two_cpus():
    # Four tasks have 1, 3, 4 and 6 steps of CPU time left: the load is 4 for 1 step, 3 for 2,
    # 2 for 1 and 1 for 2. Those become 1 x 4/2 = 2, 2 x 3/2 = 3, 1 and 2 steps.
    left = {"a": 1, "b": 3, "c": 4, "d": 6}
    runs = [run for name, steps in left.items() for run in earlier(name, steps + 1)]
    runs += [(name, -2, None, 0.5) for name in left]
    assert forecast(*runs) == [4, 4, 3, 3, 3, 2, 1, 1, 0, 0, 0, 0]


def test_in_a_group_a_task_competes_for_its_own_hosts_cpus_and_learns_from_every_host():
    # Four copies on 2 CPUs have 3 of 4 steps of CPU time left, which takes 6. Alone, 1 takes 1.
    crowded = tasks(("gone", -30_000, -29_000), *[("sim", -2, None, 0.5)] * 4)
    roomy = tasks(*earlier("sim", 4), ("sim", -3, None))
    members = [history([4], cpus=2, tasks=crowded), history([1], cpus=6, tasks=roomy)]
    group = past_of(
        [total_of("all", members, STEP, patience=3)], "load", NOW, Grid(STEP, 12, 25_920)
    )
    assert runtime(group, 8).median[0].tolist() == [5, 4, 4, 4, 4, 4, 0, 0]


def test_a_task_that_adds_no_load_is_expected_to_end_at_its_own_pace():
    # The first two have 4 steps of CPU time left. The third stands still.
    runs = tasks(
        *earlier("sim", 5), ("sim", -1, None), ("sim", -4, None, 0.25), ("sim", 0, None, 0)
    )
    found = running_tasks(history([1], cpus=4, tasks=runs), config().grid, "runtime")
    np.testing.assert_equal([(task.expected_end - NOW) / STEP for task in found], [4, 16, np.nan])


def test_without_tasks_it_is_similarity():
    loads = past(np.random.default_rng(0).uniform(0, 4, 50))
    assert (runtime(loads, 3).median == similarity(loads, 3).median).all()
