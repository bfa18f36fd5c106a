"""Which host this is, and which exporter."""

import platform
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily

from loadseer_common import __version__
from loadseer_exporter import names


def read_nodename(procfs: Path) -> str:
    path = procfs / "sys/kernel/hostname"
    return path.read_text(errors="replace").strip() if path.exists() else platform.node()


class HostInfo:
    name = "host"

    def __init__(self, procfs: Path, nodename: str | None, node_address: str | None) -> None:
        self._procfs = procfs
        self._nodename = nodename
        self._address = {"node_address": node_address} if node_address else {}

    def collect(self) -> Iterator[Metric]:
        # One byte that is not UTF-8, as a command line can hold, would fail the whole scrape.
        nodename = (self._nodename or read_nodename(self._procfs)).encode(errors="replace").decode()
        yield _info(
            names.HOST_INFO,
            "The host's name, as in node_uname_info.",
            nodename=nodename,
            **self._address,
        )
        yield _info(names.BUILD_INFO, "The exporter's version.", version=__version__)


def _info(name: str, documentation: str, **labels: str) -> Metric:
    family = GaugeMetricFamily(name, documentation, labels=list(labels))
    family.add_metric(list(labels.values()), 1)
    return family
