"""A host in a few words and figures: how it stands, and what a new job would get."""

import math
from dataclasses import dataclass
from typing import Literal

from loadseer.hosts.outlook import HostOutlook

Standing = Literal[
    "overloaded", "expected", "unusual", "possible", "stale", "warming_up", "calm", "unrated"
]
# The most urgent first.
TITLES: dict[Standing, str] = {
    "overloaded": "Overloaded",
    "expected": "Overload expected",
    "unusual": "Unusual",
    "possible": "Overload possible",
    "stale": "Stale",
    "warming_up": "Warming up",
    "calm": "Calm",
    "unrated": "No threshold",
}
POSSIBLE = 0.2  # a chance of overload worth a look

NOTICEABLE = 0.1  # of a CPU


def standing_of(host: HostOutlook) -> Standing:
    """A dead service is far from overload, and must not be called calm."""
    standing = overload_standing(host)
    is_unusual = host.usual and host.usual.is_unusual
    return "unusual" if is_unusual and standing in ("possible", "calm", "unrated") else standing


def overload_standing(host: HostOutlook) -> Standing:
    risk = host.overload
    if host.state == "stale":
        return "stale"
    if risk and risk.seconds_until == 0:  # measured, so true of a new host as well
        return "overloaded"
    if host.state == "warming_up":
        return "warming_up"
    if not risk:
        return "unrated"
    if risk.seconds_until > 0:
        return "expected"
    return "possible" if risk.chance[-1] >= POSSIBLE else "calm"


def urgency(host: HostOutlook) -> tuple[float, bool, float, float]:
    """Among hosts of one standing: the soonest, then not routine, then likeliest, then fullest."""
    highest = float(host.series[host.overload_signal].median.max())
    if not (risk := host.overload):
        return math.inf, True, 0, -highest
    soonest = math.inf if math.isnan(risk.seconds_until) else risk.seconds_until
    is_unusual = host.episode and host.episode.routine.is_unusual
    return soonest, not is_unusual, -round(float(risk.chance[-1]), 2), -highest / risk.limit


@dataclass(frozen=True)
class Share:
    """Of one CPU, by the most trusted model."""

    model: str
    now: float
    next: float  # the lowest ahead if it is going to fall, else the highest if it is going to rise
    seconds_until_next: float

    @property
    def falls(self) -> bool:
        return self.next <= self.now - NOTICEABLE

    @property
    def rises(self) -> bool:
        return self.next >= self.now + NOTICEABLE


def share_of(host: HostOutlook) -> Share | None:
    if host.state == "stale" or not host.expected_qos:
        return None
    model, expected = next(iter(host.expected_qos.items()))
    now, future = host.qos.get(model, float(expected[0])), expected[1:]
    extreme = float(future.min() if future.min() <= now - NOTICEABLE else future.max())
    # The time that matters is when it first comes close.
    first = int((abs(future - extreme) < NOTICEABLE / 2).argmax())
    return Share(model, now, extreme, (first + 1) * host.step)
