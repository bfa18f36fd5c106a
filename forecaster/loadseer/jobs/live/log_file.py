"""Follows a job log that is appended to, rotated or written anew."""

import io
import logging
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from loadseer.jobs.live.feed import Cluster, SourceStatus
from loadseer.jobs.live.history import NO_JOBS, updated
from loadseer.jobs.live.log_queue import cancelled_arrays, queue_in
from loadseer.jobs.live.queue import Queue
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers.any_format import STRAY_BYTES, parse_log
from loadseer.jobs.readers.sacct_rows import is_header
from loadseer.text.decoding import read_text
from loadseer_common.errors import UserError

SOURCE = "log"
LOOK_EVERY = 1.0  # seconds
REST = 5  # times as long as the last change took to work through
FINISHED_AFTER = 60  # seconds without a change, when a last line needs no line break

log = logging.getLogger(__name__)


class LogFile:
    def __init__(self, path: Path) -> None:
        """Raises `UserError` if the file cannot be read now. Later faults are only reported."""
        self._path = path
        self._jobs = NO_JOBS
        self._cancelled: set[str] = set()
        self._header = ""  # of sacct's output, which can then be read piece by piece
        self._length = self._checksum = 0  # of the whole lines that are in `_jobs`
        self._has_loose_end = False
        self._seen, self._fault = self._stamp(), ""
        if path.exists() and not path.is_file():
            raise UserError(f"{path} cannot be followed; give a file")
        self._cluster = self._read(to_the_end=True)

    def follow(self, stop: threading.Event) -> Iterator[Cluster]:
        pause = LOOK_EVERY
        while not stop.wait(pause):
            began = time.monotonic()
            yield self.look()
            pause = min(max(LOOK_EVERY, REST * (time.monotonic() - began)), 60)

    def close(self) -> None:
        pass

    def look(self) -> Cluster:
        seen, self._seen = self._seen, self._stamp()
        is_finished = self._seen[-1]
        if seen == self._seen or (seen[0] == self._seen[0] and not self._has_loose_end):
            return self._cluster
        try:
            self._cluster, self._fault = self._read(to_the_end=is_finished), ""
        except UserError as error:
            if self._fault != str(error):
                log.warning("%s; the last answers stay", error)
            failing = self._cluster.sources[SOURCE]._replace(up=False)
            self._cluster = replace(self._cluster, sources={SOURCE: failing})
            self._fault = str(error)
        return self._cluster

    def _stamp(self) -> tuple[tuple[int, ...], bool]:
        """What changes with the file, and whether that was long ago."""
        try:
            file = self._path.stat()
        except OSError:
            return (), False
        is_finished = time.time() - file.st_mtime > FINISHED_AFTER
        return (file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns), is_finished

    def _read(self, to_the_end: bool) -> Cluster:
        text = read_text(self._path, STRAY_BYTES)
        whole = max(text.rfind("\n"), text.rfind("\r")) + 1
        self._has_loose_end = bool(text[whole:].strip())
        has_grown = self._length <= whole and _checksum(text, self._length) == self._checksum
        if self._header and self._length and has_grown:
            self._add(text[self._length : whole])
        else:
            self._start_again(text[:whole])
        self._length, self._checksum = whole, _checksum(text, whole)
        jobs = self._jobs
        if to_the_end and self._has_loose_end:
            last = self._header + text[whole:] if self._header else text
            try:
                jobs = updated(jobs, self._parse(last))
            except UserError:
                if not len(jobs):
                    raise
        if not len(jobs):
            return Cluster({SOURCE: SourceStatus(up=True)}, jobs, Queue(time.time(), []))
        queue = queue_in(jobs, self._cancelled)
        return Cluster(
            {SOURCE: SourceStatus(True, queue.time)}, jobs.take(np.isfinite(jobs.end)), queue
        )

    def _add(self, lines: str) -> None:
        with suppress(UserError):  # they hold no whole row
            self._jobs = updated(self._jobs, self._parse(self._header + lines))
        self._cancelled |= cancelled_arrays(lines)

    def _start_again(self, text: str) -> None:
        """The file is right about the time that it covers. Jobs that ended before that are kept."""
        if not text.strip():
            return
        try:
            news = self._parse(text)
        except UserError:
            if not self._header:
                raise
            news = self._parse(self._header + text)  # the header may have gone with the old file
        else:
            header = next(filter(is_header, io.StringIO(text[:10_000])), "")
            self._header = header if "|" in header and news.format == "sacct" else ""
        if len(news):
            covered = news.end.min(initial=news.now + 1)
            older = self._jobs.take(self._jobs.end < covered)
            self._jobs = updated(replace(older, written=0), news)
            self._cancelled = cancelled_arrays(text)
        else:
            self._jobs = self._jobs.take(np.isfinite(self._jobs.end))

    def _parse(self, text: str) -> JobLog:
        return parse_log(text, self._path, zone=None)


def _checksum(text: str, length: int) -> int:
    checksum = 0
    for first in range(0, length, 2**20):  # in pieces, so that requests get their turn
        checksum = zlib.crc32(text[first : min(first + 2**20, length)].encode(), checksum)
    return checksum
