"""The one-line installs, of the last commit. They download the dependencies."""

import os
import shutil
import sys

import pytest

from loadseer_common import __version__
from tests.deployment.slow.tools import BIN, output_of
from tests.integration.commands import sidecar
from tests.programs import ROOT, eventually


def environment_in(folder):
    """In which neither installer touches the user's own tools, and this checkout is not found."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    folders = {
        **dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"), folder / "bin"),
        **{name: folder / name for name in ("PIPX_HOME", "PIPX_MAN_DIR", "UV_TOOL_DIR")},
    }
    return inherited | folders | dict.fromkeys(("PIPX_DEFAULT_PYTHON", "UV_PYTHON"), sys.executable)


@pytest.mark.parametrize("source", ["clone", "git URL"])
@pytest.mark.parametrize("installer", ["pipx install", "uv tool install"])
def test_one_line_installs_both_programs_and_they_need_no_clone(installer, source, tmp_path):
    clone, commands = tmp_path / "clone", tmp_path / "bin"
    output_of("git", "clone", "--quiet", ROOT, clone)
    url = f"git+file://localhost{clone}"  # pipx refuses a URL without a host
    what, where = (".", clone) if source == "clone" else (url, tmp_path)
    name, *verb = installer.split()
    environment = environment_in(tmp_path)
    output_of(BIN / name, *verb, what, cwd=where, env=environment)
    shutil.rmtree(clone)

    outside = {"cwd": tmp_path, "env": environment}
    assert __version__ in output_of(commands / "loadseer-exporter", "--version", **outside)
    output_of(commands / "loadseer", "assets", "out", "--format=operator", **outside)
    assert "loadseer-host.json" in (tmp_path / "out/dashboards.yaml").read_text()
    with sidecar("up", "--state-dir=state", executable=str(commands / "loadseer"), **outside) as up:
        assert eventually(up.forecast)["predictor"] == "auto"
        assert "<svg" in up.get("/").text
