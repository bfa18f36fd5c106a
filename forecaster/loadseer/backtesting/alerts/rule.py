"""When an alert fires, as Prometheus applies `for` and `keep_firing_for`. Times are seconds."""

from collections.abc import Iterable
from typing import NamedTuple

from loadseer.hosts.alerting import FOR, KEEP_FIRING_FOR


class Holding(NamedTuple):
    """A rule's expression holds from one forecast until the next."""

    origin: int
    until: int
    can_start: bool = True  # or else it holds only for an alert that is already firing


class Alert(NamedTuple):
    """One notification."""

    first_origin: int
    last_origin: int
    fired: int
    resolved: int


def firing(
    holdings: Iterable[Holding], wait: int = FOR, keep: int = KEEP_FIRING_FOR
) -> list[Alert]:
    """From holdings in order of time.

    >>> for alert in firing([Holding(0, 60), Holding(300, 600), Holding(1500, 1560)]):
    ...     print(alert)
    Alert(first_origin=300, last_origin=1500, fired=420, resolved=2460)
    """
    alerts: list[Alert] = []
    since, pending_until = 0, None
    for origin, until, can_start in holdings:
        if alerts and origin <= alerts[-1].resolved:
            alerts[-1] = alerts[-1]._replace(last_origin=origin, resolved=until + keep)
        elif can_start:
            since, pending_until = since if origin == pending_until else origin, until
            if until - since > wait:
                alerts.append(Alert(since, origin, since + wait, until + keep))
    return alerts
