"""The two files that give hosts a figure: their CPU counts, and the origins to forecast at."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from loadseer.history.trace import Trace
from loadseer.sources.files.numbers import Numbers
from loadseer.sources.files.table import Table
from loadseer.sources.files.times import read_times
from loadseer_exporter.errors import UserError

log = logging.getLogger(__name__)


def read_cpus(path: Path) -> dict[str, float]:
    table = Table.with_columns(path, ("host", "cpus"))
    numbers = Numbers(table, [table.columns.index("cpus")])
    counts: dict[str, float] = {}
    for (line, host), (_, cell) in zip(table.cells("host"), table.cells("cpus"), strict=True):
        count = numbers.cell(line, cell)
        if count == 0:
            raise table.error(line, f"{host!r} has 0 CPUs; leave an unknown count empty")
        if count > 0 and counts.setdefault(host, count) != count:
            raise table.error(line, f"{host!r} is listed again with another count; keep one")
    return counts


def read_origins(path: Path, trace: Trace) -> list[tuple[int, int]]:
    """Pairs of a host's place in the trace and a place on the grid."""
    table = Table.with_columns(path, ("host", "origin"))
    places = {history.host.name: place for place, history in enumerate(trace.hosts)}
    origins = set()
    for (line, host), time in zip(table.cells("host"), read_times(table, "origin"), strict=True):
        if host not in places:
            raise table.error(line, f"{trace.source} has no values for a host named {host!r}")
        index, remainder = divmod(int(time) + trace.shift, trace.step)
        if remainder:
            raise table.error(
                line,
                f"{time:.0f} falls inside a step of {trace.step} s; "
                f"the step before ends at {time - remainder:.0f}",
            )
        load = trace.hosts[places[host]].load
        if not load.first <= index <= load.last:
            raise table.error(line, f"{time:.0f} is outside the history of {host!r}; remove it")
        origins.add((places[host], index))
    if not origins:
        raise UserError(f"{path} lists no origins; add rows of host,origin")
    return sorted(origins)


def check_hosts_match(path: Path, listed: Collection[str], hosts: Collection[str]) -> None:
    """A file about other hosts would otherwise do nothing, in silence."""
    strangers = sorted(set(listed) - set(hosts))
    if strangers and len(strangers) == len(listed):
        raise UserError(
            f"{path} names none of the trace's hosts: it has {strangers[0]!r}, "
            f"the trace {min(hosts)!r}; spell them alike"
        )
    if strangers:
        log.warning("%s: the trace lacks %s", path, some_of(strangers))


def some_of(hosts: Sequence[str]) -> str:
    """
    >>> some_of(["a"]), some_of(["a", "b", "c"])
    ("'a'", "'a' and 2 more")
    """
    return repr(hosts[0]) + (f" and {len(hosts) - 1:,} more" if hosts[1:] else "")
