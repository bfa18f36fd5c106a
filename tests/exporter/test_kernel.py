"""What only a real kernel can show, each in a PID namespace of its own."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.exporter.fake_proc import NOBODY
from tests.programs import ROOT

UNSHARE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def in_namespace(scene, argument):
    if not shutil.which("unshare"):
        pytest.skip("unshare (util-linux) is missing")
    probe = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    if probe.returncode:
        pytest.skip(f"a PID namespace needs root: {probe.stderr.strip()}")
    command = [*UNSHARE, sys.executable, "-m", "tests.exporter.in_namespace", scene, str(argument)]
    seen = json.loads(subprocess.check_output(command, cwd=ROOT, timeout=120))
    if "skip" in seen:
        pytest.skip(seen["skip"])
    return seen


def test_a_file_that_the_kernel_wrote_and_rotated_makes_a_run_exact(tmp_path):
    seen = in_namespace("accounting", tmp_path)
    if not seen["records_written"]:
        pytest.skip("the kernel pauses accounting while the disk is nearly full")
    shortest, longest = seen["elapsed_bounds"]
    assert shortest - 0.03 <= seen["elapsed"] <= longest + 0.03
    # The record counts timer ticks, where wait4 measures.
    assert seen["cpu_seconds"] == pytest.approx(seen["cpu_seconds_by_wait4"], abs=0.2)
    assert 3 <= seen["records"] <= seen["records_written"]


@pytest.mark.parametrize("interval", [0.002, 60], ids=["scans see many", "scans see none"])
def test_a_burst_of_short_processes_is_counted_once_and_for_its_user(interval):
    seen = in_namespace("burst", interval)
    assert seen["by_wait4"] > 0.15
    assert seen["by_user"][str(NOBODY)] == pytest.approx(seen["by_wait4"], abs=0.06)
    assert seen["by_user"]["root"] <= 0.03


@pytest.mark.parametrize(("level", "hidden"), [(0, 0), (1, 1), (2, 1)])
def test_no_root_is_needed_and_hidepid_is_reported(level, hidden):
    assert in_namespace("hidepid", level) == {"hidden": hidden, "all_up": True}
