"""The demo's series: its hosts' disks and memory, and request rates.

Each is a function of the time and of when the demo began, so its past never changes.
"""

import math
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from loadseer.hosts.demo.simulation import MACHINES, MARK, DemoHost, pace
from loadseer.queries.definition import Definition, Labels
from loadseer.queries.history import QueryPoll, ResultHistory
from loadseer.queries.settings import Reduce
from loadseer.series.arrays import Floats
from loadseer.series.calendar import DAY, HOUR, MINUTE
from loadseer.series.values import Series

# As in a config.
SETTINGS = {
    "presets": ["filesystem", "memory"],
    "series": {
        "memory": {"history": "3d"},  # a longer track record would slow the start
        "requests": {
            "query": "sum by (service) (rate(http_requests_total[$rate_window]))",
            "above": 5000,
            "horizon": "1d",
            "range": [0, None],
            "unusual": "both",
        },
    },
}

Shape = Callable[[Floats, float], Floats]  # the values at some times, given when the demo began
_REDUCES: dict[Reduce, Callable[..., Floats]] = {"mean": np.mean, "max": np.max, "min": np.min}


class _Result(NamedTuple):
    found: Labels  # as Prometheus would give them
    shape: Shape
    noise: float  # as a share of the value
    joins: float = DemoHost.joins
    falls_silent: float = math.inf


def _steady(level: float, swing: float, times: Floats, began: float) -> Floats:
    return level * pace(times, swing)


def _filling(low: float, rise: float, due: float, times: Floats, began: float) -> Floats:
    """From `low` to full in `rise` seconds, for the first time `due` seconds into the demo.

    Then it is cleaned up or restarted, and fills again.
    """
    since = np.maximum(times - (began + due - rise), 0)
    return np.asarray(low + (1 - low) * (since % rise) / rise)


def _emptied_daily(times: Floats, began: float) -> Floats:
    """At its pace it would be full within hours of when it is emptied."""
    return 0.25 + 0.6 * ((times - 3 * HOUR - MINUTE) % DAY) / DAY


_DATA_DISKS: dict[str, tuple[str, Shape]] = {
    "db-1": ("/var/lib/postgresql", partial(_filling, 0.45, 30 * DAY, 3.5 * DAY)),
    "files-1": ("/srv", partial(_filling, 0.6, 45 * DAY, 18 * DAY)),
    "etl-1": ("/scratch", _emptied_daily),
}
_LEAKS: dict[str, Shape] = {"web-2": partial(_filling, 0.35, 20 * HOUR, 5 * HOUR)}
_REQUESTS = {"demo-shop": (3600.0, 0.6), "demo-api": (1900.0, 0.5)}  # the mean, and its daily swing


def _results(series: str) -> Iterator[_Result]:
    if series not in ("filesystem", "memory"):
        for service, (level, swing) in _REQUESTS.items():
            found = {"service": service, MARK: "true"}
            yield _Result(found, partial(_steady, level, swing), 0.03)
        return
    for machine in MACHINES:
        found = {"instance": machine.instance, **machine.labels}
        times = machine.joins, machine.falls_silent
        level = 0.2 + zlib.crc32(f"{series} {machine.name}".encode()) % 40 / 100
        if series == "memory" and machine.name in _LEAKS:
            yield _Result(found, _LEAKS[machine.name], 0.003, *times)
        elif series == "memory":
            yield _Result(found, partial(_steady, level, machine.daily_swing / 3), 0.02, *times)
        else:
            yield _Result({**found, "mountpoint": "/"}, partial(_steady, level, 0), 0.004, *times)
            if machine.name in _DATA_DISKS:
                mountpoint, shape = _DATA_DISKS[machine.name]
                yield _Result({**found, "mountpoint": mountpoint}, shape, 0.002, *times)


class DemoResultFeed:
    """Hands over the past alone, and keeps nothing."""

    def __init__(self, definition: Definition, began: float) -> None:
        self._definition = definition
        self._began = began
        self._results = list(_results(definition.name))

    def poll(self, now: int, time_is_left: Callable[[], bool]) -> QueryPoll:
        return QueryPoll(tuple(self._history(result, now) for result in self._results))

    def _history(self, result: _Result, now: float) -> ResultHistory:
        definition, found = self._definition, result.found
        data_time = min(now, self._began + result.falls_silent)
        return ResultHistory(
            definition.key_of(found),
            definition.labels_of(found),
            self._steps(result, data_time),
            self._values(result, np.array([data_time])).item(),
            data_time,
            definition.fixed_limit("above", found),
            definition.fixed_limit("below", found),
        )

    def _steps(self, result: _Result, data_time: float) -> dict[Reduce, Series]:
        definition = self._definition
        step, capacity = definition.grid.step, definition.grid.capacity
        last = int(data_time // step)
        first = max(int((self._began + result.joins) // step) + 1, last - capacity + 1)
        ends = np.arange(first, last + 1.0) * step
        readings = self._values(result, ends[:, None] - np.arange(0, step, definition.resolution))
        return {
            reduce: Series.of(first, _REDUCES[reduce](readings, axis=1))
            for reduce in definition.reduces
        }

    def _values(self, result: _Result, times: Floats) -> Floats:
        seed = zlib.crc32(f"{self._definition.name} {result.found}".encode())
        wander = _noise(times / (3 * HOUR), seed) + _noise(times / (15 * MINUTE), seed + 1) / 2
        values = result.shape(times, self._began) * (1 + result.noise * wander)
        return np.asarray(np.clip(values, *self._definition.settings.bounds))


def _noise(places: Floats, seed: int) -> Floats:
    """From -1 to 1: straight lines between whole places, whose values are hashes of them."""
    whole = np.floor(places)
    before, after = (np.sin(12.9898 * (whole + n) + seed) * 43758.5453 % 2 - 1 for n in (0, 1))
    return np.asarray(before + (places - whole) * (after - before))
