"""Hands out label sets: a slot for each copy of a task, and only so many new series an hour."""

import itertools
import math
from collections import deque
from typing import NamedTuple

from loadseer_exporter.tasks.identity import Kind

REST_SECONDS = 600
HOUR = 3600
NEW_SERIES_PER_RUN = 4  # start, CPU time, CPU share and end
# The part of each hour's new series that a flood of small tasks cannot use up.
RESERVED_SHARE = 0.25


class Labels(NamedTuple):
    user: str
    name: str
    args_hash: str
    slot: str


class Slots:
    def __init__(self, max_new_series_per_hour: int) -> None:
        self._max_new_series = max_new_series_per_hour
        self._created: deque[float] = deque()
        # When each label set of the last hour left the scrape; infinite while it is still there.
        self.released: dict[Labels, float] = {}

    def take(self, kind: Kind, now: float, use_reserve: bool) -> Labels | None:
        """The lowest rested slot, or None if its series are new and the hour's are spent."""
        candidates = (Labels(*kind, str(slot)) for slot in itertools.count())
        rested = now - REST_SECONDS
        labels = next(each for each in candidates if self.released.get(each, rested) <= rested)
        if labels not in self.released:
            allowed = self._max_new_series * (1 if use_reserve else 1 - RESERVED_SHARE)
            if (len(self._created) + 1) * NEW_SERIES_PER_RUN > allowed:
                return None
            self._created.append(now)
        return self.hold(labels)

    def hold(self, labels: Labels) -> Labels:
        self.released[labels] = math.inf
        return labels

    def release(self, labels: Labels, now: float) -> None:
        self.released[labels] = now

    def forget_old(self, now: float) -> None:
        while self._created and self._created[0] <= now - HOUR:
            self._created.popleft()
        self.released = {labels: at for labels, at in self.released.items() if at > now - HOUR}
