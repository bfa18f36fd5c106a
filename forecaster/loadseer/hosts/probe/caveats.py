"""What would spoil the experiment, or has."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import psutil

from loadseer.hosts.probe.experiment import Trial
from loadseer.hosts.probe.results import LoadResult
from loadseer_common.errors import UserError

BUSY_QOS = 0.9
SLOW_SPEED = 0.9


def check_folder(folder: Path, needed_bytes: int) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise UserError(
            f"cannot write in {folder}: {error.strerror}; choose another --dir"
        ) from None
    if shutil.disk_usage(folder).free < 2 * needed_bytes:
        raise UserError(f"{folder} needs {2 * needed_bytes >> 20} MiB free; choose another --dir")


def notes_on_setup(folder: Path, cpus: int) -> Iterator[str]:
    types = {Path(one.mountpoint): one.fstype for one in psutil.disk_partitions(all=True)}
    path = folder.resolve()
    if next((types[one] for one in (path, *path.parents) if one in types), "") in (
        "tmpfs",
        "ramfs",
    ):
        yield f"{folder} is in memory, so no load reaches a disk. --dir chooses another folder."
    if (allowed := len(os.sched_getaffinity(0))) < cpus:
        yield f"This process may use {allowed} of the {cpus} CPUs, and every model counts them all."


def notes_on_results(trials: Sequence[Trial], results: Sequence[LoadResult]) -> Iterator[str]:
    if trials[0].qos["vmstat_r"] < BUSY_QOS:
        yield "The host was busy already. The models saw that load too, but not how it changed."
    if any(trial.swapped for trial in trials):
        yield "The host was swapping or short of memory, and then no model holds."
    if (speed := fmean(result.speed for result in results[1:])) < SLOW_SPEED:
        yield (
            f"Under load, a CPU second did {1 - speed:.0%} less work, as when CPUs share a core, "
            "a cache or a power budget. Neither the models nor the measured times include that."
        )
