"""Keeps a limit true to its word on one log: misses raise it, and hits lower it."""

import heapq


class Feedback:
    """Chooses among `count` ever safer limits, so that a share `misses` of jobs outlasts theirs."""

    def __init__(
        self, count: int, first: int, misses: float, pace: float, slack: tuple[int, int]
    ) -> None:
        """A miss moves it by `pace` places. It remembers `slack` places beyond either end."""
        self._place, self._top, self._misses, self._pace = float(first), count - 1, misses, pace
        self._lowest, self._highest = -slack[0], self._top + slack[1]
        self._verdicts: list[tuple[float, bool]] = []

    def place(self, now: float) -> int:
        """`now` must not go back."""
        while self._verdicts and self._verdicts[0][0] <= now:
            step = self._pace * (heapq.heappop(self._verdicts)[1] - self._misses)
            self._place = min(max(self._place + step, self._lowest), self._highest)
        return min(max(round(self._place), 0), self._top)

    def note(self, time: float, missed: bool) -> None:
        heapq.heappush(self._verdicts, (time, missed))

    def watch(self, start: float, end: float, limit: float) -> None:
        """A job has its say once it has ended, or has outlived its limit."""
        if end > start:
            self.note(min(end, start + limit), end > start + limit)
