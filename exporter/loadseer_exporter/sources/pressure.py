"""Pressure stall information: https://docs.kernel.org/accounting/psi.html"""

import errno
import re
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from loadseer_exporter import names
from loadseer_exporter.sources.base import UnsupportedError

# For a whole host, the kernel's `full` line for the CPU is always 0.
STALLS = {"cpu": ["some"], "memory": ["some", "full"], "io": ["some", "full"]}


def parse_stalled_seconds(pressure: str) -> dict[str, float]:
    """
    >>> parse_stalled_seconds("some avg10=0.00 avg60=0.12 avg300=0.05 total=2500000")
    {'some': 2.5}
    """
    lines = re.findall(r"^(\w+) .* total=(\d+)$", pressure, re.MULTILINE)
    return {stalled: int(microseconds) / 1e6 for stalled, microseconds in lines}


class Pressure:
    name = "pressure"

    def __init__(self, procfs: Path) -> None:
        self._folder = procfs / "pressure"

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(
            names.PRESSURE_SECONDS,
            "Time in which some threads, or all that had work (full), waited for a resource.",
            labels=["resource", "stalled"],
        )
        for resource, stalls in STALLS.items():
            seconds = parse_stalled_seconds(self._read(resource))
            for stalled in stalls:
                family.add_metric([resource, stalled], seconds[stalled])
        yield family

    def _read(self, resource: str) -> str:
        try:
            return (self._folder / resource).read_text()
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.EOPNOTSUPP):
                raise UnsupportedError("it needs Linux 4.20, and on some kernels psi=1") from error
            raise
