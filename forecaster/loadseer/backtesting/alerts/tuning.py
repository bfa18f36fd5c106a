"""What other settings would have sent, for the fleet and for its noisiest hosts."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import yaml

from loadseer.backtesting.alerts.tally import AlarmScores
from loadseer.backtesting.alerts.watching import Terms, Track, Watchlist
from loadseer.backtesting.host_recording import HostRecording, higher_thresholds
from loadseer.backtesting.query_recording import QueryRecording
from loadseer.hosts.host import Host, host_label
from loadseer.prometheus.promql import Matcher
from loadseer.queries.settings import DIRECTIONS
from loadseer.text.prose import format_duration

DURATIONS = tuple(60 * minutes for minutes in (15, 30, 60, 120, 240, 480, 1440, 2880, 5760))
LONGER = 3  # durations that are tried beside the configured one
NOISIEST, FEWEST_NOTIFICATIONS = 5, 2
HOW_TO_PASTE = (
    "To quieten them, paste this into the config, above any overrides that it has, then reload "
    "the sidecar and write the rules again with loadseer assets --config. Their smaller or shorter "
    "overloads then raise no alert."
)

Settings = dict[str, float | str]  # by their keys in the config


@dataclass(frozen=True)
class Alternative:
    settings: Settings
    scores: AlarmScores


@dataclass(frozen=True)
class Noisy:
    name: str
    notifications_per_week: float
    false_alerts_per_week: float
    pages_per_week: float
    override: Settings | None  # the mildest that halves its notifications, or else the best
    with_override_per_week: float
    pages_with_override_per_week: float
    episodes: int
    episodes_with_override: int | None  # the overloads that would still count


def comparisons(watchlist: Watchlist, predictor: str) -> list[Alternative]:
    """The first has the configured settings."""
    recording = watchlist.recording
    if isinstance(recording, HostRecording):
        tried = _for_hosts(recording, watchlist.tracks)
    else:
        assert isinstance(recording, QueryRecording)
        tried = _for_series(recording, watchlist.tracks)
    return [Alternative(settings, watchlist.scores(predictor, terms)) for settings, terms in tried]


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
    tallies = defaultdict(list)
    for track in watchlist.tracks:
        tallies[track.place].append(watchlist.tally(track, predictor))
    sent = {place: sum(one.notifications for one in own) for place, own in tallies.items()}
    noisy = [place for place, count in sent.items() if count >= FEWEST_NOTIFICATIONS]
    found = []
    for place in sorted(noisy, key=lambda place: -sent[place] / watchlist.weeks(place))[:NOISIEST]:
        weeks, own = watchlist.weeks(place), tallies[place]
        track = next(one for one in watchlist.tracks if one.place == place)
        override, terms = _quieter(watchlist, predictor, track, sent[place])
        left = terms and watchlist.tally(track, predictor, terms)
        found.append(
            Noisy(
                watchlist.recording.names[place],
                sent[place] / weeks,
                sum(one.false_alerts for one in own) / weeks,
                _pages(watchlist, track, track.terms) / weeks,
                override,
                left.notifications / weeks if left else math.nan,
                _pages(watchlist, track, terms) / weeks,
                sum(len(one.warnings) for one in own),
                len(left.warnings) if left else None,
            )
        )
    return found


def _pages(watchlist: Watchlist, track: Track, terms: Terms | None) -> float:
    return len(watchlist.pages(track, terms)) if terms and watchlist.has_pages else math.nan


def _quieter(
    watchlist: Watchlist, predictor: str, track: Track, sent: int
) -> tuple[Settings, Terms] | tuple[None, None]:
    if not isinstance(watchlist.recording, HostRecording):
        return None, None
    tried = [
        ((max(left.notifications, sent / 2), harshness, left.notifications), (settings, terms))
        for settings, terms, harshness in _overrides(watchlist.recording, track)
        if (left := watchlist.tally(track, predictor, terms)).notifications < sent
    ]
    return min(tried, key=lambda one: one[0])[1] if tried else (None, None)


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
    labels = {"instance": host.instance} | {host_label(k): value for k, value in identity.items()}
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
            kept = f"overloads from {host.episodes} to {host.episodes_with_override}"
            lines += [f"# notifications from {before:.1f} a week to {after:.1f}; {kept}"]
            before, after = host.pages_per_week, host.pages_with_override_per_week
            if before or after:
                lines += [f"# pages from {before:.1f} a week to {after:.1f}"]
            lines += entry.splitlines()
    indented = "".join(f"    {line}\n" for line in lines)
    return indented and f"overload:\n  overrides:\n{indented}"
