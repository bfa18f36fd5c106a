"""What other settings would have sent, for the fleet and for its noisiest hosts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import yaml

from loadseer.backtesting.alerts.tally import AlarmScores
from loadseer.backtesting.alerts.watching import Terms, Track, Watchlist
from loadseer.backtesting.recording import HostRecording, QueryRecording, higher_thresholds
from loadseer.hosts.host import Host
from loadseer.prometheus.promql import Matcher
from loadseer.queries.settings import DIRECTIONS
from loadseer.text.prose import format_duration

DURATIONS = tuple(60 * minutes for minutes in (15, 30, 60, 120, 240, 480, 1440, 2880, 5760))
LONGER = 3  # durations that are tried beside the configured one
NOISIEST, FEWEST_NOTIFICATIONS = 5, 2
HOW_TO_PASTE = (
    "To quieten them, paste this into the config, above any overrides that it has, and run "
    "loadseer assets --config again. Their smaller or shorter overloads then raise no alert."
)

Settings = dict[str, float | str]  # by their keys in the config


@dataclass(frozen=True)
class Comparison:
    settings: Settings
    scores: AlarmScores


@dataclass(frozen=True)
class Noisy:
    name: str
    notifications_per_week: float
    false_alerts_per_week: float
    override: Settings | None  # the mildest that halves its notifications, or else the best
    with_override_per_week: float


def comparisons(watchlist: Watchlist, predictor: str) -> list[Comparison]:
    """The first has the configured settings."""
    recording = watchlist.recording
    if isinstance(recording, HostRecording):
        tried = _for_hosts(recording, watchlist.tracks)
    else:
        assert isinstance(recording, QueryRecording)
        tried = _for_series(recording, watchlist.tracks)
    return [Comparison(settings, watchlist.scores(predictor, terms)) for settings, terms in tried]


def _for_hosts(
    recording: HostRecording, tracks: list[Track]
) -> Iterator[tuple[Settings, list[Terms]]]:
    """A host that has an override keeps it, as it would in the config."""
    given = recording.overload
    thresholds = [given.threshold, *higher_thresholds(given.threshold)]
    for threshold, least in product(thresholds, _durations(given.min_duration, recording)):
        overload = given.model_copy(update={"threshold": threshold, "min_duration": least})
        terms = [
            track.terms._replace(
                limit=overload.threshold_of(history := recording.trace.hosts[track.place]),
                min_duration=overload.min_duration_of(history.host),
            )
            for track in tracks
        ]
        yield {"threshold": threshold or "off", "min_duration": format_duration(least)}, terms


def _durations(configured: int, recording: HostRecording) -> list[int]:
    longer = [one for one in DURATIONS if one > max(configured, recording.grid.step)]
    return [configured, *longer[:LONGER]]


def _for_series(
    recording: QueryRecording, tracks: list[Track]
) -> Iterator[tuple[Settings, list[Terms]]]:
    """A series has no least duration. A shorter horizon is what makes its alerts wait."""
    step, steps = recording.grid.step, recording.grid.steps_ahead
    own = {track.direction: track for track in tracks}
    limits: list[Settings] = [{}]
    for direction, track in own.items():
        limits += [{direction: one} for one in recording.further_limits(track.place, direction)]
    given = {
        one: recording.trace.definition.settings.limit(one) for one in DIRECTIONS if one in own
    }
    configured: Settings = {direction: one for direction, one in given.items() if one is not None}
    horizons = dict.fromkeys(math.ceil(steps / part) for part in (1, 2, 4))
    for moved, ahead in product(limits, horizons):
        terms = [
            track.terms._replace(
                limit=float(moved.get(track.direction, track.terms.limit)), steps_ahead=ahead
            )
            for track in tracks
        ]
        written = {direction: float(f"{float(one):.6g}") for direction, one in moved.items()}
        yield {**configured, **written, "horizon": format_duration(ahead * step)}, terms


def noisiest(watchlist: Watchlist, predictor: str) -> list[Noisy]:
    recording, found = watchlist.recording, []
    sent, false, tracks = defaultdict[int, int](int), defaultdict[int, int](int), {}
    for track in watchlist.tracks:
        counted, tracks[track.place] = watchlist.tally(track, predictor), track
        sent[track.place] += counted.notifications
        false[track.place] += counted.false_alerts
    noisy = [place for place in sent if sent[place] >= FEWEST_NOTIFICATIONS]
    for place in sorted(noisy, key=lambda place: -sent[place] / watchlist.weeks(place))[:NOISIEST]:
        override, left, weeks = None, math.nan, watchlist.weeks(place)
        if isinstance(recording, HostRecording):
            tried = [
                (max(count, sent[place] / 2), harshness, count, settings)
                for settings, terms, harshness in _overrides(recording, tracks[place])
                if (count := len(watchlist.alerts(tracks[place], predictor, terms))) < sent[place]
            ]
            if tried:
                _, _, left, override = min(tried, key=lambda one: one[:3])
        name = recording.names[place]
        found.append(Noisy(name, sent[place] / weeks, false[place] / weeks, override, left / weeks))
    return found


def _overrides(recording: HostRecording, track: Track) -> Iterator[tuple[Settings, Terms, int]]:
    """Each gives a threshold, since the one that was tested may have come from a flag."""
    history = recording.trace.hosts[track.place]
    own, match = recording.overload.per_cpu(history.host), _matchers(recording, history.host)
    thresholds = [own, *higher_thresholds(own)]
    durations = _durations(track.terms.min_duration, recording)
    for higher, threshold in enumerate(thresholds):
        for longer, least in enumerate(durations):
            settings: Settings = {"match": match, "threshold": threshold}
            if longer:
                settings["min_duration"] = format_duration(least)
            terms = track.terms._replace(limit=threshold * history.cpus, min_duration=least)
            yield settings, terms, 2 * higher + longer


def _matchers(recording: HostRecording, host: Host) -> str:
    """An identity label that it lacks must be empty, or its namesakes would match too."""
    namesakes = (one.host for one in recording.trace.hosts if one.host.instance == host.instance)
    identity = {label: "" for one in namesakes for label, _ in one.identity} | dict(host.identity)
    labels = {"instance": host.instance} | {f"host_{k}": value for k, value in identity.items()}
    return ",".join(str(Matcher(label, "=", value)) for label, value in labels.items())


def to_paste(hosts: list[Noisy]) -> str:
    """A config of their overrides, which no name can break out of. Empty if they have none."""
    lines = []
    for host in hosts:
        if host.override:
            is_plain = str(host.override["match"]).isprintable()
            entry = yaml.safe_dump(
                [host.override], sort_keys=False, width=math.inf, allow_unicode=is_plain
            )
            before, after = host.notifications_per_week, host.with_override_per_week
            lines += [f"# from {before:.1f} a week to {after:.1f}"]
            lines += entry.splitlines()
    indented = "".join(f"    {line}\n" for line in lines)
    return indented and f"overload:\n  overrides:\n{indented}"
