"""One look at the scheduler."""

import time
from pathlib import Path
from typing import NamedTuple

from loadseer_exporter.procfs import parse_runnable, read_short
from loadseer_exporter.scheduling.groups import Groups, Login
from loadseer_exporter.scheduling.shares import Claim, newcomers_cpus
from loadseer_exporter.scheduling.threads import AwakeThreads
from loadseer_exporter.sources.cpu import parse_cpu_times

SETTINGS_SECONDS = 10  # for which cgroup settings and the CPU count are remembered


class Look(NamedTuple):
    """This process is left out of each figure."""

    fair_cpus: float  # for a new login that could use them all
    login: Login
    runnable: int
    uninterruptible: int


class Scheduler:
    def __init__(self, procfs: Path) -> None:
        self._procfs = procfs
        self._threads = AwakeThreads(procfs)
        self._settings: tuple[Groups, int] | None = None
        self._settings_time = 0.0

    def look(self) -> Look:
        groups, cpus = self._groups_and_cpus()
        counted = self._runnable()
        awake = self._threads.look()
        counted = min(counted, self._runnable())
        own_pid = (self._procfs / "self").resolve().name
        others = [thread for thread in awake if thread.pid != own_pid]
        claims = [
            Claim(groups.of_thread(thread.pid, thread.id), thread.weight)
            for thread in others
            if thread.is_runnable
        ]
        uninterruptible = len(others) - len(claims)
        # What the kernel counts and /proc does not show is hidden from us: take it as ordinary.
        own = sum(thread.is_runnable for thread in awake if thread.pid == own_pid)
        claims += [Claim()] * (counted - max(own, 1) - len(claims))
        fair_cpus = newcomers_cpus(cpus, claims, groups.login.groups)
        return Look(fair_cpus, groups.login, len(claims), uninterruptible)

    def _groups_and_cpus(self) -> tuple[Groups, int]:
        if not self._settings or time.monotonic() > self._settings_time + SETTINGS_SECONDS:
            cpus = len(parse_cpu_times((self._procfs / "stat").read_text()).online)
            self._settings, self._settings_time = (Groups(self._procfs), cpus), time.monotonic()
        return self._settings

    def _runnable(self) -> int:
        return parse_runnable(read_short(self._procfs / "loadavg"))
