"""Process accounting as a source, so that its failure shows, and leaves tasks running."""

from collections.abc import Container, Iterator
from pathlib import Path

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily

from loadseer_exporter import names
from loadseer_exporter.tasks.accounting import AccountingFile, Exit


class Accounting:
    name = "accounting"

    def __init__(self, path: Path) -> None:
        self._file = AccountingFile(path)
        self._records = 0
        self._problem: str | None = None

    def exits_of(self, pids: Container[int]) -> Iterator[Exit]:
        try:
            for record in self._file.new_exits():
                self._records += 1
                if record.pid in pids:
                    yield record
        except OSError as error:
            self._problem = str(error)
        else:
            self._problem = None

    def collect(self) -> Iterator[Metric]:
        if problem := self._problem:
            raise OSError(problem)
        yield CounterMetricFamily(
            names.ACCOUNTING_RECORDS, "Exits read from the process accounting file.", self._records
        )

    def close(self) -> None:
        self._file.close()
