"""Traffic to and from swap space."""

from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from loadseer_exporter import names
from loadseer_exporter.procfs import parse_table
from loadseer_exporter.sources.base import UnsupportedError


class Swapping:
    name = "swapping"

    def __init__(self, procfs: Path) -> None:
        self._path = procfs / "vmstat"

    def collect(self) -> Iterator[Metric]:
        vmstat = parse_table(self._path.read_text())
        if "pswpin" not in vmstat:
            raise UnsupportedError("the kernel was built without CONFIG_VM_EVENT_COUNTERS")
        family = CounterMetricFamily(
            names.SWAPPED_PAGES, "Pages moved in from swap, or out to it.", labels=["direction"]
        )
        for direction in ("in", "out"):
            family.add_metric([direction], vmstat[f"pswp{direction}"])
        yield family
