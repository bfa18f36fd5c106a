"""CPU time of `auto` for a host, on one core."""

import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy.errors import read_family
from benchmarks.fleets import STEP, large_fleet
from benchmarks.live_fleet import LiveFleet
from benchmarks.markdown import print_table
from loadseer.app.config_file import load_config
from loadseer.engine.engine import BATCH, Engine
from loadseer.hosts.host import LOAD, HostHistory
from loadseer.models.curve.backend import Backend
from loadseer.series.arrays import Floats
from loadseer.series.past import Past

HOSTS = 1000
STEPS = 13  # from one trial to the next


def cost_table(folder: Path) -> None:
    fleets = {
        f"{HOSTS:,} hosts": list(large_fleet(folder, HOSTS, 30 * 288 + STEPS, end=1_700_006_400)),
        "`batch`, with tasks": list(read_family(folder, "batch").hosts),
    }
    print_table(
        "CPU ms for a host with 30 days, forecast each minute; Chronos-2 takes about 190",
        ["Fleet", "A forecast", "At a step's end", "Between", "The curve network's products alone"],
        ([name, *_milliseconds(fleet)] for name, fleet in fleets.items()),
    )


def _milliseconds(histories: list[HostHistory]) -> list[str]:
    """The work on track records is included."""
    config, count, end = load_config(None, history="30d"), len(histories), int(histories[0].origin)
    start, engine = end - (STEPS + 1) * STEP, Engine(config.grid)
    fleet = LiveFleet(config, histories, start)

    def spent_at(now: int) -> float:
        poll, started = fleet.poll(now), time.process_time()
        assert poll.block is not None
        for first in range(0, count, BATCH):
            batch = [one.labelled(LOAD, one.cpus) for one in poll.histories[first : first + BATCH]]
            engine.predict("auto", Past.of(poll.block, batch, config.grid))
        return time.process_time() - started

    spent_at(start)
    minutes = range(start + 60, end + 1, 60)
    spent = np.reshape([spent_at(now) for now in minutes[:-5]], (STEPS, 5))
    products, linear = [], Backend.linear

    def timed(backend: Backend, inputs: Floats, matrix: Floats, bias: Floats) -> Floats:
        started = time.process_time()
        np.matmul(inputs, matrix)
        products.append(time.process_time() - started)
        return np.asarray(linear(backend, inputs, matrix, bias))

    with patch.object(Backend, "linear", timed):
        for now in minutes[-5:]:
            spent_at(now)
    figures = spent.mean(), spent[:, -1].mean(), spent[:, :-1].mean(), sum(products) / 5
    return [f"{1000 * seconds / count:.2f}" for seconds in figures]
