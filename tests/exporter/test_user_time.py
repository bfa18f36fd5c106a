"""CPU time by user, on trees of processes whose sums are worked out by hand."""

import pytest

from loadseer_exporter import names
from loadseer_exporter.tasks import user_time
from loadseer_exporter.tasks.processes import Process, Scan
from loadseer_exporter.tasks.user_time import Ledger, UserTotals

ADA, BOB = 64_001, 64_002


def by_user(scrape):
    counters = scrape.select(names.USER_CPU_SECONDS)
    return {one.labels["user"]: one.value for one in counters if one.value}


@pytest.fixture
def put(proc):
    def process(pid, cpu=0, inherited=0, parent=1, uid=ADA, started=1000, **more):
        proc.process(pid, "sh", started, cpu, uid=uid, parent=parent, inherited=inherited, **more)

    process(1, uid=0, parent=0, started=0)
    return process


def test_a_child_is_counted_once_whether_or_not_a_scan_saw_it(proc, put, watch):
    put(10, cpu=500, inherited=9000, started=5)
    scan = watch()
    put(11, cpu=7, parent=10)
    put(10, cpu=501, inherited=9012, started=5)
    assert by_user(scan()) == {str(ADA): 1 + 12 + 7}
    proc.exit(11)
    put(10, cpu=501, inherited=9012 + 9, started=5)
    assert by_user(scan()) == {str(ADA): 1 + 12 + 9}


def test_the_end_of_a_job_is_its_users_though_root_inherits_it(proc, put, watch):
    scan = watch()
    put(10, uid=0)
    put(11, parent=10)
    put(12, inherited=30, parent=11)
    scan()
    for pid in (10, 11, 12):
        proc.exit(pid)
    put(1, inherited=50, uid=0, parent=0, started=0)
    assert by_user(scan()) == {str(ADA): 50}


def test_an_orphan_is_not_counted_again_for_whoever_adopts_it(proc, put, watch):
    put(10, started=5)
    put(11, cpu=1, parent=10, started=5)
    put(12, cpu=80_000, parent=11, started=5)
    scan = watch()
    proc.exit(11)
    put(10, inherited=1, started=5)
    scan()
    proc.exit(12)
    put(1, inherited=80_003, uid=0, parent=0, started=0)
    assert by_user(scan()) == {str(ADA): 3}


def test_a_parent_may_inherit_a_scan_late_or_never(proc, put, watch):
    for parent in (10, 20):
        put(parent, started=5, uid=parent + 64_000)
        put(parent + 1, cpu=600, parent=parent, started=5, uid=parent + 64_000)
    scan = watch()
    proc.exit(11)
    proc.exit(21)
    scan()
    put(10, inherited=602, started=5, uid=64_010)
    scan()
    put(20, inherited=5, started=5, uid=64_020)
    assert by_user(scan()) == {"64010": 2, "64020": 5}


def test_a_child_that_ends_during_the_scan_is_counted_once():
    def scan(uptime, inherited):
        parent = Process(10, 5, "sh", 0, False, False, 1, inherited)
        return Scan({10: parent, 11: Process(11, 5, "cc", 900, False, False, 10)}, uptime, False)

    ledger = Ledger(lambda _: ADA, pids=lambda: {"10"})
    ledger.update(scan(1000, inherited=0))
    assert ledger.update(scan(1010, inherited=901)) == pytest.approx({ADA: 1})


def test_a_reused_pid_a_change_of_user_and_the_kernel(proc, put, watch):
    put(10, cpu=70, started=5)
    put(11, cpu=1, started=5, uid=0)
    scan = watch()
    put(10, cpu=2, uid=BOB)
    put(11, cpu=4, started=5)
    put(12, cpu=9, uid=0, flags=0x00200000)
    assert by_user(scan()) == {str(BOB): 2, str(ADA): 3}


def test_hidden_users_stay_hidden(put, watch):
    scan = watch(hide_users=True)
    put(10, cpu=8)
    scrape = scan()
    assert by_user(scrape) == {scrape.label_values(names.TASK_START, "user")[0]: 8}
    assert f'"{ADA}"' not in scrape.text
    assert '"root"' not in scrape.text


def test_the_series_are_bounded_and_the_idle_make_way(monkeypatch):
    monkeypatch.setattr(user_time, "MAX_USERS", 2)
    totals = UserTotals(str)
    totals.add({1: 0, 2: 5, 3: 0}, now=0)
    assert totals.seconds == {"1": 0, "2": 5}
    totals.add({3: 4, 4: 2, 5: 1}, now=10)
    assert totals.seconds == {"2": 5, "3": 4, "(others)": 3}
    totals.add({4: 2}, now=3600)
    assert totals.seconds == {"3": 4, "4": 2, "(others)": 3}
