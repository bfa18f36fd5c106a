"""What `check` finds out about the hosts, with the cure for each fault."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence

from loadseer.hosts.archive import Archive
from loadseer.hosts.host import Host, HostKey
from loadseer.hosts.prometheus.backfill import Backfill, Machines
from loadseer.hosts.prometheus.fetcher import USUAL_CPUS, USUAL_TASKS, Fetcher
from loadseer.hosts.prometheus.joining import Machine, join
from loadseer.hosts.prometheus.plausibility import counter_notices
from loadseer.hosts.prometheus.query_faults import query_faults
from loadseer.hosts.prometheus.targets import Directory
from loadseer.hosts.prometheus.twins import diagnose_twins
from loadseer.hosts.settings import FleetRules, HostSelection
from loadseer.prometheus.client import Client
from loadseer.prometheus.diagnosis import Finding, scrape_cure
from loadseer.prometheus.ranges import MAX_HOSTS, SCRAPE_SECONDS
from loadseer.series.calendar import WEEK
from loadseer.series.labelled import Grid
from loadseer.text.prose import format_span

HOSTS_NAMED = 5
HOSTS_SAMPLED = MAX_HOSTS // 8  # for the depth of history

SAMPLES_A_SECOND = 15e6  # that one core of Prometheus reads
STEPS_EACH_REFRESH = 4  # two of overlap, the step under way, and the newest readings

RETENTION_CURE = """\
If retention is what limits it, start Prometheus with --storage.tsdb.retention.time=90d;
with the Prometheus Operator, set spec.retention: 90d in the Prometheus resource."""


def diagnose_hosts(
    client: Client, selection: HostSelection, rules: FleetRules, grid: Grid, now: int
) -> Iterator[Finding]:
    directory = Directory(client, selection, grid)
    machines, notices = join(directory.look(now))
    live = {key: machine for key, machine in sorted(machines.items()) if machine.live}
    if not live:
        cure = scrape_cure("loadseer-exporter", 10460, honor_labels=False)
        yield Finding("FAULT", directory.nothing_found(), "\n".join(directory.notices) or cure)
        return
    sources = [{target.source for target in m.targets if target.live} for m in live.values()]
    yield Finding(
        "ok",
        f"{_named(live.values())}; {sum('node_exporter' in one for one in sources)} with "
        f"node_exporter, {sum('loadseer' in one for one in sources)} with loadseer-exporter",
    )
    notices += query_faults(client, selection, grid.step, live.values(), now)
    yield from (Finding("FAULT", notice) for notice in directory.notices + notices)
    yield from _unmatched_settings([machine.host for machine in live.values()], rules)

    fetcher = Fetcher(client, selection, grid.step)
    backfill = Backfill(fetcher, grid, Archive())
    readings = backfill.read_live(live, now)
    yield from diagnose_twins(fetcher, live, readings, grid.step, now)
    for reading, lack, cure in (
        ("cpus", "no CPU count, so no QoS or overload", "Keep node_cpu_seconds_total, or run"),
        ("runnable", "no run queue, so load stands in", "Enable the schedstat collector, or run"),
        ("watches_tasks", "no tasks, so only the curve is forecast", "For tasks, run"),
    ):
        without = [live[key] for key, found in readings.items() if reading not in found]
        if without:
            yield Finding("note", f"{lack}: {_named(without)}", f"{cure} loadseer-exporter there.")
    seconds = yield from _history(backfill, live, grid, now)
    yield Finding("ok", estimated_cost(live, readings, seconds, grid.step))


def _unmatched_settings(hosts: Collection[Host], rules: FleetRules) -> Iterator[Finding]:
    """Only notes, as those hosts may be down or yet to come."""
    instance = min(host.instance for host in hosts)
    cure = f"Write labels and instances as the forecasts' hosts have them, such as {instance!r}."
    for name, group in rules.groups.items():
        members = {host.instance for host in hosts if group.includes(host)}
        if not members:
            yield Finding("note", f"the group {name!r} has no hosts, so no forecast", cure)
        elif missing := sorted(set(group.instances or ()) - members):
            yield Finding("note", f"the group {name!r} lacks {_listed(missing)}", cure)
    for override in rules.overload.overrides:
        if not any(map(override.includes, hosts)):
            picked = f"matchers {override.hosts}" if override.match else f"labels {override.labels}"
            yield Finding("note", f"no host has the override's {picked}", cure)


def _history(
    backfill: Backfill, live: Machines, grid: Grid, now: int
) -> Generator[Finding, None, float]:
    """Returns how many seconds of it there are."""
    sample = dict(list(live.items())[:: -(-len(live) // HOSTS_SAMPLED)])
    last = now // grid.step
    backfill.fetch_newer(sample, last)
    for _ in backfill.fetch_older(sample, last):
        pass
    histories = backfill.archive.histories(grid.step, now)
    yield from (Finding("FAULT", notice) for notice in counter_notices(histories))
    seconds = max((len(history.load) for history in histories), default=0) * grid.step
    asked = grid.capacity * grid.step
    found = f"up to {format_span(seconds)}" if seconds else "less than a step"
    text = f"{found} of history, of the {format_span(asked)} asked for"
    if len(sample) < len(live):
        text += f" (in a sample of {len(sample)} hosts)"
    if seconds >= min(2 * WEEK, 0.98 * asked):
        yield Finding("ok", text)
    else:
        yield Finding("note", f"{text}; forecasts work, and improve with more", RETENTION_CURE)
    return seconds


def _named(machines: Collection[Machine]) -> str:
    names = _listed([machine.host.name for machine in machines])
    return f"{len(machines)} host{'s' * (len(machines) != 1)} ({names})"


def _listed(names: Sequence[str]) -> str:
    more = ", ..." if len(names) > HOSTS_NAMED else ""
    return ", ".join(map(repr, names[:HOSTS_NAMED])) + more


def estimated_cost(
    machines: Mapping[HostKey, Machine],
    readings: Mapping[HostKey, Mapping[str, float]],
    history_seconds: float,
    step: int,
) -> str:
    in_history = for_qos = 0.0
    for key, machine in machines.items():
        cpus = readings[key].get("cpus", USUAL_CPUS)
        for target in machine.targets:
            if target.source == "loadseer":
                in_history += 9 + USUAL_TASKS * readings[key].get("watches_tasks", 0)
            else:
                in_history += 1 + 5 * cpus * ("runnable" in readings[key])
                for_qos += 4 * cpus
    at_start = in_history * history_seconds / SCRAPE_SECONDS
    each_refresh = (in_history * STEPS_EACH_REFRESH + for_qos) * step / SCRAPE_SECONDS
    seconds = at_start / SAMPLES_A_SECOND
    span = format_span(seconds) if seconds >= 2 else "under 2 seconds"
    return (
        f"estimated cost, with a scrape every {SCRAPE_SECONDS} s: {at_start:,.0f} samples "
        f"({span} of one core) at a start without state, "
        f"then {each_refresh:,.0f} at each refresh"
    )
