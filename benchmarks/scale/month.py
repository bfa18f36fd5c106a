"""A month of hosts and tasks that come and go, through the real source, engine and state folder."""

import gc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.fleets import STEP, large_fleet
from benchmarks.markdown import print_table
from benchmarks.scale.memory import resident
from loadseer.app.config_file import load_config
from loadseer.app.service import Service, Setup
from loadseer_exporter import names
from tests.builders import prometheus_feed
from tests.prometheus import prometheus, samples

START, DAY, HOUR = 1_700_006_400, 86400, 3600
LASTING, PASSING = 4, 60  # hosts: there all month, and for two days each
CYCLE_SECONDS = HOUR  # after a longer pause, the feed would count no time against silent hosts


def month(folder: Path) -> None:
    history = list(_history(folder))
    rows = []
    with (
        TemporaryDirectory() as scratch,
        prometheus(Path(scratch), history) as server,
    ):
        config = load_config(None, prometheus=server.url, history="7d")
        state_file = Path(scratch, "history.npz")
        service = Service(Setup(config, prometheus_feed(config), state_file))
        for elapsed in range(CYCLE_SECONDS, 30 * DAY + 1, CYCLE_SECONDS):
            service.cycle(START + elapsed)
            service.comparer.compare()
            if elapsed % (5 * DAY) == 0:
                service.save()
                gc.collect()
                hosts, size = len(service.snapshot.outlook.hosts), state_file.stat().st_size
                rows.append([elapsed // DAY, hosts, resident(), size // 1024])
    print_table("A month, with 7 days kept", ["Day", "Hosts", "Resident MiB", "State KiB"], rows)


def _history(folder: Path) -> Iterator[str]:
    for number, host in enumerate(large_fleet(folder, LASTING + PASSING, 30 * 288, START)):
        born = START + max(number - LASTING, 0) * DAY // 2
        end = born + (30 if number < LASTING else 2) * DAY
        labels = {"instance": host.host.instance}
        loads = host.load.values[: (end - born) // STEP].astype(float).round(2).tolist()
        yield from samples(names.LOAD1, labels, loads, end)
        for start in range(born, end, HOUR):  # each task has a name that never comes again
            task = labels | {"user": "ci", "name": f"build-{start}", "args_hash": "", "slot": "0"}
            for name, values in (
                (names.TASK_START, [start] * 3),
                (names.TASK_END, [None, None, start + 700]),
                (names.TASK_CPU_SECONDS, [300, 600, 700]),
                (names.TASK_CPU_RATIO, [1, 1, None]),
            ):
                yield from samples(name, task, values, start + 3 * STEP)
