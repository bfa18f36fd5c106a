"""Attention to the past: each head rates the lags, and what followed them is a further guess."""

from typing import NamedTuple

from loadseer.models.curve.backend import Array
from loadseer.models.curve.evidence import Evidence
from loadseer.models.curve.lags import CORRELATIONS, LAGS
from loadseer.models.curve.layers import Layers

HEADS, LAG_WIDTH = 8, 16
CHECK = 12  # latest steps on which each head is compared with what happened


class Recalled(NamedTuple):
    seen: Evidence  # with the heads among its guesses
    summary: Array  # series x features: what they attended to
    doubts: Array  # series x steps x features: how varied and how scarce their cases are


class Recall(Layers):
    def glance(self, seen: Evidence) -> Array:
        """Series x features: the latest values, the longer past coarsely, and how it repeats."""
        ops, xp, (squashed, known, lags) = self.ops, self.ops.xp, seen.lags
        recent, ages = ops.or_zero(seen.recent[:, :256]), ops.floats(ops.arange(256))
        parts = [squashed[:, :48] / 2, ops.squash(2 * recent[:, 1:33]) / 2, 1 - known[:, :16]]
        for count, size in ((24, 12), (16, 64)):
            spans = squashed[:, : count * size].reshape(-1, count, size)
            parts += [ops.total(spans) / size / 2, xp.amax(spans, -1) / 3]
        for near in (0.0314, 1.414, 6.283, 27.18):  # odd figures, so that round values never tie
            steady_for = xp.amin(xp.where(abs(recent) > near, ages, 256), -1)
            parts.append(xp.log(steady_for)[:, None] / 3)
        parts += [
            2 * lags[:, 0, :48],
            2 * lags[:, 1, :24],
            xp.amax(lags[:, :CORRELATIONS, 12:], -1),
        ]
        return xp.concatenate(parts, -1)

    def recall(self, state: Array, seen: Evidence) -> Recalled:
        ops, xp = self.ops, self.ops.xp
        attention = self._attend(state, seen)
        guesses, doubts = self._what_followed(attention, seen)
        misses, levels, errors = self._checked(attention, seen)
        sharpness = xp.log(ops.total(attention * attention))[..., None] / 3
        summary = xp.concatenate([attention @ seen.lags.features.mT, sharpness], -1)
        wider = seen._replace(
            guesses=xp.concatenate([seen.guesses, guesses], -1),
            misses=xp.concatenate([seen.misses, misses], 1),
            levels=xp.concatenate([seen.levels, levels], 1),
            errors=xp.concatenate([seen.errors, errors], 1),
        )
        return Recalled(wider, summary.reshape(len(state), -1), doubts)

    def _attend(self, state: Array, seen: Evidence) -> Array:
        """Series x HEADS x LAGS. A tiny perceptron, set to suit the series, rates each lag."""
        state, (_, known, features) = self.ops.normalize(state), seen.lags

        def matrix(name: str, rows: int, columns: int) -> Array:
            own = self._dense(f"{name}.out", state, rows * columns).reshape(-1, rows, columns)
            return self.weight(name, (rows, columns)) + 0.2 * own

        hidden = self.ops.relu(matrix("lag.hidden", LAG_WIDTH, features.shape[1]) @ features)
        logits = (2 * matrix("lag.heads", HEADS, LAG_WIDTH)) @ hidden
        return self.ops.softmax(logits + 30 * (known[:, None, 1 : LAGS + 1] - 1))

    def _what_followed(self, attention: Array, seen: Evidence) -> tuple[Array, Array]:
        ops, xp, (squashed, known, _) = self.ops, self.ops.xp, seen.lags
        starts, unknown = LAGS + 1 - xp.clip(seen.lead[..., 0], 1, LAGS + 1), 0 * known[:, :LAGS]
        support, total, power = (
            ops.runs(xp.concatenate([unknown, one[:, :LAGS]], -1), starts, LAGS) @ attention.mT
            for one in (known, squashed, squashed * squashed)
        )
        mean = total / (support + 1e-5)
        spread = xp.sqrt(abs(power / (support + 1e-5) - mean * mean) + 0.01)
        doubts = xp.concatenate([spread, 1 - support], -1)
        return seen.center[..., None] + ops.unsquash(mean), doubts

    def _checked(self, attention: Array, seen: Evidence) -> tuple[Array, Array, Array]:
        """As those fields of `Evidence`, over fewer steps."""
        ops, xp, (squashed, known, _) = self.ops, self.ops.xp, seen.lags
        starts = 0 * seen.center + ops.floats(ops.arange(CHECK) + 1)
        before = ops.unsquash(attention @ ops.runs(squashed, starts, LAGS).mT)
        before = before + seen.center[..., None]
        miss = (ops.or_zero(seen.recent[:, None, :CHECK]) - before) * known[:, None, :CHECK]

        def means(values: Array, *sizes: int) -> Array:
            return xp.stack([ops.total(values[..., :size]) / size for size in sizes], -1)

        of_shape = means(abs(miss[..., 3:] - miss[..., :-3]), CHECK - 3)
        errors = xp.concatenate([means(abs(miss), 2, 4, 8, CHECK), of_shape], -1)
        misses = means(miss, 1, 3, 8, CHECK, CHECK)
        return misses, means(before, 3, 8, CHECK), xp.log(errors + 0.05) / 2
