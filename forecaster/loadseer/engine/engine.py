"""From labelled series to outlooks. Every command differs only in what is around this."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from loadseer.engine.budget import Budget
from loadseer.engine.cache import OriginCache
from loadseer.engine.limits import LimitRisk, limit_chances
from loadseer.engine.registry import PREDICTORS, SELECTOR_MODULES
from loadseer.models.base import Forecast
from loadseer.series.arrays import Floats, Ints
from loadseer.series.block import Block
from loadseer.series.intervals import NEVER
from loadseer.series.labelled import Grid, LabelledSeries, SeriesKey
from loadseer.series.past import Past

BATCH = 256  # series: enough for numpy to do the loop, few enough to keep memory small
FALLBACK = "last"
BOUNDS = ("lower", "median", "upper")

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SeriesOutlook:
    predictor: str
    band: Floats  # bounds x horizons; the first horizon is the present
    peak: Floats  # bounds of the highest value ahead
    above: LimitRisk | None
    below: LimitRisk | None
    trials: int  # that its track record could score
    relative_error: float  # over LAST's, in the track record; NaN until it is known
    coverage: float
    choice: str | None  # of a selector
    trial_origins: Ints  # places on the grid
    trial_bands: Floats  # origins x bounds x steps, in half precision: enough to draw a load
    is_record_whole: bool = True  # until it is, the forecast may differ a little from a replica's

    @property
    def median(self) -> Floats:
        median: Floats = self.band[1]
        return median


class Engine:
    """Serves one grid. What it keeps between calls is only a cache."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.failures: Counter[str] = Counter()  # by predictor
        self.budget = Budget()  # for trials; a service sets a new one in each cycle
        self._reported = 0
        self._predictors = {name: make() for name, make in PREDICTORS.items()}

    def new_failures(self) -> int:
        """Since the last call."""
        before, self._reported = self._reported, self.failures.total()
        return self._reported - before

    def trial_caches(self, predictor: str) -> dict[str, OriginCache]:
        caches = self._predictors[predictor].caches
        return {f"{predictor}.{number}": cache for number, cache in enumerate(caches)}

    def predict(self, predictor: str, past: Past) -> Forecast:
        return self._predictors[predictor](past, self.grid.steps_ahead)

    def forecast(
        self, predictor: str, block: Block, series: Sequence[LabelledSeries]
    ) -> dict[SeriesKey, SeriesOutlook]:
        """Each from its own origin. One that the predictor fails on gets the fallback."""
        found = self.attempt(predictor, block, series)
        return found | self.attempt(FALLBACK, block, [s for s in series if s.key not in found])

    def attempt(
        self, predictor: str, block: Block, series: Sequence[LabelledSeries]
    ) -> dict[SeriesKey, SeriesOutlook]:
        """Without the series that the predictor fails on."""
        by_origin, found = defaultdict(list), dict[SeriesKey, SeriesOutlook]()
        for one in series:
            by_origin[one.origin].append(one)
        for alike in by_origin.values():
            for first in range(0, len(alike), BATCH):
                found.update(self._isolating(predictor, block, alike[first : first + BATCH]))
        return found

    def _isolating(
        self, predictor: str, block: Block, batch: Sequence[LabelledSeries]
    ) -> list[tuple[SeriesKey, SeriesOutlook]]:
        try:
            past = measured = Past.of(block, batch, self.grid)
            if any(one.ignored for one in batch):  # the present is what is measured, even then
                whole = [replace(one, ignored=NEVER, tasks=None) for one in batch]
                measured = Past.of(block, whole, self.grid)
            outlooks = self._outlooks(predictor, past, measured.latest)
            return [(one.key, outlook) for one, outlook in zip(batch, outlooks, strict=True)]
        except Exception:
            if len(batch) > 1:
                halves = batch[::2], batch[1::2]
                return [pair for half in halves for pair in self._isolating(predictor, block, half)]
            if not self.failures[predictor]:
                log.exception("%s failed on %s", predictor, dict(batch[0].key))
            self.failures[predictor] += 1
            return []

    def _outlooks(self, predictor: str, past: Past, latest: Floats) -> list[SeriesOutlook]:
        def risk(limit: float, is_past: bool, ahead: Floats) -> LimitRisk | None:
            return None if math.isnan(limit) else LimitRisk(float(limit), is_past, ahead, past.step)

        tracked = self._predictors[predictor]
        forecast, record = tracked.with_record(past, self.grid.steps_ahead, self.budget)
        present = np.repeat(latest[:, None, None], 3, axis=1)
        bands = np.concatenate([present, forecast.band], axis=2)
        if not np.isfinite(bands).all():
            raise FloatingPointError("the forecast is not finite")
        above, below = limit_chances(past, forecast)
        errors, coverages = np.where(
            record.is_whole, [record.relative_error, record.coverage], np.nan
        ).tolist()
        with np.errstate(over="ignore"):
            trial_bands, is_whole = record.bands.astype(np.float16), record.is_whole.tolist()
        peaks, trials = forecast.highest, record.trials.tolist()
        modules = list(SELECTOR_MODULES)
        return [
            SeriesOutlook(
                predictor,
                bands[row],
                peaks[row],
                risk(past.above[row], bool(latest[row] > past.above[row]), above[row]),
                risk(past.below[row], bool(latest[row] < past.below[row]), below[row]),
                trials[row],
                errors[row],
                coverages[row],
                None if forecast.choice is None else modules[forecast.choice[row]],
                record.origins,
                trial_bands[row],
                is_whole[row],
            )
            for row in range(len(past))
        ]
