"""The figures behind "what would a new job get?"."""

from dataclasses import dataclass

from loadseer.outlook import HostOutlook

NOTICEABLE = 0.1  # of a CPU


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


def share_of(host: HostOutlook, step: int) -> Share | None:
    if host.state == "stale" or not host.expected_qos:
        return None
    model, expected = next(iter(host.expected_qos.items()))
    now, future = host.qos.get(model, float(expected[0])), expected[1:]
    extreme = float(future.min() if future.min() <= now - NOTICEABLE else future.max())
    # The time that matters is when it first comes close.
    first = int((abs(future - extreme) < NOTICEABLE / 2).argmax())
    return Share(model, now, extreme, (first + 1) * step)
