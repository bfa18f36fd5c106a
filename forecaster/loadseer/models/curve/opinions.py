"""Works out the blend's opinion of whole steps, and keeps it while a step is under way."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_intdigest

from loadseer.models.curve.blend import NOTES, PICKED, Blend, Opinion
from loadseer.models.curve.evidence import gather
from loadseer.models.curve.history import History, whole_steps_read
from loadseer.models.curve.layers import LEVELS
from loadseer.series.arrays import Floats, Ints

CHUNK = 64  # series in one pass: enough to pay for numpy's calls, few enough to stay in cache
LONGEST_KEPT = 40  # steps; an opinion takes 108 bytes for each

Opinions = NDArray[np.void]  # for each series the fields of `Opinion`, and its `last` and `scale`
# From rows of values, the seconds of a step, the steps ahead and the last value's place.
Source = Callable[[Blend, Floats, Ints, int, int, int], Opinions]


@cache
def layout(steps: int) -> np.dtype[Any]:
    shapes = (2,), (2, 6), (steps, len(LEVELS)), (steps, NOTES), (steps, 2, 2 + PICKED)
    fields = [
        (name, "f2" if name == "notes" else "f4", shape)
        for name, shape in zip(Opinion._fields, shapes, strict=True)
    ]
    return np.dtype([("last", "f8"), ("scale", "f8"), *fields])


def afresh(
    blend: Blend, values: Floats, rows: Ints, step: int, steps: int, _place: int
) -> Opinions:
    found = np.empty(len(rows), layout(steps))
    for start in range(0, len(rows), CHUNK):
        part, history = (
            found[start : start + CHUNK],
            History(values[rows[start : start + CHUNK]], step),
        )
        part["last"], part["scale"] = history.last[:, 0], history.scale[:, 0]
        for name, array in blend(gather(history, steps))[0]._asdict().items():
            part[name] = array
    return found


class Memory:
    """Opinions are kept under a hash of all that they were made from, so this is only a cache."""

    def __init__(self) -> None:
        self._kept: dict[int, dict[int, bytes]] = {}  # by place, then by hash

    def __call__(
        self, blend: Blend, values: Floats, rows: Ints, step: int, steps: int, place: int
    ) -> Opinions:
        if steps > LONGEST_KEPT:
            return afresh(blend, values, rows, step, steps, place)
        self._kept = {at: kept for at, kept in self._kept.items() if at >= place}
        kept = self._kept.setdefault(place, {})
        # After a gap the model reads further back.
        starts = np.where(np.isfinite(values[rows, -1]), -whole_steps_read(step), 0).tolist()
        keys = [
            xxh3_128_intdigest(np.ascontiguousarray(values[row, start:]).data, step * 1000 + steps)
            for row, start in zip(rows.tolist(), starts, strict=True)
        ]
        if new := [at for at, key in enumerate(keys) if key not in kept]:
            fresh = afresh(blend, values, rows[new], step, steps, place)
            kept.update((keys[at], one.tobytes()) for at, one in zip(new, fresh, strict=True))
        return np.frombuffer(b"".join(kept[key] for key in keys), layout(steps))
