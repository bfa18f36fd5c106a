"""The CPU that a task from a new login would get. docs/how-it-works/qos.md has the model."""

import math
import random
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from loadseer_exporter import names
from loadseer_exporter.scheduling.scheduler import Look, Scheduler
from loadseer_exporter.sources.run_queue import WINDOW_SECONDS

CPU_BUDGET = 0.0015  # of one CPU: the more there is to read, the rarer the looks
PAUSE_SECONDS = (0.5, 30)


class FairShare:
    name = "fair_share"

    def __init__(self, procfs: Path) -> None:
        self._scheduler = Scheduler(procfs)
        self._window: deque[tuple[float, Look]] = deque()
        self._looks: list[Look] = []
        self._cost = 0.0

    def pause(self) -> float:
        least, most = PAUSE_SECONDS
        return min(max(self._cost / CPU_BUDGET, least), most) * random.uniform(0.5, 1.5)

    def sample(self) -> None:
        started = time.thread_time()
        look, now = self._scheduler.look(), time.monotonic()
        if self._window:  # the first look reads every thread, and says nothing of the next
            self._cost = time.thread_time() - started
        self._window.append((now, look))
        while self._window[0][0] < now - WINDOW_SECONDS:
            self._window.popleft()
        self._looks = [look for _, look in self._window]

    def collect(self) -> Iterator[Metric]:
        looks = self._looks
        login = looks[-1].login
        yield GaugeMetricFamily(
            names.FAIR_SHARE,
            "The share of one CPU for one thread of a new login, before steal; a recent mean.",
            round(sum(min(look.fair_cpus, 1) for look in looks) / len(looks), 4),
        )
        yield GaugeMetricFamily(
            names.FAIR_CPUS,
            "The CPUs for a new login that could use them all, before steal; a recent mean.",
            round(sum(look.fair_cpus for look in looks) / len(looks), 4),
        )
        yield GaugeMetricFamily(
            names.LOGIN_OWN_GROUP,
            "1 if a new login is a scheduling group of its own.",
            login.has_own_group,
        )
        if math.isfinite(login.quota):
            yield GaugeMetricFamily(
                names.LOGIN_QUOTA, "The tightest CPU quota over a new login.", login.quota
            )
