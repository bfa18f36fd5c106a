"""A whole backtest, and its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from loadseer.backtesting.alerts import tuning
from loadseer.backtesting.alerts.plan import plan_at, plan_every_step
from loadseer.backtesting.alerts.watching import Watchlist
from loadseer.backtesting.recording import Origins, Recording
from loadseer.backtesting.replaying import Cases, Predictions, Wanted, replay
from loadseer.backtesting.scores import HostScores, Scores, score, score_hosts
from loadseer.backtesting.yardsticks import yardsticks_for
from loadseer_common.errors import UserError


@dataclass(frozen=True)
class Backtest:
    recording: Recording
    subject: str  # the predictor that the verdicts are about
    cases: Cases
    predictions: dict[str, Predictions]
    scores: dict[str, Scores]
    watchlist: Watchlist  # of the subject's alerts

    @cached_property
    def by_host(self) -> HostScores:
        return score_hosts(self.cases, self.predictions[self.subject])

    @cached_property
    def comparisons(self) -> list[tuning.Alternative]:
        return tuning.comparisons(self.watchlist, self.subject) if self._is_tuned else []

    @cached_property
    def noisiest(self) -> list[tuning.Noisy]:
        return tuning.noisiest(self.watchlist, self.subject) if self._is_tuned else []

    @property
    def _is_tuned(self) -> bool:
        return bool(self.watchlist.tracks and self.watchlist.tuned)


def run_backtest(
    recording: Recording,
    origins: Origins,
    predictors: Sequence[str],
    published: str = "auto",
    progress: Callable[[int, int], None] = lambda done, total: None,
    every_step: Sequence[str] = (),
) -> Backtest:
    """The alerts of some predictors, and then of the yardsticks, are replayed at `every_step`."""
    grid, cases = recording.grid, Cases(recording, origins)
    if np.isnan(cases.actual).all():
        raise UserError(
            f"{recording.trace.source} is too short to score: it needs a value in the "
            f"{grid.steps_ahead} steps after an origin, and has none; list earlier origins"
        )
    names = list(dict.fromkeys([*predictors, *yardsticks_for(recording)]))
    subject = published if published in predictors else predictors[0]

    listed = plan_at(recording, origins)
    if not every_step or 0 < listed.spacing <= recording.pace:
        watchlists = [Watchlist(recording, listed, names, subject)]
    else:
        replayed = list(dict.fromkeys([subject, *every_step, *yardsticks_for(recording)]))
        watchlists = [
            Watchlist(recording, plan_every_step(recording, replayed), replayed, subject),
            Watchlist(recording, listed, [name for name in names if name not in replayed]),
        ]
    predictions = _forecast(recording, cases, names, watchlists, progress)
    alarms = {name: w.scores(name) for w in watchlists if w.tracks for name in w.predictors}
    scores = {name: score(cases, predictions[name], grid.step, alarms.get(name)) for name in names}
    return Backtest(recording, subject, cases, predictions, scores, watchlists[0])


def _forecast(
    recording: Recording,
    cases: Cases,
    names: Sequence[str],
    watchlists: Sequence[Watchlist],
    progress: Callable[[int, int], None],
) -> dict[str, Predictions]:
    """At the cases, and then wherever else the first watchlist needs it."""
    scored, main, further = cases.wanted, watchlists[0], Wanted()
    for moment, places in main.wanted.items():
        further[moment] = sorted(set(places).difference(scored.get(moment, ())))
    done, total = 0, sum(map(len, [*scored.values(), *further.values()]))

    def advance(count: int) -> None:
        nonlocal done
        progress(done := done + count, total)

    predictions = {name: Predictions.none_yet(cases) for name in names}
    for answer in replay(recording, scored, names, advance):
        predictions[answer.predictor].hear(cases, answer)
        for watchlist in watchlists:
            watchlist.hear(answer)
    for answer in replay(recording, further, main.predictors, advance):
        main.hear(answer)
    return predictions
