"""What `--time` to ask for: less than the request only where that is safe and worth it."""

import math
from dataclasses import dataclass

import numpy as np

from loadseer.jobs import verdicts
from loadseer.jobs.auto import risk
from loadseer.jobs.auto.feedback import Feedback
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import AT_ONCE
from loadseer.jobs.log import JobLog
from loadseer.jobs.times import slurm_time
from loadseer.jobs.verdicts import ENOUGH, rounded
from loadseer.models.weights import Weights, load_weights
from loadseer.series.arrays import Bools, Floats, Ints

KILLS = 0.0025  # the share of a cluster's jobs that the advice may kill
LEAST_CONFIDENCE = 0.5
MOST_RISK = 0.1  # for a job of the usual width or less, unless its user gives a confidence
MUST_FIT = 5  # of the latest like jobs, in any shorter limit
NO_REQUEST = 4  # times the longest like job stands in for a request

# A kill is priced in seconds of request saved. These were chosen by replaying queues.
PER_KILL = 3  # times the cluster's usual request
PER_WASTE = 2  # times the limit, for each usual job's worth of CPUs
BURST = 400  # unfinished jobs of the user's that double the price, since they may all be killed
CAUTIONS = 2 ** (np.arange(16) / 2)  # what the price is multiplied by; kills choose among them

HELD_UP = {
    "timeout": "the last like job timed out, which does not show how much more it needs.",
    "fewer_cpus": "like jobs had more CPUs, so this one may take longer in proportion.",
    "blinks": "like jobs ran longer before the last ones, which were so quick that they may have "
    "crashed.",
}


def new_caution() -> Feedback:
    """Chooses among the CAUTIONS."""
    return Feedback(len(CAUTIONS), 3, KILLS, pace=0.15, slack=(0, 6))


def confidence_of(text: str) -> float:
    """
    >>> confidence_of("0.9"), confidence_of("95%")
    (0.9, 0.95)
    """
    text = str(text).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = math.nan
    if not LEAST_CONFIDENCE <= share < 1:
        raise ValueError(f"{text!r} is not from 0.5 to below 1; write it as 0.9 or 90%")
    return share


@dataclass(frozen=True)
class Choices:
    """The limits that each of some jobs could be given, by what was known at its submission."""

    asked: Floats  # NaN with no request
    request: Floats  # or what stands in for it; NaN with no like job either
    limits: Floats  # jobs x limits
    risks: Floats  # the chance that each limit kills the job; 1 where none may be advised
    price: Floats  # of that kill
    width: Floats  # its CPUs over those of the cluster's usual job
    like: risk.Needs
    successes: Ints
    proven: Bools  # enough like jobs have succeeded
    longer: Floats  # where the request looks too short, what to ask for; elsewhere 0
    least: dict[str, Floats]  # by cause, as in HELD_UP

    @classmethod
    def of(
        cls, history: IndexedLog, rows: Ints, table: Floats, weights: Weights | None = None
    ) -> "Choices":
        """`table` is the runtime model's, for these jobs."""
        log, asked = history.log, history.log.requested[rows]
        same = verdicts.latest(history, rows)
        like, successes, proven = verdicts.proof(history, rows, same)
        longest = like.seconds.max(axis=1)
        request = np.where(np.isnan(asked), rounded(NO_REQUEST * longest), asked)
        limits = rounded(request[:, None] * risk.SHARES)
        longer = verdicts.longer_time(same, log.requested[same.like], request)
        risks = np.ones_like(limits)
        if (may := proven & (longer == 0)).any():
            evidence = risk.features(history, rows[may], request[may], limits[may], table[may])
            risks[may] = risk.risks(evidence, weights or load_weights(risk.RISK_WEIGHTS))

        usual = np.where(
            np.isnan(history.usual_request[rows]), request, history.usual_request[rows]
        )
        width = np.nan_to_num(log.cpus[rows] / history.usual_cpus[rows], nan=1)
        price = PER_KILL * usual[:, None] + limits * PER_WASTE * width[:, None]
        waiting, running, _ = history.unfinished(rows)
        price *= 1 + (waiting + running)[:, None] / BURST
        request[np.isnan(asked) & (longest == 0)] = np.nan
        least = verdicts.least_times(history, rows, like)
        return cls(
            asked, request, limits, risks, price, width, like, successes, proven, longer, least
        )

    def times(self) -> Floats:
        """Jobs x CAUTIONS: the limit that saves the most for its risk."""
        # The cluster must be drained again for a wide job's second try, and all others wait.
        most_risk = MOST_RISK / np.maximum(self.width, 1)[:, None]
        allowed = self._fitting(MUST_FIT) & (self.risks <= most_risk)
        saved = np.where(allowed, self.request[:, None] - self.limits, 0)
        gain = saved[:, None] - (self.risks * self.price)[:, None] * CAUTIONS[:, None]
        best = np.take_along_axis(self.limits, gain.argmax(axis=2), axis=1)
        return np.where(gain.max(axis=2) > 0, best, np.maximum(self.request, self.longer)[:, None])

    def time_at(self, confidence: float) -> Floats:
        """The shortest limit that each job fits with that chance, whatever a kill would cost."""
        must_fit = min(math.ceil(round(0.1 / (1 - confidence), 6)), MUST_FIT)
        allowed = self._fitting(must_fit) & (self.risks <= 1 - confidence + 1e-9)
        shortest = np.where(allowed, self.limits, np.inf).min(axis=1)
        seconds: Floats = np.minimum(shortest, np.maximum(self.request, self.longer))
        return seconds

    def _fitting(self, count: int) -> Bools:
        """Whatever the network says, the latest like jobs must fit; with more room if few."""
        like = self.like
        room = 1 + 1 / np.maximum(like.exists.sum(axis=1, keepdims=True), 1)
        needed = like.seconds * np.where(like.timed_out, risk.AFTER_TIMEOUT, room)
        least = np.max([needed[:, :count].max(axis=1), *self.least.values()], axis=0)
        fits: Bools = self.limits >= least[:, None]
        return fits

    def reason(self, seconds: float) -> str:
        """Why the first job is advised that time."""
        successes = self.successes[0]
        count = f"{successes or 'no'} like job{'s have' if successes > 1 else ' has'} succeeded"
        if self.longer[0]:
            return (
                "The request may be too short: like jobs timed out, or took longer. A timeout does "
                "not show how much more a job needs, so this is a guess. Mind the queue's limit."
            )
        if math.isnan(seconds):
            return f"No --time is advised, since there is no request and {count}. Give --requested."
        if seconds < self.request[0]:
            chance = self.risks[0, self.limits[0] == seconds].max()
            return (
                f"The chance that the job needs more than {slurm_time(seconds)} "
                f"is {'under 0.1%' if chance < 0.001 else f'about {chance:.1%}'}."
            )
        if math.isnan(self.asked[0]):
            return f"With no request to go by, this is {NO_REQUEST} times the longest like job."
        if not self.proven[0]:
            return (
                f"Keep the request: {count}, and it takes {ENOUGH} to advise less. "
                "A crash or a cancellation does not show that a job is short."
            )
        for cause, least in self.least.items():
            if least[0] > self.limits[0].max():
                return f"Keep the request: {HELD_UP[cause]}"
        return (
            "Keep the request: a shorter limit is not worth the risk of being killed. "
            "If the job checkpoints, a low --confidence, such as 0.8, takes more risk."
        )


def all_times(
    history: IndexedLog, rows: Ints, table: Floats, weights: Weights | None = None
) -> Floats:
    """Jobs x CAUTIONS."""
    times = np.empty((len(rows), len(CAUTIONS)), np.float32)
    for first in range(0, len(rows), AT_ONCE):
        part = slice(first, first + AT_ONCE)
        times[part] = Choices.of(history, rows[part], table[part], weights).times()
    return times


def replayed(log: JobLog, rows: Ints, times: Floats) -> tuple[Floats, Feedback]:
    """Each job's time, with the caution that the kills before it would have called for."""
    caution, chosen = new_caution(), np.empty(len(rows))
    order = np.argsort(log.submit[rows], kind="stable")
    columns = (log.submit, log.start, log.end, log.requested)
    jobs = zip(order.tolist(), *(column[rows[order]].tolist() for column in columns), strict=True)
    for job, now, start, end, request in jobs:
        chosen[job] = seconds = times.item(job, caution.place(now))
        # A job that keeps its request is not killed by the advice.
        caution.watch(
            start, end, math.inf if seconds >= request or math.isnan(seconds) else seconds
        )
    return chosen, caution
