"""The command, run for real."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest
import requests

from loadseer_common import __version__
from loadseer_exporter import names
from loadseer_exporter.cli import main
from tests.exporter.fake_proc import Scrape
from tests.programs import (
    ROOT,
    assert_promtool_accepts,
    eventually,
    free_address,
    program,
    running,
)


@contextlib.contextmanager
def exporter(*flags):
    address = free_address()
    flags = (f"--web.listen-address={address}", *flags)
    with running("loadseer-exporter", *flags, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: requests.get(f"http://{address}/").ok)
        yield process, f"http://{address}"


def scrape(url):
    return Scrape(requests.get(f"{url}/metrics").text)


def run(*flags):
    command = [program("loadseer-exporter"), *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def test_it_serves_the_given_proc_and_stops_cleanly(proc):
    flags = [f"--path.procfs={proc.path}", "--nodename=n1", "--no-collector.tasks"]
    flags.append("--node-address=[FD00:0::7]")
    with exporter(*flags) as (process, url):
        assert 'href="metrics"' in requests.get(url).text
        metrics = scrape(url)
        process.terminate()
        assert process.wait(30) == 0
        assert len(process.stderr.readlines()) == 1
    assert metrics.value(names.MEMORY_TOTAL) == 8000 * 1024
    assert metrics.value(names.HOST_INFO, nodename="n1", node_address="fd00::7") == 1
    assert "task" not in metrics.text


@pytest.mark.skipif(sys.platform != "linux", reason="threads have ids of their own on Linux")
def test_it_stops_when_the_signal_reaches_another_thread():
    with exporter("--no-collector.tasks") as (process, _):
        other = next(t.id for t in psutil.Process(process.pid).threads() if t.id != process.pid)
        os.kill(other, signal.SIGTERM)
        assert process.wait(30) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="tasks need Linux")
def test_a_real_program_is_followed_through_an_exec_and_a_restart(tmp_path):
    name = f"spin{time.time_ns() % 10**9}"
    (tmp_path / name).symlink_to(program("sha1sum"))
    wrapper = ["-c", 'exec -a sha1sum "$0" /dev/zero hunter2', tmp_path / name]
    flag = "--collector.tasks.interval=200ms"
    before = time.time()
    with running("bash", *wrapper) as busy:
        with exporter(flag) as (_, url):
            start = eventually(lambda: scrape(url).value(names.TASK_START, name=name))
        with exporter(flag) as (_, url):
            assert eventually(lambda: scrape(url).value(names.TASK_START, name=name)) == start
            busy.kill()
            busy.wait()
            end = eventually(lambda: scrape(url).value(names.TASK_END, name=name))
            last = scrape(url)
    assert before - 2 <= start < end <= time.time()  # the boot time is cut to whole seconds
    assert last.value(names.TASK_CPU_SECONDS, name=name) > 0
    assert last.value(names.TASK_CPU_RATIO, name=name) is None
    assert "hunter2" not in last.text
    assert_promtool_accepts(last.text)


def test_version():
    assert run("--version").stdout == f"loadseer-exporter, version {__version__}\n"


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--path.procfs", "/no/such", "/no/such has no stat"),
        ("--collector.tasks.interval", "5", "such as 90s"),
        ("--collector.tasks.interval", "0", "from 100ms to 1m"),
        ("--collector.tasks.max-series", "-1", "not in the range"),
        ("--collector.tasks.key-file", "/no/such", "/no/such: No such file"),
        ("--collector.tasks.accounting-file", "/dev/null", "not a regular file"),
        ("--collector.tasks.state-file", "/no/such/state", "cannot write in /no/such"),
    ],
)
def test_a_bad_flag_gets_one_clear_message(proc, flag, value, message):
    result = run("--web.listen-address=127.0.0.1:0", f"--path.procfs={proc.path}", flag, value)
    assert result.returncode != 0
    assert flag in result.stderr
    assert message in result.stderr
    assert "Traceback" not in result.stderr


def test_a_taken_port_gets_one_clear_message(proc, key_file):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"--web.listen-address=127.0.0.1:{taken.getsockname()[1]}"
        result = run(
            address, f"--path.procfs={proc.path}", f"--collector.tasks.key-file={key_file}"
        )
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "already in use" in line


def test_no_module_imports_numpy_requests_or_the_forecaster():
    script = """
import pkgutil, sys, loadseer_exporter as package
for module in pkgutil.walk_packages(package.__path__, "loadseer_exporter."):
    __import__(module.name)
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "loadseer_exporter.sources.portable" in loaded
    assert not loaded & {"numpy", "requests", "loadseer"}


def test_every_flag_is_in_the_manual():
    manual = (ROOT / "docs/reference/exporter.md").read_text()
    flags = [flag for option in main.params for flag in option.secondary_opts or option.opts]
    assert not [flag for flag in flags if f"`{flag}" not in manual]
