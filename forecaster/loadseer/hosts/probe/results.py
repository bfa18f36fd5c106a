"""Measured against predicted times, for work that takes one second on an idle host."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from loadseer.hosts.probe.experiment import UNLOADED, Family, Trial, WorkDone
from loadseer.hosts.qos import LEAST_QOS, MODELS
from loadseer.text.tables import aligned


@dataclass(frozen=True)
class Times:
    measured: float
    predicted: Mapping[str, float]  # by model

    def error(self, model: str) -> float:
        return abs(self.predicted[model] / self.measured - 1)


@dataclass(frozen=True)
class LoadResult:
    """The means over the trials of one load."""

    load: str
    family: Family
    cpu: Times
    disk: Times
    speed: float  # work done in a CPU second, over that when unloaded; no model foresees it


def summarise(trials: Iterable[Trial]) -> list[LoadResult]:
    by_load = defaultdict(list)
    for trial in trials:
        by_load[trial.load.name].append(trial)
    return [_result(alike, by_load[UNLOADED.name]) for alike in by_load.values()]


def mean_errors(times: Sequence[Times]) -> dict[str, float]:
    return {model: fmean(one.error(model) for one in times) for model in MODELS}


def _result(trials: Sequence[Trial], unloaded: Sequence[Trial]) -> LoadResult:
    slowdown, slowdown_before = _predicted(trials), _predicted(unloaded)
    # The CPU probe's own CPU time is its unloaded time, even on a host that is never idle.
    cpu = Times(fmean(trial.cpu.seconds / trial.cpu.cpu_seconds for trial in trials), slowdown)
    # The disk probe has no such clock, so both its times are relative to the unloaded trials.
    disk = Times(
        _pace(trial.disk for trial in trials) / _pace(trial.disk for trial in unloaded),
        {model: slowdown[model] / slowdown_before[model] for model in MODELS},
    )
    load = trials[0].load
    return LoadResult(load.name, load.family, cpu, disk, _speed(trials) / _speed(unloaded))


def _predicted(trials: Sequence[Trial]) -> dict[str, float]:
    return {model: fmean(1 / max(one.qos[model], LEAST_QOS) for one in trials) for model in MODELS}


def _pace(timings: Iterable[WorkDone]) -> float:
    return fmean(timing.seconds / timing.pieces for timing in timings)


def _speed(trials: Sequence[Trial]) -> float:
    return fmean(trial.cpu.pieces / trial.cpu.cpu_seconds for trial in trials)


def results_as_json(results: Sequence[LoadResult], notes: Sequence[str]) -> dict[str, Any]:
    return {
        "loads": [asdict(result) for result in results],
        "mean_error": {
            "cpu": mean_errors([result.cpu for result in results]),
            "disk": mean_errors([result.disk for result in results[1:]]),
        },
        "notes": notes,
    }


def results_as_text(results: Sequence[LoadResult], notes: Sequence[str]) -> str:
    cpu = {result.load: result.cpu for result in results}
    disk = {result.load: result.disk for result in results[1:]}
    return "\n\n".join(
        [
            "CPU probe: seconds for one second of work",
            aligned(table(cpu)),
            "Disk probe: seconds for what took one second without our loads",
            aligned(table(disk)),
            f"Nearest for CPU-bound work: {_nearest(cpu)}. For I/O-bound work: {_nearest(disk)}.",
            *(textwrap.fill(note, 96) for note in notes),
        ]
    )


def table(by_load: dict[str, Times]) -> list[list[str]]:
    errors = mean_errors(list(by_load.values()))
    return [
        ["load", "measured", *MODELS],
        *(
            [load, f"{times.measured:.2f}", *(f"{times.predicted[model]:.2f}" for model in MODELS)]
            for load, times in by_load.items()
        ),
        ["mean error", "", *(f"{errors[model]:.0%}" for model in MODELS)],
    ]


def _nearest(by_load: dict[str, Times]) -> str:
    errors = mean_errors(list(by_load.values()))
    return min(errors, key=errors.__getitem__)
