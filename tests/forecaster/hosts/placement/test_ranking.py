import math
from dataclasses import replace

import numpy as np
import pytest

from loadseer.hosts.host import Conditions
from loadseer.hosts.placement import ranking as reserving
from loadseer.hosts.placement.filters import hints
from loadseer.hosts.placement.ranking import Reservation, Reservations, rank
from loadseer.hosts.placement.request import JobRequest
from loadseer.series.intervals import Intervals
from loadseer.series.tasks import Kinds, TaskKind
from loadseer_common.errors import UserError
from tests.builders import DAY, NOW, STEP, config, history, tasks

CONFIG = config(predictor="last", compare=[])
GIB = 2**30
TEN_MINUTES = JobRequest(cpus=1, seconds=600)


def host(name, queue, upper=None, cpus=2, before=(0,) * 20, **details):
    """One whose run queue is forecast to be `queue`: a level, or a value for each step."""
    past = history([0] * 20, name, run_queue=before, cpus=cpus, **details)
    (outlook,) = CONFIG.forecaster().outlook([past], NOW).hosts
    band = np.zeros((3, 13))
    band[1, 1:], band[2, 1:] = queue, queue if upper is None else upper
    signal = replace(outlook.series["run_queue"], band=band)
    return replace(outlook, series={**outlook.series, "run_queue": signal})


def names(choices):
    return [choice.outlook.history.host.instance for choice in choices]


def test_the_host_that_is_about_to_clear_beats_the_one_that_is_about_to_fill():
    hosts = [host("filling", [0] + [7] * 11), host("clearing", [3] + [0] * 11, upper=3)]
    clearing, filling = choices = rank(hosts, TEN_MINUTES, NOW)
    assert names(choices) == ["clearing", "filling"]
    assert clearing.seconds == 300 + 450  # 150 s of work at half speed, the rest at full
    assert clearing.pessimistic_seconds == 1200
    assert filling.seconds == 300 + 4 * 300
    assert names(rank(hosts, JobRequest(1, 200), NOW)) == ["filling", "clearing"]


def test_the_part_of_a_forecast_that_has_passed_is_skipped():
    hosts = [host("a", [3] + [0] * 10 + [3])]
    (choice,) = rank(hosts, TEN_MINUTES, NOW + 200)
    assert choice.seconds == 100 + 550


def hours(hosts, work):
    return [one.seconds / 3600 for one in rank(hosts, JobRequest(1, 3600 * work), NOW)]


def test_a_backup_at_the_end_of_the_forecast_is_not_taken_to_last_all_day():
    day = [0] * 11 + [4] * 9 + [0] * (DAY - 20)  # from minute 55 to minute 100
    nightly = host("a", day[:12], before=day * 8)
    # It costs 45 x 0.6 = 27 minutes, and the job ends before the next.
    assert hours([nightly], 20) == pytest.approx([20 + 27 / 60], abs=0.1)
    assert hours([nightly], 240) == pytest.approx([240 + 11 * 27 / 60], rel=0.01)
    assert hours([host("new", day[:12])], 24) == pytest.approx([24.05])


def test_past_the_horizon_a_job_meets_the_load_of_those_hours():
    day = [0] * 108 + [3] * 96 + [0] * 84  # half speed from 09:00 to 17:00
    office = [host("a", 0, before=day * 3)]
    assert [hours(office, work)[0] for work in (9, 11, 15)] == [9, 13, 19]
    # The same host, once its history says otherwise.
    assert hours([host("a", 0, before=[0] * 3 * DAY)], 11) == [11]


def test_a_weekly_job_is_usual_and_one_bad_day_is_not():
    week, quiet = [0] * 12 + [3] * (DAY - 12) + [0] * 6 * DAY, [0] * 7 * DAY
    assert hours([host("weekly", 0, before=week * 2)], 5) == [9]
    (once,) = rank([host("once", 0, before=quiet + week)], JobRequest(1, 5 * 3600), NOW)
    assert (once.seconds, once.pessimistic_seconds) == (5 * 3600, 9 * 3600)
    repairs = Intervals.of(NOW - 7 * 86400, NOW - 6 * 86400)
    assert hours([host("repaired", 0, before=week * 2, ignored=repairs)], 5) == [5]


def test_an_overload_with_no_end_in_sight_does_not_stop_at_the_horizon():
    stuck = host("stuck", 199, before=[0] * 3 * DAY)
    steady = host("steady", 3, before=[3] * 3 * DAY)
    assert names(rank([stuck, steady], JobRequest(1, 3600), NOW)) == ["steady", "stuck"]
    assert 25 < hours([stuck], 24)[0] < 27


def shared(*runs, runnable, fair_cpus, **details):
    """64 CPUs, where each user has a scheduling group. A run is a user and the cores it gets."""
    now = Conditions(runnable=runnable, fair_cpus=fair_cpus, own_group=1)
    found = tasks(*((str(n), -1, None, cores) for n, (_, cores) in enumerate(runs)))
    kinds = Kinds(TaskKind(runs[int(kind.name)][0], "sim") for kind in found.kinds)
    return host(
        "a", runnable, cpus=64, conditions=now, tasks=replace(found, kinds=kinds), **details
    )


def slowdown(host, user, cpus=32, reservations=()):
    return rank([host], JobRequest(cpus, 60, user=user), NOW, reservations)[0].seconds / 60


def test_a_job_shares_its_users_cpus_with_that_users_other_threads():
    by_tasks = shared(("ada", 64), runnable=200, fair_cpus=32)
    by_short_processes = shared(runnable=200, fair_cpus=32, user_cpus={"ada": 64})
    for crowded in (by_tasks, by_short_processes):
        assert [slowdown(crowded, user) for user in ("", "bob", "ada")] == [1, 1, 232 / 64]


def test_each_of_several_users_is_counted_with_their_own_threads():
    # Ada and Bob get 31 CPUs each, and Cy 2. A newcomer would get a third of 62.
    runs = [("ada", 31 / 200)] * 200 + [("bob", 31 / 40)] * 40 + [("cy", 2)]
    crowded = shared(*runs, runnable=242, fair_cpus=62 / 3, user_cpus={"left": 9})
    found = [slowdown(crowded, user) for user in ("ada", "bob", "cy", "left")]
    assert found == pytest.approx([232 / 31, 72 / 31, 34 / (64 / 3), 32 / (62 / 3)], rel=0.02)


def test_a_reservation_joins_its_users_share():
    crowded = shared(("ada", 64), runnable=200, fair_cpus=32)
    held = [Reservation(("a", ()), 32, NOW + 3600, NOW + 360, user="bob")]
    assert slowdown(crowded, "bob", reservations=held) >= 2


def memory(name, available, total=512, queue=0, **more):
    now = Conditions(memory_total=total * GIB, memory_available=available * GIB, **more)
    return host(name, queue, conditions=now)


def reasons(hosts, job=TEN_MINUTES):
    choices = rank(hosts, job, NOW)
    return dict(zip(names(choices), (one.reason for one in choices), strict=True))


def test_a_host_without_memory_goes_last_and_is_not_trusted():
    hosts = [
        memory("full", 0.2, memory_stall=0.6),
        memory("full, without pressure", 0.2),
        memory("thrashing its cache", 30, memory_stall=0.6),
        memory("small", 0.2, total=1, queue=5),
        memory("one cgroup at its limit", 400, queue=6, memory_stall=0.6),
    ]
    assert list(reasons(hosts).values()) == [None, None, *["no_memory"] * 3]
    assert [one.qos_trusted for one in hosts] == [False, False, False, None, None]


def test_memory_that_is_asked_for_must_be_known_to_be_there_and_is_reserved():
    hosts = [memory("a", 100), memory("b", 64, queue=9), memory("c", 63), host("unknown", 0)]
    job, reservations = JobRequest(0.1, 600, memory=64 * GIB), Reservations()
    assert reasons(hosts, job) == {"a": None, "b": None, "c": "no_memory", "unknown": "no_memory"}
    taken = [reservations.reserve(hosts, job, NOW, 360)[1] for _ in range(3)]
    assert [one and one.host[0] for one in taken] == ["a", "b", None]
    (last,) = rank(hosts[1:2], TEN_MINUTES, NOW, reservations.held(NOW))
    assert (last.reason, last.spare_memory) == ("no_memory", 0)


def test_a_host_is_down_for_as_long_as_prometheus_says_so():
    long_ago = NOW - 4 * STEP
    hosts = [
        host("just failed", 0, reach="failing"),
        host("just vanished", 0, reach="silent"),
        host("failing", 0, reach="failing", end=long_ago),
        host("vanished", 0, reach="silent", end=long_ago),
    ]
    found = reasons(hosts)
    assert (found["vanished"], list(found.values())) == ("stale", ["stale", *["down"] * 3])


@pytest.mark.parametrize("name", ["N1.example.org:9100", "n1.example.org", "n1", "n1:9100"])
def test_a_host_is_excluded_by_any_of_its_names(name):
    hosts = [host("n1.example.org:9100", 0), host("n10.example.org:9100", 0)]
    assert names(rank(hosts, JobRequest(1, 600, excluded=(name,)), NOW)) == ["n10.example.org:9100"]


@pytest.mark.parametrize(
    ("typed", "gone"),
    [
        ("n01.example.org", ["n01:9100"]),
        ("n01.example.org:9100", ["n01:9100"]),
        ("n[01,03-09]", ["n01:9100", "n03.east.org:9100"]),
        ("n[01-02].example.org [::1]:9100", ["n01:9100", "n02:9100", "[::1]:9100"]),
        ("n03.west.org, n01:9101, 10.0.0.2, n[1-3]", []),
    ],
)
def test_hosts_are_excluded_by_their_long_names_and_by_slurms_lists(typed, gone):
    everyone = ["n01:9100", "n02:9100", "n03.east.org:9100", "10.0.0.1:9100", "[::1]:9100"]
    hosts = [host(name, 0) for name in everyone]
    job = JobRequest.from_query({"duration": "1h", "exclude": typed})
    assert set(everyone) - set(names(rank(hosts, job, NOW))) == set(gone)
    assert len(list(hints(hosts, job))) == (0 if gone else 4)


@pytest.mark.parametrize("typed", ["n[1-999999999]", "n" + "[1]" * 101])
def test_a_list_too_long_to_exclude_in_full_is_refused(typed):
    with pytest.raises(UserError, match="exclude: give at most"):
        JobRequest.from_query({"duration": "1h", "exclude": typed})


def test_a_wide_job_needs_a_wide_host_and_ties_go_to_the_roomiest():
    hosts = [host("small", 0, cpus=2), host("busy", 12, cpus=16), host("big", 1, cpus=8)]
    assert [choice.seconds for choice in rank(hosts, JobRequest(8, 600), NOW)] == [
        675,
        750,
        2400,
    ]
    assert names(rank(hosts, TEN_MINUTES, NOW)) == ["big", "busy", "small"]


def test_niced_load_is_no_reason_to_avoid_a_host():
    niced = Conditions(runnable=8, fair_share=1, fair_cpus=1.9, own_group=1)
    choices = rank([host("a", 2), host("b", 8, conditions=niced)], TEN_MINUTES, NOW)
    assert (names(choices), [one.seconds for one in choices]) == (["b", "a"], [600, 900])


def test_unfit_hosts_go_last_with_the_reason():
    hosts = [
        host("uncounted", 0, cpus=math.nan),
        host("silent", 0, end=NOW - 4 * STEP),
        host("thrashing", 0, conditions=Conditions(swapped_pages=5000)),
        host("crowded", 50, conditions=Conditions(swapped_pages=1)),
    ]
    choices = rank(hosts, TEN_MINUTES, NOW)
    assert names(choices) == ["crowded", "thrashing", "silent", "uncounted"]
    assert [choice.reason for choice in choices] == [None, "swapping", "stale", "unknown_cpus"]
    assert math.isnan(choices[-1].seconds)
    # Even where no later cycle has come to say so.
    assert rank(hosts[3:], TEN_MINUTES, NOW + 4 * STEP)[0].reason == "stale"


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"team": "data"}, ["a"]),
        ({"team": ""}, ["b"]),
        ({"host_cluster": "east", "cluster": "east"}, ["a"]),
        ({"instance": "b"}, ["b"]),
        ({"team": "data", "instance": "b"}, []),
    ],
)
def test_labels_filter(labels, expected):
    details = {"labels": {"team": "data", "cluster": "east"}, "identity": (("cluster", "east"),)}
    hosts = [host("a", 0, **details), host("b", 0)]
    assert names(rank(hosts, JobRequest(1, 600, labels), NOW)) == expected


@pytest.mark.parametrize("now", [Conditions(), Conditions(runnable=0, fair_cpus=4, own_group=1)])
def test_a_burst_spreads_by_room_and_its_reservations_expire(now):
    queues = {"a": 0, "b": 2}
    hosts = [host(k, v, cpus=4, before=[v] * DAY, conditions=now) for k, v in queues.items()]
    reservations = Reservations()
    taken = [
        reservations.reserve(hosts, JobRequest(1, 3600), NOW, STEP + 60)[1].host[0]
        for _ in range(20)
    ]
    assert (taken[:2], taken.count("a"), taken.count("b")) == (["a", "a"], 11, 9)
    assert len(reservations.held(NOW + 359)) == 20
    assert reservations.held(NOW + 360) == reservations.held(NOW - 86400) == []


def test_a_short_job_frees_its_host_when_it_ends():
    reservations = Reservations()
    assert (
        reservations.reserve([host("a", 0)], JobRequest(1, 30), NOW, STEP + 60)[1].expiry
        == NOW + 30
    )


def test_an_unfit_host_is_not_reserved_and_the_number_held_is_bounded(monkeypatch):
    monkeypatch.setattr(reserving, "MAX_RESERVATIONS", 2)
    reservations = Reservations()
    assert (
        reservations.reserve([host("a", 0, cpus=math.nan)], TEN_MINUTES, NOW, STEP + 60)[1] is None
    )
    taken = [reservations.reserve([host("a", 0)], TEN_MINUTES, NOW, STEP + 60)[1] for _ in range(3)]
    assert [one is not None for one in taken] == [True, True, False]
