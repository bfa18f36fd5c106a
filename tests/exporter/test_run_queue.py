import time

import pytest

from loadseer_exporter.exporter import Exporter
from loadseer_exporter.names import LOAD1, RUNNABLE_SECONDS, VMSTAT_R
from loadseer_exporter.sources.run_queue import QUIET_CPU_SECONDS, RunQueue
from tests.exporter.fake_proc import Scrape
from tests.programs import eventually


@pytest.fixture
def hold(proc):
    """Shows the sampler this many runnable threads, once a second."""
    source = RunQueue(proc.path, clock=lambda: proc.uptime)
    source.sample()

    def hold(runnable, seconds):
        proc.write("loadavg", f"0.00 0.00 0.00 {runnable}/138 6542\n")
        for _ in range(seconds):
            proc.uptime += 1
            source.sample()
        scrape = Scrape.of(source)
        return scrape.value(VMSTAT_R), scrape.value(RUNNABLE_SECONDS)

    return hold


def test_the_average_covers_15_seconds_and_the_integral_all(hold):
    assert hold(runnable=4, seconds=20) == (3, 60)
    assert hold(runnable=10, seconds=5) == ((10 * 3 + 5 * 9) / 15, 105)
    assert hold(runnable=1, seconds=15) == (0, 105)


def test_the_count_is_never_negative(hold):
    assert hold(runnable=0, seconds=3) == (0, 0)


def test_threads_that_serve_scrapes_are_left_out_too(proc, hold):
    for thread, state in enumerate("RRSR"):
        proc.write(f"self/task/{thread}/stat", f"{thread} (loadseer) R) {state} 1 1\n")
    until = time.process_time() + 2 * QUIET_CPU_SECONDS
    while time.process_time() < until:
        pass
    assert hold(runnable=5, seconds=1) == (2, 2)


def test_an_idle_machine_scraped_hard_stays_at_zero(proc):
    with Exporter(proc.path, tasks=None) as exporter:
        scrapes = [Scrape.of(exporter) for _ in range(100)]
    assert {(each.value(VMSTAT_R), each.value(RUNNABLE_SECONDS)) for each in scrapes} == {(0, 0)}


def test_uninterruptible_sleep_is_load_but_no_run_queue(proc):
    proc.write("loadavg", "10.00 10.00 10.00 1/138 6542\n")
    for pid in range(100, 110):
        proc.process(pid, "cp", started=900, cpu=0.1, state="D")
    with Exporter(proc.path) as exporter:
        scrape = Scrape.of(exporter)
    assert (scrape.value(LOAD1), scrape.value(VMSTAT_R)) == (10, 0)
    assert 'name="cp"' not in scrape.text


def test_sampling_goes_on_between_scrapes(proc):
    proc.write("loadavg", "0.00 0.00 0.00 3/138 6542\n")
    with Exporter(proc.path, tasks=None) as exporter:
        eventually(lambda: Scrape.of(exporter).value(RUNNABLE_SECONDS) > 0)
        assert Scrape.of(exporter).value(VMSTAT_R) == 2
