"""The network's first part, which runs once a step: it weighs the guesses for each whole step."""

from typing import NamedTuple

from loadseer.models.curve.backend import Array
from loadseer.models.curve.evidence import Evidence
from loadseer.models.curve.layers import LEVELS
from loadseer.models.curve.recall import Recall

# The sizes, like the bare factors below, were chosen by trial.
SERIES_WIDTH, STEP_WIDTH, GATE_WIDTH, LAYERS = 256, 128, 160, 3
NOTES, PICKED = 24, 4  # what is handed on of each step: features, and extremes for each side
NEAR = 14  # steps over which the blend's own extremes are taken


class Opinion(NamedTuple):
    """All that the second part needs, in the units of `History`."""

    behind: Array  # series x 2: the two whole steps before the first that is forecast
    records: Array  # as in `Evidence`
    quantiles: Array  # series x steps x LEVELS; they may cross
    notes: Array  # series x steps x NOTES
    marks: Array  # series x steps x (above, below) x values that may have been reached by then


class Blend(Recall):
    def __call__(self, seen: Evidence) -> tuple[Opinion, Array]:
        """And the guesses' shares: series x steps x LEVELS x guesses."""
        ops, xp, count = self.ops, self.ops.xp, len(seen.summary)
        summary = xp.concatenate([seen.summary, self.glance(seen)], -1)
        state = self._dense("summary", summary, SERIES_WIDTH)  # of a series as a whole
        state = state + self._gated("summary.mix", state, SERIES_WIDTH, SERIES_WIDTH)
        seen, attended, doubts = self.recall(state, seen)
        checks = [one.reshape(count, -1) for one in (ops.squash(seen.misses) / 2, seen.errors)]
        state = state + self._dense("checks", xp.concatenate([*checks, attended], -1), SERIES_WIDTH)
        state = ops.normalize(state + self._gated("checks.mix", state, SERIES_WIDTH, SERIES_WIDTH))

        known, guesses = ops.floats(seen.guesses == seen.guesses), ops.or_zero(seen.guesses)
        typical = self._typical(ops.fixed(guesses), known)
        apart = ops.squash(guesses - typical) * known
        trends = seen.slopes[:, None] * seen.lead
        sizes = ops.squash(xp.concatenate([guesses, typical, trends, seen.ripples], -1))
        ahead = [sizes / 2, apart / 2, known[..., 9:-8:3], seen.timing, doubts]
        steps = self._dense("ahead", xp.concatenate(ahead, -1), STEP_WIDTH)
        for layer in range(LAYERS):
            steps = steps + self._dense(f"layer{layer}.hear", state, STEP_WIDTH)[:, None]
            steps = steps + self._gated(f"layer{layer}", steps, STEP_WIDTH, GATE_WIDTH)
        steps = ops.normalize(steps)

        shares = self._shares(steps, seen, known, apart)
        blend = ops.total(shares * guesses[:, :, None])
        moves = self._moves(steps, seen, shares, blend)
        quantiles = blend + moves + self._additions(steps, seen, trends)
        behind = ops.or_zero(xp.stack([seen.recent[:, 1], seen.recent[:, 0]], -1))
        behind = xp.where(seen.lead[:, 0] == 1, behind, ops.fixed(quantiles[:, 0, 1:2]))
        notes, marks = self._dense("notes", steps, NOTES), self._marks(steps, seen, quantiles)
        return Opinion(behind, seen.records, quantiles, notes, marks), shares

    def _typical(self, guesses: Array, known: Array) -> Array:
        """Nearly the guesses' median, at less cost."""
        total, weights = self.ops.total, known
        for _ in range(2):
            middle = (total(weights * guesses) / total(weights))[..., None]
            weights = known / (abs(guesses - middle) + 0.3)
        return (total(weights * guesses) / total(weights))[..., None]

    def _shares(self, steps: Array, seen: Evidence, known: Array, apart: Array) -> Array:
        """Guesses that have erred or lie apart can lose theirs."""
        count, length, kinds = known.shape
        measures = seen.errors.shape[-1]
        votes = 2 * self._by_level("votes.out", steps, kinds)
        care = self._by_level("care.out", steps, measures + 2)
        for_errors = care[..., :measures].reshape(count, -1, measures) @ seen.errors.mT
        votes = votes - for_errors.reshape(count, length, -1, kinds)
        votes = votes + care[..., -2:-1] * apart[:, :, None]
        votes = votes - (0.5 + care[..., -1:]) * abs(apart)[:, :, None]
        return self.ops.softmax(votes + 100 * (known - 1)[:, :, None])

    def _moves(self, steps: Array, seen: Evidence, shares: Array, blend: Array) -> Array:
        """To today's level: by what the blend has lately missed, as it is or in proportion."""
        xp, count, lengths = self.ops.xp, len(shares), seen.misses.shape[-1]
        table = xp.concatenate([seen.misses, seen.levels], -1)
        lately = (shares.reshape(count, -1, shares.shape[-1]) @ table).reshape(*blend.shape, -1)
        misses, levels, zero = (
            lately[..., :lengths],
            lately[..., lengths:],
            seen.zero[..., None, None],
        )
        growth = xp.clip((blend[..., None] - zero) / (abs(levels - zero) + 0.1), 0, 4)
        moves = [0 * misses[..., :1], misses, misses[..., 1:-1] * self.ops.fixed(growth)]
        return self._pick("moves.out", steps, xp.concatenate(moves, -1))

    def _additions(self, steps: Array, seen: Evidence, trends: Array) -> Array:
        """A trend, quick cycles on top of slow ones, and a free correction."""
        xp = self.ops.xp
        gains = self._by_level("gains.out", steps, 5)
        choices = xp.concatenate([0 * seen.lead, trends], -1)[:, :, None]
        trend = self._pick("trends.out", steps, choices, 6) * (1 + xp.tanh(gains[..., 0]))
        ripples = self.ops.total((1 + xp.tanh(gains[..., 1:3] - 1)) * seen.ripples[:, :, None]) / 2
        side = self.ops.floats(self.ops.arange(len(LEVELS))) - 1
        free = (gains[..., 3] + side) * xp.exp(xp.clip(2 * gains[..., 4] - 1, -8, 9))
        return trend + ripples + free

    def _marks(self, steps: Array, seen: Evidence, quantiles: Array) -> Array:
        """How far its own median and band have come, and the guesses' extremes that it believes."""
        ops, xp = self.ops, self.ops.xp
        near = ops.fixed(quantiles[:, :NEAR]).mT
        own = ops.running_max(xp.stack([near[:, 1:], -near[:, :2]], 1))
        own = own[..., xp.clip(ops.arange(steps.shape[1]), 0, NEAR - 1)]
        kinds = seen.extremes.shape[-1]
        votes = self._dense("marks.out", steps, 2 * PICKED * kinds)
        shares = ops.softmax(3 * votes.reshape(*steps.shape[:2], 2, PICKED, kinds))
        picked = ops.total(shares * seen.extremes[:, :, :, None])
        return xp.concatenate([xp.moveaxis(own, -1, 1), picked], -1)
