"""A job to place, and how a URL's query describes it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from loadseer.text.amounts import read_bytes, read_seconds
from loadseer.text.hostlists import expanded, patterns_in
from loadseer.text.prose import format_duration
from loadseer_common.durations import parse_duration
from loadseer_common.errors import UserError

PATH = "/api/v1/place"

PARAMETERS = ("cpus", "duration", "memory", "user", "exclude")
LABEL_PREFIX = "label."
CPU_RANGE = (0.001, 100_000)
MAX_SECONDS = 365 * 86400
MAX_BYTES = 2**50
MAX_LABELS = 50
MAX_EXCLUDED, MAX_RANGES = 10_000, 100


@dataclass(frozen=True)
class JobRequest:
    cpus: float
    seconds: float  # on an idle host that has that many CPUs
    labels: Mapping[str, str] = field(default_factory=dict)  # that its host must have
    memory: float = 0  # bytes
    user: str = ""
    excluded: tuple[str, ...] = ()  # names of hosts, or patterns such as node[1-4]

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> "JobRequest":
        """Raises `UserError`. Parameters that do not describe a job are ignored.

        >>> job = JobRequest.from_query({"duration": "40m", "label.team": "data", "memory": "1K"})
        >>> job.cpus, job.seconds, job.labels, job.memory
        (1.0, 2400.0, {'team': 'data'}, 1024.0)
        """
        labels = {
            name.removeprefix(LABEL_PREFIX): value
            for name, value in query.items()
            if name.startswith(LABEL_PREFIX)
        }
        if len(labels) > MAX_LABELS:
            raise UserError(f"labels: give at most {MAX_LABELS}")
        return cls(
            _cpus(query.get("cpus", "1")),
            _seconds(query.get("duration", "")),
            labels,
            _bytes(query["memory"]) if "memory" in query else 0,
            query.get("user", "").strip(),
            _excluded(query.get("exclude", "")),
        )


def one_value_each(pairs: Iterable[tuple[str, str]], *others: str) -> dict[str, str]:
    """Refuses all that would be ignored, which could send a job to a host where it must not run.

    >>> one_value_each([("exclude", "a"), ("label.team", "web"), ("exclude", "b")])
    {'exclude': 'a,b', 'label.team': 'web'}
    """
    query: dict[str, str] = {}
    for name, value in pairs:
        is_label = name.startswith(LABEL_PREFIX) and name != LABEL_PREFIX
        if not is_label and name not in (*PARAMETERS, *others):
            known = f"{', '.join([*PARAMETERS, *others])} and {LABEL_PREFIX}NAME"
            raise UserError(f"{name!r} is not a parameter; there are {known}")
        if name == "exclude" and name in query:
            query[name] += f",{value}"
        elif query.setdefault(name, value) != value:
            why = "a host has one value for a label, so " if is_label else ""
            raise UserError(
                f"{name.removeprefix(LABEL_PREFIX)!r} is given as both {query[name]!r} "
                f"and {value!r}; {why}give only one"
            )
    return query


def as_duration(typed: str) -> str:
    """What a person typed, as the API takes it.

    >>> as_duration("1 h 30 min"), as_duration("0.25s")
    ('90m', '250ms')
    """
    if not typed:
        return typed
    seconds = read_seconds(typed)
    if math.isnan(seconds):
        raise UserError(f"duration: cannot read {typed!r}; write it like 40m, 1.5h or 1 h 30 min")
    if not 0.001 <= seconds <= MAX_SECONDS:
        raise _out_of_range(typed)
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{1000 * whole + milliseconds}ms" if milliseconds else format_duration(whole)


def _cpus(text: str) -> float:
    try:
        cpus = float(text)
    except ValueError:
        cpus = math.nan
    least, most = CPU_RANGE
    if not least <= cpus <= most:
        raise UserError(f"cpus: {text!r} is not a number from {least} to {most}; write one like 4")
    return cpus


def _excluded(text: str) -> tuple[str, ...]:
    if text.count("[") > MAX_RANGES or len(expanded(text, MAX_EXCLUDED + 1)) > MAX_EXCLUDED:
        raise UserError(f"exclude: give at most {MAX_EXCLUDED:,} hosts, in {MAX_RANGES} ranges")
    return tuple(dict.fromkeys(patterns_in(text)))


def _seconds(text: str) -> float:
    if not text:
        raise UserError("duration: say how long the job takes on an idle host, such as 40m")
    try:
        seconds = parse_duration(text)
    except ValueError as error:
        raise UserError(f"duration: {error}") from None
    if not 0 < seconds <= MAX_SECONDS:
        raise _out_of_range(text)
    return seconds


def _out_of_range(duration: str) -> UserError:
    return UserError(f"duration: {duration} is out of range; give more than 0 and at most 1y")


def _bytes(text: str) -> float:
    size = read_bytes(text)
    if not 0 < size <= MAX_BYTES:
        raise UserError(
            f"memory: {text!r} is not an amount above 0 and up to 1P; "
            "write it with its unit, like 512M or 64G"
        )
    return size
