"""Follows a cluster by asking `sacct`, `squeue` and `sinfo`, each once a minute."""

import logging
import math
import re
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from loadseer.jobs.live import squeue
from loadseer.jobs.live.commands import Commands, TooSlowError
from loadseer.jobs.live.feed import Cluster, SourceStatus
from loadseer.jobs.live.history import NO_JOBS, updated
from loadseer.jobs.live.queue import Nodes, Queue
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers import sacct
from loadseer.jobs.readers.sacct_rows import is_header
from loadseer_common.errors import UserError

PERIOD = 61  # seconds: over a minute, however long a command takes to start
TIMEOUT = 50
PATIENCE = 3  # seconds that the answers which are in wait for the others
FIRST_DAYS = (90, 20, 5, 1)  # of history; the next is tried if one is too much for the database
OVERLAP = 120  # seconds, for ends that reach the database late
MARGIN = 3600  # seconds by which a shorter query stays within its days, as time moves on
_TOO_MUCH = re.compile("too wide|size limit", re.I)

log = logging.getLogger(__name__)


class Slurm:
    def __init__(self, period: float = PERIOD, timeout: float = TIMEOUT) -> None:
        if missing := [name for name in ("sacct", "squeue") if not shutil.which(name)]:
            raise UserError(
                f"cannot find {' or '.join(missing)}; put Slurm's commands on PATH, "
                "or give a LOG to follow"
            )
        self._period, self._commands = period, Commands(timeout)
        self._accounting = _Accounting(self._commands)
        self._queue: Queue | None = None
        self._partitions: dict[str, Nodes] = {}
        self._questions = {"sacct": self._accounting.ask, "squeue": self._ask_squeue}
        if shutil.which("sinfo"):
            self._questions["sinfo"] = self._ask_sinfo
        else:
            log.warning("cannot find sinfo, so a partition's size is guessed from its past jobs")
        self._sources = dict.fromkeys(self._questions, SourceStatus(up=False))
        self._faults: dict[str, str] = {}
        self._closed = False

    def follow(self, stop: threading.Event) -> Iterator[Cluster]:
        while not stop.is_set():
            began = time.time()
            threads = [
                threading.Thread(target=self._attempt, args=question, daemon=True)
                for question in self._questions.items()
            ]
            for thread in threads:
                thread.start()
            asked = time.monotonic()
            for thread in threads:
                thread.join(max(asked + PATIENCE - time.monotonic(), 0))
            if any(thread.is_alive() for thread in threads):
                yield self._cluster(began)
            for thread in threads:
                thread.join()
            yield self._cluster(began)
            stop.wait(asked + self._period - time.monotonic())

    def close(self) -> None:
        self._closed = True
        self._commands.stop_all()

    def _cluster(self, began: float) -> Cluster:
        sources, queue = dict(self._sources), self._queue
        is_current = queue is not None and queue.time >= began
        ended, ended_time = self._accounting.answer
        return Cluster(sources, ended, queue, self._partitions, is_current, ended_time)

    def _attempt(self, name: str, ask: Callable[[], None]) -> None:
        try:
            ask()
        except Exception as error:
            self._sources[name] = self._sources[name]._replace(up=False)
            if self._faults.get(name) != str(error) and not self._closed:
                unforeseen = not isinstance(error, UserError)
                log.warning("%s; its last answer stays", error, exc_info=unforeseen)
            self._faults[name] = str(error)
        else:
            self._sources[name] = SourceStatus(up=True, time=time.time())
            if self._faults.pop(name, None):
                log.info("%s answers again", name)

    def _ask_squeue(self) -> None:
        text, now = self._commands.output_of(*squeue.SQUEUE), time.time()
        self._queue = Queue(now, squeue.parse_queue(text, now))

    def _ask_sinfo(self) -> None:
        self._partitions = squeue.parse_partitions(self._commands.output_of(*squeue.SINFO))


class _Accounting:
    """The history at first, and from then on only what is new."""

    def __init__(self, commands: Commands) -> None:
        self.answer: tuple[JobLog | None, float] = None, math.inf  # the ended jobs, and when
        self._commands = commands
        self._refusals = 0
        self._since = self._last_asked = math.nan

    def ask(self) -> None:
        now = time.time()
        if self.answer[0] is None:
            days = FIRST_DAYS[min(self._refusals, len(FIRST_DAYS) - 1)]
            try:
                self._read(now - days * 86400)
            except UserError as error:
                self._refusals += isinstance(error, TooSlowError) or bool(
                    _TOO_MUCH.search(str(error))
                )
                raise
            log.info("sacct gave %d days of history", days)
            self._last_asked = now
        elif self._refusals:  # once more, since the database may only have been down
            self._refusals = 0
            self._read(now - FIRST_DAYS[0] * 86400)
        else:
            self._catch_up(now)
        # One answer behind: after an outage, the database answers before it has caught up.
        self._since, self._last_asked = self._last_asked, now

    def _catch_up(self, now: float) -> None:
        try:
            self._read(self._since - OVERLAP)
        except UserError as error:
            # After a long outage, the database may refuse the whole gap for ever.
            shorter = [days for days in FIRST_DAYS if days * 86400 < now - self._since]
            if shorter and _TOO_MUCH.search(str(error)):
                self._since = self._last_asked = now - shorter[0] * 86400 + MARGIN
            raise

    def _read(self, since: float) -> None:
        start = datetime.fromtimestamp(since, UTC).strftime("%Y-%m-%dT%H:%M:%S")
        text = self._commands.output_of("sacct", "-a", "-X", "-P", "-S", start, "-o", sacct.FIELDS)
        if not text.strip():
            news = NO_JOBS
        elif any(map(is_header, text.split("\n", 10)[:10])):
            news = sacct.parse(text, Path("sacct's answer"))
        else:
            raise UserError(f"sacct's answer is no list of jobs: {text[:100]!r}")
        ended = replace(news.take(np.isfinite(news.end)), written=0)
        self.answer = updated(self.answer[0] or NO_JOBS, ended), time.time()
