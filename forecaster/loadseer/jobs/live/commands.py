"""Runs Slurm's commands: with no shell, for a limited time, and deaf to the caller's defaults."""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from loadseer.jobs.readers.any_format import STRAY_BYTES
from loadseer_common.errors import UserError

MAX_BYTES = 2**26  # of an answer. The first line and the last ones are kept.
_DEFAULTS = ("SACCT_", "SQUEUE_", "SINFO_", "SLURM_JSON", "SLURM_YAML")
# In UTC no hour comes twice. The last setting keeps an array's list of tasks whole.
_SETTINGS = {"SLURM_TIME_FORMAT": "%s", "TZ": "UTC0", "SLURM_BITSTR_LEN": "0"}


class TooSlowError(UserError):
    pass


class Commands:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._running: set[subprocess.Popen[bytes]] = set()

    def output_of(self, *command: str) -> str:
        try:
            # Files, since a pipe stays open for as long as any child of a wrapper script lives.
            with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
                if status := self._run(command, output, errors):
                    said = " ".join(_text(errors).split())[-300:]
                    raise UserError(f"{command[0]} failed with status {status}: {said}")
                return _text(output)
        except OSError as error:
            raise UserError(f"cannot run {command[0]}: {error.strerror}") from None

    def stop_all(self) -> None:
        for process in list(self._running):
            _kill(process)

    def _run(self, command: tuple[str, ...], output: IO[bytes], errors: IO[bytes]) -> int:
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_DEFAULTS)}
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            env=kept | _SETTINGS,
            start_new_session=True,
        )
        self._running.add(process)
        try:
            return process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            _kill(process)
            raise TooSlowError(f"{command[0]} gave no answer in {self._timeout:g} s") from None
        finally:
            self._running.discard(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait(1)


def _text(file: IO[bytes]) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    first = file.readline(MAX_BYTES)
    if size > MAX_BYTES:
        file.seek(size - MAX_BYTES)
        file.readline()
    return (first + file.read()).decode(errors=STRAY_BYTES)
