"""A log, indexed for `auto`: who is like whom, and what was known as each job was submitted."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from loadseer.jobs.log import Job, JobLog, labels
from loadseer.jobs.timeline import GrowingTimeline, Timeline
from loadseer.series.arrays import Bools, Floats, Ints, ratio

NEVER = 1e8  # seconds since something that has not happened
BURST_GAP = 120  # seconds without a submission that end a user's burst
AT_LIMIT = 0.97  # of the request
USUAL = 20_000  # jobs, over which the cluster's usual request and size are taken
ASPECTS = ("user", "group", "queue", "program", "detail", "size", "request")
KIND = ("user", "queue", "program", "detail", "size", "request")  # what jobs of one kind share
_SERIAL = re.compile(r"\d+")
Features = dict[str, np.ndarray]  # by name; the weights hold only for these, in this order
Rows = Ints | slice | int
# A job may leave the queue without starting. A verdict is a success or a timeout.
Event = Literal["leave", "start", "end", "verdict"]


class Pool(NamedTuple):
    """Where some of a job's like jobs are drawn from."""

    timeline: Timeline
    size: int
    reach: int  # how many others they may pass over
    scaled: bool = False  # they stand for the share of their request that they used


def log_time(seconds: Floats) -> Floats:
    """About -2 for a second, 0 for 20 minutes and 2 for a week."""
    return np.log(seconds.astype(np.float32) + 1) / 3 - 2.4


def overran(runtime: Floats | float, requested: Floats | float) -> Bools:
    """By more than the grace that a scheduler gives before it kills a job."""
    return np.greater(runtime, 1.1 * requested + 120)


def ran_out(log: JobLog, rows: Rows) -> Bools:
    """Killed at its limit. SWF does not say so, but shows a failure as the request ran out."""
    runtime, request = log.runtime[rows], log.requested[rows]
    killed: Bools = log.failed[rows] & (runtime >= request) & ~overran(runtime, request)
    return killed | log.timed_out[rows]


class IndexedLog:
    """A `growing` one starts with no past, and is told of starts and ends as they happen."""

    def __init__(self, log: JobLog, growing: bool = False) -> None:
        self.log, self._growing = log, growing
        self._numbers: list[dict[object, int]] = [{} for _ in ASPECTS]
        self.labels = self._labels(slice(None))
        self._groups: dict[tuple[str, ...], Ints] = {}
        self.timelines: dict[tuple[Event, tuple[str, ...]], Timeline] = {}
        self.runtime = np.nan_to_num(log.runtime)
        self.ran_out = ran_out(log, slice(None))
        self._outcomes = self._outcomes_of(slice(None))
        self.pools = [
            Pool(self.timeline("end", *KIND), 20, 300),
            Pool(self.timeline("start", *KIND), 10, 300),
            Pool(self.timeline("end", "user"), 10, 30),
            Pool(self.timeline("start", "user"), 10, 100),
            Pool(self.timeline("end", "user", "request"), 8, 100),
            Pool(self.timeline("end", "user", "program", "size"), 8, 50, scaled=True),
            Pool(self.timeline("end", "user", "program"), 6, 100, scaled=True),
            Pool(self.timeline("end", "queue", "size", "request"), 6, 500),
        ]
        self._line_up()
        self.usual_request, self.usual_cpus = map(self._usual, (log.requested, log.cpus))
        traits = self._traits(rows := np.arange(len(log)))
        self.trait_names = list(traits)
        self.traits, self.setting = _stacked(traits), self._setting(rows)

    def timeline(self, event: Event, *alike: str) -> Timeline:
        """Of jobs that are alike in those aspects."""
        if (event, alike) not in self.timelines:
            group = self._group(alike)
            if self._growing:
                timeline = GrowingTimeline(group)
                when, among = self.events(event, slice(None))
                past = np.flatnonzero(among & np.isfinite(when))
                for row in past[np.argsort(when[past], kind="stable")]:
                    timeline.add(row, when[row])
                self.timelines[event, alike] = timeline
            else:
                self.timelines[event, alike] = Timeline(group, *self.events(event, slice(None)))
        return self.timelines[event, alike]

    def events(self, event: Event, rows: Rows) -> tuple[Floats, Bools]:
        """When each of the jobs had the event, and whether it did."""
        log = self.log
        start, end = log.start[rows], log.end[rows]
        if event in ("start", "leave"):
            # A job is not its own evidence, so a start counts only after its instant.
            among = end > start if event == "start" else np.isfinite(start)
            return np.nextafter(start, np.inf), among
        ran = log.runtime[rows] > 0
        return end, ran if event == "end" else ran & (~log.failed[rows] | self.ran_out[rows])

    def unfinished(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """At each job's submission: its user's waiting jobs, running ones, and like ones."""
        now = self.log.submit[rows]

        def count(event: Event, *alike: str) -> Ints:
            return self.timeline(event, *alike).count(rows, now)

        return (
            np.maximum(self.turn[rows] - count("leave", "user"), 0),
            count("start", "user") - count("end", "user"),
            count("start", *KIND) - count("end", *KIND),
        )

    def note_end(self, row: int) -> None:
        """The log has changed in how this job ended."""
        self.runtime[row] = self.log.runtime[row]
        self.ran_out[row] = ran_out(self.log, row)
        self._outcomes[:, row] = self._outcomes_of(row)

    def describe(self, rows: Ints) -> None:
        """Work out again what was known as these jobs were submitted."""
        self.traits[:, rows] = _stacked(self._traits(rows))
        self.setting[:, rows] = self._setting(rows)

    def put_last(self, job: Job) -> None:
        """The log's last row, which must never have started, comes to stand for this job."""
        log, row = self.log, len(self.log) - 1
        for name, value in zip(Job._fields, job, strict=True):
            getattr(log, name)[row] = value
        self.labels[:, row:] = self._labels(slice(row, None))
        same = self.labels[:, :row] == self.labels[:, row:]
        for alike, group in self._groups.items():
            fits = same[[ASPECTS.index(aspect) for aspect in alike]].all(axis=0)
            group[row] = group[fits.argmax()] if fits.any() else len(log)
        before = np.flatnonzero(same[0] & (log.submit[:row] <= job.submit))
        previous = before[self.turn[before].argmax()] if len(before) else row
        in_burst = len(before) > 0 and job.submit - log.submit[previous] <= BURST_GAP
        self._previous[row], self.turn[row] = previous, len(before)
        self.place_in_burst[row] = in_burst * (self.place_in_burst[previous] + 1)
        self.describe(np.array([row]))

    def _labels(self, rows: slice) -> Ints:
        """Aspects x jobs: a number for each value."""
        log = self.log
        names = log.name[rows]
        program_of = {name: _program(name) for name in set(names)}
        columns: list[Iterable[object]] = [
            *(column[rows] for column in (log.user, log.group, log.queue)),
            map(program_of.__getitem__, names),
            zip(names, log.detail[rows], strict=True),
            *(np.nan_to_num(column[rows]).tolist() for column in (log.cpus, log.requested)),
        ]
        numbered = []
        for known, column in zip(self._numbers, columns, strict=True):
            # A job that is only asked about leaves no trace.
            number = known.setdefault if rows.start is None else known.get
            numbered.append([number(value, len(known)) for value in column])
        return np.array(numbered, "i4")

    def _group(self, alike: tuple[str, ...]) -> Ints:
        if alike not in self._groups:
            columns = [self.labels[ASPECTS.index(aspect)] for aspect in alike]
            self._groups[alike] = labels(*columns) if alike else np.zeros(len(self.log), np.int64)
        return self._groups[alike]

    def _line_up(self) -> None:
        """Each job's place among its user's, as they were submitted."""
        user, now, places = self.labels[0], self.log.submit, np.arange(len(self.log))
        order = np.lexsort((now, user))
        back = np.argsort(order)
        follows = np.diff(user[order], prepend=-1) == 0
        in_burst = follows & (np.diff(now[order], prepend=0) <= BURST_GAP)
        self.turn = (places - np.maximum.accumulate(np.where(follows, 0, places)))[back]
        self.place_in_burst = (places - np.maximum.accumulate(np.where(in_burst, 0, places)))[back]
        self._previous = order[back - 1]

    def _usual(self, values: Floats) -> Floats:
        """The mean over the cluster's last jobs before each one, or NaN."""
        order = np.argsort(self.log.submit, kind="stable")
        known = ~np.isnan(values[order])
        sums = np.pad(
            np.cumsum([np.where(known, values[order], 0), known], axis=1), ((0, 0), (1, 0))
        )
        places = np.argsort(order)
        return ratio(*(sums[:, places] - sums[:, np.maximum(places - USUAL, 0)]))

    def _traits(self, rows: Ints) -> Features:
        """What jobs are compared in: their size, and how each followed its user's other jobs."""
        log, kind, user_ends = self.log, self._group(KIND), self.timeline("end", "user")
        now, previous, follows = log.submit[rows], self._previous[rows], self.turn[rows] > 0
        gap = np.where(follows, now - log.submit[previous], np.inf)
        waiting, running, _ = self.unfinished(rows)
        last, any_ended = (part[:, 0] for part in user_ends.latest(rows, now, 1))
        last_like, like_ended = (
            part[:, 0] for part in self.timeline("end", *KIND).latest(rows, now, 1)
        )
        last_runtime = np.where(any_ended, log.runtime[last], np.nan)
        last_like_runtime = np.where(like_ended, log.runtime[last_like], last_runtime)
        previous_elapsed = np.maximum(np.minimum(log.end[previous], now) - log.start[previous], 0)
        return {
            "last_runtime": log_time(last_runtime),
            "last_like_runtime": log_time(last_like_runtime),
            "since_submit": log_time(np.minimum(gap, NEVER)),
            "request": log_time(log.requested[rows]),
            "cpus": np.log1p(log.cpus[rows]) / 3,
            "since_end": log_time(np.where(any_ended, now - log.end[last], NEVER)),
            "previous_elapsed": log_time(np.where(follows, previous_elapsed, 0)),
            "like_previous": follows & (kind[previous] == kind[rows]),
            "place_in_burst": np.log1p(self.place_in_burst[rows]) / 2,
            "waiting": np.log1p(waiting) / 2,
            "running": np.log1p(running) / 2,
        }

    def _outcomes_of(self, rows: Rows) -> Bools:
        """Outcomes x jobs: beyond the request, at it, over half of it, and barely any of it."""
        runtime, request = self.log.runtime[rows], self.log.requested[rows]
        used, beyond = runtime / request, overran(runtime, request)
        return np.array([beyond, (used > AT_LIMIT) & ~beyond, used > 0.5, used < 0.05])

    def _setting(self, rows: Ints) -> Floats:
        """Features x jobs: how long jobs have lately been, and whether requests bind them."""
        log, now = self.log, self.log.submit[rows]
        shares = [
            self.timeline("end", *alike).shares(self._outcomes, rows, now, count).astype("f4")
            for alike, count in (((), 3000), (("user",), 100), (KIND, 100))
        ]
        starts, ends = (self.timeline(event, *KIND).count(rows, now) for event in ("start", "end"))
        others = [np.isnan(log.requested[rows]), log.name[rows] == "", np.log1p(starts - ends) / 2]
        return np.vstack([2 * np.sqrt(np.vstack(shares)), *others], dtype=np.float32)


def _stacked(traits: Features) -> Floats:
    stack = np.array(list(traits.values()), np.float32)
    return np.where(np.isnan(stack), 0, stack)


def _program(name: str) -> str:
    """A job's name without its serial numbers. SWF's names are nothing but a number.

    >>> _program("sweep_017"), _program("17")
    ('sweep_', '17')
    """
    return _SERIAL.sub("", name) or name
