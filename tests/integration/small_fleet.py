"""The made-up history behind the manual's examples: three hosts, their disks, and a shop."""

import numpy as np

from tests.builders import DAY, STEP
from tests.prometheus import node_exporter, samples
from tests.series_history import filesystem, filling, memory

DAYS, CPUS = 8, 4
SPACING = STEP // 2  # of counters, so that a step holds two samples


def history(end):
    days_ago = np.arange(DAYS * DAY)[::-1] / DAY
    noise = np.random.default_rng(0).normal(1, 0.03, len(days_ago))
    wave = (1 + np.cos(2 * np.pi * (days_ago + 0.2))) / 2 * noise
    nightly = (days_ago + 0.02) % 1 > 0.92  # starts again half an hour after the end
    return [
        *host("batch:9100", np.where(nightly, 9, 0.5) * noise, 0.3 * noise, end, team="research"),
        *host("db:9100", 1.5 + 2 * wave, 0.7 * noise, end, team="shop"),
        *host("web:9100", 0.5 + 1.5 * wave, 0.4 * noise, end, team="shop"),
        *filesystem("db:9100", "/var", filling(30, 0.93, 0.02), end, team="shop"),
        *filesystem("db:9100", "/", filling(30, 0.55, 0.001), end, team="shop"),
        *filesystem("web:9100", "/", filling(30, 0.41, 0), end, team="shop"),
        *counter("http_requests_total", {"service": "checkout"}, 100 + 800 * wave, end),
        *counter("http_requests_total", {"service": "search"}, 50 + 200 * wave, end),
        *samples("queue_depth", {"queue": "mail"}, 200 + 100 * wave, end),
        *samples("queue_depth", {"queue": "orders"}, 500 + 1000 * wave, end),
    ]


def host(instance, load, memory_used, end, **labels):
    lines = node_exporter(instance, load, end, **labels)
    lines += memory(instance, memory_used, end, **labels)
    labels = {"instance": instance, "job": "node", **labels}
    busy = np.minimum(load / CPUS, 1)
    for cpu in range(CPUS):
        own = {**labels, "cpu": str(cpu)}
        lines += counter("node_schedstat_running_seconds_total", own, busy, end)
        lines += counter("node_schedstat_waiting_seconds_total", own, load / CPUS - busy, end)
        lines += counter("node_cpu_seconds_total", {**own, "mode": "idle"}, 1 - busy[-DAY:], end)
    return lines


def counter(name, labels, rates, end):
    totals = np.cumsum(SPACING * np.repeat(rates, STEP // SPACING))
    return samples(name, labels, totals.round(2).tolist(), end, SPACING)
