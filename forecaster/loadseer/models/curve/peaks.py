"""The distribution of the highest value up to each step."""

from typing import NamedTuple

import numpy as np

from loadseer.models.curve.backend import Array, Backend
from loadseer.models.curve.layers import LEVELS
from loadseer.series.arrays import Floats

HALVINGS, REACH = 13, 16.0  # of the search for a quantile; the reach is squashed


class Peaks(NamedTuple):
    """A mixture with a part around each mark. Each field is series x steps x marks.

    So a higher limit never has a greater chance, and a limit can lie exactly on a mark.
    """

    ops: Backend
    marks: Array
    share: Array
    spread: Array
    offset: Array
    sharpness: Array

    def chances(self, limits: Array) -> Array:
        """Of having passed limits that are series x (steps or 1) x any number, up to each step."""
        marks, share, spread, offset, sharpness = (part[:, :, None] for part in self[1:])
        logits = (self.ops.squash((marks - limits[..., None]) / spread) + offset) * sharpness
        return self.ops.total(share * (0.5 + 0.5 * self.ops.xp.tanh(logits / 2)))

    def highest(self) -> Floats:
        """Series x LEVELS: the limits that the whole horizon stays under so often."""
        whole = Peaks(self.ops, *(part[:, -1:] for part in self[1:]))
        middle, beyond = whole.marks[..., 1:2], 1 - np.array(LEVELS, np.float32)
        squashed, width = np.zeros((len(middle), 1, len(LEVELS)), np.float32), np.float32(REACH)
        for _ in range(HALVINGS):
            width /= 2
            is_low = whole.chances(middle + self.ops.unsquash(squashed)) > beyond
            squashed += np.where(is_low, width, -width)
        return np.sort((middle + self.ops.unsquash(squashed))[:, 0])
