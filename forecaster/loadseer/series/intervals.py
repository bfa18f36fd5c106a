"""A set of places on a grid, such as those that have been fetched."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

# A fleet's hosts have mostly the same intervals, and each cycle asks about them all.
_remembered = lru_cache(maxsize=1024)


class Intervals(NamedTuple):
    """
    >>> fetched = Intervals.of(1, 3) | Intervals.of(8, 9) | Intervals.of(4, 5)
    >>> fetched.spans, (Intervals.of(0, 9) - fetched).spans
    (((1, 5), (8, 9)), ((0, 0), (6, 7)))
    """

    spans: tuple[tuple[int, int], ...] = ()  # the first and last place of each, apart and in order

    @classmethod
    def of(cls, first: int, last: int) -> "Intervals":
        return cls(((first, last),) if first <= last else ())

    def __bool__(self) -> bool:
        return bool(self.spans)

    @_remembered
    def __or__(self, other: "Intervals") -> "Intervals":
        spans: list[tuple[int, int]] = []
        for first, last in sorted(self.spans + other.spans):
            if spans and first <= spans[-1][1] + 1:
                spans[-1] = spans[-1][0], max(spans[-1][1], last)
            else:
                spans.append((first, last))
        return Intervals(tuple(spans))

    @_remembered
    def __and__(self, other: "Intervals") -> "Intervals":
        overlaps = ((max(a, c), min(b, d)) for a, b in self.spans for c, d in other.spans)
        return Intervals(tuple((first, last) for first, last in overlaps if first <= last))

    @_remembered
    def __sub__(self, other: "Intervals") -> "Intervals":
        fenced = pairwise([(0, -(2**62)), *other.spans, (2**62, 0)])
        return self & Intervals(tuple((end + 1, start - 1) for (_, end), (start, _) in fenced))


NEVER = Intervals()
