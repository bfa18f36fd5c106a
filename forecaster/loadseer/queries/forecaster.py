"""Hands the engine a query's results, each as often as its forecast is worth making."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from loadseer.engine.engine import BATCH, Engine, SeriesOutlook
from loadseer.engine.unusual import Judge, Judgement
from loadseer.queries.definition import Definition
from loadseer.queries.history import QueryPoll, ResultHistory
from loadseer.queries.outlook import (
    FEWEST_TRIALS,
    Projection,
    QueryOutlook,
    ResultOutlook,
    likely_at,
)
from loadseer.queries.settings import DIRECTIONS, Direction, Reduce
from loadseer.queries.sway import sway
from loadseer.series.arrays import Floats
from loadseer.series.block import Block
from loadseer.series.intervals import Intervals
from loadseer.series.labelled import LabelledSeries, SeriesKey
from loadseer.series.values import Series

# A reading is news once it is outside the next step's band by that band's width, and by the
# lesser of these shares: of its own size, and of its distance from a limit.
NEWS_OF_SIZE, NEWS_OF_DISTANCE = 0.02, 0.25
_EXTREMES: dict[Reduce, int] = {"max": 1, "min": -1}


class _Kept(NamedTuple):
    projection: Projection
    revision: int
    steps_end: int
    calm: tuple[float, float]  # readings between these are no news
    limits: tuple[float, float]
    limit_margin: float
    ignored: Intervals


class QueryForecaster:
    """Forecasts are made when a step ends, which is where a backtest replays them.

    A reading that is news stands in for the step under way, so that a runaway or a cleaned disk
    does not wait for the hour to end.
    """

    def __init__(self, definition: Definition, predictor: str, engine: Engine | None = None):
        self.definition = definition
        self.engine = (
            engine if engine and engine.grid == definition.grid else Engine(definition.grid)
        )
        self.is_behind = False  # the last call ran out of time
        self._predictor = predictor
        self._kept: dict[SeriesKey, _Kept] = {}
        self._judge = Judge(definition.grid, definition.concern)

    def outlook(
        self, poll: QueryPoll, now: int, go_on: Callable[[int, int], bool] = lambda done, of: True
    ) -> QueryOutlook:
        """Results that it does not get to keep their last forecast, and come first next time."""
        self._kept = {h.key: self._kept[h.key] for h in poll.histories if h.key in self._kept}
        due = [] if poll.is_filling else self._due(poll)
        self.is_behind = poll.is_filling
        for done in range(0, len(due), BATCH):
            if done and not go_on(done, len(due)):
                self.is_behind = True
                break
            self._project(due[done : done + BATCH], poll)
        judged = self._judged(poll)
        results = tuple(self._result(one, judged.get(one.key)) for one in poll.histories)
        return QueryOutlook(
            self.definition, now, results, poll.notices, poll.answered, poll.prometheus_up
        )

    def _judged(self, poll: QueryPoll) -> dict[SeriesKey, Judgement]:
        definition, reduce = self.definition, self.definition.reduce
        if not definition.settings.unusual or poll.is_filling:
            return {}
        series = []
        for history in poll.histories:
            # A step that is fetched late must not break an alert's run of scores.
            place = self._steps_end(history) - (not self._has_its_last_step(history))
            series.append(labelled_series(definition, history, reduce, place))
        if poll.blocks:
            return self._judge(poll.blocks[reduce], series)
        return self._judge(Block({one.key: one.steps[reduce] for one in poll.histories}), series)

    def _result(self, history: ResultHistory, judgement: Judgement | None) -> ResultOutlook:
        definition, kept = self.definition, self._kept.get(history.key)
        valid_until = history.data_time + definition.fresh_for
        if kept:  # readings may go on while steps cannot be fetched or forecast
            patience = (definition.states.stale_steps + 1) * definition.grid.step
            valid_until = min(valid_until, kept.projection.origin + patience)
        return ResultOutlook(history, kept and kept.projection, valid_until, judgement)

    def _due(self, poll: QueryPoll) -> list[ResultHistory]:
        """News first, then those whose forecast is oldest."""
        due = []
        for history in poll.histories:
            kept = self._kept.get(history.key)
            if kept is None:
                due.append((0, history))
            elif not _holds(kept.calm, history.present) or _moved(history, kept):
                due.append((-1, history))
            elif (kept.revision, kept.steps_end, kept.ignored) != (
                history.revision,
                self._steps_end(history),
                history.ignored,
            ):
                due.append((kept.projection.origin, history))
        return [history for _, history in sorted(due, key=lambda pair: pair[0])]

    def _steps_end(self, history: ResultHistory) -> int:
        """The last place on the grid that its newest reading has reached."""
        return int(history.data_time // self.definition.grid.step)

    def _project(self, batch: Sequence[ResultHistory], poll: QueryPoll) -> None:
        blocks = poll.blocks or {
            reduce: Block({history.key: history.steps[reduce] for history in batch})
            for reduce in self.definition.reduces
        }
        whole = [history for history in batch if self._has_its_last_step(history)]
        found = self._forecast(whole, blocks, under_way=False)
        calm = {h.key: self._calm(h, found[h.key]) for h in whole if h.key in found}
        news = [h for h in batch if not _holds(calm.get(h.key), h.present)]
        newer = self._forecast(news, blocks, under_way=True)
        for history in batch:
            if outlooks := newer.get(history.key) or found.get(history.key):
                under_way, steps_end = history.key in newer, self._steps_end(history)
                margin = _margin(outlooks[self.definition.reduce])
                self._kept[history.key] = _Kept(
                    self._projection(history, outlooks, steps_end + under_way),
                    history.revision,
                    steps_end,
                    (history.present - margin, history.present + margin)
                    if under_way
                    else calm[history.key],
                    (history.above, history.below),
                    margin,
                    history.ignored,
                )

    def _has_its_last_step(self, history: ResultHistory) -> bool:
        end = self._steps_end(history)
        return all(steps and steps.last >= end for steps in history.steps.values())

    def _forecast(
        self, batch: Sequence[ResultHistory], blocks: Mapping[Reduce, Block], under_way: bool
    ) -> dict[SeriesKey, dict[Reduce, SeriesOutlook]]:
        definition, found = self.definition, {}
        for reduce in definition.forecast_reduces:
            labelled = []
            for history in batch:
                place = self._steps_end(history) + under_way
                head = Series.of(place, self._head(history, reduce)) if under_way else None
                blocks[reduce].with_head(history.key, head)
                labelled.append(labelled_series(definition, history, reduce, place))
            found[reduce] = self.engine.forecast(self._predictor, blocks[reduce], labelled)
        return {
            history.key: {reduce: found[reduce][history.key] for reduce in found}
            for history in batch
            if all(history.key in outlooks for outlooks in found.values())
        }

    def _head(self, history: ResultHistory, reduce: Reduce) -> Floats:
        """What the step under way is taken to hold."""
        value = history.present
        if self._has_its_last_step(history) and not self._has_moved(history):
            last = float(history.steps[reduce].values[-1])
            value = {"max": max(value, last), "min": min(value, last), "mean": last}[reduce]
        return np.array([value])

    def _has_moved(self, history: ResultHistory) -> bool:
        """Whether the newest reading speaks for its whole step."""
        return self.definition.reading_is_a_step or any(
            sign * (history.steps[extreme].values[-1] - history.present)
            > self._sway(history, extreme)
            for extreme, sign in _EXTREMES.items()
            if extreme in history.steps
        )

    def _sway(self, history: ResultHistory, reduce: Reduce) -> float:
        definition = self.definition
        if definition.reading_is_a_step:
            return 0
        if reduce == "mean":
            return math.inf
        return sway(history.steps, reduce, definition.grid.step // definition.resolution)

    def _calm(
        self, history: ResultHistory, outlooks: Mapping[Reduce, SeriesOutlook]
    ) -> tuple[float, float]:
        """One reading says that a step's highest value is no lower, but little of its mean."""
        low, high = -math.inf, math.inf
        for reduce, outlook in outlooks.items():
            band, margin, sways = outlook.band[:, :2], _margin(outlook), self._sway(history, reduce)
            low = max(low, float(band.min()) - margin - (0 if reduce == "min" else sways))
            high = min(high, float(band.max()) + margin + (0 if reduce == "max" else sways))
        return low, high

    def _projection(
        self, history: ResultHistory, outlooks: Mapping[Reduce, SeriesOutlook], place: int
    ) -> Projection:
        definition, step = self.definition, self.definition.grid.step
        published, chances = outlooks[definition.reduce], dict[Direction, Floats]()
        for direction in DIRECTIONS:
            judged = outlooks[definition.judged_on(direction)]
            if risk := judged.above if direction == "above" else judged.below:
                chances[direction] = risk.chance_ahead.astype(np.float32)
        known = np.isfinite(history.steps[definition.reduce].values).sum()
        has_record = published.trials >= FEWEST_TRIALS
        return Projection(
            published.predictor,
            place * step,
            step,
            {reduce: one.band[:, 1:].astype(np.float32) for reduce, one in outlooks.items()},
            outlooks[definition.judged_on("above")].peak.astype(np.float32),
            chances,
            {of: likely_at(chance, place * step, step) for of, chance in chances.items()},
            bool(known >= definition.states.warm_up_steps),
            published.trials if has_record else 0,
            published.relative_error if has_record else math.nan,
            published.coverage if has_record else math.nan,
        )


def labelled_series(
    definition: Definition, history: ResultHistory, reduce: Reduce, place: int
) -> LabelledSeries:
    """With the limits that are judged on these steps, as coarse as the values that are kept."""
    above, below = (
        float(np.float32(history.limit(direction)))
        if definition.judged_on(direction) == reduce
        else math.nan
        for direction in DIRECTIONS
    )
    origin = place * definition.grid.step
    return LabelledSeries(
        history.key, origin, definition.settings.bounds, above, below, ignored=history.ignored
    )


def _holds(between: tuple[float, float] | None, value: float) -> bool:
    return between is not None and between[0] <= value <= between[1]


def _margin(outlook: SeriesOutlook) -> float:
    last, (lower, _, upper) = float(outlook.band[1, 0]), outlook.band[:, 1].tolist()
    distances = [abs(risk.limit - last) for risk in (outlook.above, outlook.below) if risk]
    least = min(NEWS_OF_SIZE * abs(last), NEWS_OF_DISTANCE * min(distances, default=math.inf))
    return float(upper - lower + least + 1e-6 * abs(last))  # steps are kept in single precision


def _moved(history: ResultHistory, kept: _Kept) -> bool:
    """Whether a limit has come, gone or changed by more than the series does in a step."""
    return any(
        math.isnan(now) != math.isnan(then) or abs(now - then) > kept.limit_margin / 4
        for now, then in zip((history.above, history.below), kept.limits, strict=True)
    )
