"""`loadseer serve` against a real Prometheus that holds node_exporter's series of 32-CPU hosts."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import requests

from benchmarks.fleets import STEP, large_fleet
from benchmarks.scale.memory import resident
from loadseer.app.config_file import load_config
from loadseer.hosts.host import HostHistory
from tests.builders import prometheus_feed
from tests.integration.commands import sidecar
from tests.prometheus import prometheus, samples

CPUS = 32
HOSTS, DAYS = 1000, 14
# Loading 14 days of 160,000 per-CPU series would take hours. per_cpu_history measures their cost.
PER_CPU_STEPS = 36
WATCH_SECONDS = 70  # long enough to see another cycle


def cold_start(folder: Path) -> None:
    end = int(time.time()) // STEP * STEP
    fleet = large_fleet(folder, HOSTS, DAYS * 288, end)
    history = [line for host in fleet for line in _series(host, end, STEP, PER_CPU_STEPS)]
    with TemporaryDirectory() as scratch, prometheus(Path(scratch), history) as server:
        del history
        started = time.monotonic()
        form = {"query": "avg_over_time(node_load1[5m])", "step": STEP}
        for stop in range(end, end - DAYS * 86400, -86400):
            day = {"start": stop - 86400 + STEP, "end": stop}
            identity = {"Accept-Encoding": "identity"}
            requests.post(f"{server.url}/api/v1/query_range", form | day, headers=identity)
        bare = time.monotonic() - started

        started = time.monotonic()
        with sidecar("serve", "--prometheus", server.url, f"--history={DAYS}d") as serve:
            while (
                hosts := serve.get("/metrics").content.count(b"\nloadseer_forecast_info")
            ) < HOSTS:
                time.sleep(0.5)
            first = time.monotonic() - started
            while "days of history" not in serve.log:
                time.sleep(0.1)
            fetched = time.monotonic() - started
            while b"\nloadseer_forecast_track_record_pending" in serve.get("/metrics").content:
                time.sleep(0.5)
            whole = time.monotonic() - started
            slowest, stop_at = 0.0, time.monotonic() + WATCH_SECONDS
            while (asked := time.monotonic()) < stop_at:
                body = serve.get("/metrics").content
                slowest = max(slowest, time.monotonic() - asked)
                time.sleep(2)
            peak = resident(serve.process.pid, peak=True)
    print(
        f"{hosts:,} hosts forecast after {first:.1f} s; all {DAYS} days are here after "
        f"{fetched:.1f} s, and track records whole after {whole:.0f} s; {peak} MiB at the peak; "
        f"the bare download of the load takes {bare:.1f} s\n/metrics, with "
        f"{body.count(b'instance=') / hosts:.0f} series a host, took {slowest:.2f} s at most"
    )


def per_cpu_history(folder: Path) -> None:
    hosts, end, scrape = 10, int(time.time()) // STEP * STEP, 15
    fleet = large_fleet(folder, hosts, 288, end)
    history = [line for host in fleet for line in _series(host, end, scrape, 288)]
    with TemporaryDirectory() as scratch, prometheus(Path(scratch), history) as server:
        config = load_config(None, prometheus=server.url, history="1d")
        started = time.monotonic()
        poll = prometheus_feed(config).poll(end, lambda: True)
        seconds = time.monotonic() - started
    assert [len(host.run_queue) for host in poll.histories] == [287] * hosts
    print(f"A day of a {CPUS}-CPU host, scraped every {scrape} s: {1000 * seconds / hosts:.0f} ms")


def _series(history: HostHistory, end: int, scrape: int, per_cpu_steps: int) -> Iterator[str]:
    labels = {"instance": history.host.instance, "job": "node"}
    loads = np.repeat(history.load.values.astype(float), STEP // scrape)
    yield from samples("node_load1", labels, loads.round(2).tolist(), end, scrape)
    busy = (loads[-per_cpu_steps * STEP // scrape :] * scrape / CPUS).cumsum().round(3).tolist()
    for cpu in map(str, range(CPUS)):
        for kind in ("running", "waiting"):
            name = f"node_schedstat_{kind}_seconds_total"
            yield from samples(name, labels | {"cpu": cpu}, busy, end, scrape)
        for mode in ("idle", "iowait", "steal"):
            of_mode = labels | {"cpu": cpu, "mode": mode}
            yield from samples("node_cpu_seconds_total", of_mode, busy[-3:], end, scrape)
