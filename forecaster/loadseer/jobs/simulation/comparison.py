"""Replay a queue with each kind of estimate, as a plan and as a hard limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from loadseer.jobs.auto.predictor import NOMINAL, JobModel, Progress
from loadseer.jobs.rules import RULES, Recent
from loadseer.jobs.safe_time import Choices
from loadseer.jobs.simulation.easy import Easy, Plan, Schedule
from loadseer.jobs.simulation.past import SimulatedPast
from loadseer.jobs.simulation.workload import Workload
from loadseer.series.arrays import Bools, Floats, Ints

MOST_JOBS = 30_000
BY_WIDTH = "auto_by_width"
PLANS = ("requested", "alea", "last2", "auto", BY_WIDTH, "perfect")
LIMITS = ("requested", "alea", "last2", "auto", "perfect")
KNOWN = ("requested", "perfect")  # these kill no job, so one replay does for both uses
LARGE = 0.1  # of the cluster; BY_WIDTH plans a larger job by its median
WIDE, WIDEST = 0.25, 0.99  # a wide job has this share of the cluster, or is past this quantile
SHORT = 10  # seconds; in slowdown, a shorter job counts as this long
SHAKES, SHAKE = 4, 60  # further replays, with each submission moved by up to that many seconds
MODEL_COST = 12  # times the cost of a replay with a rule


@dataclass(frozen=True)
class Outcome:
    """A wait lasts until the start of a job's last try, so it includes a try that was killed."""

    mean_wait_seconds: float
    longest_wait_seconds: float
    wide_mean_wait_seconds: float
    slowdown: float
    kills: int
    killed: float  # the share of the jobs
    wasted_cpu_seconds: float
    saved: float  # the share of the requested time


@dataclass(frozen=True)
class Comparison:
    workload: Workload
    wide_cpus: float  # the least that make a job wide
    plans: dict[str, Outcome]
    limits: dict[str, Outcome]
    noise: float  # a change in the mean wait, as a share, that may be chance


def compare(workload: Workload, progress: Progress | None = None) -> Comparison:
    log, wide_cpus = workload.log, least_wide(workload)
    runs = [(name, False) for name in PLANS] + [
        (name, True) for name in LIMITS if name not in KNOWN
    ]
    costs = [MODEL_COST if name.startswith("auto") else 1 for name, _ in runs]
    outcomes = {}
    for number, (name, kills) in enumerate(runs):

        def show(jobs: int, number: int = number) -> None:
            if progress:
                progress(
                    sum(costs[:number]) * len(log) + costs[number] * jobs, sum(costs) * len(log)
                )

        schedule = replay(workload, name, kills, show)
        outcomes[name, kills] = _outcome(workload, schedule, log.cpus >= wide_cpus)
    plans = {name: outcomes[name, False] for name in PLANS}
    limits = {name: outcomes[name, name not in KNOWN] for name in LIMITS}
    return Comparison(workload, wide_cpus, plans, limits, _noise(workload, plans["requested"]))


def least_wide(workload: Workload) -> float:
    widest = np.quantile(workload.log.cpus, WIDEST, method="higher")
    return float(min(np.ceil(WIDE * workload.cpus), widest))


def replay(
    workload: Workload, name: str, kills: bool, show: Callable[[int], None] = lambda _: None
) -> Schedule:
    """As a limit, `auto` is the advised --time. `show` is told how many jobs have an estimate."""
    log = workload.log
    if name in KNOWN:
        return Easy(
            workload, (log.runtime if name == "perfect" else log.requested).__getitem__
        ).run()
    past = SimulatedPast(log, describes=name not in RULES)
    estimates = _estimates(past, name, kills, workload.cpus)

    def plan(rows: Ints) -> Floats:
        show(int(rows[-1]))
        return estimates(rows)

    return Easy(workload, plan, kills, past).run()


def _estimates(past: SimulatedPast, name: str, kills: bool, cpus: int) -> Plan:
    """It is given only the past, so it cannot know how a job will end."""
    log, history, model = past.log, past.history, JobModel(past.history)

    def by_rule(rows: Ints) -> Floats:
        return RULES[name](Recent.of(log, history.timeline("end", "user"), rows))

    def advised(rows: Ints) -> Floats:
        cautions = [past.caution.place(now) for now in log.submit[rows]]
        times = Choices.of(history, rows, model.table(rows)).times()
        chosen: Floats = times[np.arange(len(rows)), cautions]
        return chosen

    def planned(rows: Ints) -> Floats:
        return model_plans(model.table(rows), log.cpus[rows] / cpus)[name]

    return by_rule if name in RULES else advised if kills else planned


def model_plans(table: Floats, share_of_cpus: Floats) -> dict[str, Floats]:
    """By name, from the runtime model's table."""
    median, upper = table[:, [0, 1 + NOMINAL]].round().T
    return {"auto": median, BY_WIDTH: np.where(share_of_cpus <= LARGE, upper, median)}


def _outcome(workload: Workload, schedule: Schedule, wide: Bools) -> Outcome:
    log = workload.log
    wait = schedule.start - log.submit
    return Outcome(
        mean_wait_seconds=float(wait.mean()),
        longest_wait_seconds=float(wait.max()),
        wide_mean_wait_seconds=float(wait[wide].mean()),
        slowdown=float(np.maximum((wait + log.runtime) / np.maximum(log.runtime, SHORT), 1).mean()),
        kills=int(schedule.killed.sum()),
        killed=float(schedule.killed.mean()),
        wasted_cpu_seconds=float((schedule.estimate * log.cpus)[schedule.killed].sum()),
        saved=float(1 - schedule.estimate.sum() / log.requested.sum()),
    )


def _noise(workload: Workload, requested: Outcome) -> float:
    """A queue is chaotic: how far does the mean wait move when nothing that matters has changed?"""
    waits = [requested.mean_wait_seconds]
    for moved, _ in shaken(workload, SHAKES):
        start = replay(moved, "requested", kills=False).start
        waits.append(float((start - moved.log.submit).mean()))
    return float(np.ptp(waits)) / max(waits[0], 1)


def shaken(workload: Workload, count: int) -> Iterator[tuple[Workload, Ints]]:
    """Copies with each submission moved a little, each with the rows that its jobs came from."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        submit = workload.log.submit + rng.integers(SHAKE, size=len(workload.log))
        order = np.argsort(submit, kind="stable")
        yield replace(workload, log=replace(workload.log, submit=submit).take(order)), order
