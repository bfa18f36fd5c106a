"""Judges the newest finished step of live series, or every step of a history, in the same way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from loadseer.engine.unusual import lasting, sudden
from loadseer.engine.unusual.cases import Cases, steps_read
from loadseer.engine.unusual.days import FEWEST_DAYS, Days
from loadseer.engine.unusual.noise import Noise
from loadseer.models.weights import Weights
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.calendar import DAY
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid, LabelledSeries, SeriesKey
from loadseer.series.past import Past
from loadseer.series.values import Series

Side = Literal["up", "down", "both"]
HIGHEST_SCORE = 100
_SIGNS: dict[Side, tuple[int, ...]] = {"up": (1,), "down": (-1,), "both": (1, -1)}
_STEPS_AT_ONCE = 2**21  # of the history that a batch of cases reads
_DEAD = 0.1  # of the usual level


class Concern(NamedTuple):
    side: Side = "both"
    idle: float = 0  # in the series' own unit: a smaller value, or lasting change, is nothing


class Judgement(NamedTuple):
    time: int  # at which the step that was judged ends
    value: float  # of that step
    band: tuple[float, float, float]  # what is usual then: lower, median and upper
    score: float
    side: Literal["up", "down"] = "up"  # that has the score

    @property
    def is_unusual(self) -> bool:
        return self.score > 1


class Judge:
    """Serves one grid. What it keeps between calls is only a cache, under each series' history."""

    def __init__(self, grid: Grid, concern: Concern) -> None:
        self._grid = grid._replace(capacity=min(grid.capacity, steps_read(grid.step)))
        self._concern = concern
        self._kept: dict[SeriesKey, tuple[object, Judgement | None]] = {}

    def __call__(
        self, block: Block, series: Sequence[LabelledSeries]
    ) -> dict[SeriesKey, Judgement]:
        """Without those whose last finished step is unknown or ignored, or that are too new."""
        step, size = self._grid.step, _batch_size(self._grid)
        kept, changed = {}, defaultdict(list)
        for one in series:
            time, finished = int(one.origin // step) * step, block[one.key]
            hashed = xxh3_64_intdigest(np.ascontiguousarray(finished.values).data)
            mark = time, one.range, one.ignored, finished.first, hashed
            kept[one.key] = known = self._kept.get(one.key, (None, None))
            if known[0] != mark:
                changed[time].append(
                    (LabelledSeries(one.key, time, one.range, ignored=one.ignored), mark)
                )
        for alike in changed.values():
            for first in range(0, len(alike), size):
                batch, marks = zip(*alike[first : first + size], strict=True)
                fresh = _newest(Past.of(block, batch, self._grid), self._concern)
                for one, mark, judgement in zip(batch, marks, fresh, strict=True):
                    kept[one.key] = mark, judgement
        self._kept = kept
        return {key: judgement for key, (_, judgement) in kept.items() if judgement}


def replayed_scores(
    values: Series,
    grid: Grid,
    concern: Concern,
    ignored: Intervals = NEVER,
    weights: Weights | None = None,
) -> Iterator[tuple[int, float]]:
    """The time and the score of each step that has one, as a `Judge` would have given it then."""
    for cases, places in replayed_cases(values, grid, ignored):
        scores = abs(_signed_scores(Days(cases), concern, weights))
        for place, score in zip(places, scores.tolist(), strict=True):
            if score >= 0:
                yield place * grid.step, score


def replayed_cases(
    values: Series, grid: Grid, ignored: Intervals = NEVER
) -> Iterator[tuple[Cases, list[int]]]:
    """Batches of the known steps that may have enough days before them, with their places."""
    if not values:
        return
    series = LabelledSeries((), values.last * grid.step, ignored=ignored)
    whole = Past.of(Block({(): values}), [series], grid._replace(capacity=len(values)))
    places = values.first + np.flatnonzero(np.isfinite(whole.values[0]))
    places = places[places - values.first >= _too_few_steps(grid.step)]
    if len(places):
        cases, size = Cases.of(whole, 0 * places, places, grid.capacity), 4 * _batch_size(grid)
        for first in range(0, len(places), size):
            yield cases.take(slice(first, first + size)), places[first : first + size].tolist()


def _batch_size(grid: Grid) -> int:
    return min(max(_STEPS_AT_ONCE // steps_read(grid.step), 1), 256)


def _too_few_steps(step: int) -> int:
    """A first cut, which spares the work. Days near a clock change are short."""
    return (FEWEST_DAYS - 1) * DAY // step


def _newest(past: Past, concern: Concern) -> list[Judgement | None]:
    if past.values.shape[1] <= _too_few_steps(past.step):
        return [None] * len(past)
    rows = np.arange(len(past))
    days = Days(Cases.of(past, rows, np.full_like(rows, past.last_index), past.capacity))
    scores, time = _signed_scores(days, concern), int(past.origin)
    with np.errstate(all="ignore"):
        bands = past.in_range(days.band())
    scores[~np.isfinite(bands).all(axis=1)] = np.nan
    found = past.values[:, -1], bands, abs(scores), np.signbit(scores)
    return [
        Judgement(time, value, tuple(band), score, "down" if is_down else "up")
        if score >= 0
        else None
        for value, band, score, is_down in zip(*(one.tolist() for one in found), strict=True)
    ]


@np.errstate(all="ignore")  # what is unknown, or beyond single precision, ends as NaN
def _signed_scores(days: Days, concern: Concern, weights: Weights | None = None) -> Floats:
    """Negative for the side below, and NaN where a case cannot be judged."""
    noise = Noise.of(days.cases)
    value, leaps = noise.recent[:, -1], sudden.scores(days, noise, weights)
    sides = {
        sign: np.fmax(lasting.scores(days, noise, sign, concern.idle), sign * leaps).clip(
            0, HIGHEST_SCORE
        )
        for sign in _SIGNS[concern.side]
    }
    if -1 in sides:  # nothing says yet how quiet a weekend is
        sides[-1][days.is_first_day_off & (value > _DEAD * days.middle)] = 0
    up, down = sides.get(1, -1), sides.get(-1, -1)
    scores = np.where(down > up, -down, up)
    scores[np.maximum(abs(value), abs(days.middle)) < concern.idle] = 0
    return np.where(days.are_enough & np.isfinite(value), scores, np.nan)
