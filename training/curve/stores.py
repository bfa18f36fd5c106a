"""Made-up things that fill and are emptied: disks, queues, and memory that leaks."""

import torch
from torch import Tensor

from loadseer.series.calendar import DAY
from training.curve.draws import LENGTH, chance, clock, log_uniform, noise, one_of, uniform
from training.curve.synthetic import jobs, levels, timer, wander
from training.curve.traffic import working_week


def stores(step: Tensor) -> Tensor:
    """Shares of a size of 1. A fifth are upside down, as free space is."""
    count = len(step)
    day = DAY / step
    # Memory leaks in hours as disks fill in weeks, so time runs by the day or by the step.
    lifetime = log_uniform(count, 15, 8000) * torch.where(chance(count, 0.4), day / 24, 1)
    floor = uniform(count, 0.05, 0.75)
    inflow = _rhythm(day) * (1 - floor) / lifetime.clamp(min=8) * chance(count, 0.9)
    held = _emptied(inflow + _copies(count), _runaways(count), floor, day)

    used = (
        held + _passing(day) + wander(count) * log_uniform(count, 3e-4, 0.02) * chance(count, 0.4)
    )
    used = used + noise(count) * log_uniform(count, 1e-5, 0.01) * chance(count, 0.8)
    grain = one_of(count, (1e-6, 1e-6, 1e-4, 1e-4, 1e-3, 1e-2))
    used = (used.clamp(0, 1) / grain).round() * grain
    return torch.where(chance(count, 0.2), 1 - used, used)


def _rhythm(day: Tensor) -> Tensor:
    """How fast it fills, about 1 on average."""
    count = len(day)
    people = working_week(clock() / day + uniform(count, 0, 7)) + log_uniform(count, 0.01, 1)
    batches = timer(day * one_of(count, (0.25, 1, 1, 1, 7)), 0)
    pace = torch.where(chance(count, 0.4), people, 1) + batches * chance(count, 0.2) * day
    pace = pace * torch.where(chance(count, 0.3), levels(count), 1)
    pace = pace * (wander(count) * log_uniform(count, 0.03, 1) * chance(count, 0.5)).exp()
    pace = pace / (pace.mean(1, keepdim=True) + 1e-6)
    return pace * (1 + noise(count) * log_uniform(count, 0.02, 1.5) * chance(count, 0.7))


def _copies(count: int) -> Tensor:
    """Quick growth that ends by itself, and deletions."""
    arrives = torch.rand(count, LENGTH) < log_uniform(count, 5e-4, 0.02) * chance(count, 0.4)
    size = log_uniform(count, 0.005, 0.15) * (0.6 * noise(count)).exp()
    duration = log_uniform(count, 0.7, 5) * (0.5 * noise(count)).exp()
    is_deletion = torch.rand(count, LENGTH) < uniform(count, 0, 0.5)
    rate = torch.where(is_deletion, -size, size) / duration * arrives
    return jobs(clock() + torch.rand(count, LENGTH), duration, rate)


def _runaways(count: int) -> Tensor:
    """The rate of each, at its start. It lasts until the store is emptied."""
    starts = torch.rand(count, LENGTH) < log_uniform(count, 3e-4, 4e-3) * chance(count, 0.3)
    return starts * log_uniform(count, 0.003, 0.03) * (0.6 * noise(count)).exp()


def _emptied(inflow: Tensor, runaways: Tensor, floor: Tensor, day: Tensor) -> Tensor:
    """By the clock, at a level, at random, or by people some time after it is full."""
    count = len(floor)
    period = torch.where(chance(count, 0.8), day * one_of(count, (0.5, 1, 1, 1, 7, 7)), 50).clamp(2)
    turns = (clock() / period + uniform(count, 0, 1)).floor()
    is_due = (turns > turns.roll(1, 1)) & chance(count, 0.35)
    is_due &= torch.rand(count, LENGTH) > 0.05 * chance(count, 0.3)
    is_due |= torch.rand(count, LENGTH) < log_uniform(count, 3e-4, 0.01) * chance(count, 0.25)
    mark = torch.where(chance(count, 0.25), floor + (1 - floor) * uniform(count, 0.2, 0.95), 9)
    mark = mark + noise(count) * log_uniform(count, 1e-4, 0.02)
    is_noticed = torch.rand(count, LENGTH) < log_uniform(count, 0.03, 1)
    ends = torch.rand(count, LENGTH) < log_uniform(count, 0.001, 0.05)
    # What a routine clean-up leaves behind makes for slow growth under the sawtooth.
    kept = log_uniform(count, 0.01, 0.5) * chance(count, 0.5)
    by_hand = floor + (1 - floor) * torch.rand(count, LENGTH) * uniform(count, 0, 0.7)

    columns = (inflow, runaways, is_due, mark, is_noticed, ends, by_hand)
    level = base = floor[:, 0].numpy()
    runaway, left, found = 0 * level, kept[:, 0].numpy(), []
    for added, starts, due, top, noticed, stops, reset in zip(
        *(column.T.contiguous().numpy() for column in columns), strict=True
    ):
        runaway = runaway * ~stops + starts
        cleaned, rescued = due | (level > top), (level >= 1) & noticed
        base = base + cleaned * left * (level - base) * (top > 1)
        base = base + rescued * (reset - base)
        runaway = runaway * ~rescued
        level = (level + (cleaned | rescued) * (base - level) + added + runaway).clip(0, 1)
        found.append(torch.from_numpy(level))
    return torch.stack(found, 1).float()


def _passing(day: Tensor) -> Tensor:
    """What is there for a while: staged files, or a cache that follows the traffic."""
    count = len(day)
    period = day * one_of(count, (0.25, 1, 1, 1, 7))
    phase = (clock() / period + uniform(count, 0, 1)) % 1 / uniform(count, 0.05, 0.6)
    staged = torch.where(phase < 1, (phase * log_uniform(count, 1, 10)).clamp(max=1), 0)
    size = noise(count).gather(1, (clock() / period).long() % LENGTH) * uniform(count, 0, 0.3)
    cached = working_week(clock() / day + uniform(count, 0, 7))
    found = torch.where(chance(count, 0.6), staged * size.exp(), cached)
    return found * log_uniform(count, 0.005, 0.4) * chance(count, 0.35)
