"""Rows as Slurm 22.05 prints them, and commands that print such rows."""

import os
import shlex
import time

from loadseer.jobs.readers.sacct import FIELDS
from loadseer.jobs.times import slurm_time

HEADER = FIELDS.replace(",", "|") + "\n"


def accounted(job, start, ran=600, state="COMPLETED", user="ada", name="fit", cpus=8):
    """A row of sacct, for a job that asked for an hour."""
    start = int(start)
    end = "Unknown" if state in ("RUNNING", "PENDING") else start + ran
    begun, ran = ("Unknown", 0) if state == "PENDING" else (start, ran)
    times = f"{start}|{begun}|{end}|{slurm_time(ran)}|01:00:00"
    return f"{job}|{user}|lab|main|{state}|{times}|{cpus}|800M|{name}\n"


def history(now, count=40):
    """Jobs that each took all 8 CPUs for 10 minutes. The last ended 50 minutes ago."""
    return "".join(accounted(n, now - 3600 - 700 * (count - n)) for n in range(1, count + 1))


def queued(job, now, ran=None, reason="Resources", user="ada", cpus=8, limit="1:00:00", **more):
    """A row of squeue. A job with no `ran` waits."""
    cells = {
        "who": f"{job}|{user}|lab",
        "partition": "main",
        "state": "PENDING" if ran is None else "RUNNING",
        "submit": int(now - (ran or 0) - 5),
        "start": "N/A" if ran is None else int(now - ran),
        "size": f"{slurm_time(ran or 0)}|{limit}|{cpus}",
        "priority": 100,
        "reason": reason if ran is None else "None",
        "nodes": "" if ran is None else "n1",
        "after": "(null)",
        "name": "fit",
    }
    return "|".join(map(str, (cells | more).values())) + "\n"


class FakeSlurm:
    """At first a job has run for 4 of its usual 10 minutes, and another waits for it."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.now = folder, int(time.time())
        monkeypatch.setenv("PATH", str(folder))  # so that no real Slurm is asked
        self.prints("sacct", HEADER + history(self.now))
        self.prints("squeue", queued(50, self.now, ran=240) + queued(51, self.now))

    def prints(self, name, text):
        self.does(name, f"printf %s {shlex.quote(text)}")

    def does(self, name, script):
        path = self.folder / name
        record = f'echo "$*" >> {path}.calls; env > {path}.env'
        path.write_text(f"#!/bin/sh\nPATH={os.defpath}\n{record}\n{script}\n")
        path.chmod(0o755)

    def calls(self, name):
        return (self.folder / f"{name}.calls").read_text().splitlines()
