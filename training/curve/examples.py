"""The examples: the product's own evidence at past origins, and what then happened."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from loadseer.models.curve.blend import NEAR
from loadseer.models.curve.evidence import OF_EACH_STEP, gather
from loadseer.models.curve.history import FARTHEST, History, Periods, whole_steps_read
from loadseer.models.curve.opinions import CHUNK
from loadseer.models.curve.statistics import mean, or_zero
from loadseer.series.arrays import Bools, Floats, Ints
from training.curve.draws import LENGTH
from training.curve.series import Drawn

FAR = 12  # steps that are kept of the rest of each horizon, beside the NEAR ones
RUN = 4  # whole steps that one window between steps is made from
COMING = 0.03  # the share of what is to come in the usual error
Examples = dict[str, Floats]  # the fields of `Evidence` but `lags`, and what the loss needs


class Case(NamedTuple):
    values: Floats  # whole steps, newest first
    phase: float
    newest: float  # the step that ends now
    actual: Floats  # the windows that end whole steps from now
    whole: Floats  # the whole steps ahead
    is_fair: bool  # whether the origin was picked without a look at them
    usual_errors: tuple[float, float]  # for the near steps, and for the far ones


def draw_examples(drawn: Drawn, count: int, rng: Generator) -> Iterator[Examples]:
    reduces = [np.add if draw < 0.85 else np.maximum for draw in rng.random(len(drawn.series))]
    windows = [_windows(*pair, drawn.parts) for pair in zip(drawn.series, reduces, strict=True)]
    longest = int(np.median([len(one) for one in windows])) // drawn.parts // 2
    horizons = [26] * 7 + [48, 72, 72] if drawn.step < 3600 else [26] * 7 + [170] * 8 + [500]
    for _ in range(count // CHUNK):
        steps = max(min(int(rng.choice(horizons)), longest), NEAR + FAR)
        picks = rng.integers(len(windows), size=CHUNK)
        cases = [_case(windows[at], drawn, steps, reduces[at] is np.add, rng) for at in picks]
        if usable := [case for case in cases if case]:
            yield _examples(usable, drawn, steps, rng)


def _windows(values: Floats, reduce: np.ufunc, parts: int) -> Floats:
    """What a step holds, if it ends at each value. A missing one is made up for by the others."""
    shifted = np.stack([values[at : len(values) - parts + 1 + at] for at in range(parts)], 1)
    return mean(shifted) if reduce is np.add else np.fmax.reduce(shifted, 1)


def _case(
    windows: Floats, drawn: Drawn, steps: int, any_phase: bool, rng: Generator
) -> Case | None:
    parts, periods = drawn.parts, Periods.of(drawn.step)
    if len(windows) < (steps + 8) * parts * 1.1:
        return None
    is_between = any_phase and rng.random() < (0.75 if drawn.step < 3600 else 0.25)
    passed = int(rng.integers(1, parts)) if is_between and parts > 1 else 0
    is_eventful = rng.random() < drawn.eventful
    picked = _origin(windows, drawn, steps + 1, is_eventful, rng)
    # An event may lie in the step under way, which is the future of the whole steps.
    is_fair = not (passed and is_eventful and rng.random() < 0.6)
    boundary = picked if is_fair else picked - passed
    values = windows[boundary::-parts][: min(whole_steps_read(drawn.step), LENGTH)]
    whole, actual = (windows[boundary + at + parts :: parts][:steps] for at in (0, passed))
    newest = windows[boundary + passed]
    if not np.isfinite(newest + actual[:NEAR]).any() or not np.isfinite(values[:NEAR]).any():
        return None
    near, far = (_usual_error(values[:1008], whole[:count], periods) for count in (12, steps))
    values = _spoilt(values, periods.day, rng)
    if not np.fmax.reduce(values) > np.fmin.reduce(values):
        return None
    return Case(values, passed / parts, newest, actual, whole, is_fair, (near, far))


def _origin(windows: Floats, drawn: Drawn, steps: int, is_eventful: bool, rng: Generator) -> int:
    """Events are rare, so some origins are picked for a change just before, or one that is due by
    the day or week. Picking them for what happens next would teach the network to expect it."""
    parts, periods = drawn.parts, Periods.of(drawn.step)
    end = len(windows) - steps * parts
    origins = rng.integers(max(end // 30, parts), end, rng.choice([48, 400]))
    if not is_eventful:
        return int(origins[0])
    span = int(rng.choice([1, 1, 2, 3, 5, 8, 12, 12])) * parts

    def change(start: int, end: int) -> Floats:
        """Between so many values before each origin."""
        before, after = (windows[np.maximum(origins - back, 0)] for back in (start, end))
        return or_zero(after - before)

    if rng.random() < drawn.onsets:
        early, late = change(2 * span, span), change(span, 0)
        steady = np.minimum(abs(early), abs(late)) * (early * late > 0)
        onset = origins[(steady - abs(change(4 * span, 2 * span))).argmax()]
        return int(min(onset + rng.integers(span + 2 * parts), end - 1))
    back = max(int(rng.choice([0, 0, periods.day, periods.day, periods.week])) * parts, span)
    return int(origins[abs(change(back, back - span)).argmax()])


def _usual_error(values: Floats, actual: Floats, periods: Periods) -> float:
    """Roughly what a good forecast costs on this series, so that each series counts alike.

    Like the scores' divisor, it has a little of the steps being forecast, which bounds the loss.
    """
    half = len(actual) // 2
    lags = (half + 1, *(period * (half // period + 1) for period in periods[1:]))
    changes = [(lag, values[lag:] - values[:-lag]) for lag in lags if lag < len(values)]
    misses = [change for _, change in changes]
    misses += [one[lag:] - one[:-lag] for lag, one in changes if lag < len(one)]
    errors = [size for size in map(_mean_size, misses) if size is not None]
    past = min(errors) + 0.03 * errors[0] if errors else 0
    coming = _mean_size(actual - values[np.isfinite(values).argmax()]) or 0
    return float(past + coming * (COMING if past else 1))


def _mean_size(values: Floats) -> float | None:
    known = np.abs(values[values == values])
    return float(known.sum()) / len(known) if len(known) else None


def _spoilt(values: Floats, day: int, rng: Generator) -> Floats:
    """With what befalls real histories: they are short, have gaps, and hold the odd wild value."""

    def up_to(least: float, most: float) -> int:
        return int(np.exp(rng.uniform(np.log(least), np.log(most))))

    values = values.copy()
    short, month, outage, dropped, wild, late = rng.random(6) < (0.1, 0.4, 0.08, 0.03, 0.04, 0.02)
    if month:
        values = values[: max(up_to(5 * day, 60 * day), 30)]
    if short:
        values = values[: up_to(2, 2000)]
    if outage:
        start = up_to(1, rng.choice([4, 1000]))
        values[start : start + up_to(3, 3000)] = np.nan
    if dropped:
        values[1:][rng.random(len(values) - 1) < rng.uniform(0, 0.6)] = np.nan
    if wild and len(values) > 3:
        values[up_to(2, len(values))] *= up_to(3, 2000)
    if late:
        values[: up_to(1, 30)] = np.nan
    return values


def _examples(cases: list[Case], drawn: Drawn, steps: int, rng: Generator) -> Examples:
    values = np.full((len(cases), max(len(case.values) for case in cases)), np.nan, np.float32)
    for row, case in zip(values, cases, strict=True):
        row[: len(case.values)] = case.values
    phase, newest, actual, whole, is_fair, usual_errors = map(
        np.array, list(zip(*cases, strict=True))[1:]
    )
    history = History(values[:, ::-1], drawn.step)
    last, scale = history.last, history.scale
    actual, whole = ((one - last) / scale for one in (actual, whole))
    # A limit is passed if it is so in the windows or in the whole steps.
    signed = np.stack([np.fmax(actual, whole), -np.fmin(actual, whole)], -1)
    found = gather(history, steps)._asdict() | {
        "whole": np.where(is_fair[:, None], whole, np.nan),
        "actual": actual,
        "reached": np.fmax.accumulate(signed, 1),
    }
    kept = _kept(phase > 0, steps, rng)
    for name in (*OF_EACH_STEP, "whole", "actual", "reached"):
        found[name] = found[name][np.arange(len(cases))[:, None], kept]
    has_neighbours = np.roll(kept, -2, 1) - np.c_[np.full(len(kept), -1), kept[:, :-1]] == RUN - 1
    for name in ("actual", "reached"):
        found[name][(phase > 0)[:, None] & ~has_neighbours] = np.nan
    del found["lags"]
    found |= {
        "periods": np.tile(np.minimum(found["periods"], 2048), (len(cases), 1)),
        "phase": phase,
        "newest": np.where(phase > 0, (newest - last[:, 0]) / scale[:, 0], 0),
        "room": (np.array(drawn.range[::-1]) - last) * (1, -1) / scale,
        "usual_errors": usual_errors / scale + 0.05,
        "far_weight": np.full(len(cases), 0.3 if drawn.step < 3600 else 1 if steps < 48 else 2),
    }
    return {name: one.clip(-FARTHEST, FARTHEST).astype(np.float16) for name, one in found.items()}


def _kept(is_between: Bools, steps: int, rng: Generator) -> Ints:
    """The near steps, and far ones in any order. Between steps those come in runs."""
    count = len(is_between)
    scattered = NEAR + (steps - NEAR) * (np.arange(FAR) + rng.random((count, FAR))) / FAR
    runs = rng.integers(NEAR, steps - RUN + 1, (count, FAR // RUN, 1)) + np.arange(RUN)
    far = np.where(is_between[:, None], runs.reshape(count, -1), rng.permuted(scattered, axis=1))
    return np.hstack([np.tile(np.arange(NEAR), (count, 1)), far.astype(int)])
