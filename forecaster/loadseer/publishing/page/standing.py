"""How a host stands, in a word, and the order of risk that follows from it."""

import math
from typing import Literal

from loadseer.outlook import HostOutlook

Standing = Literal["overloaded", "expected", "possible", "stale", "warming_up", "calm", "unrated"]
# The most urgent first.
TITLES: dict[Standing, str] = {
    "overloaded": "Overloaded",
    "expected": "Overload expected",
    "possible": "Overload possible",
    "stale": "Stale",
    "warming_up": "Warming up",
    "calm": "Calm",
    "unrated": "No threshold",
}
POSSIBLE = 0.2  # a chance of overload worth a look


def standing_of(host: HostOutlook) -> Standing:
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


def urgency(host: HostOutlook) -> tuple[float, float, float]:
    """Among hosts of one standing, the lowest is the soonest, then likeliest, then fullest."""
    highest = float(host.signals[host.overload_signal].median.max())
    if not (risk := host.overload):
        return math.inf, 0, -highest
    soonest = math.inf if math.isnan(risk.seconds_until) else risk.seconds_until
    return soonest, -round(float(risk.chance[-1]), 2), -highest / risk.threshold


def seconds_to_relief(host: HostOutlook) -> float:
    """Until the forecast is back under the threshold; NaN if not within the horizon."""
    if not (risk := host.overload):
        return math.nan
    under = host.signals[host.overload_signal].median <= risk.threshold
    return float(under.argmax() * risk.step) if under.any() else math.nan
