"""Hosts in the order in which they would finish a job, after the jobs already placed on them."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from loadseer.hosts.host import HostKey
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.placement.filters import allowed
from loadseer.hosts.placement.request import JobRequest
from loadseer.hosts.placement.timing import Reservation as Reservation
from loadseer.hosts.placement.timing import time_job
from loadseer.hosts.qos import is_short_of_memory, is_trusted

# Why a host goes last. The later, the further back.
REASONS = (None, "swapping", "stale", "unknown_cpus", "no_memory", "down")

MAX_RESERVATIONS = 10_000


class Choice(NamedTuple):
    outlook: HostOutlook
    reason: str | None  # to avoid the host
    seconds: float  # until the job would finish; NaN without a CPU count
    pessimistic_seconds: float  # with the load at the top of its band throughout
    spare_cpus: float  # in the next step, before this job; below 0 where threads queue
    reserved_cpus: float
    user_threads: float  # that the job's user has there already
    reserved_memory: float

    @property
    def spare_memory(self) -> float:
        return self.outlook.history.conditions.memory_available - self.reserved_memory


def rank(
    hosts: Sequence[HostOutlook],
    job: JobRequest,
    now: float,
    reservations: Sequence[Reservation] = (),
) -> list[Choice]:
    """The hosts that the job may go to, the best first."""
    if not (hosts := allowed(hosts, job)):
        return []
    reserved: dict[HostKey, float] = defaultdict(float)
    for one in reservations:
        reserved[one.host] += one.memory
    memory = [reserved.get(host.history.host.key, 0) for host in hosts]
    reasons = [_reason(host, job, taken, now) for host, taken in zip(hosts, memory, strict=True)]
    timing = (column.round(3).tolist() for column in time_job(hosts, job, now, reservations))
    return sorted(
        map(Choice._make, zip(hosts, reasons, *timing, memory, strict=True)),
        key=lambda one: merit(one.reason, one.seconds, one.pessimistic_seconds, one.spare_cpus),
    )


def merit(
    reason: str | None, seconds: float, pessimistic_seconds: float, spare_cpus: float
) -> tuple[float, ...]:
    """The lower the better. Many hosts can run a job at full speed: then the roomiest wins."""
    place = REASONS.index(reason) if reason in REASONS else len(REASONS)
    return (place, seconds, pessimistic_seconds, -spare_cpus) if seconds >= 0 else (place + 0.5,)


def _reason(host: HostOutlook, job: JobRequest, reserved_memory: float, now: float) -> str | None:
    history, present = host.history, host.history.conditions
    is_stale = host.state == "stale" or now > host.stale_after
    if history.reach == "failing" or (history.reach == "silent" and not is_stale):
        return "down"
    if not history.cpus > 0:
        return "unknown_cpus"
    if is_stale:
        return "stale"
    if job.memory:
        fits = present.memory_available - reserved_memory >= job.memory  # not if that is unknown
        if not fits or is_short_of_memory(present):
            return "no_memory"
    elif is_short_of_memory(present, reserved_memory):
        return "no_memory"
    return "swapping" if is_trusted(present) is False else None


class Reservations:
    """Jobs that have been placed, and that the forecasts do not show yet."""

    def __init__(self) -> None:
        self._lifetime = 0
        self._held: list[Reservation] = []
        self._lock = threading.Lock()

    def held(self, now: float) -> list[Reservation]:
        # The upper limit drops those from before the clock stepped far back.
        return [one for one in self._held if now < one.expiry <= now + 2 * self._lifetime]

    def reserve(
        self, hosts: Sequence[HostOutlook], job: JobRequest, now: float, lifetime: int
    ) -> tuple[list[Choice], Reservation | None]:
        """Rank the hosts and take the best, as one act, unless it is unfit or too many are held."""
        with self._lock:
            self._lifetime, held = lifetime, self.held(now)
            choices = rank(hosts, job, now, held)
            if not choices or choices[0].reason or len(held) >= MAX_RESERVATIONS:
                return choices, None
            host, end = choices[0].outlook.history.host, now + choices[0].seconds
            expiry, slowdown = min(end, now + self._lifetime), choices[0].seconds / job.seconds
            new = Reservation(host.key, job.cpus, end, expiry, job.memory, job.user, slowdown)
            self._held = [*(one.beside(new, now) for one in held), new]
        return choices, new
