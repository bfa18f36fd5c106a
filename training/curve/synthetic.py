"""Made-up machines: timers, queues, office hours, level shifts and noise, in random mixtures.

Every function returns series x LENGTH. `step` is a column of each series' step in seconds.
"""

import math

import torch
from torch import Tensor

from loadseer.series.calendar import DAY, WEEK
from training.curve.draws import LENGTH, chance, clock, log_uniform, noise, one_of, uniform

CRON_MINUTES = (10, 15, 15, 20, 30, 30, 60, 60, 60, 60, 120, 180, 240, 360, 480, 720, 1440)


def machines(step: Tensor) -> Tensor:
    count = len(step)
    cron, other = 60 * one_of(count, CRON_MINUTES), 60 * one_of(count, CRON_MINUTES)
    nightly, weekly = timer(DAY / step, drifts=0), timer(WEEK / step, drifts=0)
    parts = [
        (0.45, timer(cron / step, drifts=0.15)),
        (0.25, timer(other / step, drifts=0.15)),
        (0.35, timer(log_uniform(count, 1.1, 120), drifts=0.5)),
        (0.15, timer(log_uniform(count, 2, 700), drifts=0.5)),
        (0.35, 2 * nightly),
        (0.12, 3 * weekly),
        (0.15, _beats(count) / 3),
        (0.30, _queue(step)),
        (0.20, _on_and_off(count)),
        (0.20, bursts(count)),
        (0.25, levels(count)),
        (0.30, office_hours(step)),
        (0.35, (wander(count) * log_uniform(count, 0.1, 1)).exp() / 3),
    ]
    load = log_uniform(count, 0.01, 3) * chance(count, 0.8)
    for probability, part in parts:
        load = load + part * chance(count, probability) * log_uniform(count, 0.1, 3)
    lone_job = torch.where(chance(count, 0.55), nightly, weekly)
    quiet = log_uniform(count, 0.01, 1) + torch.where(chance(count, 0.55), lone_job, levels(count))
    load = torch.where(chance(count, 0.2), quiet, load)
    only_jobs = chance(count, 0.08)
    load = torch.where(only_jobs, _queue(step), noisy(load))
    return _measured(load, step)


def load_average(load: Tensor, step: Tensor) -> Tensor:
    """The mean over each step of the kernel's one-minute average."""
    steps = step / 60
    decay = (-steps).exp()
    carried = (1 - decay) / steps
    later = carried * (1 - decay) * decay ** (clock() - 1).clamp(min=0)
    return _convolve(load, torch.where(clock() == 0, 1 - carried, later))


def jobs(start: Tensor, duration: Tensor, height: Tensor) -> Tensor:
    """The mean load in each step, of jobs that start and end at any moment."""
    edges = torch.zeros(len(start), LENGTH + 2, dtype=torch.float64)
    for moment, rise in ((start, height), (start + duration, -height)):
        moment = moment.double().clamp(0, LENGTH)
        edges.scatter_add_(1, moment.long(), rise * (1 - moment.frac()))
        edges.scatter_add_(1, moment.long() + 1, rise * moment.frac())
    return edges.cumsum(1)[:, :LENGTH].round(decimals=6).float()


def _varied(count: int, most: float) -> Tensor:
    """Factors around 1; exactly 1 in some series."""
    return (noise(count) * log_uniform(count, most / 30, most) * chance(count, 0.85)).exp()


def timer(period: Tensor, drifts: float) -> Tensor:
    """A job on a schedule, or in a loop that sleeps and so drifts."""
    count = len(period)
    period = period.clamp(min=1)
    drifting = chance(count, drifts)
    period = period * (1 + drifting * uniform(count, 0, 0.04))
    slip = noise(count).cumsum(1) * drifting * log_uniform(count, 0.001, 0.1) * period.sqrt()
    jitter = noise(count) * chance(count, 0.4) * log_uniform(count, 0.01, 0.4) * period**0.3
    restarts = (levels(count) * chance(count, 0.25)).gather(1, _when(period))
    start = (clock() + uniform(count, -1, 0) + restarts) * period + slip + jitter
    longest = (period / 2).clamp(max=60)
    duration = 0.2 * (longest / 0.2) ** uniform(count, 0, 1)
    runs = torch.rand(count, LENGTH) > chance(count, 0.3) * log_uniform(count, 0.01, 0.5)
    era = torch.where(chance(count, 0.3), levels(count), 1).gather(1, _when(period))
    height = _varied(count, 0.6) * runs * era / duration.clamp(max=1)
    return _shaped(jobs(start, duration * _varied(count, 0.5), height), 0.25)


def _when(period: Tensor) -> Tensor:
    return (clock() * period).clamp(max=LENGTH - 1).long()


def _beats(count: int) -> Tensor:
    """A repeating pattern of any shape, or a fast cycle that beats against the step."""
    period = one_of(count, (2, 3, 4, 5, 6, 6, 7, 8, 9, 10, 12, 12, 12, 18, 24, 36, 48))
    pattern = (noise(count) * 0.7).exp().gather(1, (clock() % period).long())
    slip = noise(count).cumsum(1) * log_uniform(count, 1e-4, 0.03)
    phase = (clock() / log_uniform(count, 1.5, 30) + slip) % 1
    wave = torch.where(chance(count, 0.5), 2 * phase, 1 + (2 * math.pi * phase).sin())
    return torch.where(chance(count, 0.4), pattern, wave)


def _queue(step: Tensor) -> Tensor:
    """Users' jobs: they come in bunches, last very different times, and often hit a time limit."""
    count = len(step)
    typical = log_uniform(count, 0.5, 100)
    rate = log_uniform(count, 0.03, 10) / typical * (wander(count) * uniform(count, 0, 1.5)).exp()
    rate = rate * torch.where(chance(count, 0.6), 0.2 + office_hours(step), 1)
    duration = typical * (noise(count) * uniform(count, 0.2, 2)).exp()
    duration = duration.minimum(typical * log_uniform(count, 1, 100))
    cores = 2 ** (noise(count) * uniform(count, 0, 2)).round()
    arrives = torch.rand(count, LENGTH) < rate
    return jobs(clock() + torch.rand(count, LENGTH), duration, cores * arrives)


def _on_and_off(count: int) -> Tensor:
    """One job after another, of a recurring length."""
    busy = log_uniform(count, 1, 150) * _varied(count, 1.5)
    idle = log_uniform(count, 1, 500) * (noise(count) * log_uniform(count, 0.1, 2)).exp()
    end = (busy + idle).cumsum(1)
    return 2 * jobs(end - busy, busy, _varied(count, 0.5))


def bursts(count: int) -> Tensor:
    rate = log_uniform(count, 0.001, 0.2) * (wander(count) * uniform(count, 0, 2)).exp()
    heights = (torch.rand(count, LENGTH) < rate) * (noise(count) * uniform(count, 0.1, 1.2)).exp()
    return _shaped(heights, 0.6)


def _shaped(load: Tensor, probability: float) -> Tensor:
    """Give each series' events a tail of its own shape."""
    count = len(load)
    tail = (-clock() / log_uniform(count, 0.4, 10)).exp() * _varied(count, 1.5)
    shaped = _convolve(load, tail / tail.norm(dim=1, keepdim=True))
    return torch.where(chance(count, probability), shaped, load)


def levels(count: int) -> Tensor:
    shifts = torch.rand(count, LENGTH) < log_uniform(count, 3e-4, 0.01)
    return 2 * torch.rand(count, LENGTH).gather(1, shifts.cumsum(1).clamp(max=LENGTH - 1)) ** 2


def office_hours(step: Tensor) -> Tensor:
    count = len(step)
    days = clock() * step / DAY + uniform(count, 0, 7)
    wave = torch.zeros_like(days)
    for harmonic in range(1, 6):
        angle = 2 * math.pi * (harmonic * days + uniform(count, 0, 1))
        wave += angle.sin() * torch.randn(count, 1) / harmonic**1.5
    weekend = (days % 7 >= 5) * chance(count, 0.5) * uniform(count, 0.3, 1)
    busy = (wave * log_uniform(count, 1, 20)).sigmoid() * (1 - weekend)
    return 2 * busy * (wander(count) * log_uniform(count, 0.01, 0.3)).exp()


def wander(count: int) -> Tensor:
    """Coloured noise of unit variance, with a short or long memory."""
    corner = 1 / log_uniform(count, 5, 5000)
    gain = (torch.fft.rfftfreq(LENGTH) ** 2 + corner**2) ** -uniform(count, 0.2, 0.7)
    series: Tensor = torch.fft.irfft(torch.fft.rfft(noise(count)) * gain)
    return (series - series.mean(1, keepdim=True)) / series.std(1, keepdim=True)


def noisy(load: Tensor) -> Tensor:
    """Noise that is even or skewed, steady or changing, and grows more or less with the load."""
    count = len(load)
    skew = log_uniform(count, 0.03, 1.2)
    white = noise(count)
    shocks = (((white + white.roll(1, 1) * uniform(count, -0.6, 0.6)) * skew).exp() - 1) / skew
    typical = load.mean(1, keepdim=True) + 1e-3
    size = typical * (load.clamp(min=0) / typical) ** one_of(count, (0, 0.5, 0.5, 1))
    size = size * (wander(count) * uniform(count, 0, 0.7) * chance(count, 0.4)).exp()
    return load + shocks * size * log_uniform(count, 0.005, 0.6) * chance(count, 0.93)


def _measured(load: Tensor, step: Tensor) -> Tensor:
    """As a monitor reports it: perhaps saturated, smoothed by the kernel, rounded."""
    count = len(load)
    ceiling = load.mean(1, keepdim=True) + load.std(1, keepdim=True) * uniform(count, 0, 3)
    ceiling = ceiling * (1 + noise(count) * log_uniform(count, 1e-4, 0.02))
    load = torch.where(chance(count, 0.15), load.minimum(ceiling), load).clamp(min=0)
    load = torch.where(chance(count, 0.35), load_average(load, step), load)
    grain = (load.std(1, keepdim=True) + 1e-3) * log_uniform(count, 0.02, 1)
    return torch.where(chance(count, 0.15), (load / grain).round() * grain, load)


def _convolve(load: Tensor, kernel: Tensor) -> Tensor:
    spectrum = torch.fft.rfft(load.double()) * torch.fft.rfft(kernel.double())
    result: Tensor = torch.fft.irfft(spectrum)
    return result.round(decimals=6).float().clamp(min=0)
