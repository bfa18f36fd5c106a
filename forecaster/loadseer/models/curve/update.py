"""The network's second part, which is small and runs in every cycle.

It moves the opinion on whole steps to the windows that end whole steps from now, corrects it for
the newest value, and gives the chances of passing limits.
"""

from typing import NamedTuple

from loadseer.models.curve.backend import Array, Backend
from loadseer.models.curve.blend import Opinion
from loadseer.models.curve.layers import Layers
from loadseer.models.curve.peaks import Peaks

WIDTH = 64
SPARE = 2  # whole steps that the opinion has beyond those that come out
LARGEST_JUMP = 300  # scales; after a greater one, the scale grows to fit it
LEAST_PHASE = 0.08  # for dividing by


class Updated(NamedTuple):
    """Values are in scales times the `stretch`."""

    stretch: Array  # series x 1 x 1, as is the next
    newest: Array
    quantiles: Array  # series x steps x LEVELS; they may cross
    steps: Array  # what the network has made of each


class Update(Layers):
    def __call__(self, opinion: Opinion, phase: Array, newest: Array) -> Updated:
        """For each series: how much of the step under way has passed, and the step up to now."""
        ops, xp = self.ops, self.ops.xp
        phase, newest = phase[:, None, None], newest[:, None, None]
        stretch = xp.clip(abs(newest) / LARGEST_JUMP, 1, None)
        newest, whole = newest / stretch, ops.sort(ops.fixed(opinion.quantiles)) / stretch
        behind = opinion.behind[..., None] / stretch + 0 * whole[:, :1]
        windows = shifted(ops, xp.concatenate([behind, whole], 1).mT, phase).mT
        expected, moved = windows[:, :1], windows[:, 1:]
        is_between, part = ops.floats(phase > 0), xp.clip(phase, LEAST_PHASE, None)
        own, following = whole[:, :-SPARE], whole[:, 1:-1] * is_between

        # What the series is at, if the step under way is all that has changed.
        instant = behind[:, 1:, :1] + (newest - behind[:, 1:, :1]) / part
        surprise = (newest - expected[..., 1:2]) * is_between
        surprises = xp.concatenate([surprise, surprise / part], -1)
        width = moved[..., 2:] - moved[..., :1]
        news = [newest, instant, surprises, newest - expected, instant - whole[:, :1]]
        news += [surprises / (abs(width[:, :1]) + 0.1), behind[:, :1, :1], stretch - 1]
        sizes = ops.squash(xp.concatenate(news, -1)) * is_between / 2
        timing = [2 * phase, is_between, 2 * xp.sqrt(phase * (1 - phase))]
        present = xp.concatenate([sizes, abs(sizes), *timing, opinion.notes[:, :1]], -1)
        levels = ops.squash(xp.concatenate([moved, own, following, width, instant - moved], -1))
        notes = [opinion.notes[:, :-SPARE], opinion.notes[:, 1:-1] * phase]
        steps = self._dense("update", xp.concatenate([levels / 2, *notes], -1), WIDTH)
        heard = self._dense("present", present, WIDTH)
        steps = steps + heard + self._gated("present.mix", heard, WIDTH, WIDTH)
        steps = ops.normalize(steps + self._gated("update.mix", steps, WIDTH, 3 * WIDTH // 2))

        flat = [one + 0 * own for one in (newest, instant, behind[:, 1:, :1])]
        chosen = self._pick("update.out", steps, xp.stack([moved, own, following, *flat], -1), 4)
        terms = xp.concatenate([surprises + 0 * width, abs(surprises) + 0 * width, width], -1)
        added = ops.total(self._by_level("surprises.out", steps, 5) * terms[:, :, None]) / 2
        return Updated(stretch, newest, own + is_between * (chosen + added - own), steps)

    def peaks(self, opinion: Opinion, updated: Updated, side: int) -> Peaks:
        """Side 0 is above. Side 1 is below, and takes its limits upside down."""
        ops, xp, sign = self.ops, self.ops.xp, 1 - 2 * side
        band = ops.sort(ops.fixed(updated.quantiles) * sign)
        unit = (band[..., 2:] - band[..., :1]) / 2 + 0.1
        earlier = [opinion.marks[:, :-SPARE, side], opinion.records[:, None, side] + 0 * unit]
        marks = [
            band,
            sign * updated.newest + 0 * unit,
            xp.concatenate(earlier, -1) / updated.stretch,
        ]
        marks = xp.concatenate(marks, -1)
        places = ops.squash(xp.concatenate([(marks - band[..., 1:2]) / unit, unit], -1))
        hidden = self._dense(f"side{side}", xp.concatenate([updated.steps, places], -1), 2 * WIDTH)
        parts = self._dense(f"side{side}.out", ops.relu(hidden), 4 * marks.shape[-1])
        share, spread, offset, sharpness = xp.moveaxis(parts.reshape(*marks.shape[:2], 4, -1), 2, 0)
        return Peaks(
            ops,
            marks * updated.stretch,
            ops.softmax(2 * share),
            unit * updated.stretch * xp.exp(xp.clip(2 * spread, -5, 8)),
            offset,
            xp.exp(xp.clip(sharpness, -2, 2) + 1),
        )


def shifted(ops: Backend, values: Array, phase: Array) -> Array:
    """From means of whole steps to those of windows that end `phase` of a step later.

    A step that lies between its neighbours is taken for a jump from one to the other, as when a
    job starts. That is exact for a line too. The first step and the last two are lost.

    >>> shifted(Backend(), Backend.xp.array([0, 0, 0, 2, 8, 8, 8.0]), 0.5)
    array([0., 0., 6., 8.])
    """
    xp = ops.xp
    before, own, after = values[..., :-2], values[..., 1:-1], values[..., 2:]
    is_between = (own - before) * (after - own) > 0
    jumps_at = (after - own) / xp.where(is_between, after - before, 1)
    with_jump = before * phase + (after - before) * xp.clip(phase - jumps_at, 0, None)
    first_part = xp.where(is_between, with_jump, own * phase)
    return own[..., :-1] + (first_part[..., 1:] - first_part[..., :-1])
