"""Real programs for the tests: finding them, and running them on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests

ROOT = Path(__file__).parent.parent
ON_LATEST = bool(os.environ.get("LATEST_PROGRAMS"))  # `make test-latest` sets it
LATEST = ("prometheus", "promtool", "prometheus-node-exporter", "victoria-metrics")
SEARCH_PATH = os.pathsep.join(
    [str(Path(sys.executable).parent), str(ROOT / ".tools/usr/bin"), os.environ["PATH"]]
)

needs_prometheus_3 = pytest.mark.skipif(not ON_LATEST, reason="`make test-latest` runs this")


def program(name):
    """The path of a program. Without it the test is skipped, or fails in CI."""
    if ON_LATEST and name in LATEST:  # an older one must not stand in
        path = shutil.which(name, path=ROOT / ".tools/latest/usr/bin")
        return path or pytest.fail(f"{name} is missing: run scripts/fetch-latest-programs.sh")
    if path := shutil.which(name, path=SEARCH_PATH):
        return path
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    return give_up(f"{name} is missing: run `make programs`, or put it on PATH")


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def eventually(probe, timeout=60):
    """The first true result of `probe`, which may fail to connect until then."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with contextlib.suppress(requests.ConnectionError):
            if result := probe():
                return result
        time.sleep(0.1)
    return pytest.fail(f"still not true after {timeout} s")


@contextlib.contextmanager
def running(name, *arguments, **options):
    process = subprocess.Popen([program(name), *map(str, arguments)], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(15)
        finally:
            process.kill()


def assert_promtool_accepts(exposition):
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exposition, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
