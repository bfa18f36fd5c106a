"""What has happened so far in a simulation, in the form that the predictors read."""

from dataclasses import replace
from typing import cast

import numpy as np

from loadseer.jobs.auto.history import Event, IndexedLog, ran_out
from loadseer.jobs.log import JobLog
from loadseer.jobs.safe_time import new_caution
from loadseer.jobs.timeline import GrowingTimeline
from loadseer.series.arrays import Ints


class SimulatedPast:
    """Its log holds no job's start, runtime or outcome until the simulation has come to it."""

    def __init__(self, truth: JobLog, describes: bool = True) -> None:
        """Only `auto` needs each job described, which is the larger part of the cost."""
        self._truth, self._describes = truth, describes
        self._tells = ~truth.failed | ran_out(truth, slice(None))
        self.log = replace(
            truth,
            **{name: np.full(len(truth), np.inf) for name in ("start", "end")},  # type: ignore[arg-type]
            runtime=np.full(len(truth), np.nan),
            failed=np.zeros(len(truth), bool),
            timed_out=np.zeros(len(truth), bool),
        )
        self.history = IndexedLog(self.log, growing=True)
        self.caution = new_caution()  # of the advised --time, which kills raise

    def submitted(self, rows: Ints) -> None:
        if self._describes:
            self.history.describe(rows)

    def started(self, row: int, now: float) -> None:
        if np.isinf(self.log.start[row]):  # a second try is not seen until it ends
            self.log.start[row] = now
            self._add(row, np.nextafter(now, np.inf), "leave", "start")

    def ended(self, row: int, now: float, ran: float, killed: bool) -> None:
        """A job that was killed counts as a timeout, until its second try takes its place."""
        log, truth = self.log, self._truth
        if np.isinf(log.end[row]):
            self._add(row, now, "end")
            self.caution.note(now, killed)
            if killed or self._tells[row]:
                self._add(row, now, "verdict")
        log.start[row], log.end[row], log.runtime[row] = now - ran, now, ran
        log.failed[row] = killed or truth.failed[row]
        log.timed_out[row] = killed or truth.timed_out[row]
        self.history.note_end(row)

    def _add(self, row: int, time: float, *events: Event) -> None:
        for (event, _), timeline in self.history.timelines.items():
            if event in events:
                cast(GrowingTimeline, timeline).add(row, time)
