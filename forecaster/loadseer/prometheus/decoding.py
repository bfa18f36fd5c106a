"""From the JSON of an answer to arrays."""

import json
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import from_json

from loadseer.series.arrays import Floats

Labels = dict[str, str]


class Result(NamedTuple):
    labels: Labels
    times: Floats
    values: Floats


def decode(body: bytes | bytearray) -> Any:
    """Each series becomes a `Result`.

    Points are read as one flat list of numbers, which takes a third of the time of their pairs.
    No label can hold the text that starts them, since its quotes would be escaped.

    >>> decode(b'[{"metric":{"job":"db"},"values":[[60,"0.5"],[120,"+Inf"]]}]')
    [Result(labels={'job': 'db'}, times=array([ 60., 120.]), values=array([0.5, inf]))]
    """
    first, *series = body.split(b'"values":[[')
    outline, points = [first], list[Floats]()
    for text in series:
        pairs, _, rest = text.partition(b"]]")
        numbers = (
            pairs.translate(None, b'[]"').replace(b"+Inf", b"Inf").replace(b"Inf", b"Infinity")
        )
        outline += [b'"points":%d' % len(points), rest]
        flat = np.array(from_json(b"[%s]" % numbers), float)
        points.append(flat.reshape(pairs.count(b"[") + 1, 2))
    return json.loads(b"".join(outline), object_hook=partial(packed, points=points))


def packed(found: dict[str, Any], points: list[Floats] | None = None) -> Any:
    if not isinstance(found.get("metric"), dict):
        return found
    if points and "points" in found:
        table = points[found["points"]]
    else:
        pairs = [found["value"]] if "value" in found else found.get("values", [])
        table = np.fromiter(map(float, chain.from_iterable(pairs)), float).reshape(len(pairs), 2)
    return Result(labels_of(found["metric"]), table[:, 0], table[:, 1])


def labels_of(metric: dict[str, str]) -> Labels:
    return {
        name: value.encode(errors="replace").decode()
        for name, value in metric.items()
        if name != "__name__"
    }
