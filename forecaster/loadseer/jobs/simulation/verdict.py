"""What a simulation shows, as text and as JSON."""

import textwrap
from dataclasses import asdict

from loadseer.jobs import reports
from loadseer.jobs.simulation.comparison import KNOWN, Comparison, Outcome
from loadseer.jobs.times import slurm_time
from loadseer.text.tables import aligned

FEWEST_JOBS = 500  # for a verdict
NO_QUEUE = 1  # seconds of mean wait
LEAST_CHANGE = 0.02  # in the mean wait, however quiet the queue
WIDE_SLACK, LONGEST_SLACK = 0.1, 0.5  # how much longer those waits may get
MOST_KILLED = 0.005
CPUS_FROM = {
    "given": "",
    "header": " (the log's MaxProcs)",
    "peak": " (the most in use at once; give --cpus if that is wrong)",
}


def as_json(compared: Comparison) -> str:
    workload = compared.workload
    return reports.as_json(
        {
            "jobs": len(workload.log),
            "cpus": workload.cpus,
            "left_out": workload.left_out,
            "wide_cpus": compared.wide_cpus,
            "noise": compared.noise,
            "plans": {name: asdict(outcome) for name, outcome in compared.plans.items()},
            "limits": {name: asdict(outcome) for name, outcome in compared.limits.items()},
            "verdict": verdict(compared),
        }
    )


def as_text(compared: Comparison) -> str:
    workload, base = compared.workload, compared.plans["requested"]
    lines = [
        f"Replayed {len(workload.log):,} jobs under EASY backfilling, "
        f"on {workload.cpus:,} CPUs{CPUS_FROM[workload.cpus_from]}.",
        *(f"Left out, {reason}: {count:,}" for reason, count in workload.left_out.items()),
    ]

    def waits(outcome: Outcome) -> list[str]:
        times = (outcome.wide_mean_wait_seconds, outcome.longest_wait_seconds)
        change = f"{_change(outcome, base):+z.0%}" if base.mean_wait_seconds >= NO_QUEUE else "-"
        mean = slurm_time(outcome.mean_wait_seconds)
        return [mean, change, *map(slurm_time, times), f"{outcome.slowdown:.1f}"]

    header = ["mean wait", "change", "wide jobs", "longest", "slowdown"]
    plans = [["as a plan", *header], *([name, *waits(one)] for name, one in compared.plans.items())]
    limits = [["as a limit", *header, "killed", "wasted CPU h"]]
    for name, outcome in compared.limits.items():
        losses = [f"{outcome.killed:.2%}", f"{outcome.wasted_cpu_seconds / 3600:,.0f}"]
        limits.append(["auto (--time)" if name == "auto" else name, *waits(outcome), *losses])
    key = (
        "A job may outlast a plan. At a limit it is killed, and submitted again with its request. "
        f"'Wide jobs' is the mean wait of those with {compared.wide_cpus:,.0f} CPUs or more."
    )
    prose = (
        textwrap.fill(text, 96, break_on_hyphens=False)
        for text in (key, f"Verdict: {verdict(compared)}")
    )
    return "\n\n".join(["\n".join(lines), aligned(plans), aligned(limits), *prose])


def verdict(compared: Comparison) -> str:
    if len(compared.workload.log) < FEWEST_JOBS:
        return f"Too few jobs to tell: it takes {FEWEST_JOBS}. Export a longer period."
    if compared.plans["requested"].mean_wait_seconds < NO_QUEUE:
        return (
            f"Jobs hardly wait on {compared.workload.cpus:,} CPUs, so better estimates cannot "
            "shorten waits. If yours do wait, simulate one partition with its --cpus."
        )
    noise = max(compared.noise, LEAST_CHANGE)
    chance = f"A change of less than {noise:.0%} may be chance."
    return " ".join([_on_plans(compared, noise), _on_advice(compared, noise), chance])


def _on_plans(compared: Comparison, noise: float) -> str:
    plans, base = compared.plans, compared.plans["requested"]
    better = [name for name in plans if name not in KNOWN and _change(plans[name], base) < -noise]
    better.sort(key=lambda name: plans[name].mean_wait_seconds)
    if not better:
        return "Keep planning with the requests: no prediction clearly shortens the mean wait."
    harms = {name: _harm(plans[name], base) for name in better}
    fastest, best = better[0], next((name for name in better if not harms[name]), None)
    text = "Keep planning with the requests."
    if best:
        text = (
            f"Plan with {best}: it cuts the mean wait by {-_change(plans[best], base):.0%}, "
            "and does not starve wide jobs."
        )
    if best != fastest:
        cut = -_change(plans[fastest], base)
        text += f" With {fastest} the mean wait falls by {cut:.0%}, but {harms[fastest]}."
    return text


def _on_advice(compared: Comparison, noise: float) -> str:
    advised, base = compared.limits["auto"], compared.plans["requested"]
    change = _change(advised, base)
    safe = change <= noise and advised.killed <= MOST_KILLED
    return (
        f"The advised --time {'is safe to follow' if safe else 'does harm here'}: it kills "
        f"{advised.killed:.2%} of the jobs, gives back {advised.saved:.1%} of the requested time, "
        f"and changes the mean wait by {change:+z.0%}."
    )


def _change(outcome: Outcome, base: Outcome) -> float:
    return outcome.mean_wait_seconds / base.mean_wait_seconds - 1


def _harm(outcome: Outcome, base: Outcome) -> str:
    wide = outcome.wide_mean_wait_seconds / max(base.wide_mean_wait_seconds, 1) - 1
    longest = outcome.longest_wait_seconds / base.longest_wait_seconds - 1
    if wide > WIDE_SLACK:
        return f"wide jobs wait {wide:.0%} longer"
    return f"the longest wait grows by {longest:.0%}" if longest > LONGEST_SLACK else ""
