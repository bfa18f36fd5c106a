import logging
import os
import shutil
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from loadseer_common import __version__
from loadseer_common.errors import UserError
from loadseer_exporter import names
from loadseer_exporter.exporter import Exporter, TaskOptions
from loadseer_exporter.sources import base
from loadseer_exporter.sources.base import Supervised
from tests.exporter.fake_proc import Scrape, stat_text
from tests.programs import ROOT, assert_promtool_accepts, eventually

GOLDEN = Path(__file__).parent / "golden/busy-host.prom"
TIMINGS = (names.COLLECT_DURATION, names.RUNNABLE_SECONDS)


def sources_down(scrape):
    return [
        sample.labels["source"] for sample in scrape.select(names.SOURCE_UP) if not sample.value
    ]


def test_a_busy_host_gives_the_golden_scrape(proc, key_file):
    """Refresh with: UPDATE_GOLDEN=1 pytest tests/exporter -k golden"""
    proc.write("loadavg", "2.61 1.25 0.09 4/138 6542\n")
    cpu = {
        "user": 600,
        "nice": 5,
        "system": 70,
        "idle": 300,
        "iowait": 20,
        "softirq": 2,
        "steal": 3,
    }
    proc.write("stat", stat_text({0: cpu, 1: cpu}))
    proc.process(100, "sim", started=400, cpu=540, command=["sim", "--steps", "9"])
    proc.process(101, "sim", started=500, cpu=400, command=["sim", "--steps", "9"])
    proc.process(102, "make", started=900, cpu=10, command=["make", "-j2"], uid=0)
    with Exporter(proc.path, tasks=TaskOptions(0.1, key_file=key_file)) as exporter:
        (proc.path / "102").rename(proc.path / "gone")
        eventually(lambda: Scrape.of(exporter).select(names.TASK_END))
        text = Scrape.of(exporter).text
    lines = text.replace(__version__, "VERSION").splitlines(keepends=True)
    steady = "".join(line for line in lines if not line.startswith(TIMINGS))
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text(steady)
    assert steady == GOLDEN.read_text()
    assert_promtool_accepts(text)


def test_a_proc_that_stands_still_is_no_fault(proc, key_file, caplog):
    caplog.set_level(logging.INFO)
    proc.process(100, "sim", started=900, cpu=50)
    with Exporter(proc.path, tasks=TaskOptions(0.01, key_file=key_file)) as exporter:
        time.sleep(0.1)
        scrape = Scrape.of(exporter)
    assert not sources_down(scrape)
    assert scrape.value(names.TASK_CPU_RATIO) == 0.5
    assert not caplog.records


@pytest.mark.parametrize("content", [None, b"", b"\xff not a number\n"])
@pytest.mark.parametrize(
    ("file", "sources", "metric"),
    [
        ("loadavg", ["load", "run_queue", "fair_share"], names.VMSTAT_R),
        ("stat", ["cpu", "fair_share", "tasks"], names.CPUS),
        ("meminfo", ["memory"], names.MEMORY_TOTAL),
        ("uptime", ["tasks"], names.UNLISTED_TASKS),
    ],
)
def test_a_bad_file_costs_its_sources_alone(proc, caplog, content, file, sources, metric):
    (proc.path / file).unlink()
    if content is not None:
        proc.write(file, content)
    with Exporter(proc.path) as exporter:
        *_, scrape = [Scrape.of(exporter) for _ in range(3)]
    assert sources_down(scrape) == sources
    assert not scrape.select(metric)
    assert scrape.value(names.SWAPPED_PAGES, direction="out") == 34
    assert len(caplog.records) == len(sources)


def test_before_its_first_sample_the_run_queue_is_unknown_not_zero(proc):
    assert not Scrape.of(Exporter(proc.path)).select(names.VMSTAT_R)


def test_a_source_recovers(proc):
    (proc.path / "loadavg").unlink()
    with Exporter(proc.path, tasks=None) as exporter:
        assert sources_down(Scrape.of(exporter))
        proc.write("loadavg", "1.00 1.00 1.00 1/138 6542\n")
        eventually(lambda: not sources_down(Scrape.of(exporter)))


def test_what_the_kernel_lacks_is_absent_not_down(proc):
    shutil.rmtree(proc.path / "pressure")
    proc.write("vmstat", "nr_free_pages 250\n")
    with Exporter(proc.path) as exporter:
        scrape = Scrape.of(exporter)
    assert "pressure" not in scrape.text
    assert names.SWAPPED_PAGES not in scrape.text
    assert not sources_down(scrape)


def test_a_stuck_source_is_down_rather_than_stale(monkeypatch):
    monkeypatch.setattr(base, "STUCK_SECONDS", 0.01)
    freed = threading.Event()

    class Stuck:
        name = "stuck"
        paused = False

        def sample(self):
            if self.paused:
                freed.wait()

        def pause(self):
            self.paused = True
            return 0.01

        def collect(self):
            return ["an old figure"]

    source = Supervised(Stuck())
    source.start()
    eventually(lambda: source.collect() == [])
    assert source.up is False
    freed.set()
    source.stop()


def test_tasks_are_up_only_when_watched(proc):
    with Exporter(proc.path) as on, Exporter(proc.path, tasks=None) as off:
        assert Scrape.of(on).value(names.SOURCE_UP, source="tasks") == 1
        assert "task" not in Scrape.of(off).text


def test_exit_ends_the_threads(proc):
    before = set(threading.enumerate())
    with Exporter(proc.path):
        assert set(threading.enumerate()) - before
    assert not set(threading.enumerate()) - before


@pytest.mark.parametrize(("given", "shown"), [(None, "node7"), ("a", "a"), ("caf\udce9", "caf?")])
def test_nodename(proc, given, shown):
    with Exporter(proc.path, given, tasks=None) as exporter:
        assert Scrape.of(exporter).label_values(names.HOST_INFO, "nodename") == [shown]


def test_a_folder_that_is_no_proc_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"--path\.procfs"):
        Exporter(tmp_path)


def test_elsewhere_psutil_gives_what_it_can(monkeypatch):
    class MacTimes:
        user, nice, system, idle = 10.0, 0.0, 5.0, 85.0

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(psutil, "getloadavg", lambda: (1.5, 1.0, 0.5))
    monkeypatch.setattr(
        psutil, "cpu_times", lambda percpu=False: [MacTimes] * 3 if percpu else MacTimes
    )
    with Exporter(Path("/proc")) as exporter:
        scrape = Scrape.of(exporter)
    assert scrape.label_values(names.SOURCE_UP, "source") == ["cpu", "host", "load", "memory"]
    assert scrape.label_values(names.CPU_SECONDS, "mode") == ["idle", "nice", "system", "user"]
    assert (scrape.value(names.LOAD1), scrape.value(names.CPUS)) == (1.5, 3)
    assert scrape.value(names.MEMORY_TOTAL) == psutil.virtual_memory().total


def test_every_metric_is_in_the_manual():
    manual = (ROOT / "docs/reference/exporter.md").read_text()
    values = [str(value) for name, value in vars(names).items() if name.isupper()]
    assert not [each for each in values if each.startswith("loadseer_") and each not in manual]
