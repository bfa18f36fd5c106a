"""The Python API. docs/reference/python.md describes it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from loadseer.app.asking.ignoring import notices_for_a_file
from loadseer.app.config import Config
from loadseer.app.config_file import load_config
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.origins import pick_origins, read_origins
from loadseer.backtesting.run import run_backtest
from loadseer.backtesting.scores import Scores
from loadseer.engine.registry import PREDICTORS, unknown_predictor
from loadseer.hosts.trace import AnyPath, Trace
from loadseer_common.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HostForecast:
    """Each list has an item for each step ahead."""

    times: list[int]  # Unix seconds
    lower: list[float]
    median: list[float]
    upper: list[float]


def forecast(
    trace: Trace,
    *,
    predictor: str | None = None,
    at: float | None = None,
    config: AnyPath | None = None,
) -> dict[str, HostForecast]:
    """Each host's load after its last value, or after its last value up to the time `at`."""
    settings = _settings(trace, config, [predictor] if predictor else [])
    settings = settings.model_copy(
        update={"predictor": predictor or settings.predictor, "compare": (), "groups": {}}
    )
    histories = []
    for history in trace.hosts:
        load = history.load
        if at is not None:
            load = load.between(load.first, int(at + trace.shift) // trace.step)
        if load:
            histories.append(replace(history, load=load, origin=load.last * trace.step))
    if not histories:
        raise UserError(f"{trace.source} has no value up to {at}; give a later Unix time")
    forecasts = {}
    for host in settings.forecaster().outlook(histories, now=0).hosts:
        origin = int(host.history.origin) - trace.shift
        times = [origin + ahead * trace.step for ahead in range(1, settings.grid.steps_ahead + 1)]
        forecasts[host.history.host.name] = HostForecast(times, *host.load.band[:, 1:].tolist())
    return forecasts


def backtest(
    trace: Trace,
    *,
    predictors: Sequence[str] = ("auto",),
    origins: AnyPath | None = None,
    config: AnyPath | None = None,
) -> dict[str, Scores]:
    """The scores of these predictors, and of `last` and `linear`."""
    names = [predictors] if isinstance(predictors, str) else list(predictors) or ["last"]
    settings = _settings(trace, config, names)
    recording = HostRecording(trace, settings.grid, settings.rules, settings.display.refresh)
    chosen = read_origins(Path(origins), recording) if origins else pick_origins(recording)
    return run_backtest(recording, chosen, names, every_step=() if origins else names).scores


def _settings(trace: Trace, path: AnyPath | None, predictors: Sequence[str]) -> Config:
    for name in predictors:
        if name not in PREDICTORS:
            raise UserError(unknown_predictor(name))
    config = load_config(Path(path) if path else None, timezone=trace.zone and str(trace.zone))
    for notice in notices_for_a_file(config):
        log.warning("%s", notice)
    return config.model_copy(update={"step": trace.step})
