"""The few operations that numpy and torch spell differently.

The networks are written once against this class. Training swaps in a torch subclass.
"""

from typing import Any

import numpy as np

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

    def take(self, values: Array, places: Array) -> Array:
        """Each row's values at its own places, which must be in range."""
        *rows, width = values.shape
        return values.take(places + np.arange(0, values.size, width).reshape(*rows, 1))

    def windows(self, values: Array, size: int) -> Array:
        """Every run of `size` values, in a new axis before the last."""
        return np.lib.stride_tricks.sliding_window_view(values, size, axis=-1).copy()

    def linear(self, inputs: Array, matrix: Array, bias: Array) -> Array:
        outputs = inputs @ matrix
        outputs += bias
        return outputs

    def fixed(self, values: Array) -> Array:
        """Training does not learn through them."""
        return values

    def squash(self, values: Array) -> Array:
        """Like asinh. That, and numpy's log1p, take six times as long."""
        return self.xp.copysign(self.xp.log(abs(values) + 1), values)

    def relu(self, values: Array) -> Array:
        """May overwrite its argument."""
        return np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)

    def softmax(self, logits: Array) -> Array:
        weights = logits - logits.max(-1, keepdims=True)
        # The floor keeps out subnormal numbers, which make the processor crawl.
        np.exp(np.clip(weights, -50, 0, out=weights), out=weights)
        weights *= 1 / weights.sum(-1, keepdims=True)
        return weights

    def normalize(self, values: Array) -> Array:
        """Scale to a root mean square of 1."""
        power = np.vecdot(values, values)[..., None] / values.shape[-1]
        return values * (power + 1e-5) ** -0.5
