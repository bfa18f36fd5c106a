"""Keeps what the rules would have read of each forecast, and replays them on it."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from loadseer.backtesting.alerts.plan import Plan
from loadseer.backtesting.alerts.rule import Alert, Holding, firing
from loadseer.backtesting.alerts.tally import AlarmScores, Tally, alarm_scores, episodes_of, tally
from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.recording import Recording, Watch
from loadseer.backtesting.replaying import Prediction, Wanted
from loadseer.engine.limits import limit_chances
from loadseer.hosts.alerting import CUT, FOR, KEEP_FIRING_FOR, SURE
from loadseer.queries.settings import DIRECTIONS, Direction
from loadseer.series.arrays import Floats, Ints
from loadseer.series.calendar import WEEK

LINGERS = 0.3  # LoadseerLimitPredicted stays while the chance is above this. No rule reads less.


class Terms(NamedTuple):
    """What a rule is replayed with."""

    limit: float
    min_duration: int
    steps_ahead: int
    cut: float = CUT
    wait: int = FOR
    keep: int = KEEP_FIRING_FOR


class RuleInputs(NamedTuple):
    origin: int
    chances: Floats  # of passing the limit up to each step
    is_past: bool
    length: float  # seconds, as `min_duration` sees the overload


class _Habit(NamedTuple):
    """What the rules read of an overload's routine."""

    pages: bool
    length: float


@dataclass
class Track:
    """One limit of one host or series."""

    place: int
    direction: Direction
    terms: Terms  # as configured
    origins: Ints
    times: Ints  # of what happened, from the first origin to the end of the last one's horizon
    levels: Floats
    readings: dict[tuple[str, float], list[RuleInputs]] = field(  # by predictor and limit
        default_factory=lambda: defaultdict(list)
    )

    def has(self, origin: int) -> bool:
        return origin in self.origins[self.origins.searchsorted(origin) :][:1]


class Watchlist:
    """The `tuned` predictor is also asked about limits that lie further off."""

    def __init__(
        self, recording: Recording, plan: Plan, predictors: Sequence[str], tuned: str | None = None
    ) -> None:
        self.recording, self.plan, self.predictors = recording, plan, predictors
        self.is_estimate = not 0 < plan.spacing <= recording.grid.step
        self.tuned = None if self.is_estimate else tuned
        self.wanted: Wanted = defaultdict(list)
        self._habits: dict[tuple[int, int, float, int], _Habit] = {}
        self._tracks = {
            (track.place, track.direction): track
            for place in (plan.origins if predictors else ())
            for track in self._tracks_of(place)
        }
        self.tracks = list(self._tracks.values())

    def _tracks_of(self, place: int) -> Iterator[Track]:
        recording, origins = self.recording, self.plan.origins[place]
        step, steps = recording.grid.step, recording.grid.steps_ahead
        watches, levels = list[Watch](), defaultdict(list)
        for origin in origins.tolist():
            watches = recording.watches(place, origin)
            for signal in {watch.signal for watch in watches}:
                self.wanted[origin, signal].append(place)
            for signal, direction, _ in watches:
                levels[direction].append(recording.values_from(place, signal, origin))
        ahead = (step * np.arange(steps + 1)[:, None] + origins).ravel()
        for _, direction, limit in watches:
            values = np.array(levels[direction], float).T.ravel()
            times, first = np.unique(ahead[known := np.isfinite(values)], return_index=True)
            terms = Terms(limit, recording.min_duration(place), steps)
            yield Track(place, direction, terms, origins, times, values[known][first])

    def hear(self, answer: Prediction) -> None:
        if answer.predictor not in self.predictors:
            return
        past, both = answer.past, limit_chances(answer.past, answer.forecast)
        for direction, chances in zip(DIRECTIONS, both, strict=True):
            is_past = past.latest > past.above if direction == "above" else past.latest < past.below
            chances = np.maximum(chances, is_past[:, None])
            rows = np.flatnonzero(chances[:, -1] > LINGERS).tolist()
            watches = {row: watch for row in rows if (watch := self._watch(answer, row, direction))}
            for row, watch in watches.items():
                self._note(answer, row, watch, chances[row])
            if answer.predictor == self.tuned:
                self._try_further(answer, watches, chances)

    def _watch(self, answer: Prediction, row: int, direction: Direction) -> Watch | None:
        """None unless this row of the answer is one that a rule would have read."""
        place, origin = answer.places[row], int(answer.past.origin)
        if not ((track := self._tracks.get((place, direction))) and track.has(origin)):
            return None
        watch = Watch(answer.signal, direction, track.terms.limit)
        return watch if watch in self.recording.watches(place, origin) else None

    def _try_further(
        self, answer: Prediction, watches: Mapping[int, Watch], chances: Floats
    ) -> None:
        """A further limit is never likelier, so the model is seldom asked again."""
        doubtful, highest = [], answer.forecast.highest
        for row, watch in watches.items():
            reach = highest[row, 2] if watch.direction == "above" else -np.inf
            for limit in self.recording.further_limits(answer.places[row], watch.direction):
                further = watch._replace(limit=limit)
                if further.excess(answer.past.latest[row]) > 0:
                    self._note(answer, row, further, chances[row])
                elif chances[row, -1] > self._least_read and further.excess(reach) > 0:
                    doubtful.append((row, further))
        if doubtful:
            self._ask_again(answer, doubtful)

    @property
    def _least_read(self) -> float:
        return CUT if self.recording.is_load else LINGERS

    def _ask_again(self, answer: Prediction, doubtful: Sequence[tuple[int, Watch]]) -> None:
        rows, direction = np.array([row for row, _ in doubtful]), doubtful[0][1].direction
        limits, past = np.array([watch.limit for _, watch in doubtful]), answer.past.take(rows)
        past = replace(past, above=limits) if direction == "above" else replace(past, below=limits)
        forecast = answer.forecast
        if forecast.chance_above is None:
            forecast = replace(forecast, median=forecast.median[rows])
        else:
            forecast = answer.predict(past)
        found = limit_chances(past, forecast)[DIRECTIONS.index(direction)]
        for (row, watch), chances in zip(doubtful, found, strict=True):
            if chances[-1] > self._least_read:
                self._note(answer, row, watch, chances)

    def _note(self, answer: Prediction, row: int, watch: Watch, chances: Floats) -> None:
        place, origin, latest = answer.places[row], int(answer.past.origin), answer.past.latest[row]
        median = np.concatenate([[latest], answer.forecast.median[row]])
        length = self.recording.length(place, watch, origin, median)
        reading = RuleInputs(origin, chances.copy(), bool(watch.excess(latest) > 0), length)
        self._tracks[place, watch.direction].readings[answer.predictor, watch.limit].append(reading)

    def alerts(self, track: Track, predictor: str, terms: Terms) -> list[Alert]:
        """Of LoadseerOverloadPredicted, or for a series of LoadseerLimitPredicted."""
        holdings = (holding for _, holding in self._holdings(track, predictor, terms))
        return firing(holdings, terms.wait, terms.keep)

    def _holdings(
        self, track: Track, predictor: str, terms: Terms
    ) -> Iterator[tuple[RuleInputs, Holding]]:
        for reading, until in self._read(track, predictor, terms.limit):
            chance = reading.chances[terms.steps_ahead - 1]
            can_start = chance > terms.cut and self._lasts(track, terms, reading)
            if can_start or (reading.is_past if self.recording.is_load else chance > LINGERS):
                yield reading, Holding(reading.origin, until, can_start)

    def pages(self, track: Track, terms: Terms) -> list[Alert]:
        """Of LoadseerOverloadUnusual, where `has_pages`."""
        assert self.tuned
        announced = self.alerts(track, self.tuned, terms)
        fired, holdings = [one.fired for one in announced], []
        for reading, (origin, until, can_start) in self._holdings(track, self.tuned, terms):
            earlier = bisect_left(fired, origin)
            counts = can_start or (earlier and origin <= announced[earlier - 1].resolved)
            if counts and reading.chances[-1] > SURE and self._habit(track, terms, reading).pages:
                holdings.append(Holding(origin, until))
        return firing(holdings)

    @property
    def has_pages(self) -> bool:
        """Only hosts do, and only where they are replayed at every step."""
        return bool(self.tuned and self.recording.is_load)

    def _lasts(self, track: Track, terms: Terms, reading: RuleInputs) -> bool:
        if reading.length >= terms.min_duration:
            return True
        return (
            not reading.is_past and self._habit(track, terms, reading).length >= terms.min_duration
        )

    def _habit(self, track: Track, terms: Terms, reading: RuleInputs) -> _Habit:
        assert isinstance(self.recording, HostRecording)
        ahead = 0 if reading.is_past else int((reading.chances > CUT).argmax()) + 1
        key = track.place, reading.origin, terms.limit, ahead * self.recording.grid.step
        if key not in self._habits:
            routine = self.recording.routine(*key)
            pages = routine.is_unusual and not routine.precedents
            self._habits[key] = _Habit(pages, routine.usual_length)
        return self._habits[key]

    def _read(self, track: Track, predictor: str, limit: float) -> Iterator[tuple[RuleInputs, int]]:
        """Each stands until the next origin, or until it is stale."""
        readings = sorted(track.readings[predictor, limit], key=lambda reading: reading.origin)
        origins = np.array([reading.origin for reading in readings], int)
        grid, lasting = self.recording.grid, np.array(self.recording.fresh_for)
        end = track.origins[-1] + (grid.horizon if self.is_estimate else self.plan.spacing)
        following = np.r_[track.origins, end][track.origins.searchsorted(origins, "right")]
        if self.is_estimate:  # what has passed its limit is taken to stay so only if seen again
            is_past = np.array([reading.is_past for reading in readings], bool)
            stays = np.where(np.isin(following, origins[is_past]), following - origins, grid.step)
            lasting = np.where(is_past, stays, grid.horizon)
        return zip(readings, np.minimum(following, origins + lasting).tolist(), strict=True)

    def tally(self, track: Track, predictor: str, terms: Terms | None = None) -> Tally:
        terms, step = terms or track.terms, self.recording.grid.step
        is_past = Watch("", track.direction, terms.limit).excess(track.levels) > 0
        episodes = episodes_of(track.times, is_past, step, terms.min_duration)
        alerts = self.alerts(track, predictor, terms)
        return tally(alerts, episodes, track.origins, terms.steps_ahead * step)

    def scores(self, predictor: str, terms: Sequence[Terms] | None = None) -> AlarmScores:
        """With other terms for each track, or with those of the config."""
        tried = terms or [track.terms for track in self.tracks]
        tallies = [self.tally(t, predictor, one) for t, one in zip(self.tracks, tried, strict=True)]
        weights, weeks = [self.plan.weights[track.place] for track in self.tracks], self.weeks()
        pages = math.nan
        if predictor == self.tuned and self.has_pages:
            pages = float(
                np.dot([len(sent) for sent in map(self.pages, self.tracks, tried)], weights)
            )
        return alarm_scores(tallies, weights, weeks, pages, self.is_estimate)

    def weeks(self, place: int | None = None) -> float:
        """For how long one host was watched, or else the mean host."""
        grid, plan = self.recording.grid, self.plan
        places = list(plan.origins) if place is None else [place]
        # An origin stands for the time since the one before, and for no more than its horizon.
        gaps = (np.minimum(np.diff(plan.origins[one]), grid.horizon) for one in places)
        seconds = [some.sum() + grid.step for some in gaps]
        return float(np.average(seconds, weights=[plan.weights[one] for one in places])) / WEEK
