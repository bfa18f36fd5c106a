"""What to tell a user about one job: how long it will run, and what to ask for."""

import difflib
import math
import threading
from dataclasses import dataclass

import numpy as np

from loadseer.jobs import arrays
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import HOLDS, LEVELS, MEDIAN, TABLE, JobModel, calibrated
from loadseer.jobs.log import Job, JobLog
from loadseer.jobs.readers.sacct import DAMAGED
from loadseer.jobs.rules import RULES, Recent
from loadseer.jobs.safe_time import CAUTIONS, Choices, all_times, replayed
from loadseer.series.arrays import Floats, Ints
from loadseer_common.errors import UserError

REPLAYED = 20_000  # the latest jobs, on which the limit is calibrated
SHOWN = 8  # past jobs
NEAR = 200  # the latest names, among which one that is new is looked for
FAILURES = "Like jobs have lately failed, so the expected runtime is not that of a success."


@dataclass(frozen=True)
class LikeJob:
    job: Job
    seconds: float  # its runtime, or its age if it still runs
    weight: float


@dataclass(frozen=True)
class Advice:
    """Times are seconds of runtime in all, the age included."""

    job: Job
    age: float
    expected: float
    limit: float  # NaN from a predictor that gives none
    time: float  # for --time; NaN likewise, or with no request and nothing to go by
    like_jobs: list[LikeJob]
    notes: list[str]

    @property
    def running(self) -> bool:
        return math.isfinite(self.job.start)


class Adviser:
    """Answers as of the latest moment in a log, without indexing the log again for each job."""

    def __init__(self, log: JobLog, earlier: "Adviser | None" = None) -> None:
        """`earlier` is one of an older export, whose work on the same jobs need not be repeated."""
        self.log, self._now = log, log.now
        self._history = IndexedLog(log.plus(JobLog.of([Job("", "", self._now)])))
        self._model, self._lock = JobModel(self._history), threading.Lock()
        self._users = dict(zip(log.user, self._history.labels[0].tolist(), strict=False))
        self._unfinished: dict[str, list[int]] = {}  # by the number of the job or its array
        for row in np.flatnonzero(np.isinf(log.end)).tolist():
            self._unfinished.setdefault(log.id[row].partition("_")[0], []).append(row)
        self._damage = [
            f"Skipped, {reason}: {count:,}"
            for reason, count in log.skipped.items()
            if DAMAGED in reason
        ]
        self._replayed: dict[tuple[str, float], Floats] = {}
        self._level, self._caution = self._calibrate(earlier._replayed if earlier else {})
        self._choices(np.array([len(log)]))  # builds the timelines that an answer reads

    def on_new(
        self,
        user: str,
        age: float = 0,
        predictor: str = "auto",
        confidence: float | None = None,
        **given: str | float,
    ) -> Advice:
        """On a job that is not in the log, and has the `given` fields of `Job`."""
        job, notes = self._like_users_last(user, given)
        begins = self._now - age
        job = job._replace(submit=begins, start=begins if age else math.inf)
        return self._advise(job, None, predictor, confidence, notes)

    def on_listed(
        self, job_id: str, predictor: str = "auto", confidence: float | None = None
    ) -> Advice:
        log = self.log
        near = self._unfinished.get(job_id.partition("_")[0], [])
        rows = [row for row in near if arrays.holds(log.id[row], job_id)]
        exact = [row for row in rows if log.id[row] == job_id]
        # An older export may still list a task as waiting, among the rest of its array.
        ended = not exact and (log.id == job_id).any()
        if ended or not rows:
            problem = "has ended" if ended else "is not in the log"
            if near and not ended:
                problem += f", though {log.id[near[-1]]} is"
            raise UserError(f"job {job_id} {problem}; --job takes one that is running or waiting")
        row = (exact or rows)[-1]
        job = log.job(row)._replace(id=job_id)
        if math.isfinite(job.start):
            return self._advise(job, row, predictor, confidence, [])
        # As if submitted now: like jobs may have ended while it waited.
        return self._advise(job._replace(submit=self._now), None, predictor, confidence, [])

    def quantiles(self, rows: Ints, now: Floats, levels: Floats) -> Floats:
        """Jobs x levels: the runtime in all of the log's jobs that run or wait."""
        return self._model.quantiles(rows, now, levels)

    def _calibrate(self, known: dict[tuple[str, float], Floats]) -> tuple[float, int]:
        """From the latest jobs: the quantile that makes a 90% limit, and the caution for --time."""
        log = self.log
        rows = np.argsort(log.submit, kind="stable")[-REPLAYED:]
        keys = list(zip(log.id[rows], log.submit[rows].tolist(), strict=True))
        fresh = rows[np.array([key not in known for key in keys], bool)]
        table = self._model.table(fresh)
        new = iter(np.hstack([table, all_times(self._history, fresh, table)]))
        answers = [known[key] if key in known else next(new).copy() for key in keys]
        self._replayed = dict(zip(keys, answers, strict=True))
        table, times = np.hsplit(
            np.reshape(answers, (-1, len(TABLE) + len(CAUTIONS))), [len(TABLE)]
        )
        # One more job, whose limit at each level is that level's place.
        choices = np.vstack([table[:, 1:], np.arange(len(LEVELS))])
        when = [np.append(column[rows], self._now) for column in (log.submit, log.start, log.end)]
        level = float(LEVELS[int(calibrated(choices, *when)[-1])])
        return level, replayed(log, rows, times)[1].place(self._now)

    def _choices(self, rows: Ints) -> Choices:
        return Choices.of(self._history, rows, self._model.table(rows))

    def _like_users_last(self, user: str, given: dict[str, str | float]) -> tuple[Job, list[str]]:
        """What was left unsaid is taken from the user's latest job among those that fit best."""
        log = self.log
        if user not in self._users:
            note = f"The log has no job of user {user!r}, so this is only a rough guess."
            if near := difflib.get_close_matches(user, self._users, 1):
                note += f" Did you mean {near[0]!r}?"
            return Job("", user, 0)._replace(**given), [note]  # type: ignore[arg-type]
        rows = np.flatnonzero(self._history.labels[0, :-1] == self._users[user])
        notes, wanted = [], dict(given)
        if isinstance(name := given.get("name"), str) and name not in log.name[rows]:
            notes.append(f"The log has no job of {user!r} named {name!r}.")
            names = list(dict.fromkeys(log.name[rows[: -20 * NEAR : -1]]))[:NEAR]
            wanted["name"] = next(iter(difflib.get_close_matches(name, names, 1)), name)
        for field in reversed(Job._fields):
            if field in wanted and (fits := getattr(log, field)[rows] == wanted[field]).any():
                rows = rows[fits]
        # One that has not run was often asked for wrongly.
        if (stood := (log.start[rows] < log.end[rows])).any():
            rows = rows[stood]
        model = log.job(rows[self._history.turn[rows].argmax()])
        job = model._replace(id="", end=math.inf, runtime=math.nan, failed=False, timed_out=False)
        notes.append(f"What you did not give is as in job {model.id}.")
        return job._replace(**given), notes  # type: ignore[arg-type]

    def _advise(
        self, job: Job, row: int | None, predictor: str, confidence: float | None, notes: list[str]
    ) -> Advice:
        """A job with no `row` takes the spare one, so one is answered at a time."""
        notes = [*notes, *self._damage]
        history, now, age = self._history, self._now, max(self._now - job.start, 0)
        with self._lock:
            if row is None:
                history.put_last(job)
                row = len(self.log)
            rows = np.array([row])
            if predictor in RULES:
                recent = Recent.of(history.log, history.timeline("end", "user"), rows)
                expected = max(float(RULES[predictor](recent)[0]), age)
                return Advice(job, age, expected, math.nan, math.nan, [], notes)
            levels = np.array([MEDIAN, HOLDS if math.isfinite(job.start) else self._level])
            answers = self._model.quantiles(rows, np.array([now]), levels)[0]
            expected, limit = np.maximum(answers.astype(float), max(age, 1)).tolist()
            like_jobs = [
                LikeJob(past, past.runtime if past.end <= now else now - past.start, float(weight))
                for like, weight in list(zip(*self._model.like_jobs(row, now), strict=True))[:SHOWN]
                for past in [self.log.job(like)]
            ]
            choices = self._choices(rows)
        time = float(
            choices.time_at(confidence)[0] if confidence else choices.times()[0, self._caution]
        )
        if (
            sum(like.weight for like in like_jobs if like.job.failed and not like.job.timed_out)
            > 0.5
        ):
            notes = [*notes, FAILURES]
        if math.isfinite(job.start):  # it may have outlived what was advised at its submission
            time = float(np.fmax(time, np.fmin(60 * math.ceil(limit / 60), job.requested)))
        else:
            notes = [*notes, choices.reason(time)]
        return Advice(job, age, round(expected), math.ceil(limit), time, like_jobs, notes)
