"""Scenes for test_kernel.py. Each runs as PID 1 of a PID namespace, and prints what it saw."""

import ctypes
import json
import os
import select
import subprocess
import sys
import time
from pathlib import Path

from loadseer_exporter import names
from loadseer_exporter.exporter import Exporter, TaskOptions
from loadseer_exporter.sources.tasks import TaskSource
from loadseer_exporter.tasks.accounting import Accounting
from tests.exporter.fake_proc import NOBODY, Scrape

PROC = Path("/proc")
# Works for half a CPU second in two parts, and waits for a line after the first.
WORKER = """
import time
while time.process_time() < 0.2: pass
print(flush=True); input()
while time.process_time() < 0.5: pass
"""


# As cron would: a shell of root's starts a user's build, waits for it, and stays.
COMPILER = "i=0; while [ $i -lt 8000 ]; do i=$((i + 1)); done"
BUILD = f"seq 40 | xargs -P4 -n1 sh -c '{COMPILER}'"
CRON = f'read go; setpriv --reuid={NOBODY} sh -c "$0"; echo; read stop'


def switch_accounting_to(path):
    path.touch()
    if ctypes.CDLL(None, use_errno=True).acct(bytes(path)):
        print(json.dumps({"skip": f"acct(2) failed: {os.strerror(ctypes.get_errno())}"}))
        sys.exit()


def accounting(folder):
    pacct = Path(folder) / "pacct"
    switch_accounting_to(pacct)
    source = Accounting(pacct)
    tasks = TaskSource(PROC, TaskOptions(interval=0.1), source)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    before = time.monotonic()
    worker = subprocess.Popen([sys.executable, "-c", WORKER], **pipes)
    spawned = time.monotonic()
    worker.stdout.readline()
    tasks.scan()
    subprocess.run(["true"])
    pacct.rename(pacct.with_suffix(".0"))
    subprocess.run(["true"])
    switch_accounting_to(pacct)
    released = time.monotonic()
    worker.stdin.write(b"\n")
    worker.stdin.flush()
    usage = os.wait4(worker.pid, 0)[2]
    after = time.monotonic()
    time.sleep(1.5)  # so that a guess from scans alone would be far out
    tasks.scan()
    scrape = Scrape.of(tasks)
    return {
        "elapsed": scrape.value(names.TASK_END) - scrape.value(names.TASK_START),
        "elapsed_bounds": [released - spawned, after - before],
        "cpu_seconds": scrape.value(names.TASK_CPU_SECONDS),
        "cpu_seconds_by_wait4": usage.ru_utime + usage.ru_stime,
        "records": Scrape.of(source).value(names.ACCOUNTING_RECORDS),
        "records_written": sum(path.stat().st_size for path in Path(folder).glob("pacct*")) / 64,
    }


def burst(interval):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    cron = subprocess.Popen(["sh", "-c", CRON, f"echo; read seen; {BUILD}"], bufsize=0, **pipes)
    tasks = TaskSource(PROC, TaskOptions())
    tasks.scan()
    cron.stdin.write(b"go\n")
    cron.stdout.readline()
    tasks.scan()
    cron.stdin.write(b"seen\n")
    while not select.select([cron.stdout], [], [], float(interval))[0]:
        tasks.scan()
    tasks.scan()
    tasks.scan()
    cron.stdin.close()
    usage = os.wait4(cron.pid, 0)[2]
    scrape = Scrape.of(tasks)
    return {
        "by_user": {one.labels["user"]: one.value for one in scrape.select(names.USER_CPU_SECONDS)},
        "by_wait4": usage.ru_utime + usage.ru_stime,
    }


def hidepid(level):
    # The namespace's own /proc, which `unshare --mount-proc` made: the host's is not touched.
    subprocess.run(["mount", "-t", "proc", "-o", f"hidepid={level}", "proc", PROC], check=True)
    if os.fork():
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    with Exporter(PROC) as exporter:
        scrape = Scrape.of(exporter)
    return {
        "hidden": scrape.value(names.PROCESSES_HIDDEN),
        "all_up": all(sample.value for sample in scrape.select(names.SOURCE_UP)),
    }


if __name__ == "__main__":
    # Anywhere else, switching accounting on would displace the host's own.
    assert os.getpid() == 1, "run this under `unshare -pf --mount-proc`"
    scenes = {"accounting": accounting, "burst": burst, "hidepid": hidepid}
    print(json.dumps(scenes[sys.argv[1]](sys.argv[2])))
