"""Random numbers for many series at once, on torch's default device."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

LENGTH = 8192  # steps in every training series


def uniform(count: int, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(count, 1)


def log_uniform(count: int, low: float, high: float) -> Tensor:
    return uniform(count, math.log(low), math.log(high)).exp()


def chance(count: int, probability: float) -> Tensor:
    return torch.rand(count, 1) < probability


def one_of(count: int, options: Sequence[float]) -> Tensor:
    return torch.tensor(options)[torch.randint(len(options), (count, 1))]


def noise(count: int) -> Tensor:
    return torch.randn(count, LENGTH)


def clock() -> Tensor:
    return torch.arange(LENGTH, dtype=torch.float32)
