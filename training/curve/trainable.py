"""The product's own features and network, run by torch so that they can be differentiated."""

import torch
from torch import Tensor

from loadseer.models.curve.backend import Backend


class TorchBackend(Backend):
    xp = torch

    def arange(self, size: int) -> Tensor:
        return torch.arange(size)

    def floats(self, values: Tensor) -> Tensor:
        return values.float()

    def sort(self, values: Tensor) -> Tensor:
        return values.sort().values

    def total(self, values: Tensor) -> Tensor:
        return values.sum(-1)

    def or_zero(self, values: Tensor) -> Tensor:
        return values.nan_to_num()

    def running_max(self, values: Tensor) -> Tensor:
        return values.cummax(-1).values

    def runs(self, values: Tensor, starts: Tensor, size: int) -> Tensor:
        return values.unfold(-1, size, 1)[torch.arange(len(values))[:, None], starts.long()]

    def linear(self, inputs: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
        return torch.addmm(bias, inputs, matrix)

    def fixed(self, values: Tensor) -> Tensor:
        return values.detach()

    def relu(self, values: Tensor) -> Tensor:
        return values.relu()

    def softmax(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def normalize(self, values: Tensor) -> Tensor:
        return torch.rms_norm(values, values.shape[-1:], eps=1e-5)


class Trainable(dict[str, Tensor]):
    """Weights by name. One that is missing comes into being when a network first asks for it."""

    def __call__(self, name: str, shape: tuple[int, ...]) -> Tensor:
        if name not in self:
            # Outputs start near zero, so that the untrained network is a plain blend.
            size = 0 if name.endswith(".bias") else 0.05 if name.endswith(".out") else 1
            self[name] = (torch.randn(shape) * size / shape[0] ** 0.5).requires_grad_()
        return self[name]
