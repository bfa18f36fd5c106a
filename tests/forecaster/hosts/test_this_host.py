from types import SimpleNamespace

import pytest
from prometheus_client.core import GaugeMetricFamily, Metric

from loadseer.hosts import this_host
from loadseer.hosts.archive import Archive
from loadseer.hosts.state import load_archive, save_archive
from loadseer.hosts.this_host import ThisHostFeed
from loadseer_exporter import names
from tests.builders import NOW, config

TASK = dict(zip(names.TASK_LABELS, ("ada", "sim", "1f", "0"), strict=True))


class Host:
    nodename = "node7"

    def __init__(self, stored=None, **settings):
        self.load, self.task, self.user_seconds = 0, {}, {}
        self.source = ThisHostFeed(self, config(**settings).grid, stored or Archive())

    def collect(self):
        yield GaugeMetricFamily(names.LOAD1, "", self.load)
        yield GaugeMetricFamily(names.CPUS, "", 4)
        labelled = Metric("labelled", "", "gauge")
        labelled.add_sample(names.HOST_INFO, {"nodename": self.nodename}, 1)
        labelled.add_sample(names.SOURCE_UP, {"source": "tasks"}, 1)
        for name, value in self.task.items():
            labelled.add_sample(name, TASK, value)
        for user, seconds in self.user_seconds.items():
            labelled.add_sample(names.USER_CPU_SECONDS, {"user": user}, seconds)
        yield labelled

    def run(self, start, stop, load):
        self.load = load
        for time in range(start + 5, stop + 1, 5):
            self.source.sample(NOW + time)
        (history,) = self.source.poll(NOW + stop, lambda: True).histories
        return history


def test_seconds_of_samples_are_a_history():
    history = Host().run(0, 10, load=2)
    assert (history.host.instance, history.cpus, history.origin) == ("node7", 4, NOW + 10)
    assert history.load.values.tolist() == [2]


def test_a_step_is_the_mean_of_its_samples_and_the_head_is_the_step_that_ends_now():
    host = Host()
    host.run(0, 100, load=1)
    assert host.run(100, 300, load=4).load.values.tolist() == [3]
    assert host.run(300, 400, load=10).load.values.tolist() == [3, 6]
    assert host.run(400, 600, load=1).load.values.tolist() == [3, 4]


def test_the_head_spans_a_whole_step_however_long_that_is():
    host = Host(step="1h")
    host.run(0, 3600, load=1)
    history = host.run(3600, 4500, load=9)
    assert (history.origin, history.load.values.tolist()) == (NOW + 4500, [1, 3])


def test_a_restart_keeps_the_step_under_way_and_leaves_a_gap():
    host = Host()
    host.run(0, 300, load=1)
    host.run(300, 320, load=2)
    values = Host(host.source.archive()).run(900, 910, load=3).load.values
    assert values.tolist() == pytest.approx([1, 2, float("nan"), 3], nan_ok=True)


@pytest.mark.parametrize(("has_samples", "mean"), [(True, 1.15 * 17 / 55), (False, 1.15 * 22 / 60)])
def test_a_restart_within_a_step_adds_to_that_step(tmp_path, has_samples, mean):
    """A file of the first release has no samples, so its mean is taken to have held."""
    host = Host()
    host.run(0, 300, load=1)
    host.run(300, 385, load=1.15)
    stored = host.source.archive()
    for record in stored.records.values():
        record.samples = record.samples[: None if has_samples else 0]
    save_archive(tmp_path / "state.npz", stored)
    restarted = Host(load_archive(tmp_path / "state.npz"))
    assert restarted.run(410, 420, load=0).load.values[-1] > 1
    assert restarted.run(420, 600, load=0).load.values.tolist() == pytest.approx([1, mean])


@pytest.mark.parametrize(("busy_cpus", "run_queue"), [(1, 4 / 3), (4, 8)])
def test_threads_that_wait_beside_idle_cpus_are_left_out(monkeypatch, busy_cpus, run_queue):
    clock = SimpleNamespace(seconds=0, monotonic=lambda: clock.seconds)
    monkeypatch.setattr(this_host, "time", clock)

    class Waiting(Host):
        def collect(self):
            clock.seconds += 5
            yield from super().collect()
            counters = Metric("counters", "", "gauge")
            counters.add_sample(names.RUNNABLE_SECONDS, {}, 8 * clock.seconds)
            idle = (4 - busy_cpus) * clock.seconds
            counters.add_sample(names.CPU_SECONDS, {"mode": "idle"}, idle)
            yield counters

    history = Waiting().run(0, 600, load=8)
    assert history.run_queue.values.tolist() == pytest.approx([run_queue] * 2)


def test_a_renamed_host_keeps_its_history():
    host = Host()
    host.run(0, 600, load=1)
    host.nodename = "node8"
    history = host.run(600, 900, load=2)
    assert (history.host.name, history.load.values.tolist()) == ("node8", [1, 1, 2])


def test_tasks_are_followed_to_their_end():
    host = Host()
    host.task = {names.TASK_START: NOW, names.TASK_CPU_SECONDS: 9, names.TASK_CPU_RATIO: 2}
    tasks = host.run(0, 310, load=1).tasks
    assert (tasks.running.tolist(), tasks.cores.tolist()) == ([True], [2])
    host.task = {names.TASK_START: NOW, names.TASK_END: NOW + 312, names.TASK_CPU_SECONDS: 600}
    host.run(310, 320, load=0)
    host.task = {}
    tasks = host.run(320, 1000, load=0).tasks
    assert (tasks.end.tolist(), tasks.cpu_seconds.tolist()) == ([NOW + 312], [600])


def test_a_task_that_leaves_without_an_end_is_over_at_once():
    host = Host()
    host.task = {names.TASK_START: NOW, names.TASK_CPU_SECONDS: 9, names.TASK_CPU_RATIO: 1}
    host.run(0, 310, load=1)
    host.task = {}
    assert host.run(310, 320, load=1).tasks.end.round().tolist() == [NOW + 310]


def test_after_the_clock_steps_back_the_present_is_forecast_and_nothing_is_lost():
    host = Host()
    host.run(0, 1200, load=1)
    history = host.run(300, 400, load=5)
    assert history.origin == NOW + 400
    assert history.load.values.tolist() == [1, 5, 1, 1]


def test_a_clock_that_is_a_year_ahead_for_a_while_does_not_wipe_out_the_history():
    host, year = Host(), 365 * 86400
    host.run(0, 900, load=1)
    host.run(year, year + 600, load=5)
    assert host.run(900, 1200, load=2).load.values[:4].tolist() == [1, 1, 1, 2]


def test_a_users_cpus_are_the_mean_of_the_last_five_minutes(monkeypatch):
    host = Host()
    monkeypatch.setattr(this_host, "time", SimpleNamespace(monotonic=lambda: host.uptime))
    for host.uptime in range(5, 601, 5):
        host.user_seconds = {"early": min(host.uptime, 200), "steady": 2 * host.uptime}
        if host.uptime > 550:
            host.user_seconds["make"] = 3 * (host.uptime - 550)
        history = host.run(host.uptime - 5, host.uptime, load=1)
    assert history.user_cpus == {"steady": 2, "make": 0.5}
