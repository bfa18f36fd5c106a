"""Runs the network on a batch of series, for any number of steps."""

from functools import partial
from pathlib import Path

import numpy as np

from loadseer.models.base import Forecast, Predictor
from loadseer.models.curve.backend import Backend
from loadseer.models.curve.blend import Blend, Opinion
from loadseer.models.curve.history import whole_steps_read
from loadseer.models.curve.lags import CONTEXT
from loadseer.models.curve.layers import LEVELS
from loadseer.models.curve.opinions import LONGEST_KEPT, Memory, Opinions, Source, afresh
from loadseer.models.curve.update import SPARE, Update
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Bools, Floats
from loadseer.series.past import Past

WEIGHTS = Path(__file__).with_name("weights.npz")
# To reach a limit exactly, as rounded values do, is not to pass it. In scales, above and below.
CLEAR = (0.05, 0.03)
FAR = 1e12  # scales; single precision must hold its square


def steps_read(step: int) -> int:
    return whole_steps_read(step) + 1


def forecast(
    past: Past, steps: int, weights: Weights | None = None, source: Source = afresh
) -> Forecast:
    known = weights or load_weights(WEIGHTS)
    parts = Backend(), lambda name, _shape: known[name]
    newest, limits = past.latest[:, None], np.stack([past.above, -past.below], 1)
    phase = past.origin % past.step / past.step

    # A constant stays, and costs nothing.
    quantiles = np.tile(newest[..., None], (steps, len(LEVELS)))
    peak = quantiles[:, 0].copy()
    chances = np.tile((newest * (1, -1) > limits)[..., None], steps) * 1.0
    # The step under way pushes the oldest one out. Leaving that unread spares a second opinion.
    oldest = 1 - past.capacity if past.capacity > CONTEXT else 0
    whole, before_head = past.values[:, oldest:], past.values[:, :-1][:, oldest:]
    # Between steps the newest value overlaps the last whole one, so it is kept out of the history.
    has_head = np.zeros(len(past), bool)
    if phase and before_head.size:
        has_head = np.isfinite(whole[:, -1]) & _varies(before_head, past.step)
    is_whole = ~has_head if has_head.all() else ~has_head & _varies(whole, past.step)
    for chosen, values in ((has_head, before_head), (is_whole, whole)):
        if len(rows := np.flatnonzero(chosen)):
            opinions = source(Blend(*parts), values, rows, past.step, steps + SPARE, _place(past))
            quantiles[rows], peak[rows], chances[rows] = _updated(
                Update(*parts), opinions, phase * has_head[rows], newest[rows], limits[rows]
            )

    lower, median, upper = np.moveaxis(past.in_range(quantiles), -1, 0)
    chances[np.isnan(limits)] = np.nan
    chances[np.c_[past.above >= past.ranges[:, 1], past.below <= past.ranges[:, 0]]] = 0
    return Forecast(median, lower, upper, chances[:, 0], chances[:, 1], past.in_range(peak))


curve = Predictor(forecast, steps_read, reads_context=False)


def remembering_curve() -> Predictor:
    """The same forecasts, at a small part of the cost while the whole steps stay as they are."""
    return Predictor(partial(forecast, source=Memory()), steps_read, reads_context=False)


def _place(past: Past) -> int:
    """Of the newest whole step that is known. At a holiday's edge, an origin may lie ahead."""
    unknown = np.isfinite(past.values[:, ::-1][:, :LONGEST_KEPT]).any(0).argmax()
    return min(int(past.origin // past.step), past.last_index - int(unknown))


def _varies(values: Floats, step: int) -> Bools:
    late = values[:, -64:]
    varies: Bools = np.fmax.reduce(late, 1) > np.fmin.reduce(late, 1)
    for row in np.flatnonzero(~varies):
        read = values[row, -whole_steps_read(step) :] if np.isfinite(late[row, -1]) else values[row]
        varies[row] = np.fmax.reduce(read) > np.fmin.reduce(read)
    return varies


def _updated(
    update: Update, opinions: Opinions, phases: Floats, newest: Floats, limits: Floats
) -> tuple[Floats, Floats, Floats]:
    """Quantiles, those of the peak, and the chances for each side, in the series' own units."""
    last, scale = opinions["last"][:, None], opinions["scale"][:, None]

    def in_scales(distances: Floats) -> Floats:
        return np.asarray(distances.clip(-FAR * scale, FAR * scale) / scale, np.float32)

    opinion = Opinion(*(np.asarray(opinions[name], np.float32) for name in Opinion._fields))
    updated = update(opinion, phases.astype(np.float32), in_scales(newest - last)[:, 0])
    quantiles = np.sort(updated.quantiles) * updated.stretch * scale[..., None] + last[..., None]
    above = update.peaks(opinion, updated, 0)
    chances = np.zeros((len(last), 2, quantiles.shape[1]))
    distances = in_scales(limits - last * (1, -1))
    distances += np.array(CLEAR, np.float32) * (limits >= newest * (1, -1))
    for side in np.flatnonzero(np.isfinite(distances).any(0)).tolist():
        peaks = update.peaks(opinion, updated, side) if side else above
        by_then = peaks.chances(np.nan_to_num(distances[:, side, None, None]))[..., 0]
        chances[:, side] = np.maximum.accumulate(by_then.clip(0, 1), 1)
    return quantiles, last + above.highest() * scale, chances
