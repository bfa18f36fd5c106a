"""Roughly what the sidecar will ask of Prometheus."""

from collections.abc import Mapping

from loadseer.config.schema import Config
from loadseer.config.values import format_span
from loadseer.history.host import HostKey
from loadseer.sources.prometheus.fetcher import SCRAPE_SECONDS, USUAL_CPUS, USUAL_TASKS
from loadseer.sources.prometheus.joining import Machine

SAMPLES_A_SECOND = 15e6  # that one core of Prometheus reads
STEPS_EACH_REFRESH = 4  # two of overlap, the step under way, and the newest readings


def estimated_cost(
    machines: Mapping[HostKey, Machine],
    readings: Mapping[HostKey, Mapping[str, float]],
    history_seconds: float,
    config: Config,
) -> str:
    in_history = for_qos = 0.0
    for key, machine in machines.items():
        cpus = readings[key].get("cpus", USUAL_CPUS)
        for target in machine.targets:
            if target.source == "loadseer":
                in_history += 3 + USUAL_TASKS * readings[key].get("watches_tasks", 0)
            else:
                in_history += 1 + 2 * cpus * ("runnable" in readings[key])
                for_qos += 3 * cpus
    at_start = in_history * history_seconds / SCRAPE_SECONDS
    each_refresh = (in_history * STEPS_EACH_REFRESH + for_qos) * config.step / SCRAPE_SECONDS
    seconds = at_start / SAMPLES_A_SECOND
    span = format_span(seconds) if seconds >= 2 else "under 2 seconds"
    return (
        f"estimated cost, with a scrape every {SCRAPE_SECONDS} s: {at_start:,.0f} samples "
        f"({span} of one core) at a start without state, "
        f"then {each_refresh:,.0f} at each refresh"
    )
