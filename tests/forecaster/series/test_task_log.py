import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadseer.series.task_log import SIGHTING, TaskLog, TaskSeries

NAN, INF = float("nan"), float("inf")


def seen(time, start, end=NAN, cpu=0, cores=1, slot="0", name="sim"):
    sighting = np.array([(time, start, end, cpu, cores)], SIGHTING)
    return TaskLog.of_series(TaskSeries("ada", name, "1f", slot), sighting)


def spans(*logs, now):
    tasks = TaskLog.merging(logs).tasks(now)
    return list(zip(tasks.start.tolist(), tasks.end.round().tolist(), strict=True))


SIGHTINGS = [
    seen(300, 100, cpu=100, cores=0.5),
    seen(600, 100, cpu=400),
    seen(900, 100, end=700, cpu=480),
    seen(600, 550, slot="1", cpu=50),
    seen(900, 550, slot="1", cpu=350),
    seen(1800, 1700, cpu=100),
]


def test_a_run_is_its_series_plus_its_start():
    assert spans(*SIGHTINGS, now=1800) == [(100, 700), (550, 900), (1700, INF)]


def test_a_finished_run_has_its_total_and_its_mean_cores():
    tasks = TaskLog.merging(SIGHTINGS).tasks(1800)
    assert (tasks.cpu_seconds[0], tasks.cores[0]) == (480, 0.8)


def test_an_earlier_origin_sees_what_was_known_then():
    tasks = TaskLog.merging(SIGHTINGS).tasks(1800)
    then = tasks.between(0, 300)
    assert (then.end.tolist(), then.cores.tolist(), then.cpu_seconds.tolist()) == (
        [INF],
        [0.5],
        [100],
    )
    assert tasks.between(0, 900).end.tolist() == [700, INF]


def test_a_process_is_unknown_until_it_became_a_task():
    assert len(seen(900, 100).tasks(900).between(0, 600)) == 0


def test_copies_that_start_together_stay_apart():
    copies = [seen(time, 100, slot=slot) for time in (300, 600) for slot in "01"]
    assert spans(*copies, now=600) == [(100, INF)] * 2


def test_a_run_that_moves_to_another_slot_stays_one_run():
    moving = [seen(300, 100, slot="1"), seen(600, 100, slot="1"), seen(600, 100), seen(900, 100)]
    assert spans(*moving, now=900) == [(100, INF)]
    assert TaskLog.merging(moving).tasks(900).seen.tolist() == [300]


@pytest.mark.parametrize(("old", "new"), [("1", "0"), ("23", "01"), ("12", "01")])
def test_a_look_that_finds_copies_in_both_their_slots_counts_each_once(old, new):
    looks = [seen(time, 100, slot=slot) for time in (300, 600) for slot in old]
    looks += [seen(600, 100, slot=slot) for slot in new]
    assert spans(*looks, now=600) == [(100, INF)] * len(new)


def test_a_run_that_moves_does_not_take_the_end_of_the_slots_previous_run():
    looks = [seen(300, 100, slot="1"), seen(600, 100, slot="1"), seen(600, 100, end=400)]
    assert (100, INF) in spans(*looks, now=600)
    assert spans(*looks, seen(900, 100), now=900) == [(100, INF)]


def test_a_twin_that_becomes_a_task_later_is_its_own_run_by_the_next_look():
    looks = [seen(time, 100) for time in (300, 600, 900)]
    looks += [seen(time, 100, slot="1") for time in (600, 900)]
    assert spans(*looks, now=900) == [(100, INF)] * 2


def test_a_host_clock_that_is_ahead_puts_nothing_in_the_future():
    assert spans(seen(300, 350), seen(600, 350, end=640), now=600) == [(300, 600)]


def test_old_runs_go_with_their_series():
    log = TaskLog.merging([seen(300, 100, name="old"), *SIGHTINGS]).since(300, 600)
    assert [series.name for series in log.series] == ["sim", "sim"]
    assert log.readings[["run", "time"]].tolist() == [(1, 900), (2, 1800)]


def test_the_kinds_are_worked_out_again_only_when_a_series_comes():
    log = seen(300, 100, name="sim")
    later = TaskLog.merging([log, seen(600, 500, name="sim")]).since(300, 300)
    assert later.tasks(600).kinds is log.tasks(300).kinds
    tasks = TaskLog.merging([later, seen(600, 550, name="make")]).tasks(600)
    assert [tasks.kinds[kind].name for kind in tasks.kind] == ["sim", "make"]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.permutations(SIGHTINGS * 2))
def test_order_and_repeats_make_no_difference(logs):
    merged, expected = TaskLog(), TaskLog.merging(SIGHTINGS)
    for log in logs:
        merged = TaskLog.merging([merged, log])
    assert merged.runs.tobytes() == expected.runs.tobytes()
    assert merged.readings.tobytes() == expected.readings.tobytes()
