"""What a host's past says of when a run will end, and of what will follow it.

Nearly all features are counts and ratios, so that they carry over to hosts of any size and pace.
Small addends keep logarithms finite and pull a share of few runs towards its prior. They, and the
other bare figures, were chosen by trial. The weights hold only for these features, in this order.
"""

from collections.abc import Sequence

import numpy as np

from loadseer.models.tasks.lookup import OF_KIND, OF_USER, TINY, WINDOWS, Found, look_up, outlasting
from loadseer.models.tasks.runs import Runs
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import DAY

# Differences between durations or sizes, as logarithms.
BLURS = (0.02, 0.2)  # each view has a sharp life table and a smooth one
LIKENESSES = np.array([0.03, 0.15, 0.7], np.float32)  # within which two durations are alike
SAME_SIZE = 0.2

ROUND_LIMITS = np.array([[900], [3600], [7200]])  # wall-time limits are multiples of these
GRACE = 20  # seconds that a run typically outlives its limit

OWN, LIKE = slice(1), slice(1, None)  # columns of what was found

# Each view weighs the like runs in its own way. A weight decays from the newest run to the next.
KIND, KIND_SIZE, KIND_LATELY, USER, USER_SIZE, USER_LATELY, SIBLINGS, SAME_HOUR = range(8)
_RANK = np.r_[:OF_KIND, :OF_USER].astype(np.float32)
_OF_KIND = np.arange(OF_KIND + OF_USER) < OF_KIND
_VIEWS = np.array(
    [_OF_KIND * decay**_RANK for decay in (0.98, 0.98, 0.7)]
    + [~_OF_KIND * decay**_RANK for decay in (0.98, 0.98, 0.7, 1, 1)],
    np.float32,
)


class RunEvidence:
    """Some runs of some hosts, each beside its like runs."""

    def __init__(self, hosts: Sequence[tuple[Runs, Ints]], step: float) -> None:
        of_hosts = [look_up(runs, rows, step) for runs, rows in hosts]
        self.hosts, self.step = hosts, step
        self.found = found = Found(*map(np.concatenate, zip(*of_hosts, strict=True)))
        self.cores, self.age = found.cores[:, OWN] + TINY, found.elapsed[:, OWN]
        self.log_elapsed = np.log(found.elapsed[:, LIKE], dtype=np.float32)

        same_size = np.abs(np.log((found.cores[:, LIKE] + TINY) / self.cores)) < SAME_SIZE
        apart = found.start[:, LIKE] - found.start[:, OWN]
        self.weights = found.exists[:, None] * _VIEWS  # runs x views x like runs
        self.weights[:, [KIND_SIZE, KIND_LATELY, USER_SIZE]] *= same_size[:, None]
        self.weights[:, SIBLINGS] /= 1 + (4 * apart / self.age) ** 2
        self.weights[:, SAME_HOUR] *= np.exp(4 * np.cos(apart * (2 * np.pi / DAY), dtype="f4") - 4)
        self.ended = self.weights * ~found.running[:, None, LIKE]
        self.circumstances = self._circumstances()[:, :, None]

    def of_ending(self, edges: Floats) -> Floats:
        """Runs x intervals x features, for the chance of ending between `edges` seconds ahead."""
        ages = (self.age + edges)[:, None]
        log_ages = np.log(ages)
        width = (log_ages[..., 1:] - log_ages[..., :-1]).astype(np.float32)
        longer_by = self.log_elapsed[:, :, None] - log_ages.astype(np.float32)
        outlasts = [0.5 + 0.5 * np.tanh(longer_by / blur) for blur in BLURS]
        host_at_risk, host_yet_to_end = np.split(self._host_outlasts(ages[:, 0]), 2, axis=1)
        at_risk = np.concatenate([*(self.weights @ o for o in outlasts), host_at_risk], axis=1)
        yet_to_end = np.concatenate([*(self.ended @ o for o in outlasts), host_yet_to_end], axis=1)

        # A life table for each view, leaning on the host's; the host's leans on the rule that
        # the older a run is, the longer it has left.
        at_risk, prior = at_risk[..., :-1], width / (2 + width)
        ends = np.maximum(yet_to_end[..., :-1] - yet_to_end[..., 1:], 0)
        of_host = (ends[:, -1:] + 3 * prior) / (at_risk[:, -1:] + 3)
        hazard = (ends + 0.3 * of_host) / (at_risk + 0.3)
        limits_passed = np.floor((ages - GRACE) / ROUND_LIMITS)
        return _side_by_side(
            odds_over_prior=np.log(hazard / prior / (1.02 - hazard)),
            hazard_so_far_over_prior=np.log(hazard.cumsum(axis=2) / prior.cumsum(axis=2)),
            runs_at_risk=np.log1p(at_risk),
            interval_width=np.log(width),
            time_ahead_over_age=_log_ratio(edges[1:], self.age)[:, None],
            age_by_then=log_ages[..., 1:],
            passes_a_round_limit=limits_passed[..., 1:] > limits_passed[..., :-1],
            regularity=self._regularity()[:, :, None],
            circumstances=self.circumstances,
        )

    def of_return(self, lags: Floats) -> Floats:
        """Runs x lags x features, for the chance that the user's new runs fill its cores.

        Lags are seconds after its end, or after now if it has ended.
        """
        found, exists = self.found, self.found.has_successor
        pause = np.where(exists, found.successor_start, 0) - found.stop[:, LIKE]
        idle = -found.stop[:, OWN]
        wait = (idle + lags).astype(np.float32)[:, None]
        as_long = np.exp(-np.abs(self.log_elapsed - np.log(self.age + self.step, dtype="f4")))
        views = [
            self.ended[:, KIND_SIZE:SIBLINGS],
            self.ended[:, USER_SIZE:SIBLINGS] * as_long[:, None],
        ]
        weights = np.concatenate(views, axis=1)
        waited = weights * (np.maximum(pause, 0) >= idle)[:, None]

        back = np.where(exists, pause, np.inf).astype(np.float32)[:, :, None] < wait
        busy = back & ((pause + found.successor_elapsed).astype(np.float32)[:, :, None] > wait)
        share = np.minimum(
            (found.successor_cores + TINY) / (found.cores[:, LIKE] + TINY), 1, dtype="f4"
        )
        lasts = self.log_elapsed[:, :, None] > np.log(lags, dtype="f4")
        support = waited.sum(axis=2, keepdims=True)
        return _side_by_side(
            user_was_back=waited @ back / (support + 0.5),
            cores_were_refilled=(waited * share[:, None]) @ busy / (support + 0.5),
            runs_that_waited_as_long=np.log1p(support),
            handovers=self._handovers(weights)[:, :, None],
            like_runs_outlast_lag=weights @ lasts / (weights.sum(axis=2, keepdims=True) + 0.5),
            age_over_lag=_log_ratio(self.age, lags)[:, None],
            idle_over_lag=_log_ratio(idle, lags)[:, None],
            lag_in_steps=np.log(lags / self.step)[None, None],
            lag_in_seconds=np.log(lags)[None, None],
            still_running=found.running[:, OWN, None],
            circumstances=self.circumstances,
        )

    def _host_outlasts(self, ages: Floats) -> Floats:
        parts = np.split(ages, np.cumsum([len(rows) for _, rows in self.hosts[:-1]], dtype=int))
        return np.concatenate(
            [outlasting(runs, part) for (runs, _), part in zip(self.hosts, parts, strict=True)]
        )

    def _handovers(self, weights: Floats) -> Floats:
        """How much anyone at once took of the cores that like runs and the latest runs freed."""
        of_like = (weights @ self.found.handed_over[..., None])[..., 0]
        return np.hstack([of_like / (weights.sum(axis=2) + 0.5), self.found.host_handovers])

    def _regularity(self) -> Floats:
        """How often a like run lasted as long as the one before it: what they are worth."""
        ended = self.ended[:, [KIND, USER]]
        pairs = ended[..., 1:] * (ended[..., :-1] > 0)
        one, next_one = self.log_elapsed[:, 1:], self.log_elapsed[:, :-1]
        old_enough = np.maximum(one, next_one) > np.log(self.age)
        pairs = np.concatenate([pairs, pairs * old_enough[:, None]], axis=1)
        alike = np.abs(one - next_one)[:, :, None] < LIKENESSES
        shares: Floats = (pairs @ alike + 0.2) / (pairs.sum(axis=2, keepdims=True) + 1)
        return shares.reshape(len(shares), -1)

    def _circumstances(self) -> Floats:
        """Runs x features: its size, how it followed others, and what its user has done lately."""
        found, of_user, of_host = self.found, self.found.user_activity, self.found.host_activity
        held, level = of_user[:, -1:] + self.cores, of_host[:, -1:] + self.cores

        ends = np.where(self.ended[:, USER] > 0, found.stop[:, LIKE], -np.inf)
        after_an_end = np.abs(ends - found.start[:, OWN]).min(axis=1, keepdims=True)
        unfinished = (self.weights - self.ended)[:, [KIND_SIZE, USER, SIBLINGS]]
        ratios = {
            "user_activity_over_held": of_user[:, :-1] / held + 0.03,
            "host_activity_over_level": of_host[:, 1 :: len(WINDOWS)] / level + 0.03,
            "held_over_own_cores": held / self.cores,
            "user_share_of_host": held / level,
            "size_over_usual": self.cores / (found.usual_cores + TINY),
            "since_users_last_end_over_age": -ends.max(axis=1, keepdims=True) / self.age,
            "start_from_an_end_over_age": after_an_end / self.age,
            "start_from_an_end_over_horizon": after_an_end / (12 * self.step),
            "like_runs": 1 + self.weights.sum(axis=2),
            "like_runs_unfinished": 1 + unfinished.sum(axis=2),
        }
        return _log_ratio(np.concatenate(list(ratios.values()), axis=1), 1)


def _log_ratio(a: Floats, b: Floats | float) -> Floats:
    return np.log(np.minimum(a / b + 1e-3, 1e3))


def _side_by_side(**blocks: np.ndarray) -> Floats:
    """Join blocks of runs x features x intervals. After the first, an axis of 1 stands for all."""
    runs, _, intervals = next(iter(blocks.values())).shape
    table = np.empty((runs, intervals, sum(block.shape[1] for block in blocks.values())), "f4")
    first = 0
    for block in blocks.values():
        table.transpose(0, 2, 1)[:, first : first + block.shape[1]] = block
        first += block.shape[1]
    return table
