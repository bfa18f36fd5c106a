"""A real program, run again and again under the real exporter."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tests.integration.commands import sidecar
from tests.programs import eventually, free_address, running
from tests.prometheus import prometheus, scrape_job

STEP, CPU_SECONDS = 2, 8
# It names itself, and takes a whole CPU where it may: the paper assumes that it gets one.
PROGRAM = f"""
import contextlib, os, pathlib, time
with contextlib.suppress(PermissionError): os.nice(-20)
with contextlib.suppress(OSError): pathlib.Path("/proc/self/autogroup").write_text("-20")
pathlib.Path("/proc/self/comm").write_text("crunch")
while time.process_time() < {CPU_SECONDS}: pass
"""


def proc_without_processes(folder):
    """The real /proc, less the machine's other work, for which `runtime` would make room."""
    folder.mkdir()
    for entry in Path("/proc").glob("[!0-9]*"):
        (folder / entry.name).symlink_to(entry)
    return folder


def crunch(proc):
    command = [sys.executable, "-c", PROGRAM, "--password", "hunter2"]
    process = subprocess.Popen(command, start_new_session=True)  # a scheduling group of its own
    (proc / str(process.pid)).symlink_to(f"/proc/{process.pid}")
    return process


def crunch_in(forecast):
    return next((task for task in forecast["tasks"] if task["name"] == "crunch"), None)


def test_runtime_predicts_the_end_of_the_next_run_and_last_does_not(tmp_path):
    (tmp_path / "c.yml").write_text(f"step: {STEP}s\nhorizon: 24s\nhistory: 10m\n")
    address, state = free_address(), tmp_path / "state"
    proc = proc_without_processes(tmp_path / "proc")
    exporter = [f"--web.listen-address={address}", "--collector.tasks.interval=500ms"]
    job = scrape_job("loadseer-exporter", address, scrape_interval="500ms")
    with ExitStack() as stack:
        server = stack.enter_context(prometheus(tmp_path, jobs=[job]))
        stack.enter_context(running("loadseer-exporter", *exporter, "--path.procfs", proc))
        serve = ["serve", "--prometheus", server.url, "--config", tmp_path / "c.yml"]
        runtime = stack.enter_context(sidecar(*serve, "--predictor=runtime", "--state-dir", state))
        last = stack.enter_context(sidecar(*serve, "--predictor=last"))
        eventually(runtime.forecast)
        for _ in range(3):
            crunch(proc).wait()
        eventually(lambda: not crunch_in(runtime.forecast()))

        with crunch(proc) as process:
            forecast = eventually(
                lambda: (
                    (now := runtime.forecast())
                    and (task := crunch_in(now))
                    and task["cpu_seconds"] > 1.5
                    and now
                )
            )
            naive = last.forecast()
            process.wait()
            ended = time.time()

    task = crunch_in(forecast)
    assert task["past_runs"] == 3
    assert abs(task["expected_end_timestamp"] - ended) <= STEP
    loads = {one["target_timestamp"]: one["load"]["median"] for one in forecast["horizons"][1:]}
    before = [load for target, load in loads.items() if target <= ended - STEP]
    after = [load for target, load in loads.items() if target >= ended + STEP]
    assert min(before) >= max(after) + 1
    assert len({one["load"]["median"] for one in naive["horizons"]}) == 1

    saved = b"".join(path.read_bytes() for path in state.glob("*.npz"))
    assert (b"crunch" in saved, b"hunter2" in saved) == (True, False)
