"""What loadseer-exporter costs beside Debian's prometheus-process-exporter.

Both watch the same mostly idle processes and are scraped together. Exits with 1 if a bar is missed.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
import requests

SCRAPE_SECONDS = 15
MAX_CPU_SHARE = 0.1
MAX_RESIDENT_MIB = 40
MAX_DELAY_SECONDS = 30

SEARCH_PATH = os.pathsep.join(
    [
        str(Path(sys.executable).parent),
        str(Path(__file__).parent.parent / ".tools/usr/bin"),
        os.environ["PATH"],
    ]
)
PEER_CONFIG = 'process_names: [{name: "{{.Comm}}", cmdline: [".+"]}]'
# One process in fifty wakes every few seconds, so that not every line of /proc stands still.
WAKER = ["bash", "-c", "until read -t 3; (($? < 128)); do :; done"]


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    url: str

    def scrape(self) -> str:
        answer = requests.get(self.url, timeout=60)
        answer.raise_for_status()
        return answer.text

    def cpu_seconds(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def peak_resident_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def started(name: str, *arguments: str, stdin: int = subprocess.DEVNULL) -> Iterator[int]:
    path = shutil.which(name, path=SEARCH_PATH)
    if not path:
        raise click.ClickException(f"{name} is missing: run `make programs`, or put it on PATH")
    with subprocess.Popen([path, *arguments], stdin=stdin, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.kill()


@contextmanager
def serving(name: str, *arguments: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
    with started(name, f"--web.listen-address={address}", *arguments) as pid:
        server = Server(psutil.Process(pid), f"http://{address}/metrics")
        for _ in range(120):
            with suppress(requests.ConnectionError):
                server.scrape()
                break
            time.sleep(0.5)
        yield server


def cpu_per_scrape(servers: list[Server], scrapes: int) -> list[float]:
    """All the CPU time of each server, in scrapes and between them, over the number of scrapes."""
    before = [server.cpu_seconds() for server in servers]
    start = time.monotonic()
    for number in range(1, scrapes + 1):
        for server in servers:
            server.scrape()
        time.sleep(max(start + number * SCRAPE_SECONDS - time.monotonic(), 0))
    spent = (server.cpu_seconds() - was for server, was in zip(servers, before, strict=True))
    return [seconds / scrapes for seconds in spent]


def worst_delay(server: Server) -> float:
    """From the start of a busy program, just after a scan, to a scrape that just missed it."""

    def wait_for(name: str) -> None:
        deadline = time.monotonic() + 4 * MAX_DELAY_SECONDS
        while f'name="{name}"' not in server.scrape() and time.monotonic() < deadline:
            time.sleep(0.2)

    with started("sha224sum", "/dev/zero"):
        wait_for("sha224sum")  # it appears at a scan, which tells us when scans happen
    with started("sha384sum", "/dev/zero"):
        start = time.monotonic()
        wait_for("sha384sum")
        return time.monotonic() - start + SCRAPE_SECONDS


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--processes", default=2000, type=click.IntRange(min=0))
@click.option("--scrapes", default=12, type=click.IntRange(min=1))
def main(processes: int, scrapes: int) -> None:
    with ExitStack() as stack:
        for number in range(processes):
            if number % 50:
                stack.enter_context(started("sleep", "3600"))
            else:
                stack.enter_context(started(*WAKER, stdin=subprocess.PIPE))
        config = Path(stack.enter_context(TemporaryDirectory())) / "peer.yml"
        config.write_text(PEER_CONFIG)
        peer = ["prometheus-process-exporter", f"--config.path={config}"]
        servers = {
            "loadseer-exporter": stack.enter_context(serving("loadseer-exporter")),
            "process-exporter": stack.enter_context(serving(*peer)),
        }
        ours = servers["loadseer-exporter"]
        cpu = cpu_per_scrape(list(servers.values()), scrapes)
        delay = worst_delay(ours)
        print(f"{len(psutil.pids())} processes, {scrapes} scrapes {SCRAPE_SECONDS} s apart")
        for (name, server), seconds in zip(servers.items(), cpu, strict=True):
            memory = server.peak_resident_mib()
            print(f"{name:18} {seconds * 1000:5.0f} ms of CPU a scrape, {memory:.1f} MiB at peak")
        bars = {
            "CPU over the peer's": (cpu[0] / cpu[1], MAX_CPU_SHARE),
            "resident MiB": (ours.peak_resident_mib(), MAX_RESIDENT_MIB),
            "seconds until a busy new task is scraped, at worst": (delay, MAX_DELAY_SECONDS),
        }
    for name, (value, bar) in bars.items():
        print(f"{'met   ' if value <= bar else 'MISSED'} {name}: {value:.3g} (bar: {bar})")
    sys.exit(any(value > bar for value, bar in bars.values()))


if __name__ == "__main__":
    main()
