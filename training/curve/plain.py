"""Made-up series of one clear shape. They are rare in the mixtures, and a miss is plain to see."""

from collections.abc import Callable

import torch
from torch import Tensor

from loadseer.series.calendar import DAY
from training.curve.draws import LENGTH, chance, clock, log_uniform, noise, one_of, uniform
from training.curve.synthetic import jobs, levels


def plain(step: Tensor) -> Tensor:
    """Each shape is about 1 high, and each has its share of the series."""
    shapes: tuple[Callable[[Tensor], Tensor], ...]
    shapes = (_office, _office, _job, _job, _line, _line, _sawtooth, _plateaus, _level)
    shapes += (_level, _walk, _walk)
    days = (DAY / step).chunk(len(shapes))
    return _measured(torch.cat([shape(day) for shape, day in zip(shapes, days, strict=True)]))


def runaways(step: Tensor) -> Tensor:
    return _measured(_runaway(len(step)))


def jumps(step: Tensor) -> Tensor:
    """Calm, then a sudden level that is often the first in sight, and that lasts."""
    count = len(step)
    starts = torch.rand(count, LENGTH) < log_uniform(count, 2e-4, 6e-4)
    height = torch.where(chance(count, 0.85), 1, -0.5) * (0.4 * noise(count)).exp()
    duration = 150 * noise(count).exp()
    level = jobs(clock() + torch.rand(count, LENGTH), duration, starts * height)
    return _measured(level - level.amin(1, keepdim=True))


def cleanups(step: Tensor) -> Tensor:
    """Level or growing, then a drop that is often the first in sight, and that stays."""
    count = len(step)
    is_cleaned = torch.rand(count, LENGTH) < log_uniform(count, 4e-4, 4e-3)
    dropped = (is_cleaned * (0.5 * noise(count)).exp()).cumsum(1)
    level = clock() * log_uniform(count, 2e-4, 1e-2) * chance(count, 0.65) - dropped
    level = level - level.amin(1, keepdim=True) + log_uniform(count, 0.1, 3)
    return level + noise(count) * log_uniform(count, 1e-4, 0.02) * chance(count, 0.9)


def switches(step: Tensor) -> Tensor:
    """Between a few exact levels, as when jobs take whole cores. The highest is a ceiling."""
    count = len(step)
    level = (levels(count) * one_of(count, (1, 2, 4, 8))).round()
    return torch.minimum(level, one_of(count, (2, 3, 4, 8)))


def _measured(clean: Tensor) -> Tensor:
    count = len(clean)
    clean = clean + log_uniform(count, 0.01, 3)
    size = torch.where(chance(count, 0.5), clean.abs(), 1) * log_uniform(count, 3e-4, 0.15)
    return clean + noise(count) * size * chance(count, 0.85)


def _office(day: Tensor) -> Tensor:
    count = len(day)
    days = clock() / day + uniform(count, 0, 7)
    opens, closes = uniform(count, 0.2, 0.45), uniform(count, 0.55, 0.9)
    open_for = torch.minimum(days % 1 - opens, closes - days % 1) * day
    busy = (open_for / log_uniform(count, 0.1, 4) + 0.5).clamp(0, 1)
    weekend = uniform(count, 0, 0.5) * chance(count, 0.3)
    return busy * torch.where(days % 7 >= one_of(count, (5, 5, 5, 6)), weekend, 1)


def _job(day: Tensor) -> Tensor:
    count = len(day)
    period = (day * one_of(count, (1 / 24, 0.25, 1, 1, 1, 1, 7))).clamp(min=4)
    start = (clock() + uniform(count, -1, 0)) * period
    start = torch.where(chance(count, 0.2), start.round(), start)
    duration = 0.3 * ((period / 3).clamp(max=60) / 0.3) ** uniform(count, 0, 1)
    return jobs(start, duration, torch.ones_like(start))


def _line(day: Tensor) -> Tensor:
    """It may be cleaned up now and then, run away, or ripple by the day."""
    count = len(day)
    pace = torch.where(chance(count, 0.75), 1, -1) / log_uniform(count, 30, 3000)
    is_new = torch.rand(count, LENGTH) < log_uniform(count, 1e-3, 5e-3) * chance(count, 0.5)
    cleaned = (is_new * torch.rand(count, LENGTH) * chance(count, 0.6)).cumsum(1)
    since = clock() - (clock() * is_new).cummax(1).values
    runaway = since * (since < 200 * log_uniform(count, 0.2, 2)) * log_uniform(count, 0.005, 0.05)
    ripple = (6.283 * (clock() / day + uniform(count, 0, 1))).sin() * log_uniform(count, 0.003, 0.1)
    line = pace * clock() * chance(count, 0.85) - cleaned + ripple * chance(count, 0.3)
    line = line + runaway * chance(count, 0.6) * (is_new.cumsum(1) > 0)
    return line - line.amin(1, keepdim=True)


def _runaway(count: int) -> Tensor:
    """Long calm, so that a rise is mostly the first in sight. Brief ones stay, as copies do."""
    starts = torch.rand(count, LENGTH) < log_uniform(count, 4e-4, 2e-3)
    is_brief = torch.rand(count, LENGTH) < 0.35
    duration = torch.where(is_brief, 2, 100) * (0.6 * noise(count)).exp()
    pace = starts * log_uniform(count, 0.02, 0.3) * (0.5 * noise(count)).exp()
    start = clock() + torch.rand(count, LENGTH)
    rate = jobs(start, duration, pace)
    total = (rate * (1 + noise(count) * log_uniform(count, 0.01, 0.5))).cumsum(1)
    cleaned = (total * (rate < 1e-5)).cummax(1).values * uniform(count, 0, 1.5).clamp(max=1)
    copies = jobs(start, duration, pace * is_brief).cumsum(1)
    growth = clock() * log_uniform(count, 1e-5, 2e-3) * chance(count, 0.7)
    return (total - cleaned + copies + growth) * log_uniform(count, 0.1, 3)


def _sawtooth(day: Tensor) -> Tensor:
    count = len(day)
    by_clock = (day * one_of(count, (1, 1, 7))).clamp(min=4)
    period = torch.where(chance(count, 0.5), by_clock, log_uniform(count, 10, 600))
    return (clock() / period + uniform(count, 0, 1)) % 1


def _plateaus(day: Tensor) -> Tensor:
    return levels(len(day))


def _walk(day: Tensor) -> Tensor:
    walk = noise(len(day)).cumsum(1) * log_uniform(len(day), 0.01, 0.3)
    return walk - walk.amin(1, keepdim=True)


def _level(day: Tensor) -> Tensor:
    return torch.zeros(len(day), LENGTH)
