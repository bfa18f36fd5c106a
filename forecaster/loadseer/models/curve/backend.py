"""The few operations that numpy and torch spell differently.

The network is written once against this class. Training swaps in a torch subclass.
"""

from typing import Any

import numpy as np

from loadseer.models.curve import statistics

Array = Any  # a numpy array or a torch tensor


class Backend:
    """Every operation works along the last axis."""

    xp: Any = np  # for all that the two libraries spell alike

    def arange(self, size: int) -> Array:
        return np.arange(size)

    def floats(self, values: Array) -> Array:
        return values.astype(np.float32)

    def sort(self, values: Array) -> Array:
        """Ascending, with unknown values last."""
        return np.sort(values)

    def total(self, values: Array) -> Array:
        return statistics.total(values)

    def or_zero(self, values: Array) -> Array:
        return statistics.or_zero(values)

    def running_max(self, values: Array) -> Array:
        return np.maximum.accumulate(values, -1)

    def runs(self, values: Array, starts: Array, size: int) -> Array:
        """Series x starts x `size`: each row's values from each of its own starts on."""
        windows = np.lib.stride_tricks.sliding_window_view(values, size, axis=-1)
        return windows[np.arange(len(values))[:, None], starts.astype(int)]

    def linear(self, inputs: Array, matrix: Array, bias: Array) -> Array:
        outputs = inputs @ matrix
        outputs += bias
        return outputs

    def fixed(self, values: Array) -> Array:
        """Training does not learn through them."""
        return values

    def squash(self, values: Array) -> Array:
        """Like asinh. That, and numpy's log1p and expm1, take six times as long."""
        return self.xp.copysign(self.xp.log(abs(values) + 1), values)

    def unsquash(self, values: Array) -> Array:
        return self.xp.copysign(self.xp.exp(abs(values)) - 1, values)

    def relu(self, values: Array) -> Array:
        """May overwrite its argument."""
        return np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)

    def softmax(self, logits: Array) -> Array:
        # Numpy searches a short last axis slowly.
        weights = logits - np.moveaxis(logits, -1, 0).copy().max(0)[..., None]
        # The floor keeps out subnormal numbers, which make the processor crawl.
        np.exp(np.clip(weights, -50, 0, out=weights), out=weights)
        weights *= 1 / self.total(weights)[..., None]
        return weights

    def normalize(self, values: Array) -> Array:
        """Scale to a root mean square of 1."""
        power = np.vecdot(values, values)[..., None] / values.shape[-1]
        return values * (power + 1e-5) ** -0.5
