"""The JSON forecasts of series. What is unknown is null."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from loadseer.engine.engine import BOUNDS
from loadseer.queries.definition import Definition
from loadseer.queries.outlook import ResultOutlook, needed_for_a_record, needed_for_a_score
from loadseer.text.prose import horizon_label
from loadseer.web.json_api import failure, success
from loadseer.web.snapshot import Snapshot
from loadseer_common.web import Response

LABEL = "label."
NO_FORECAST = "It has no forecast yet, as its history is still being read."

Listed = tuple[Definition, ResultOutlook]


def find_results(snapshot: Snapshot, query: Mapping[str, str], now: float) -> list[Listed]:
    """Those that match `series` and each `label.NAME` in a URL's query, the most urgent first."""
    wanted = {k.removeprefix(LABEL): v for k, v in query.items() if k.startswith(LABEL)}
    found = [
        (outlook.definition, result)
        for name, outlook in snapshot.series.items()
        if query.get("series", name) == name
        for result in outlook.results
        if has_labels(result, wanted)
    ]
    return sorted(found, key=lambda one: (one[1].urgency(now), one[0].name, one[1].history.key))


def has_labels(result: ResultOutlook, wanted: Mapping[str, str]) -> bool:
    """By their published names, or by Prometheus's own where those could not be published."""
    history = result.history
    labels = {name: value for name, value in history.key if not name.isidentifier()}
    labels |= history.labels
    return all(labels.get(name, "") == value for name, value in wanted.items())


def series_response(snapshot: Snapshot, query: Mapping[str, str]) -> Response:
    if "series" in query and query["series"] not in snapshot.series:
        message = f"there is no series {query['series']!r}"
        return failure(404, "not_found", message, candidates=list(snapshot.series))
    now = time.time()
    notices = [
        f"{name}: {notice}"
        for name, outlook in snapshot.series.items()
        if query.get("series", name) == name
        for notice in outlook.notices
    ]
    results = [result_fields(*listed, now) for listed in find_results(snapshot, query, now)]
    return success(results, **({"warnings": notices} if notices else {}))


def result_fields(definition: Definition, result: ResultOutlook, now: float) -> dict[str, Any]:
    history, projection, crossings = result.history, result.projection, result.crossings
    usual = result.usual(now)

    def horizon(ahead: int) -> dict[str, object]:
        target, band = history.data_time, [history.present] * 3
        if ahead and projection:
            target = projection.time_of(ahead)
            band = projection.bands[definition.reduce][:, ahead - 1].tolist()
        return {
            "horizon": horizon_label(ahead * definition.grid.step),
            "target_timestamp": target,
            **_by_bound(band),
            "limit_probability": {
                one.direction: round(one.chance_by(ahead), 4) for one in crossings
            },
        }

    return {
        "series": definition.name,
        "labels": history.labels,
        "unit": definition.settings.unit or None,
        "state": result.state(now),
        "predictor": projection and projection.predictor,
        "value": history.present,
        "data_timestamp": history.data_time,
        "age_seconds": round(max(now - history.data_time, 0), 1),
        "valid_until_timestamp": result.valid_until,
        "step_seconds": definition.grid.step,
        "reduce": definition.reduce,
        "limits": [
            {
                "direction": one.direction,
                "limit": one.limit,
                "passed": one.is_past,
                "probability": round(one.chance_by(-1), 4),
                "seconds_until": round(one.seconds_from(now), 0),
                "expected_timestamp": one.time,
            }
            for one in crossings
        ],
        "peak": projection and _by_bound(projection.peak.tolist()),
        "usual": usual and _by_bound(list(usual.band)),
        "unusual_score": usual and usual.score,
        "judged": usual and {"timestamp": usual.time, "value": float(f"{usual.value:.7g}")},
        "horizons": list(map(horizon, (0, *(definition.exported_steps if projection else ())))),
        "track_record": {
            "trials": projection.trials,
            "relative_error": projection.relative_error,
            "coverage": projection.coverage,
        }
        if projection and projection.trials
        else None,
        "notes": list(_notes(definition, result)),
    }


def _notes(definition: Definition, result: ResultOutlook) -> Iterator[str]:
    if not result.projection:
        yield NO_FORECAST
    elif not result.projection.trials:
        yield f"It has no track record: that takes {needed_for_a_record(definition.grid)}."
    if definition.settings.unusual and not result.judgement:
        yield f"It has no unusual score: that takes {needed_for_a_score(definition.grid)}."


def _by_bound(values: list[float]) -> dict[str, float]:
    """With the digits that single precision has."""
    return {bound: float(f"{value:.7g}") for bound, value in zip(BOUNDS, values, strict=True)}
