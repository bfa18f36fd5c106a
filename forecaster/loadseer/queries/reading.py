"""What a query and its limits say at one moment."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loadseer.prometheus.client import Client, QueryError
from loadseer.prometheus.decoding import Result
from loadseer.prometheus.promql import label_list
from loadseer.queries.definition import Definition, Labels
from loadseer.queries.history import describe
from loadseer.queries.settings import Direction
from loadseer.series.labelled import SeriesKey
from loadseer.series.values import LARGEST
from loadseer.text.prose import some_of

_WRONG_KINDS = {
    "scalar": "a scalar; put vector(...) around it",
    "matrix": "a range vector; drop its [...], or put a function such as rate(...) around it",
    "string": "a string; write a query that gives numbers",
}


class Reading(NamedTuple):
    labels: Labels  # as Prometheus gave them
    value: float


def read_present(client: Client, definition: Definition, now: int) -> dict[SeriesKey, Reading]:
    """Raises `QueryError` for a query that cannot be forecast."""
    kind, results = client.evaluate(definition.promql(definition.settings.query), now)
    if kind != "vector":
        raise QueryError(f"the query gives {_WRONG_KINDS[kind]}")
    (least, greatest), readings = definition.settings.bounds, dict[SeriesKey, Reading]()
    for labels, _, values in results:
        key, value = definition.key_of(labels), float(values[0])
        if key in readings and not definition.preset:
            raise QueryError(
                f"the query gives several series with the labels {describe(labels)}; "
                "give each metric its own entry under `series`"
            )
        # Two jobs may scrape one host. The same one must win on every replica.
        rival = readings.get(key)
        if abs(value) <= LARGEST and not (rival and _rank(rival.labels) < _rank(labels)):
            readings[key] = Reading(labels, min(max(value, least), greatest))
    return readings


def _rank(labels: Labels) -> tuple[int, list[tuple[str, str]]]:
    return -len(labels), sorted(labels.items())


def read_limits(
    client: Client,
    definition: Definition,
    direction: Direction,
    readings: Mapping[SeriesKey, Reading],
    now: int,
) -> tuple[dict[SeriesKey, float], list[str]]:
    """Each result's limit, NaN without one, and what is wrong with a limit that is a query."""
    query = definition.settings.limit(direction)
    if not isinstance(query, str):
        return {k: definition.fixed_limit(direction, one.labels) for k, one in readings.items()}, []
    kind, results = client.evaluate(definition.promql(query), now)
    if kind not in ("vector", "scalar"):
        raise QueryError(f"it gives {_WRONG_KINDS[kind]}")
    candidates = _Candidates([one for one in results if abs(one.values[0]) <= LARGEST])
    matches = {key: candidates.matching(one.labels) for key, one in readings.items()}
    faults = []
    if none := [describe(readings[key].labels) for key, found in matches.items() if not found]:
        cure = "it gives no series at all"
        if results:
            cure = (
                "the labels that both have must agree, so drop the others from it with "
                f"`max by (...)`; it gives {describe(results[0].labels)!r}"
            )
        faults.append(f"the limit {direction} matches none for {some_of(none)}; {cure}")
    if several := [key for key, found in matches.items() if len(found) > 1]:
        first, *others = (one.labels.items() for one in matches[several[0]])
        differing = sorted({name for other in others for name, _ in first ^ other})
        names = [describe(readings[key].labels) for key in several]
        faults.append(
            f"the limit {direction} matches several series for {some_of(names)}, so none is used; "
            f"put `min without ({label_list(differing)})` or `sum without` around it"
        )
    return {
        key: float(found[0].values[0]) if len(found) == 1 else math.nan
        for key, found in matches.items()
    }, faults


class _Candidates:
    """Finds the series that agree with a result on all the labels that both have."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._by_names: dict[frozenset[str], list[Result]] = defaultdict(list)
        for result in results:
            self._by_names[frozenset(result.labels)].append(result)
        self._indexes: dict[object, dict[tuple[str, ...], list[Result]]] = {}

    def matching(self, labels: Labels) -> list[Result]:
        found: list[Result] = []
        for names, results in self._by_names.items():
            shared = tuple(sorted(names.intersection(labels)))
            if (names, shared) not in self._indexes:
                index = self._indexes[names, shared] = defaultdict(list)
                for result in results:
                    index[tuple(map(result.labels.__getitem__, shared))].append(result)
            found += self._indexes[names, shared].get(tuple(map(labels.__getitem__, shared)), ())
        return found
