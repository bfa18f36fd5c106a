"""What the network is built of."""

from collections.abc import Callable
from dataclasses import dataclass

from loadseer.models.curve.backend import Array, Backend

LEVELS = (0.1, 0.5, 0.9)


@dataclass(frozen=True)
class Layers:
    ops: Backend
    weight: Callable[[str, tuple[int, ...]], Array]  # by name; training makes it from the shape

    def _gated(self, name: str, inputs: Array, width: int, inner_width: int) -> Array:
        inputs = self.ops.normalize(inputs)
        gate = self.ops.relu(self._dense(f"{name}.gate", inputs, inner_width))
        value = self._dense(f"{name}.value", inputs, inner_width)
        return self._dense(f"{name}.out", gate * value, width)

    def _pick(self, name: str, inputs: Array, choices: Array, for_the_first: float = 1) -> Array:
        """For each of the LEVELS, a blend of the choices along the last axis."""
        kinds = choices.shape[-1]
        first = self.ops.floats(self.ops.arange(kinds) == 0) * for_the_first
        shares = self.ops.softmax(3 * self._by_level(name, inputs, kinds) + first)
        return self.ops.total(shares * choices)

    def _by_level(self, name: str, inputs: Array, width: int) -> Array:
        return self._dense(name, inputs, len(LEVELS) * width).reshape(*inputs.shape[:2], -1, width)

    def _dense(self, name: str, inputs: Array, width: int) -> Array:
        *rows, size = inputs.shape
        matrix, bias = self.weight(name, (size, width)), self.weight(f"{name}.bias", (width,))
        return self.ops.linear(inputs.reshape(-1, size), matrix, bias).reshape(*rows, width)
