"""Made-up hosts. Three real sites cannot show how much hosts differ in what their past is worth."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from loadseer.series.arrays import Floats
from loadseer.series.tasks import Kinds, TaskKind, Tasks

HOUR, DAY = 3600.0, 86400.0
QUEUED = 0.2  # the share of hosts whose runs wait for free cores
LIMITS = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48]) * HOUR


@dataclass(frozen=True)
class Site:
    """What the users of one host have in common."""

    duration: float  # of a typical program
    scatter: float  # of a typical program's runs, in log time
    failures: float  # the share of runs that end early
    limited: float  # the share of programs that have a wall-time limit
    longest: float
    styles: np.ndarray  # the shares of campaigns that are by hand, chains and arrays
    naming: np.ndarray  # the shares of users who name runs by program, all alike and all apart


def synthetic_host(rng: np.random.Generator, days: float) -> Tasks:
    site = Site(
        duration=_log_uniform(rng, 300, 4 * HOUR),
        scatter=_log_uniform(rng, 0.03, 1.5),
        failures=rng.uniform(0, 0.6) ** 2,
        limited=rng.uniform() ** 2,
        longest=rng.choice([*LIMITS[5:], 7 * DAY, 7 * DAY]),
        styles=rng.dirichlet([2, 1, 1]),
        naming=rng.dirichlet([1, 0.4, 0.2]),
    )
    users = range(round(_log_uniform(rng, 1, 30)))
    rows = sorted(row for user in users for row in _user(rng, site, f"user{user}", days))
    kinds: dict[TaskKind, int] = {}
    kind = np.array([kinds.setdefault(row[3], len(kinds)) for row in rows], np.int64)
    start, end, cores = np.array([row[:3] for row in rows]).reshape(-1, 3).T
    if len(rows) and rng.random() < QUEUED:
        capacity = max(cores @ (end - start) / (days * DAY) * rng.uniform(0.7, 2), cores.max())
        wait = _waits(start, end - start, cores, capacity, _log_uniform(rng, 0.5, 30))
        start, end = start + wait, end + wait
    return Tasks(Kinds(kinds), kind, start, start, end, cores, cores * (end - start))


def _waits(
    submit: Floats, duration: Floats, cores: Floats, capacity: float, delay: float
) -> Floats:
    """How long each run waits for free cores, first come, first served."""
    running: list[tuple[float, float]] = []  # a heap of ends, with their cores
    time, starts = 0.0, []
    for submitted, length, size in zip(submit, duration, cores, strict=True):
        time = max(time, submitted)
        while capacity < size - 1e-6:
            end, freed = heapq.heappop(running)
            time, capacity = max(time, end + delay), capacity + freed
        heapq.heappush(running, (time + length, size))
        capacity -= size
        starts.append(time)
    waits: Floats = np.array(starts) - submit
    return waits


def _user(
    rng: np.random.Generator, site: Site, user: str, days: float
) -> Iterator[tuple[float, float, float, TaskKind]]:
    """Campaigns, in each of which one program is run several times, with rests between them."""
    programs = [_program(rng, site) for _ in range(rng.integers(1, 5))]
    naming, habit = rng.choice(3, p=site.naming), rng.dirichlet(site.styles + 0.05)
    rest, drift = _log_uniform(rng, HOUR, 5 * DAY), site.scatter * rng.uniform(0, 2)
    persistence, think = _log_uniform(rng, 1.5, 30), _log_uniform(rng, 60, 2 * HOUR)
    time = rng.exponential(rest)
    while time < days * DAY:
        number = rng.integers(len(programs))
        if rng.random() < 0.1:
            programs[number] = _program(rng, site)
        duration, scatter, limit, cores = programs[number]
        duration *= rng.lognormal(0, drift)
        style = rng.choice(3, p=habit)
        width = round(_log_uniform(rng, 2, 100)) if style == 2 else 1
        waves = rng.geometric(1 / (persistence if width == 1 else persistence**0.4))
        pause = think if style == 0 else _log_uniform(rng, 1, 200)
        ramp = rng.choice([1, duration]) * rng.uniform()
        free = sorted(time + rng.uniform(0, ramp, width))
        together = rng.random() < 0.3  # on a shared resource, copies slow each other down
        for _ in range(max(round(waves * width * rng.uniform(0.7, 1.3)), 1)):
            start = heapq.heappop(free) + pause * rng.lognormal(-0.5, 1)
            if together:
                duration *= rng.lognormal(0, scatter / width)
            length = min(duration * rng.lognormal(0, scatter), limit + rng.uniform(0, 60))
            if rng.random() < site.failures:
                length *= _log_uniform(rng, 0.002, 1)
            heapq.heappush(free, start + length)
            name = (f"program{number}", "job", f"job{start}")[naming]
            yield start, start + max(length, 1), cores, TaskKind(user, name)
        time = rng.choice([time, max(free)], p=[0.2, 0.8]) + rest * rng.lognormal(-1, 1.5)


def _program(rng: np.random.Generator, site: Site) -> tuple[float, float, float, float]:
    """Its typical duration, the scatter of its runs, its wall-time limit and its cores."""
    duration = min(site.duration * rng.lognormal(0, 1.5), 3 * DAY)
    limit = site.longest
    if rng.random() < site.limited:
        limit = min(limit, LIMITS[np.abs(LIMITS - duration * rng.lognormal()).argmin()])
    scatter = min(site.scatter * rng.lognormal(0, 1.3), 2)
    return duration, scatter, limit, 2.0 ** rng.integers(0, 6)


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())
