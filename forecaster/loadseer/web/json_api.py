"""The JSON forecast, in Prometheus's envelope. What is unknown is null."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_core import to_json

from loadseer.engine.engine import BOUNDS, SeriesOutlook
from loadseer.hosts.episode import Episode
from loadseer.hosts.host import LOAD, Host, HostHistory
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.prometheus.naming import address_of
from loadseer.web.snapshot import Display, Snapshot
from loadseer_common.web import Response

NO_TASKS = (
    "This host's tasks are not watched, so the forecast has only its curve to go on, and "
    "process_search and runtime fall back to similarity. loadseer-exporter provides tasks."
)
FILLING = "This host's history or track record is not yet whole, so its forecast may change."


def success(data: object, **more: object) -> Response:
    return _envelope(200, status="success", data=data, **more)


def failure(status: int, kind: str, message: str, /, **more: object) -> Response:
    return _envelope(status, status="error", errorType=kind, error=message, **more)


def _envelope(code: int, /, **fields: object) -> Response:
    return Response(to_json(fields, inf_nan_mode="null"), "application/json", code)


def find_hosts(hosts: Sequence[HostOutlook], query: Mapping[str, str]) -> list[HostOutlook]:
    """Those that match `instance` and any `host_*` labels in a URL's query."""
    wanted = {name: value for name, value in query.items() if name.startswith("host_")}
    return [
        outlook
        for outlook in hosts
        if query.get("instance", outlook.history.host.instance) == outlook.history.host.instance
        and all(outlook.history.host.label(name) == value for name, value in wanted.items())
    ]


def forecast_response(snapshot: Snapshot, query: Mapping[str, str]) -> Response:
    hosts, display = snapshot.outlook.hosts, snapshot.display
    if "group" in query and "instance" not in query:
        return _group_response(snapshot, query["group"])
    found = find_hosts(hosts, query)
    if len(found) == 1:
        return success(_forecast(found[0], display))
    if not found:
        return _not_found(hosts, query.get("instance"), display)
    candidates = [display.selecting_labels(outlook) for outlook in found]
    if "instance" not in query:
        return failure(400, "bad_data", "name a host with ?instance=", candidates=candidates)
    message = f"{len(found)} hosts have that instance; add one candidate's labels to the query"
    return failure(409, "ambiguous", message, candidates=candidates)


def _group_response(snapshot: Snapshot, name: str) -> Response:
    group = next((one for one in snapshot.outlook.groups if one.name == name), None)
    if group is None:
        return failure(404, "not_found", f"there is no forecast for the group {name!r}")
    step, horizons = snapshot.display.grid.step, snapshot.display.horizons
    return success(
        {
            "group": name,
            "state": group.state,
            "reporting_hosts": group.reporting,
            "silent_hosts": group.silent,
            **_data_times(group.history, step),
            "horizons": [
                _horizon(group.history.origin + ahead * step, horizon, {LOAD: group.load}, ahead)
                for ahead, horizon in enumerate(horizons)
            ],
        }
    )


def _data_times(history: HostHistory, step: int) -> dict[str, float]:
    age = round(max(time.time() - history.data_time, 0), 1)
    return {"data_timestamp": history.data_time, "age_seconds": age, "step_seconds": step}


def _horizon(
    target: float, label: str, series: Mapping[str, SeriesOutlook], ahead: int
) -> dict[str, object]:
    bands = {name: one.band[:, ahead].tolist() for name, one in series.items()}
    by_bound = {name: dict(zip(BOUNDS, band, strict=True)) for name, band in bands.items()}
    return {"horizon": label, "target_timestamp": target, **by_bound}


def _not_found(hosts: Sequence[HostOutlook], instance: str | None, display: Display) -> Response:
    if instance is None:
        return failure(404, "not_found", "there is no forecast for any host yet")
    message = f"there is no forecast for {instance!r}"
    candidates = [
        display.selecting_labels(outlook)
        for outlook in hosts
        if instance and instance in _names_of(outlook.history.host)
    ]
    if candidates:
        message += "; send one candidate's labels as the query"
    return failure(404, "not_found", message, candidates=candidates)


def _names_of(host: Host) -> tuple[str, ...]:
    return host.instance, address_of(host.instance), host.nodename, host.exporter_instance


def _episode(episode: Episode | None) -> dict[str, object]:
    return {
        "start_timestamp": episode and episode.start,
        "end_timestamp": episode and episode.end,
        "routine": episode and episode.routine.recurs,
        "outgrown": (episode and episode.routine.outgrows) or None,
        "tasks": episode and [culprit._asdict() for culprit in episode.culprits],
        "reason": episode and episode.sentence,
    }


def _forecast(outlook: HostOutlook, display: Display) -> dict[str, Any]:
    history, risk, tasks = outlook.history, outlook.overload, outlook.tasks
    usual = outlook.usual
    return {
        "instance": history.host.instance,
        "labels": display.host_labels(history.host),
        "state": outlook.state,
        "predictor": outlook.load.predictor,
        "selector_choice": outlook.selector_choice,
        **_data_times(history, outlook.step),
        "cpus": history.cpus,
        "qos": outlook.qos,
        "io_qos": outlook.io_qos,
        "qos_trusted": outlook.qos_trusted,
        "overload": risk
        and {
            "signal": outlook.overload_signal,
            "threshold": risk.limit,
            "seconds_until": risk.seconds_until,
            "expected_timestamp": history.origin + risk.seconds_until,
            "probability": float(risk.chance[-1]),
            **_episode(outlook.episode),
        },
        "usual_load": usual and dict(zip(BOUNDS, usual.band, strict=True)),
        "unusual_score": usual and usual.score,
        "horizons": [
            {
                **_horizon(history.origin + ahead * outlook.step, horizon, outlook.series, ahead),
                "qos": {model: float(qos[ahead]) for model, qos in outlook.expected_qos.items()},
                "overload_probability": risk and float(risk.chance[ahead]),
            }
            for ahead, horizon in enumerate(display.horizons)
        ],
        "track_record": {
            signal: {
                "relative_error": forecast.relative_error,
                "coverage": forecast.coverage,
                "complete": forecast.is_record_whole,
            }
            for signal, forecast in outlook.series.items()
        },
        "tasks": tasks
        and [
            {
                **task.kind._asdict(),
                "start_timestamp": task.start,
                "cores": round(task.cores, 3),
                "cpu_seconds": round(task.cpu_seconds, 2),
                "expected_end_timestamp": task.expected_end,
                "past_runs": task.past_runs,
            }
            for task in tasks
        ],
        "notes": [NO_TASKS] * (tasks is None) + [FILLING] * outlook.is_filling_in,
    }
