"""The Muon optimizer (Jordan et al. 2024), in single precision.

Torch's own works in bfloat16, which takes twenty times as long on a processor without it.
"""

from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: list[Tensor], decay: float) -> None:
        super().__init__(matrices, {"lr": torch.tensor(0.0), "decay": decay})

    @torch.no_grad()
    def step(self, _closure: Any = None, /) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            pace = self.state[matrix].setdefault("pace", torch.zeros_like(matrix))
            pace.lerp_(matrix.grad, 1 - MOMENTUM)
            direction = _orthogonal(matrix.grad.lerp(pace, MOMENTUM))
            matrix.mul_(1 - group["lr"] * group["decay"])
            # This factor gives the steps the size of Adam's, so that both can share a rate.
            matrix.addcmul_(direction, group["lr"], value=-0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    """With every singular value brought near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix
