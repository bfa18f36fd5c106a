"""Queries' outlooks as Prometheus gauges.

10,000 filesystems have half a million samples. So the text is written here, in chunks, and those
of the forecasts are kept from one cycle to the next until a forecast in them changes.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from loadseer.engine.engine import BOUNDS
from loadseer.hosts.outlook import STATES
from loadseer.prometheus.promql import escaped
from loadseer.queries.definition import Definition, Labels
from loadseer.queries.outlook import QueryOutlook, ResultOutlook
from loadseer.text.prose import horizon_label
from loadseer_common.web_body import Chunk

SERIES_HELP = {
    "series_forecast": "A series' forecast: its 10th, 50th and 90th percentile.",
    "series_target_timestamp_seconds": "The time that a horizon's values are for.",
    "series_peak": "Percentiles of the highest value within the horizon.",
    "series_valid_until_timestamp_seconds": "When the forecast turns stale.",
    "series_limit": "The value above or below which a series is past its limit.",
    "series_limit_probability": "The chance of passing the limit at some point up to the horizon.",
    "series_time_to_limit_seconds": "Time until that chance passes a half; 0 while past the limit.",
    "series_usual": "What is usual for a series at this time, from earlier days.",
    "series_unusual_score": "How far the last step is from what is usual; above 1 is unusual.",
    "series_info": "The predictor, the state and the unit of a series.",
    "series_data_timestamp_seconds": "The time of a series' newest reading.",
    "series_relative_error_ratio": "Recent error over that of repeating the last value.",
    "series_coverage_ratio": "The share of recent values that fell inside the band.",
    "series_results": "A query's results in each state.",
    "series_query_successful": "1 if a series' query ran in its last cycle.",
}
RESULTS_IN_A_CHUNK = 256  # at most, on average

Families = Mapping[str, Sequence[Chunk]]  # by the gauge's name
Line = tuple[str, str]  # the gauge's name, and what follows a result's own labels

_HEADS = {
    name: Chunk(f"# HELP loadseer_{name} {text}\n# TYPE loadseer_{name} gauge\n".encode())
    for name, text in SERIES_HELP.items()
}


def joined(queries: Sequence[Families]) -> tuple[Chunk, ...]:
    """The format wants each gauge's samples together."""
    chunks: list[Chunk] = []
    for name, head in _HEADS.items():
        if samples := [chunk for families in queries for chunk in families.get(name, ())]:
            chunks += head, *samples
    return tuple(chunks)


class QueryGauges:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._name = f'series="{escaped(definition.name)}"'
        self._horizons = {
            ahead: f'horizon="{horizon_label(ahead * definition.grid.step)}"'
            for ahead in definition.exported_steps
        }
        self._labels: dict[object, tuple[Labels, str]] = {}  # by key, with their text
        self._chunks: dict[object, tuple[list[object], dict[str, Chunk]]] = {}

    def render(self, outlook: QueryOutlook) -> Families:
        now, results = outlook.time, outlook.results
        self._labels = {one.history.key: self._with_text(one) for one in results}
        count = 2 ** (len(results) // RESULTS_IN_A_CHUNK).bit_length()
        batches = defaultdict(list)
        for result in results:
            batches[hash(result.history.key) % count].append(result)

        families, kept = defaultdict(list), self._chunks
        self._chunks = {}
        for number, batch in sorted(batches.items()):
            shown = [_what_is_shown(result, now) for result in batch]
            before, ahead = kept.pop(number, (None, {}))
            if before != shown:
                ahead = self._text((one, self._ahead(one, now)) for one in batch)
            self._chunks[number] = shown, ahead
            present = self._text((one, _present(one, now)) for one in batch)
            for name, chunk in (*present.items(), *ahead.items()):
                families[name].append(chunk)

        states = Counter(result.state(now) for result in results)
        own = [("series_results", f',state="{state}"}} {states[state]}') for state in STATES]
        own.append(("series_query_successful", f"}} {bool(outlook.answered):d}"))
        for name, rest in own:
            line = f"loadseer_{name}{{{self._name}{rest}\n"
            families[name].append(Chunk(line.encode()))
        return families

    def _with_text(self, result: ResultOutlook) -> tuple[Labels, str]:
        labels, known = result.history.labels, self._labels.get(result.history.key)
        if known and known[0] == labels:
            return known
        # An empty `instance` keeps Prometheus from adding the sidecar's own.
        pairs = (f'{k}="{escaped(v)}",' for k, v in ({"instance": ""} | dict(labels)).items())
        return labels, "".join(pairs) + self._name

    def _text(self, lines: Iterable[tuple[ResultOutlook, Iterable[Line]]]) -> dict[str, Chunk]:
        families = defaultdict(list)
        for result, own in lines:
            labels = self._labels[result.history.key][1]
            for name, rest in own:
                families[name].append(f"loadseer_{name}{{{labels}{rest}\n")
        return {name: Chunk("".join(text).encode()) for name, text in families.items()}

    def _ahead(self, result: ResultOutlook, now: int) -> Iterator[Line]:
        projection, unit = result.projection, self._definition.settings.unit
        info = f',predictor="{projection.predictor}"' if projection else ""
        info += f',value_unit="{unit}"' if unit else ""
        yield "series_info", f',state="{result.state(now)}"{info}}} 1'
        for crossing in result.crossings:
            direction = f',direction="{crossing.direction}"'
            yield "series_limit", f"{direction}}} {crossing.limit!r}"
            for ahead, horizon in {0: 'horizon="0m"', **self._horizons}.items():
                if not math.isnan(chance := crossing.chance_by(ahead)):
                    yield "series_limit_probability", f"{direction},{horizon}}} {chance:.4g}"
        if projection:
            band = projection.bands[self._definition.reduce][:, [a - 1 for a in self._horizons]]
            for bound, values, peak in zip(BOUNDS, band.tolist(), projection.peak, strict=True):
                yield "series_peak", f',bound="{bound}"}} {peak:.7g}'
                for horizon, value in zip(self._horizons.values(), values, strict=True):
                    yield "series_forecast", f',{horizon},bound="{bound}"}} {value:.7g}'
            for ahead, horizon in self._horizons.items():
                yield "series_target_timestamp_seconds", f",{horizon}}} {projection.time_of(ahead)}"
            for name, value in (
                ("series_relative_error_ratio", projection.relative_error),
                ("series_coverage_ratio", projection.coverage),
            ):
                if math.isfinite(value):
                    yield name, f"}} {value:.4g}"


def _what_is_shown(result: ResultOutlook, now: int) -> object:
    """All that the lines of `_ahead` depend on."""
    history = result.history
    limits = repr((history.above, history.below))  # as text, since NaN differs from itself
    is_past = history.present > history.above, history.present < history.below
    return history.labels, result.projection, result.state(now), limits, is_past


def _present(result: ResultOutlook, now: int) -> Iterator[Line]:
    present, time = f"{result.history.present:.7g}", f"{result.history.data_time:.0f}"
    for bound in BOUNDS:
        yield "series_forecast", f',horizon="0m",bound="{bound}"}} {present}'
    yield "series_target_timestamp_seconds", f',horizon="0m"}} {time}'
    yield "series_data_timestamp_seconds", f"}} {time}"
    yield "series_valid_until_timestamp_seconds", f"}} {result.valid_until:.0f}"
    if usual := result.usual(now):
        yield "series_unusual_score", f"}} {usual.score:.7g}"
        for bound, value in zip(BOUNDS, usual.band, strict=True):
            yield "series_usual", f',bound="{bound}"}} {value:.7g}'
    for crossing in result.crossings:
        if not math.isnan(seconds := crossing.seconds_from(now)):
            yield (
                "series_time_to_limit_seconds",
                f',direction="{crossing.direction}"}} {seconds:.0f}',
            )
