"""Our best forecast: the curve model and the task model, adapted to each host's recent past."""

from dataclasses import replace

import numpy as np

from loadseer.arrays import Floats
from loadseer.history.past import Past
from loadseer.predictors.base import Forecast, Predictor
from loadseer.predictors.curve import curve
from loadseer.predictors.survival import survival
from loadseer.selection.adapting import (
    chance_above,
    leaning_on_last,
    weight_of_curve,
    with_corrected_width,
)
from loadseer.selection.trials import Assessment, Rehearsal, Trials


class _Model:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._rehearse = Rehearsal(predictor)

    def __call__(self, past: Past, steps: int) -> tuple[Floats, Floats, Trials]:
        """The bands of its trials and then of the present, and its chances of overload."""
        forecast, trials = self._predictor(past, steps), self._rehearse(past, steps)
        assert forecast.overload is not None
        bands = np.concatenate([trials.bands, forecast.band[:, None]], axis=1)
        return bands, forecast.overload, trials


class Auto:
    def __init__(self, by_curve: Predictor = curve, by_tasks: Predictor = survival) -> None:
        self._by_curve = _Model(by_curve)
        self._by_tasks = _Model(by_tasks)

    def __call__(self, past: Past, steps: int) -> Forecast:
        return self.assess(past, steps).forecast

    def assess(self, past: Past, steps: int) -> Assessment:
        bands, overload, trials = self._by_curve(past, steps)
        last = np.concatenate([trials.last, past.latest[:, None, None]], axis=1)
        rows = np.flatnonzero([tasks is not None and len(tasks) > 0 for tasks in past.tasks])
        if len(rows):
            with_tasks = past if len(rows) == len(past) else past.hosts(rows)
            task_bands, task_overload, task_trials = self._by_tasks(with_tasks, steps)
            weight = weight_of_curve(bands[rows], task_bands, last[rows], task_trials)
            bands[rows] = task_bands + weight[:, :, None] * (bands[rows] - task_bands)
            overload[rows] = task_overload + weight[:, -1] * (overload[rows] - task_overload)

        bands = with_corrected_width(leaning_on_last(bands, last, trials), trials)
        lower, median, upper = np.moveaxis(bands[:, -1], 1, 0)
        overload = np.maximum(overload, chance_above(bands[:, -1], past.thresholds))
        forecast = Forecast(median, lower, upper, np.maximum.accumulate(overload, axis=1))
        return Assessment(forecast, replace(trials, bands=bands[:, :-1]))
