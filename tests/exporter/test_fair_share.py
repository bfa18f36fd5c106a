"""The fair share on fixture /proc and cgroup trees. Expected values are worked out by hand."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadseer_exporter import names
from loadseer_exporter.scheduling.shares import Claim, Group, newcomers_cpus
from loadseer_exporter.scheduling.threads import AwakeThreads
from loadseer_exporter.sources.fair_share import FairShare
from tests.exporter.fake_proc import Scrape, stat_text
from tests.programs import eventually

FIFO, IDLE = 1, 5


class Machine:
    """Two CPUs, with neither autogroups nor cgroups until a test adds them."""

    def __init__(self, proc, version):
        self.proc, self.version = proc, version
        self._pids = itertools.count(100)
        self._runnable = 0

    def autogroups(self, enabled=True):
        self.proc.write("sys/kernel/sched_autogroup_enabled", f"{enabled:d}\n")

    def cgroup(self, path, weight=1, quota=None, idle=False):
        if self.version == 1:
            path = f"cpu,cpuacct/{path}"
            files = {
                "cpu.shares": round(1024 * weight),
                "cpu.cfs_quota_us": round(quota * 50_000) if quota else -1,
                "cpu.cfs_period_us": 50_000,
            }
        else:
            limit = round(quota * 50_000) if quota else "max"
            files = {"cpu.weight": round(100 * weight), "cpu.max": f"{limit} 50000"}
        for name, value in {**files, "cpu.idle": int(idle)}.items():
            self.proc.write(f"../sys/fs/cgroup/{path}/{name}", f"{value}\n")

    def run(self, threads, nice=0, policy=0, cgroup="", session=1, session_nice=0, state="R"):
        """A process whose main thread sleeps."""
        pid = next(self._pids)
        membership = f"0::/{cgroup}\n"
        if self.version == 1:
            membership = f"5:cpuset:/other\n4:cpu,cpuacct:/{cgroup}\n0::/other\n"
        self.proc.write(f"{pid}/autogroup", f"/autogroup-{session} nice {session_nice}\n")
        for number, its_state in enumerate(["S", *state * threads]):
            fields = [its_state, *[0] * 15, nice, *[0] * 21, policy, *[0] * 11]
            self.proc.write(f"{pid}/task/{number}/stat", f"1 (a) R () {' '.join(map(str, fields))}")
            self.proc.write(f"{pid}/task/{number}/cgroup", membership)
        self.count(threads * (state == "R"))

    def count(self, more):
        self._runnable += more
        self.proc.write("loadavg", f"0.00 0.00 0.00 {self._runnable + 1}/138 6542\n")

    def scrape(self):
        source = FairShare(self.proc.path)
        source.sample()
        return Scrape.of(source)

    def has(self, cpus):
        scrape = self.scrape()
        assert scrape.value(names.FAIR_CPUS) == pytest.approx(cpus, rel=0.01)
        assert scrape.value(names.FAIR_SHARE) == pytest.approx(min(cpus, 1), rel=0.01)


@pytest.fixture
def plain(proc):
    return Machine(proc, 2)


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def machine(proc, request):
    return Machine(proc, request.param)


@pytest.mark.parametrize(
    ("load", "cpus"),
    [
        ({"threads": 0}, 2),
        ({"threads": 1}, 1),
        ({"threads": 4}, 2 / 5),
        ({"threads": 10, "state": "D"}, 2),
        # The kernel's weights for nice 19, 5 and -5 are 15, 335 and 3121, against 1024.
        ({"threads": 4, "nice": 19}, 2 * 1024 / (1024 + 4 * 15)),
        ({"threads": 4, "nice": 5}, 2 * 1024 / (1024 + 4 * 335)),
        ({"threads": 4, "nice": -5}, 2 * 1024 / (1024 + 4 * 3121)),
        ({"threads": 1, "nice": -20}, 1),  # however heavy, a thread uses one CPU
        ({"threads": 4, "policy": IDLE}, 2 * 1024 / (1024 + 4 * 3)),
    ],
)
def test_without_groups_threads_share_by_weight(plain, load, cpus):
    plain.run(**load)
    plain.has(cpus)
    assert plain.scrape().value(names.LOGIN_OWN_GROUP) == 0


def test_a_real_time_thread_takes_a_whole_cpu_first(plain):
    plain.run(1, policy=FIFO)
    plain.run(3)
    plain.has(1 / 4)


def test_cpus_are_those_online(plain):
    plain.proc.write("stat", stat_text({number: {} for number in (0, 1, 8, 9)}))
    plain.run(7)
    plain.has(4 / 8)


def test_a_session_counts_once_and_only_while_autogroups_are_on(plain):
    plain.run(4, session=1)
    plain.run(4, session=2, nice=19)  # nice only counts inside the session
    plain.autogroups()
    plain.has(2 / 3)
    assert plain.scrape().value(names.LOGIN_OWN_GROUP) == 1
    plain.autogroups(False)
    plain.has(2 / (5 + 4 * 15 / 1024))


def test_a_session_has_a_nice_value_of_its_own(plain):
    plain.autogroups()
    plain.run(4, session_nice=5)
    plain.has(2 * 1024 / (1024 + 335))


def test_threads_that_proc_does_not_show_count_as_ordinary(plain):
    plain.autogroups()
    plain.run(4)
    plain.count(2)
    plain.has(2 / 4)


def test_the_kernels_count_adds_nothing_where_every_thread_can_be_read(plain):
    plain.proc.write("2/stat", "2 (kthreadd) S 0 0")
    plain.proc.write("2/task/2/cgroup", "")
    plain.proc.write("1/task/1/cgroup", "")
    plain.count(5)  # since Linux 6.12, it holds some threads that have just gone to sleep
    plain.has(2)
    plain.proc.write("77/stat", "")  # a process that exits between the listing and the read
    plain.has(1)


@pytest.mark.parametrize(("sleeps", "appetite"), [(0, 1), (5, 1), (900, 0.1)])
def test_a_thread_that_keeps_going_to_sleep_wants_only_what_it_uses(proc, sleeps, appetite):
    threads = AwakeThreads(proc.path)
    for second in (0, 1):
        fields = ["R", *[0] * 10, 10 * second, *[0] * 38]
        proc.write("9/task/9/stat", f"9 (writer) {' '.join(map(str, fields))}")
        counts = f"voluntary_ctxt_switches:\t{sleeps * second}\nnonvoluntary_ctxt_switches:\t7\n"
        proc.write("9/task/9/status", f"Name:\twriter\n{counts}")
        (thread,) = threads.look(second).threads
    assert thread.appetite == pytest.approx(appetite)


def test_a_cgroup_counts_by_its_weight_and_overrides_autogroups(machine):
    machine.autogroups()
    machine.cgroup("batch", weight=3)
    machine.run(4, cgroup="batch", session=1)
    machine.run(4, cgroup="batch", session=2)
    machine.has(2 / 4)


def test_a_cgroup_without_the_cpu_controller_is_no_group(plain):
    plain.proc.write("../sys/fs/cgroup/batch/cgroup.procs", "")
    plain.run(4, cgroup="batch")
    plain.has(2 / 5)


def test_what_a_quota_or_idleness_keeps_from_a_rival_is_ours(machine):
    machine.cgroup("batch", weight=50)
    machine.cgroup("batch/job:1", quota=0.5)
    machine.run(8, cgroup="batch/job:1")
    machine.has(1.5)
    machine.cgroup("batch", idle=True)
    machine.has(2 * 1024 / 1027)


def test_a_login_shares_with_services_first_and_then_with_other_users(machine):
    for path in (
        "system.slice",
        "user.slice",
        "user.slice/user-7.slice",
        "user.slice/user-8.slice",
    ):
        machine.cgroup(path)
        machine.run(0 if path == "user.slice" else 6, cgroup=f"{path}/a.scope")
    machine.has(2 / 2 / 3)
    scrape = machine.scrape()
    assert (scrape.value(names.LOGIN_OWN_GROUP), scrape.value(names.LOGIN_QUOTA)) == (1, None)


def test_where_users_have_no_groups_a_login_shares_with_each_of_their_threads(machine):
    machine.autogroups()
    machine.cgroup("user.slice")
    machine.run(7, cgroup="user.slice/user-7.slice")
    machine.has(2 / 8)
    assert machine.scrape().value(names.LOGIN_OWN_GROUP) == 0


def test_a_login_gets_the_quota_that_users_have(machine):
    machine.cgroup("user.slice", quota=1.5)
    machine.cgroup("user.slice/user-0.slice")
    machine.has(1.5)
    machine.cgroup("user.slice/user-7.slice", quota=0.25)
    machine.has(0.25)
    assert machine.scrape().value(names.LOGIN_QUOTA) == 0.25


def test_inside_a_container_its_quota_is_shared(machine):
    machine.autogroups()
    machine.cgroup("", quota=0.5)
    machine.run(4)
    machine.has(0.5 / 5)


def test_the_root_of_cgroup_v1_is_no_group(proc):
    machine = Machine(proc, 1)
    machine.autogroups()
    machine.cgroup("")
    machine.run(4)
    machine.has(1)


GROUPS = st.sampled_from([Group("a", 0.2), Group("b", 1, 1.5), Group("c", 30)])
LINEAGES = st.lists(GROUPS, max_size=3).map(tuple)
CLAIMS = st.builds(Claim, LINEAGES, st.floats(0.003, 90), st.floats(0.01, 1))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.integers(1, 16), st.lists(CLAIMS, min_size=1, max_size=12))
def test_one_more_rival_never_helps_and_an_idle_cpu_is_always_ours(cpus, claims):
    got = newcomers_cpus(cpus, claims)
    assert max(cpus - len(claims), 0) - 1e-9 <= got <= newcomers_cpus(cpus, claims[1:]) + 1e-9


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the kernel's /proc")
def test_a_real_thread_is_found_with_its_weight_once_it_wakes():
    threads = AwakeThreads(Path("/proc"))
    program = "import sys; sys.stdin.readline()\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as child:

        def weights():
            return [
                one.weight
                for one in threads.look(time.monotonic()).threads
                if one.pid == str(child.pid)
            ]

        try:
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            eventually(lambda: not weights())
            child.stdin.close()
            assert eventually(weights) == [pytest.approx(15 / 1024, rel=0.02)]
        finally:
            child.kill()
    assert not weights()
