"""Our own commands, as real processes."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import requests

from tests.exporter.fake_proc import Scrape
from tests.programs import eventually, free_address, program, running


def loadseer(*arguments):
    command = [program("loadseer"), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert "Traceback" not in result.stderr, result.stderr
    return result


class Sidecar:
    def __init__(self, process, address, log_path):
        self.process, self.address, self._log_path = process, address, log_path

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path, **query):
        return requests.get(f"http://{self.address}{path}", query, timeout=60)

    def scrape(self):
        return Scrape(self.get("/metrics").text)

    def forecast(self, **query):
        return self.get("/api/v1/forecast", **query).json().get("data")

    def scrape_with(self, metric, **labels):
        """The first scrape that has such a series."""
        return eventually(
            lambda: (scrape := self.scrape()).select(metric, **labels) and scrape, 200
        )


@contextlib.contextmanager
def sidecar(*arguments, address=None, executable="loadseer", **options):
    """`loadseer serve` or `loadseer up`, which must not log a traceback."""
    address = address or free_address()
    arguments = [*arguments, f"--web.listen-address={address}"]
    with tempfile.NamedTemporaryFile() as log:
        with running(executable, *arguments, stderr=log, **options) as process:
            started = Sidecar(process, address, Path(log.name))
            eventually(lambda: process.poll() is not None or started.get("/-/ready").ok)
            assert process.poll() is None, started.log
            try:
                yield started
            finally:
                print(started.log)  # pytest shows it if the test fails
        assert "Traceback" not in started.log, started.log
