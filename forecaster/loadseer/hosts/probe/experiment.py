"""The experiment: starts each load, reads the host, and times the probes beside that load."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from loadseer.hosts.probe import worker
from loadseer.hosts.probe.reading import read_host
from loadseer.hosts.qos import is_trusted, present_qos
from loadseer_common.errors import UserError
from loadseer_exporter.exporter import DEFAULT_PROCFS

MAX_WRITERS = 16  # of each kind, which bounds the use of the disk
MAX_NICED_SESSIONS = 16  # without privilege, the kernel renices ten a second

Kind = Literal["cpu", "block", "character"]
Family = Literal["unloaded", "cpu", "io"]

# The parts of a trial's time.
READING, CPU_PROBE, DISK_PROBE = 0.25, 0.6, 0.15


class Session(NamedTuple):
    """Busy processes that are one scheduling group, where autogroups are in force."""

    kind: Kind
    processes: int = 1
    nice: int = 0
    session_nice: int = 0


class Load(NamedTuple):
    name: str
    family: Family
    sessions: list[Session]

    @property
    def files(self) -> int:
        return sum(session.processes for session in self.sessions if session.kind != "cpu")


UNLOADED = Load("none", "unloaded", [])


def standard_loads(cpus: int) -> list[Load]:
    """The paper's loads and mixes, in which all weigh the same, and then today's."""
    twice, writers = 2 * cpus, min(2 * cpus, MAX_WRITERS)
    busy = [Session("cpu")] * cpus
    block, character = [Session("block")] * writers, [Session("character")] * writers
    sessions = min(twice, MAX_NICED_SESSIONS)
    niced = [Session("cpu", len(range(n, twice, sessions)), 3, 3) for n in range(sessions)]
    return [
        Load(f"{cpus} CPU", "cpu", busy),
        Load(f"{twice} CPU", "cpu", 2 * busy),
        Load(f"{writers} block", "io", block),
        Load(f"{writers} character", "io", character),
        Load(f"{cpus} CPU + {writers} block", "io", busy + block),
        Load(f"{cpus} CPU + {writers} character", "io", busy + character),
        Load(f"{writers} block + {writers} character", "io", block + character),
        Load(f"{twice} CPU at nice 19", "cpu", [Session("cpu", twice, 19, 19)]),
        Load(f"{twice} CPU at nice 3", "cpu", niced),
        Load(f"{2 * twice} CPU in one group", "cpu", [Session("cpu", 2 * twice)]),
        Load(f"{2 * twice} CPU in groups of 4", "cpu", [Session("cpu", 4)] * cpus),
    ]


class WorkDone(NamedTuple):
    pieces: int  # of work
    seconds: float
    cpu_seconds: float


@dataclass(frozen=True)
class Trial:
    load: Load
    qos: dict[str, float]  # by model, from before the probes start
    swapped: bool
    cpu: WorkDone
    disk: WorkDone


def schedule(loads: Sequence[Load], rounds: int) -> list[Load]:
    """Every other round runs backwards, so that a drift of the host favours no load."""
    one_way = [UNLOADED, *loads]
    return [load for n in range(rounds) for load in one_way[:: -1 if n % 2 else 1]]


def disk_bytes(loads: Iterable[Load]) -> int:
    """The most that is on the disk at one time."""
    return (max(load.files for load in loads) + 1) * worker.FILE_BYTES


def run_trial(load: Load, seconds: float, folder: Path) -> Trial:
    with ExitStack() as stack:
        sessions = [
            stack.enter_context(_worker(folder=str(folder), **session._asdict()))
            for session in load.sessions
        ]
        # Told before any is waited for, so that all stop together.
        stack.callback(lambda: list(map(_dismiss, sessions)))
        for session in sessions:
            _answer(session)
        reading = read_host(DEFAULT_PROCFS, READING * seconds, from_here=True)
        cpu = _probe("cpu", CPU_PROBE * seconds, folder)
        disk = _probe("block", DISK_PROBE * seconds, folder)
    # The load average itself would need minutes to get there.
    now = replace(reading.conditions, load1=reading.settled_load)
    qos = present_qos(now, reading.cpus)
    return Trial(load, qos, is_trusted(now) is False, cpu, disk)


def _probe(kind: Kind, seconds: float, folder: Path) -> WorkDone:
    with _worker(kind=kind, seconds=seconds, folder=str(folder)) as probe:
        return WorkDone(*_answer(probe))


@contextmanager
def _worker(**orders: object) -> Iterator["subprocess.Popen[str]"]:
    command = [sys.executable, "-I", "-S", worker.__file__, json.dumps(orders)]
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
        )
    except OSError as error:
        raise UserError(f"cannot start a worker: {error}") from None
    with process:
        try:
            yield process
        finally:
            _dismiss(process)
            process.wait()
        if process.returncode:
            raise _failure(process.stderr)


def _dismiss(process: "subprocess.Popen[str]") -> None:
    if process.stdin:
        process.stdin.close()


def _answer(process: "subprocess.Popen[str]") -> Any:
    if line := process.stdout and process.stdout.readline():
        return json.loads(line)
    raise _failure(process.stderr)


def _failure(errors: IO[str] | None) -> UserError:
    said = errors.read().splitlines() if errors else []
    return UserError(f"a worker failed: {said[-1] if said else 'it was killed'}")
