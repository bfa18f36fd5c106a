"""The outlook as Prometheus gauges, named without their prefix. What is unknown is left out."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

from loadseer.engine.engine import BOUNDS, SeriesOutlook
from loadseer.engine.registry import SELECTOR_MODULES
from loadseer.hosts.episode import Episode
from loadseer.hosts.outlook import STATES, FleetOutlook, GroupOutlook, HostOutlook
from loadseer.series.tasks import TaskKind
from loadseer.web.exposition import PREFIX, Exposition, Sample
from loadseer.web.series_gauges import SERIES_HELP
from loadseer.web.snapshot import Display, Snapshot
from loadseer_common import __version__

PER_HOST = {
    "forecast_load": "Forecast load average: its 10th, 50th and 90th percentile.",
    "forecast_run_queue": "Forecast runnable threads: their 10th, 50th and 90th percentile.",
    "forecast_target_timestamp_seconds": "The time that a horizon's values are for.",
    "forecast_data_timestamp_seconds": "The time of the newest data behind the forecast.",
    "forecast_info": "The predictor, the state and the names of a host.",
    "forecast_tasks_known": "1 if the forecast knows the host's tasks, 0 if it has only the curve.",
    "qos_ratio": "The share of one CPU that a new CPU-bound task would get now, by each model.",
    "forecast_qos_ratio": "The share of one CPU that a new CPU-bound task is expected to get.",
    "io_qos_ratio": "The share of its unloaded speed that a new I/O-bound task would get now.",
    "qos_trusted": "0 while the host swaps or lacks memory, when no model of QoS holds; else 1.",
    "overload_threshold": "The number of runnable threads above which the host is overloaded.",
    "overload_probability": "The chance of overload at some point up to the horizon.",
    "time_to_overload_seconds": "Time until the chance of overload passes a half.",
    "overload_info": "The reason for the overload that is present or likely, and its time zone.",
    "overload_start_timestamp_seconds": "When that overload began, or is expected to.",
    "overload_end_timestamp_seconds": "When that overload is expected to end.",
    "overload_length_seconds": "How long that overload has lasted, or is expected to if ahead.",
    "overload_routine": "1 if that overload recurs at this time, 0 if it does not.",
    "overload_outgrown": "1 if a routine overload has passed its usual size or end, else 0.",
    "overload_precedents": "Earlier days that had an overload at about the times forecast.",
    "override_info": "An override in the config that decides how the host alerts.",
    "usual_load": "What load is usual for this time: a lower bound, the median and an upper bound.",
    "unusual_score": "How far the load is from what is usual; above 1 is unusual.",
    "forecast_relative_error_ratio": "Recent error over that of repeating the last value.",
    "forecast_coverage_ratio": "The share of recent values that fell inside the band.",
    "forecast_track_record_pending": "1 while a host's history or track record is filled in.",
    "predictor_relative_error_ratio": "Each predictor's recent error on load, over LAST's.",
    "selector_choice": "1 for the module that nn_selector picked.",
    "forecast_task_end_timestamp_seconds": "When one of the busiest tasks is expected to end.",
}
FOR_ALERTS = tuple(
    name
    for name in PER_HOST
    if name.startswith(("over", "time_to", "forecast_info", "forecast_data"))
)

HELP = {
    **PER_HOST,
    **SERIES_HELP,
    "group_forecast_load": "Forecast total load of a group of hosts.",
    "group_forecast_target_timestamp_seconds": "The time that a horizon of a group is for.",
    "group_forecast_data_timestamp_seconds": "The time of the newest data behind a group's total.",
    "group_forecast_info": "Whether a group's total is whole, lacks silent hosts, or is stale.",
    "group_hosts": "A group's hosts that report, and those that are silent and add no load.",
    "horizon_spacing_seconds": "Time between one exported horizon and the next.",
    "step_seconds": "The length of one step of history.",
    "hosts": "Hosts in each state.",
    "prometheus_up": "1 if Prometheus answered in the last cycle.",
    "build_info": "The forecaster's version.",
    "cycle_timestamp_seconds": "The time of the last finished forecast cycle.",
    "cycle_duration_seconds": "How long the last forecast cycle took.",
    "config_last_reload_successful": "0 if the last reload found the config broken.",
    "failures_total": "Failures of the forecaster, by stage.",
}

TASKS_EXPORTED = 5  # of each host


def render_forecasts(outlook: FleetOutlook, display: Display) -> bytes:
    every, text = display.spacing // display.grid.step, Exposition(HELP)
    horizons = dict(list(enumerate(display.horizons))[::every])
    wanted = {name.removeprefix(PREFIX) for name in display.gauges}
    with_qos = any("qos" in name for name in wanted)  # it is worked out only if it is asked for
    for host in outlook.hosts:
        samples = chain(
            _host_samples(host, horizons), _qos_samples(host, horizons) if with_qos else ()
        )
        text.add(display.host_labels(host.history.host), [s for s in samples if s[0] in wanted])
    for group in outlook.groups:
        of_group = _group_samples(group, horizons, display.grid.step)
        text.add(
            {"group": group.name}, ((f"group_{name}", own, value) for name, own, value in of_group)
        )
    return text.encoded()


def render_status(snapshot: Snapshot) -> bytes:
    """The few series about the forecaster itself."""
    health = replace(snapshot.health, prometheus_up=snapshot.prometheus_up)
    display = snapshot.display
    states = [host.state for host in snapshot.outlook.hosts]
    # Rules and dashboards read these across sidecars, so one without hosts must have no say.
    about_hosts: list[Sample] = [
        ("horizon_spacing_seconds", {}, display.spacing),
        ("step_seconds", {}, display.grid.step),
        *(("hosts", {"state": state}, states.count(state)) for state in STATES),
    ]
    samples: list[Sample] = [
        ("build_info", {"version": __version__}, 1),
        *(about_hosts if display.has_hosts else ()),
        *(
            (name, {}, value)
            for name, value in vars(health).items()
            if isinstance(value, int | float)
        ),
        *(("failures_total", {"stage": stage}, n) for stage, n in health.failures.items()),
    ]
    text = Exposition(HELP)
    text.add({}, samples)
    return text.encoded()


def _group_samples(group: GroupOutlook, horizons: Mapping[int, str], step: int) -> Iterator[Sample]:
    yield "forecast_info", {"state": group.state}, 1
    yield "forecast_data_timestamp_seconds", {}, group.history.data_time
    yield "hosts", {"state": "reporting"}, group.reporting
    yield "hosts", {"state": "silent"}, group.silent
    yield from _band("forecast_load", group.load, horizons)
    yield from _targets(group.history.origin, horizons, step)


def _host_samples(outlook: HostOutlook, horizons: Mapping[int, str]) -> Iterator[Sample]:
    history = outlook.history
    info = {
        "predictor": outlook.load.predictor,
        "state": outlook.state,
        "overload_signal": outlook.overload_signal,
        "nodename": history.host.nodename,
        "exporter_instance": history.host.exporter_instance,
    }
    yield "forecast_info", info, 1
    yield "forecast_data_timestamp_seconds", {}, history.data_time
    yield "forecast_tasks_known", {}, history.tasks is not None
    if outlook.is_filling_in:
        yield "forecast_track_record_pending", {}, 1
    yield from _targets(history.origin, horizons, outlook.step)
    for signal, forecast in outlook.series.items():
        yield from _band(f"forecast_{signal}", forecast, horizons)
        yield "forecast_relative_error_ratio", {"signal": signal}, forecast.relative_error
        yield "forecast_coverage_ratio", {"signal": signal}, forecast.coverage

    if risk := outlook.overload:
        yield "overload_threshold", {}, risk.limit
        yield "time_to_overload_seconds", {}, risk.seconds_until
        for ahead, horizon in horizons.items():
            yield "overload_probability", {"horizon": horizon}, risk.chance[ahead]
    if outlook.episode:
        yield from _episode_samples(outlook.episode)
    for matchers in {override.hosts for override in outlook.tuning}:
        yield "override_info", {"override_matchers": matchers}, 1
    if usual := outlook.usual:
        yield "unusual_score", {}, usual.score
        for bound, value in zip(BOUNDS, usual.band, strict=True):
            yield "usual_load", {"bound": bound}, value

    for predictor, error in outlook.relative_errors.items():
        yield "predictor_relative_error_ratio", {"predictor": predictor}, error
    if choice := outlook.selector_choice:
        for module in SELECTOR_MODULES:
            yield "selector_choice", {"module": module}, module == choice

    copies: Counter[TaskKind] = Counter()
    busiest = (outlook.tasks or [])[:TASKS_EXPORTED]
    for task in sorted(busiest, key=lambda task: task.start):
        labels = {**task.kind._asdict(), "copy": str(copies[task.kind])}
        yield "forecast_task_end_timestamp_seconds", labels, task.expected_end
        copies[task.kind] += 1


def _qos_samples(outlook: HostOutlook, horizons: Mapping[int, str]) -> Iterator[Sample]:
    for model, qos in outlook.qos.items():
        yield "qos_ratio", {"model": model}, qos
    yield "io_qos_ratio", {}, outlook.io_qos
    if outlook.qos_trusted is not None:
        yield "qos_trusted", {}, outlook.qos_trusted
    if (expected := next(iter(outlook.expected_qos.values()), None)) is not None:
        for ahead, horizon in horizons.items():
            yield "forecast_qos_ratio", {"horizon": horizon}, expected[ahead]


def _episode_samples(episode: Episode) -> Iterator[Sample]:
    # Prefixed, since `zone` or `reason` may be a label that is copied from the host.
    info = {
        "overload_reason": episode.reason,
        "overload_zone": episode.zone.tzname(None),
        "overload_utc_offset": f"{episode.zone.utcoffset(None).total_seconds():.0f}",
    }
    yield "overload_info", info, 1
    yield "overload_start_timestamp_seconds", {}, episode.start
    yield "overload_end_timestamp_seconds", {}, episode.end
    yield "overload_length_seconds", {}, episode.length
    if episode.routine.recurs is not None:
        yield "overload_routine", {}, episode.routine.recurs
    if episode.routine.recurs:
        yield "overload_outgrown", {}, bool(episode.routine.outgrows)
    if not episode.has_begun:
        yield "overload_precedents", {}, episode.routine.precedents


def _band(name: str, forecast: SeriesOutlook, horizons: Mapping[int, str]) -> Iterator[Sample]:
    for bound, values in zip(BOUNDS, forecast.band.tolist(), strict=True):
        for ahead, horizon in horizons.items():
            yield name, {"horizon": horizon, "bound": bound}, values[ahead]


def _targets(origin: float, horizons: Mapping[int, str], step: int) -> Iterator[Sample]:
    for ahead, horizon in horizons.items():
        yield "forecast_target_timestamp_seconds", {"horizon": horizon}, origin + ahead * step
