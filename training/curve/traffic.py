"""Made-up services: smooth daily cycles, weekends and holidays, growth, and counting noise."""

import math

import torch
from torch import Tensor

from loadseer.series.calendar import DAY
from training.curve.draws import LENGTH, chance, clock, log_uniform, noise, one_of, uniform
from training.curve.synthetic import bursts, levels, timer, wander


def traffic(step: Tensor) -> Tensor:
    count = len(step)
    days = clock() * step / DAY + uniform(count, 0, 7)
    is_exact = chance(count, 0.12)  # as in an office that keeps to the minute
    rate = working_week(days) + log_uniform(count, 0.01, 3) * chance(count, 0.85)
    rate = rate + timer(60 * one_of(count, (15, 30, 60, 60, 1440, 1440)) / step, 0) * _some(count)

    by_day = _each_day(days, noise(count)) * log_uniform(count, 0.005, 0.3) * chance(count, 0.6)
    drift = sum(wander(count) * log_uniform(count, 0.003, 0.3) * chance(count, 0.7) for _ in "ab")
    growth = _growth(days) * chance(count, 0.4)
    era = (1 + levels(count) * log_uniform(count, 0.05, 3) * chance(count, 0.25)).log()
    incidents = (bursts(count) * torch.randn(count, 1) * _some(count)).clamp(-3, 3)
    rate = rate * ((by_day + drift + growth + era + incidents) * ~is_exact).exp()

    each = rate.mean(1, keepdim=True) / log_uniform(count, 0.3, 1e5) + 1e-9
    counted = torch.poisson((rate / each).clamp(0, 1e7)) * each
    counted = counted * (noise(count) * log_uniform(count, 0.003, 0.3) * chance(count, 0.5)).exp()
    return torch.where(is_exact & chance(count, 0.5), rate, counted)


def working_week(days: Tensor) -> Tensor:
    """From 0 to about 1. Days off have a level and a shape of their own."""
    count = len(days)
    workday = _day_shape(days)
    own = torch.where(chance(count, 0.35), _day_shape(days), workday)
    day_off = own * torch.where(chance(count, 0.3), 0, uniform(count, 0.05, 1.4))
    holidays = _each_day(days, torch.rand(count, LENGTH)) < 0.04 * chance(count, 0.5)
    is_off = ((days % 7 >= one_of(count, (5, 5, 5, 6))) | holidays) & chance(count, 0.7)
    weekday = _each_day(days % 7, noise(count)) * log_uniform(count, 0.01, 0.3) * chance(count, 0.4)
    return torch.where(is_off, day_off, workday) * weekday.exp()


def _day_shape(days: Tensor) -> Tensor:
    """Lowest near midnight, where one kind of day gives way to the next."""
    count = len(days)
    wave, roughness = -1.5 * (2 * math.pi * (days - 0.1)).cos(), uniform(count, 0.8, 2.5)
    for harmonic in range(1, 8):
        angle = 2 * math.pi * (harmonic * days + uniform(count, 0, 1))
        wave = wave + angle.sin() * torch.randn(count, 1) / harmonic**roughness
    smooth = (wave * log_uniform(count, 0.3, 4)).sigmoid()
    opens, closes = uniform(count, 0.2, 0.45), uniform(count, 0.55, 0.9)
    open_for = torch.minimum(days % 1 - opens, closes - days % 1)
    office = (open_for * log_uniform(count, 50, 20_000)).sigmoid()
    return torch.where(chance(count, 0.25), office, smooth)


def _growth(days: Tensor) -> Tensor:
    """A logarithm, whose pace may change."""
    count = len(days)
    pace = torch.randn(count, 1) + wander(count) * uniform(count, 0, 1) * chance(count, 0.5)
    change = (pace * log_uniform(count, 0.001, 0.03) * days.diff()[:, :1]).cumsum(1)
    return (change - change.mean(1, keepdim=True)).clamp(-6, 6)


def _each_day(days: Tensor, values: Tensor) -> Tensor:
    return values.gather(1, days.long() % LENGTH)


def _some(count: int) -> Tensor:
    return log_uniform(count, 0.03, 2) * chance(count, 0.3)
