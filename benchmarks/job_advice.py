"""How fast `jobs serve` gives advice, at rest and while it works through a change of its log.

Exits with 1 if an answer takes 50 ms or more.
"""

import gc
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import psutil
import requests

from benchmarks.markdown import print_table
from loadseer.jobs.readers.sacct import FIELDS
from loadseer.jobs.times import slurm_time
from tests.programs import eventually, free_address

USERS, UNFINISHED = 300, 2000
MAX_MS = 50
QUESTIONS = [
    {"user": "user0", "name": "run_3", "cpus": "4", "requested": "4h"},  # has a sixth of the jobs
    {"user": "user0", "name": "a_new_name"},
    {"user": "user70"},
    {"user": "user5", "age": "10m"},
    {"user": "nobody", "requested": "1h"},
    {"job": "0"},
]


def rows(count: int, now: int) -> Iterator[str]:
    """As sacct prints them, newest first: those that wait, those that run, and the history."""
    rng = np.random.default_rng(0)
    share = 1 / np.arange(1, USERS + 1)
    users = rng.choice(USERS, count, p=share / share.sum())
    for job, (user, program) in enumerate(zip(users, rng.integers(8, size=count), strict=True)):
        submit, ran = now - job, int(min(60 * 2**program * rng.lognormal(0, 0.4), 14400))
        if job < UNFINISHED // 2:
            times = f"PENDING|{submit}|Unknown|Unknown|00:00:00"
        elif job < UNFINISHED:
            times = f"RUNNING|{submit}|{submit}|Unknown|{slurm_time(job)}"
        else:
            submit = now - 14400 - 30 * job
            times = f"COMPLETED|{submit}|{submit}|{submit + ran}|{slurm_time(ran)}"
        yield f"{job}|user{user}|lab|main|{times}|04:00:00|{2 ** (program % 4)}|4G|run_{program}\n"


def timings(url: str, until: Callable[[int], bool]) -> list[float]:
    found: list[float] = []
    with requests.Session() as session:
        for question in itertools.cycle(QUESTIONS):
            began = time.perf_counter()
            session.get(f"{url}/api/v1/jobs/advice", params=question).raise_for_status()
            found.append(1000 * (time.perf_counter() - began))
            if until(len(found)):
                break
    return found


@click.command(help=__doc__)
@click.option("--jobs", default=100_000, help="Of history.")
@click.option("--changes", default=3, help="Of each kind.")
def main(jobs: int, changes: int) -> None:
    address, now = free_address(), int(time.time())
    url, lines = f"http://{address}", list(rows(jobs + UNFINISHED, now))[::-1]
    with tempfile.TemporaryDirectory() as folder:
        path, draft = Path(folder, "jobs.txt"), Path(folder, "draft.txt")
        header = FIELDS.replace(",", "|") + "\n"
        path.write_text("".join([header, *lines]))
        command = [str(Path(sys.executable).with_name("loadseer")), "jobs", "serve", str(path)]
        server = psutil.Popen(
            [*command, f"--web.listen-address={address}"], stderr=subprocess.DEVNULL
        )

        def cpu() -> float:
            return float(sum(server.cpu_times()[:2]))

        def knows(job: int) -> bool:
            return requests.get(f"{url}/api/v1/jobs/advice", {"job": job}).ok

        def change(job: int, anew: bool) -> None:
            lines.append(f"{job}|user1|lab|main|PENDING|{now}|Unknown|Unknown|00:00:00||1|4G|x\n")
            if anew:
                draft.write_text("".join([header, *lines[job % 100 + 1 :]]))
                draft.replace(path)
            else:
                with path.open("a") as file:
                    file.write(lines[-1])

        def during_changes(first: int, anew: bool) -> list[float]:
            found = []
            for job in range(first, first + changes):
                change(job, anew)
                found += timings(url, lambda count: count % 20 == 0 and knows(job))  # noqa: B023
            return found

        try:
            eventually(lambda: requests.get(f"{url}/-/ready").ok, 600)
            gc.freeze()  # or this client's own collections would count as the server's time
            started = cpu()
            waits = {"At rest": timings(url, lambda count: count == 300)}
            answered = cpu()
            change(10**7, anew=False)
            eventually(lambda: knows(10**7) or time.sleep(1), 600)  # type: ignore[func-returns-value]
            refreshed = cpu()
            waits["While rows are appended"] = during_changes(2 * 10**7, anew=False)
            waits["While the log is rewritten"] = during_changes(3 * 10**7, anew=True)
            memory = server.memory_info().rss / 2**20
        finally:
            server.terminate()
            server.wait()

    table = [
        [name, len(ms), *(f"{one:.0f} ms" for one in np.percentile(ms, [50, 99, 100]))]
        for name, ms in waits.items()
    ]
    print_table(f"{jobs:,} jobs", ["", "Answers", "Median", "99th percentile", "Slowest"], table)
    print(
        f"\nCPU time: {started:.1f} s to start, {refreshed - answered:.1f} s for a change, "
        f"{1000 * (answered - started) / 300:.1f} ms for an answer. Memory: {memory:.0f} MiB."
    )
    if max(map(max, waits.values())) >= MAX_MS:
        raise click.ClickException(f"an answer took {MAX_MS} ms or more")


if __name__ == "__main__":
    main()
