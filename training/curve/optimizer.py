"""Muon for the large matrices and Adam for the rest, in a form that a CUDA graph can replay."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

RATE = 3e-3
DECAY = 0.05
MOMENTUM = 0.95


class Optimizer:
    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._weights = list(weights)
        self._rate = torch.tensor(0.0)
        self._matrices: dict[torch.Size, list[Tensor]] = defaultdict(list)
        others = []
        for weight in self._weights:
            large = weight.ndim == 2 and min(weight.shape) >= 64
            (self._matrices[weight.shape] if large else others).append(weight)
        self._velocity = {
            shape: torch.zeros(len(alike), *shape) for shape, alike in self._matrices.items()
        }
        gpu = self._rate.is_cuda
        self._adam = torch.optim.Adam(others, self._rate, (0.9, 0.98), fused=True, capturable=gpu)

    def schedule(self, progress: float) -> None:
        """Warm up, hold, then fall to nothing as `progress` goes from 0 to 1."""
        self._rate.fill_(RATE * min(progress / 0.02, 1, (1 - progress) / 0.8))

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self._weights)
        with torch.no_grad():
            flat = torch.cat([gradient.flatten() for gradient in gradients]).nan_to_num(0, 0, 0)
            flat /= flat.norm().clamp(min=1)
            sizes = [weight.numel() for weight in self._weights]
            for weight, part in zip(self._weights, flat.split(sizes), strict=True):
                weight.grad = part.view_as(weight)
            self._adam.step()
            for shape, alike in self._matrices.items():
                gradient = torch.stack([w.grad for w in alike if w.grad is not None])
                velocity = self._velocity[shape].lerp_(gradient, 1 - MOMENTUM)
                update = _orthogonal(gradient.lerp(velocity, MOMENTUM)) * 0.2 * max(shape) ** 0.5
                moved = torch.stack(alike) * (1 - self._rate * DECAY) - self._rate * update
                torch._foreach_copy_(alike, moved.unbind())


def _orthogonal(matrices: Tensor) -> Tensor:
    """Push all singular values towards 1, by Newton-Schulz steps (Jordan et al. 2024)."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices = (matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices.float()
