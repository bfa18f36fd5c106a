"""systemd's own checks of the units, and their programs traced against the units' filters."""

import re
import sys
from pathlib import Path

import pytest
import requests

from tests.deployment.files import UNITS, unit_command, unit_environment, unit_settings
from tests.deployment.slow.tools import TOOLS, output_of
from tests.programs import eventually, free_address, program, running
from tests.prometheus import prometheus, scrape_job

each_unit = pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)


@each_unit
def test_systemd_accepts_the_unit(unit, tmp_path):
    # It wants the program to exist.
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text().replace("/opt/loadseer", sys.prefix))
    assert not output_of("systemd-analyze", "verify", "--recursive-errors=no", copy)


@each_unit
def test_the_units_exposure_is_at_most_2_of_10(unit):
    assert output_of("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def system_calls(group):
    members = re.findall(r"^ +(\S+)$", output_of("systemd-analyze", "syscall-filter", group), re.M)
    return set().union(*(system_calls(one) if one[0] == "@" else {one} for one in members))


def allowed_calls(unit):
    allowed, *denied = unit_settings(unit)["SystemCallFilter"]
    return system_calls(allowed).difference(*(system_calls(one.lstrip("~")) for one in denied))


def traced(unit, folder, *flags):
    name, *arguments = unit_command(unit, folder)
    (folder / unit.stem).mkdir()
    libraries = next((TOOLS / "debian/usr/lib").glob("*-linux-gnu"))
    return running(
        str(TOOLS / "debian/usr/bin/strace"),
        *["--daemonize", "--follow-forks", f"--output={folder / unit.stem}.trace"],
        *[program(name), *arguments, *flags],
        env={"LD_LIBRARY_PATH": libraries, "PYTHONDONTWRITEBYTECODE": "1"} | unit_environment(unit),
    )


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    """The folder of both programs' traces and states, from the start to a forecast and a stop."""
    folder = tmp_path_factory.mktemp("units")
    exporter_unit, sidecar_unit = UNITS
    exporter, sidecar = free_address(), free_address()
    with (
        prometheus(folder, jobs=[scrape_job("loadseer-exporter", exporter)]) as server,
        traced(exporter_unit, folder, f"--web.listen-address={exporter}"),
    ):
        eventually(lambda: server.query("loadseer_fair_share_ratio"), 200)
        flags = [f"--web.listen-address={sidecar}", f"--prometheus={server.url}"]
        with traced(sidecar_unit, folder, *flags):
            url = f"http://{sidecar}"
            eventually(lambda: "forecast_load{" in requests.get(f"{url}/metrics").text, 300)
            assert requests.get(url, timeout=60).ok
    return folder


@each_unit
def test_the_program_does_nothing_that_its_unit_forbids(unit, traces):
    trace = (traces / f"{unit.stem}.trace").read_text()
    calls = set(re.findall(r"^\d+ +(\w+)\(", trace, re.M))
    assert {"bind", "openat"} <= calls
    assert not calls - allowed_calls(unit)

    families = set(re.findall(r" socket\((\w+)", trace))
    assert families <= set(unit_settings(unit)["RestrictAddressFamilies"][0].split())
    assert not re.findall(r".*(?:mmap\(.*PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC).*", trace)
    written = re.findall(r' openat\(\w+, "([^"]*)", O_(?:WRONLY|RDWR)', trace)
    assert written
    assert not [path for path in written if not Path(path).is_relative_to(traces / unit.stem)]
