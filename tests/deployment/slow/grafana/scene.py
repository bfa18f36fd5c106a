"""Hours of scrapes of the demo's fleet, forecast by the real engine, as Thanos would show them."""

import time
from dataclasses import replace
from unittest import mock

import numpy as np

from loadseer.app.commands.up import demo_setup
from loadseer.hosts.demo import feed
from loadseer.hosts.demo.simulation import MACHINES, DemoHost, Program, Simulation
from loadseer.queries.forecaster import QueryForecaster
from loadseer.series.calendar import DAY, HOUR, MINUTE
from loadseer.series.values import Series
from loadseer.web.gauges import render_forecasts, render_status
from loadseer.web.series_gauges import QueryGauges, joined
from loadseer.web.snapshot import Health, Snapshot
from tests.builders import NOW, STEP, config
from tests.exporter.fake_proc import Scrape
from tests.forecaster.jobs.live.fakes import FakeSlurm, queued
from tests.integration.commands import sidecar
from tests.prometheus import samples

HOST, SURGING = "demo-etl-1", "demo-shop"
PAST = range(NOW - 6 * HOUR, NOW + 1, STEP)
_RUNAWAY = Program("web", "reindex", 14, 5 * HOUR, every=60 * DAY, due=-40 * MINUTE)
_KEPT = ("etl-1", "compute-2", "compute-3", "train-1", "db-1", "ci-2", "web-1", "web-3")
FLEET = (
    *(machine for machine in MACHINES if machine.name in _KEPT),
    DemoHost("search-1", "web", 8, (_RUNAWAY,), services=2),
)


def _scraped(found, at, **target):
    """The store adds its `cluster` to every series."""
    return [
        line
        for name, labels, value in found
        for line in samples(name, {"cluster": "east", **target, **labels}, [value], at)
    ]


def _parsed(text):
    return [one[:3] for one in Scrape(text.decode()).samples]


def _as_discovered(history):
    """The research team's hosts have a cluster of their own."""
    host = history.host
    identity = (("cluster", "lab"),) if host.labels["team"] == "research" else ()
    found = replace(host, identity=identity, exporter_instance=f"{host.instance}:10460")
    return replace(history, host=found)


def hosts():
    with mock.patch.object(feed, "MACHINES", FLEET):
        setup = demo_setup(config(), NOW)
    engine, display, lines = setup.config.forecaster(), setup.config.display, []
    for at in PAST:
        started, poll = time.monotonic(), setup.feed.poll(at, lambda: True)
        histories = list(map(_as_discovered, poll.histories))
        outlook = engine.outlook(histories, at, compared=engine.comparisons(histories))
        health = Health(True, at - 20, time.monotonic() - started, {"cycle": 0, "prometheus": 0})
        status = render_status(Snapshot(display, outlook, health=health))
        found = _parsed(render_forecasts(outlook, display)) + _parsed(status)
        lines += _scraped(found, at, instance="sidecar:10461")
    return lines


def exporter():
    """That of HOST, scraped once a minute."""
    (machine,) = (one for one in FLEET if one.instance == HOST)
    simulation, lines = Simulation(machine, NOW, NOW), []
    runnable, busy, by_user = 0, 0, {program.user: 0 for program in machine.programs}
    for at in range(PAST.start, NOW + 1, MINUTE):
        queue = simulation.run_queue(np.array([at]), MINUTE).item()
        runnable, busy = runnable + MINUTE * queue, busy + MINUTE * min(queue, machine.cpus)
        found = [
            ("loadseer_load1", {}, simulation.load(np.array([at]), MINUTE).item()),
            ("loadseer_cpus", {}, machine.cpus),
            ("loadseer_runnable_seconds_total", {}, runnable),
            ("loadseer_cpu_seconds_total", {"mode": "user"}, 0.9 * busy),
            ("loadseer_cpu_seconds_total", {"mode": "system"}, 0.1 * busy),
        ]
        tasks = simulation.tasks(at)
        for run in np.flatnonzero(tasks.running):
            kind = tasks.kinds[tasks.kind[run]]
            labels = {"user": kind.user, "name": kind.name, "slot": str(run)}
            by_user[kind.user] += MINUTE * tasks.cores[run]
            found += [
                ("loadseer_task_cpu_ratio", labels, tasks.cores[run]),
                ("loadseer_task_start_timestamp_seconds", labels, tasks.start[run]),
            ]
        found += [("loadseer_user_cpu_seconds_total", {"user": u}, s) for u, s in by_user.items()]
        lines += _scraped(found, at, instance=f"{HOST}:10460")
    return lines


def _surged(history, step):
    """Three times the requests, for the last two hours."""
    if history.labels.get("service") != SURGING or history.data_time <= NOW - 2 * HOUR:
        return history
    steps = {}
    for reduce, series in history.steps.items():
        ends = step * (series.first + np.arange(len(series.values)))
        steps[reduce] = Series.of(
            series.first, series.values * np.where(ends > NOW - 2 * HOUR, 3, 1)
        )
    return replace(history, steps=steps, present=3 * history.present)


def series():
    """Each hour's forecast is scraped until the next."""
    lines = []
    for setup in demo_setup(config(), NOW).series:
        definition, results = setup.definition, setup.feed(None)
        engine, gauges = QueryForecaster(definition, setup.predictor), QueryGauges(definition)
        for at in range(NOW - DAY * (definition.name == "requests"), NOW + 1, HOUR):
            poll = results.poll(at, lambda: True)
            surged = tuple(_surged(one, definition.grid.step) for one in poll.histories)
            chunks = joined([gauges.render(engine.outlook(replace(poll, histories=surged), at))])
            found = _parsed(b"".join(chunk.data for chunk in chunks))
            for scraped_at in range(at, min(at + HOUR, NOW + 1), STEP):
                lines += _scraped(found, scraped_at)
    return lines


def jobs(folder, monkeypatch):
    """One answer of `jobs serve`, as if it had been the same at every scrape."""
    slurm = FakeSlurm(folder, monkeypatch)
    rows = [
        queued(50, slurm.now, ran=240),
        queued(51, slurm.now, partition="main,debug"),
        queued(52, slurm.now, user="bob", reason="JobHeldUser"),
        queued(53, slurm.now, user="eve"),
    ]
    slurm.prints("squeue", "".join(rows))
    slurm.prints("sinfo", "main|n1|8/0/0/8|up\ndebug|n1|8/0/0/8|up\n")
    with sidecar("jobs", "serve") as server:
        found, then = server.scrape_with("loadseer_jobs_in_history").samples, time.time()
    lines = []
    for at in PAST:
        moved = [
            (one.name, one.labels, one.value + (at - then) * ("timestamp" in one.name))
            for one in found
        ]
        lines += _scraped(moved, at, instance="login:10462")
    return lines
