"""How long a job would take on each of many hosts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from loadseer.hosts.host import Conditions, HostKey
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.placement.request import JobRequest
from loadseer.hosts.placement.user_share import threads_of
from loadseer.hosts.placement.usual import WEEK_HOURS, usual_weeks
from loadseer.hosts.qos import LEAST_QOS, fair_share, shared_equally, unstolen, users_share
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import HOUR

HALF_LIFE = HOUR  # of load that is not usual, and that the forecast keeps from end to end
# The hours past the horizon are taken a few at a time, as most jobs end in the first few.
STRETCHES = (0, *range(6, WEEK_HOURS, 24), WEEK_HOURS)


class Reservation(NamedTuple):
    host: HostKey
    cpus: float
    end: float  # Unix time at which its job should finish
    expiry: float
    memory: float = 0
    user: str = ""
    slowdown: float = 1

    def beside(self, newer: "Reservation", now: float) -> "Reservation":
        """A job that joins it on its host slows it to that job's own pace."""
        if newer.host != self.host or newer.slowdown <= self.slowdown:
            return self
        together = min((self.end - now) * newer.slowdown / self.slowdown, newer.end - now)
        delay = together * (1 - self.slowdown / newer.slowdown)
        return self._replace(end=self.end + delay, slowdown=newer.slowdown)


class Timing(NamedTuple):
    """Each has a value for each host."""

    seconds: Floats
    pessimistic_seconds: Floats
    spare_cpus: Floats
    reserved_cpus: Floats
    user_threads: Floats


def time_job(
    hosts: Sequence[HostOutlook], job: JobRequest, now: float, held: Sequence[Reservation]
) -> Timing:
    rivals = _Rivals.on(hosts, job, held)
    # Hosts x steps. A forecast is the mean of the step that ends at its horizon.
    bands = np.array([host.series[host.overload_signal].band for host in hosts], float)[:, 1:, 1:]
    origins = np.array([[host.history.origin] for host in hosts])
    edges = origins + hosts[0].step * np.arange(bands.shape[2] + 1)
    starts, ends = edges[:, :-1], np.maximum(edges[:, -1], now)
    # The median and the top of the band, one after the other.
    qos = rivals.qos(bands.swapaxes(0, 1), starts)
    seconds = np.array([run_time(job.seconds, one, starts - now) for one in qos])
    if len(late := np.flatnonzero((seconds > ends - now).any(axis=0))):
        spans = np.diff(np.c_[np.full(len(late), now), np.maximum(edges[late, 1:], now)])
        left = job.seconds - (np.maximum(qos[:, late], LEAST_QOS) * spans).sum(axis=2)
        theirs = [hosts[row] for row in late.tolist()]
        more = _past_the_horizon(theirs, rivals.take(late), bands[late], left, ends[late], now)
        seconds[:, late] = np.where(left > 0, ends[late] - now + more, seconds[:, late])
    reserved = rivals.reserved(starts[:, :1]).sum(axis=0)[:, 0]
    spare = rivals.cpus[:, 0] - bands[:, 0, 0] - reserved
    return Timing(seconds[0], seconds.max(axis=0), spare, reserved, rivals.user_threads[:, 0])


def run_time(work: float | Floats, qos: Floats, starts: Floats) -> Floats:
    """Seconds until each row's QoS adds up to `work`, given when each value starts to hold.

    The first holds from now at the latest, and the last for ever.

    >>> run_time(600, qos=np.array([[0.5, 1.0]]), starts=np.array([[-60, 240]]))
    array([720.])
    """
    qos, starts = np.maximum(qos, LEAST_QOS), np.maximum(starts, 0)
    starts[:, 0] = 0
    done = np.zeros_like(qos)  # by each start
    done[:, 1:] = np.cumsum(qos[:, :-1] * np.diff(starts), axis=1)
    last = np.arange(len(qos)), (done[:, 1:] < np.reshape(work, (-1, 1))).sum(axis=1)
    seconds: Floats = starts[last] + (work - done[last]) / qos[last]
    return seconds


def _past_the_horizon(
    hosts: Sequence[HostOutlook],
    rivals: "_Rivals",
    bands: Floats,
    work: Floats,
    since: Floats,
    now: float,
) -> Floats:
    """Seconds from the forecasts' ends until the work that is left is done, at the usual load."""
    hour = int(now // HOUR)
    weeks = usual_weeks(hosts, hour)
    unknown = np.median(bands, axis=2).T[:, :, None]
    lasting = bands.min(axis=2).T[:, :, None]
    seconds, left, done_in_week = np.zeros_like(work), work.copy(), np.zeros_like(work)
    for first, stop in pairwise(STRETCHES):
        if not len(rows := np.flatnonzero((left > 0).any(axis=0))):
            return seconds
        begun, theirs = since[rows, None], rivals.take(rows)
        hours = (begun // HOUR).astype(int) + np.arange(first, stop + 1)
        edges = np.maximum(hours * HOUR, begun)
        starts, spans = edges[:, :-1], np.diff(edges)
        columns = (hours[:, :-1] - hour) % WEEK_HOURS
        usual = weeks[rows[:, None], :, columns].transpose(2, 0, 1)
        qos = theirs.qos(np.where(np.isnan(usual), unknown[:, rows], usual), starts)
        if not first:  # or a host that is overloaded for good would seem to clear at the horizon
            staying = 0.5 ** ((starts + spans / 2 - begun) / HALF_LIFE)
            qos -= staying * np.maximum(qos - theirs.qos(lasting[:, rows], starts), 0)
        done = (np.maximum(qos, LEAST_QOS) * spans).sum(axis=2)
        for bound, remaining in enumerate(left[:, rows]):
            taken = run_time(remaining, qos[bound], starts - starts[:, :1])
            seconds[bound, rows] += np.clip(taken, 0, spans.sum(axis=1))
        left[:, rows] -= done
        done_in_week[:, rows] += done
    # Later weeks go as the first did.
    return np.asarray(seconds * np.maximum(work / np.maximum(done_in_week, LEAST_QOS), 1))


@dataclass(frozen=True)
class _Rivals:
    """What the job would meet, with a row for each host, so that numpy does the loop."""

    job: JobRequest
    cpus: Floats
    is_fair: Any
    readings: Floats  # the fields of `Conditions`
    user_threads: Floats
    held: Floats  # for each reservation: its row, whether it is this user's, its CPUs and its end

    @classmethod
    def on(cls, hosts: Sequence[HostOutlook], job: JobRequest, held: Sequence[Reservation]) -> Self:
        readings = attrgetter(*(field.name for field in fields(Conditions)))
        row_of = {host.history.host.key: row for row, host in enumerate(hosts)} if held else {}
        reservations = [
            (row_of[one.host], bool(job.user) and one.user == job.user, one.cpus, one.end)
            for one in held
            if one.host in row_of
        ]
        return cls(
            job,
            np.array([[host.history.cpus or math.nan] for host in hosts], float),
            np.array([["fair_share" in host.expected_qos] for host in hosts]),
            np.array([readings(host.history.conditions) for host in hosts], float),
            np.array([[threads_of(job.user, host) if job.user else 0] for host in hosts], float),
            np.array(reservations, float).reshape(-1, 4),
        )

    def take(self, rows: Ints) -> Self:
        """`rows` are in order."""
        held = self.held[np.isin(self.held[:, 0], rows)]
        held[:, 0] = np.searchsorted(rows, held[:, 0])
        columns = ("cpus", "is_fair", "readings", "user_threads")
        return replace(self, held=held, **{name: getattr(self, name)[rows] for name in columns})

    def reserved(self, starts: Floats) -> Floats:
        """The CPUs reserved at these times by others, and by the job's user."""
        reserved = np.zeros((2, *starts.shape))
        (rows, is_own), (cpus, ends) = self.held.T[:2].astype(int), self.held.T[2:, :, None]
        np.add.at(reserved, (is_own, rows), cpus * (starts[rows] < ends))
        return reserved

    def qos(self, queue: Floats, starts: Floats) -> Floats:
        columns: Any = self.readings.T[:, :, None]
        now, cpus, threads = Conditions(*columns), self.cpus, self.job.cpus
        others, own = self.reserved(starts)
        equal = shared_equally(queue + others + own, cpus, threads) * unstolen(now, cpus)
        if not self.is_fair.any():
            return np.asarray(equal)
        fair = fair_share(queue, now, cpus, threads, others + own)
        if self.job.user:
            joined = users_share(queue, now, cpus, threads + own, others, self.user_threads)
            fair = np.where(now.own_group == 0, fair, np.minimum(fair, joined))
        return np.where(self.is_fair, fair, equal)
