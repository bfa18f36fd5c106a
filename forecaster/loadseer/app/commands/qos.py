"""`loadseer qos`: what would a new job get on this host, now?"""

import json
from pathlib import Path

import click

from loadseer.app.commands import options
from loadseer.hosts.probe.reading import HostReading, read_host
from loadseer.hosts.qos import LEAST_QOS, io_qos, is_trusted, present_qos
from loadseer.text.prose import format_span

EXAMPLE_SECONDS = 600
_BASIS = {
    "fair_share": "by weights, groups and quotas: trust this one",
    "vmstat_r": "by the run queue, as if all threads weighed the same",
    "cpu_time": "by idle time and the run queue",
    "load_average": "by the last minute's load, with threads that wait for a disk",
}


@click.command()
@options.duration("--window", "5s", least="100ms", most="1h", help="How long to measure.")
@options.procfs
@options.as_json
def qos(seconds: float, procfs: Path, as_json: bool) -> None:
    """Measure this host, and say what share of a CPU a new job would get."""
    reading = read_host(procfs, seconds)
    now, cpus = reading.conditions, reading.cpus
    if as_json:
        report = {
            "qos": present_qos(now, cpus),
            "io_qos": io_qos(now, cpus),
            "qos_trusted": is_trusted(now),
            "cpus": cpus,
            "load1": now.load1,
            "run_queue": now.runnable,
            "window_seconds": seconds,
        }
        click.echo(json.dumps(report, indent=2))
    else:
        click.echo(_as_text(reading))


def _as_text(reading: HostReading) -> str:
    now, cpus = reading.conditions, reading.cpus
    by_model = present_qos(now, cpus)
    times = {model: _example(ratio) for model, ratio in by_model.items()}
    width = max(map(len, times.values()))
    lines = [
        f"A new job would get {by_model['fair_share']:.0%} of a CPU: "
        f"a 10-minute job would take {times['fair_share']}.",
        f"If it is I/O-bound, it would take roughly {_example(io_qos(now, cpus))}.",
        "",
        *(
            f"{model:12}  {by_model[model]:4.0%}  {times[model]:>{width}}  {basis}"
            for model, basis in _BASIS.items()
        ),
        "",
        f"CPUs: {cpus}. Runnable threads: {now.runnable:.1f}. Load average: {now.load1:.2f}.",
    ]
    if now.login_quota < cpus:
        lines.append(f"A quota limits a new login to {now.login_quota:g} CPUs.")
    if now.stolen_cpus >= 0.05:
        lines.append(f"The hypervisor is taking {now.stolen_cpus:.2f} CPUs.")
    if is_trusted(now) is False:
        lines.insert(0, "This host is swapping or short of memory, so trust none of these figures.")
    return "\n".join(lines)


def _example(ratio: float) -> str:
    """
    >>> _example(0.4)
    '25 minutes'
    """
    return format_span(EXAMPLE_SECONDS / max(ratio, LEAST_QOS))
