"""Forecasts at past origins, made by the engine that `serve` uses."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from loadseer.backtesting.recording import Origins, Recording, Watch
from loadseer.backtesting.yardsticks import OWN_PREDICTORS
from loadseer.engine.engine import BATCH, Engine
from loadseer.engine.limits import limit_chances
from loadseer.models.base import Forecast
from loadseer.series.arrays import Bools, Floats, Ints
from loadseer.series.past import Past

Wanted = dict[tuple[int, str], list[int]]  # places in the recording, by origin and signal


class Prediction(NamedTuple):
    """One predictor's, for a batch that shares an origin."""

    predictor: str
    signal: str
    places: list[int]
    past: Past
    forecast: Forecast
    cpu_seconds: float
    predict: Callable[[Past], Forecast]  # asks the same predictor again


def replay(
    recording: Recording, wanted: Wanted, predictors: Sequence[str], advance: Callable[[int], None]
) -> Iterator[Prediction]:
    """`advance` is told the size of each batch that is done."""
    engine, steps = Engine(recording.grid), recording.grid.steps_ahead

    def predictor(name: str) -> Callable[[Past], Forecast]:
        own = OWN_PREDICTORS.get(name)
        return lambda past: own(past, steps) if own else engine.predict(name, past)

    predicts = {name: predictor(name) for name in predictors}
    for (origin, signal), places in sorted(wanted.items()):  # by time, as the caches expect
        for first in range(0, len(places), BATCH):
            batch = places[first : first + BATCH]
            past = recording.past(batch, signal, origin)
            for name, predict in predicts.items():
                started = time.process_time()
                forecast = predict(past)
                seconds = time.process_time() - started
                yield Prediction(name, signal, batch, past, forecast, seconds, predict)
            advance(len(batch))


class Cases:
    """A row for each origin of each host or series, in that order, with what then happened."""

    def __init__(self, recording: Recording, origins: Origins) -> None:
        self.places: Ints = np.array([place for place, _ in origins])  # in the recording
        self.origins: Ints = np.array([time for _, time in origins])
        self.rows = {origin: row for row, origin in enumerate(origins)}
        self.published = recording.published
        self.watches: list[list[Watch]] = [recording.watches(*origin) for origin in origins]
        values = np.array(
            [recording.values_from(at, self.published, t) for at, t in origins], float
        )
        self.last: Floats = values[:, 0]  # the newest value known at the origin
        self.actual: Floats = values[:, 1:]  # at each step ahead
        for row in np.flatnonzero(np.isnan(self.last)):
            series, step = recording.values(self.places[row]), recording.grid.step
            self.last[row] = series.between(series.first, self.origins[row] // step).values[-1]
        self.sizes: Floats = recording.sizes[: self.places.max() + 1]

    @property
    def has_limit(self) -> Bools:
        return np.array(list(map(bool, self.watches)))

    @property
    def wanted(self) -> Wanted:
        wanted = defaultdict(list)
        for (place, origin), row in self.rows.items():
            for signal in {self.published, *(watch.signal for watch in self.watches[row])}:
                wanted[origin, signal].append(place)
        return wanted


@dataclass
class Predictions:
    """One predictor's answers to the cases."""

    bands: Floats  # cases x (lower, median, upper) x steps
    chances: Floats  # cases x steps: of passing a limit up to each, the likelier of two
    has_band: bool = False
    cpu_seconds: float = 0.0

    @classmethod
    def none_yet(cls, cases: Cases) -> "Predictions":
        count, steps = cases.actual.shape
        return cls(np.empty((count, 3, steps)), np.full((count, steps), np.nan))

    def hear(self, cases: Cases, answer: Prediction) -> None:
        past, forecast = answer.past, answer.forecast
        rows = np.array([cases.rows[place, int(past.origin)] for place in answer.places])
        judged = [any(one.signal == answer.signal for one in cases.watches[row]) for row in rows]
        is_past = (past.latest > past.above) | (past.latest < past.below)
        chances = np.maximum(np.fmax(*limit_chances(past, forecast)), is_past[:, None])
        self.chances[rows[judged]] = np.fmax(self.chances[rows[judged]], chances[judged])
        if answer.signal == cases.published:
            self.cpu_seconds += answer.cpu_seconds
            self.bands[rows] = forecast.band
            self.has_band = forecast.lower is not None
