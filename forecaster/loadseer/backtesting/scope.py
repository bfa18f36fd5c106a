"""What a backtest tested, and what its scores leave out."""

import numpy as np

from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.query_recording import QueryRecording
from loadseer.backtesting.run import Backtest
from loadseer.backtesting.standings import UNSCORED, has_too_few, horizons_scored, names_with
from loadseer.hosts.alerting import FOR, KEEP_FIRING_FOR
from loadseer.queries.settings import DIRECTIONS
from loadseer.text.prose import counted, format_duration, format_span, period, utc

FEW_HORIZONS = 20  # of history scored; with fewer, luck has a say


def scope(result: Backtest) -> str:
    cases, recording = result.cases, result.recording
    return (
        f"{counted(len(cases.places), 'forecast')} of the next {period(recording.grid.horizon)}, "
        f"for {recording.words.counted(len(np.unique(cases.places)))} of {recording.trace.source}"
    )


def rule_name(result: Backtest) -> str:
    return "LoadseerOverloadPredicted" if result.recording.is_load else "LoadseerLimitPredicted"


def tested(result: Backtest) -> dict[str, str]:
    recording, origins = result.recording, result.cases.origins
    first, last = (utc(recording.time_of(int(time))) for time in (origins.min(), origins.max()))
    facts = {
        "Period": f"{first} to {last}" if first != last else first,
        "Step": f"{format_duration(recording.grid.step)}, on a calendar in "
        f"{recording.grid.calendar.zone}",
    }
    if isinstance(recording, HostRecording):
        facts |= _of_hosts(recording)
    elif isinstance(recording, QueryRecording):
        facts |= _of_series(recording)
    if result.watchlist.tracks:
        facts["Alert rule"] = (
            f"{rule_name(result)} as shipped: it waits {format_duration(FOR)}, "
            f"and keeps firing for {format_duration(KEEP_FIRING_FOR)}"
        )
    return facts


def _of_hosts(recording: HostRecording) -> dict[str, str]:
    overload, counts = recording.overload, [one.cpus for one in recording.trace.hosts]
    threshold = f"{overload.threshold:g} per CPU" if overload.threshold else "off"
    if known := sorted({count for count in counts if count > 0}):
        least = f"{known[0]:g} to " if known[1:] else ""
        threshold += f", with {least}{counted(known[-1], 'CPU')} a host"
    if overload.min_duration:
        threshold += f", for at least {format_duration(overload.min_duration)}"
    if overload.overrides:
        threshold += f"; the config has {counted(len(overload.overrides), 'override')}"
    return ({"Selector": recording.selector} if recording.selector else {}) | {
        "Threshold": threshold
    }


def _of_series(recording: QueryRecording) -> dict[str, str]:
    definition, limits = recording.trace.definition, []
    for direction in DIRECTIONS:
        if (limit := definition.settings.limit(direction)) is not None:
            limits.append(f"{direction} {limit if isinstance(limit, str) else f'{limit:.7g}'}")
    facts = {}
    if definition.settings.query != definition.name:  # a file or hosts' load has no query
        facts["Query"] = " ".join(definition.promql(definition.settings.query).split())
    if definition.selector:
        facts["Selector"] = definition.selector
    has_any = any(map(recording.alerts_on, range(len(recording.names))))
    otherwise = "each host's overload threshold" if has_any else "none"
    return facts | {"Limit": ", or ".join(limits) or otherwise}


def notes(result: Backtest) -> list[str]:
    recording, words = result.recording, result.recording.words
    found = [f"Warning: {notice}." for notice in recording.trace.notices]
    if horizons_scored(result) < FEW_HORIZONS or has_too_few(result):
        found.append("Little history was scored, so take these figures as a first hint.")
    if unscored := len(names_with(result, UNSCORED)):
        everyone = words.counted(len(recording.names))
        found.append(f"Too short, or not listed, to be scored: {unscored} of {everyone}.")
    if result.watchlist.tracks:
        found += _on_alerts(result)
    return found + recording.caveats(list(result.scores))


def _on_alerts(result: Backtest) -> list[str]:
    recording, watchlist, found = result.recording, result.watchlist, []
    plan, step = watchlist.plan, format_duration(recording.grid.step)
    if watchlist.is_estimate:
        found.append(
            "The origins are more than a step apart, so the alert figures are estimates, and may "
            "be far off. Without --at and --every, every step is replayed."
        )
    if plan.is_sample:
        found.append(
            "To take no more than about five minutes, alerts were replayed on a sample of "
            f"{len(plan.origins):,} of {recording.words.counted(plan.fleet)}, which favours those "
            "near their limit. Their counts are scaled to the whole fleet."
        )
    if plan.is_shortened:
        days = format_span(max(map(len, plan.origins.values())) * recording.grid.step)
        found.append(
            f"To take no more than about five minutes, alerts were replayed over the last {days} "
            "only. Their rates are scaled to a week."
        )
    if plan.is_sample or plan.is_shortened:
        found[-1] += f" --every {step} replays everything."
    if recording.pace < plan.spacing <= recording.grid.step:
        found.append(
            "Alerts were replayed on the forecast of each step's end. `serve` also forecasts "
            f"between those, which --every {format_duration(recording.pace)} replays too."
        )
    alarms = result.scores[result.subject].overload
    if alarms and not alarms.episodes:
        found.append(
            "No overload began after these origins. --threshold sets a lower line."
            if recording.is_load
            else "No series passed its limit after these origins. --above and --below move it."
        )
    return found
