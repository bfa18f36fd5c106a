"""What Prometheus answered about a host's tasks, as a task log."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from loadseer.prometheus.decoding import Result
from loadseer.series.task_log import SIGHTING, TaskLog, TaskSeries


def task_log_of(answers: Mapping[str, Sequence[Result]]) -> TaskLog:
    """From one host's results, by the field of a sighting that they fill."""
    parts: dict[TaskSeries, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for field, results in answers.items():
        for result in results:
            series = TaskSeries(*(result.labels.get(label, "") for label in TaskSeries._fields))
            parts[series][field].append(result)
    return TaskLog.merging([_log_of(series, fields) for series, fields in parts.items()])


def _log_of(series: TaskSeries, fields: Mapping[str, Sequence[Result]]) -> TaskLog:
    times = np.unique(np.concatenate([one.times for results in fields.values() for one in results]))
    sightings = np.full(len(times), np.nan, SIGHTING)
    sightings["time"] = times
    for field, results in fields.items():
        for _, at, values in results:
            usable = (values >= 0) & (values < 1e18)
            sightings[field][np.searchsorted(times, at[usable])] = values[usable]
    # That end is of the slot's previous run.
    sightings["end"][sightings["end"] < sightings["start"]] = np.nan
    return TaskLog.of_series(series, sightings[np.isfinite(sightings["start"])])
