"""The PromQL for each exporter. Results keep their target's labels, so no two hosts are merged."""

from collections.abc import Collection, Mapping
from string import Template

from loadseer.hosts.host import LEAST_USER_CPUS, USER_WINDOW, Identity
from loadseer.hosts.settings import ExporterName, HostSelection
from loadseer.prometheus.promql import one_of
from loadseer_exporter import names

# A task's slot rests for 10 minutes, so at this spacing no run can hide behind the next.
LONGEST_TASK_SPACING = 300

_RUNNING = "node_schedstat_running_seconds_total{$selector}"
_WAITING = "node_schedstat_waiting_seconds_total{$selector}"
_INTEGRAL = names.RUNNABLE_SECONDS + "{$selector}"
_CPUS = names.CPUS + "{$selector}"
_IDLE = names.CPU_SECONDS + '{mode=~"idle|iowait",$selector}'
_MEMORY_STALL = names.PRESSURE_SECONDS + '{resource="memory",stalled="some",$selector}'

# What a task's series says, by the field of a sighting that it fills.
TASK_METRICS = {
    "start": names.TASK_START,
    "end": names.TASK_END,
    "cpu_seconds": names.TASK_CPU_SECONDS,
    "cores": names.TASK_CPU_RATIO,
}


def _latest_rate(counter: str) -> str:
    """The kernel's CPU counters can step back, which `irate` would take for a start from zero."""
    return f"(irate({counter}[5m]) and idelta({counter}[5m]) >= 0)"


def _cpus_in(metric: str, modes: str) -> str:
    counter = f'{metric}{{mode=~"{modes}",$selector}}'
    return f"sum without (cpu, mode) {_latest_rate(counter)}"


# A rate over a window that the series covers only in part is too low: hence the offsets.
TEMPLATES: Mapping[ExporterName, Mapping[str, str]] = {
    "node_exporter": {
        "hosts": "node_load1{$selector}",
        "nodename": "node_uname_info{$selector}",
        "cpus": 'count without (cpu, mode) (node_cpu_seconds_total{mode="idle",$selector})',
        "load": "avg_over_time(node_load1{$selector}[$window])",
        # A counter that falls gives a huge rate. No CPU runs twice over, but waiting has no bound.
        "run_queue": f"sum without (cpu) ((rate({_RUNNING}[$rate_window]) < 2)"
        f" + (rate({_WAITING}[$rate_window]) unless resets({_WAITING}[$rate_window]) > 0))"
        " and node_load1{$selector} offset $step",
        "load1": "node_load1{$selector}",
        "runnable": f"sum without (cpu) ({_latest_rate(_RUNNING)} + {_latest_rate(_WAITING)})",
        # What those two are held against.
        "running": f"sum without (cpu) (rate({_RUNNING}[$rate_window]) < 2)",
        "peak_busy_share": "max_over_time("
        f"(avg without (cpu) (irate({_RUNNING}[5m]) < 2))[$window:$moment])",
        "peak_load": "max_over_time(node_load1{$selector}[$window])",
        "running_now": f"sum without (cpu) {_latest_rate(_RUNNING)}",
        "rough_runnable": "clamp_min(avg_over_time(node_procs_running{$selector}[5m]) - 1, 0)",
        "idle_cpus": _cpus_in("node_cpu_seconds_total", "idle|iowait"),
        "stolen_cpus": _cpus_in("node_cpu_seconds_total", "steal"),
        "swapped_pages": "rate(node_vmstat_pswpin{$selector}[5m])"
        " + rate(node_vmstat_pswpout{$selector}[5m])",
        "memory_total": "node_memory_MemTotal_bytes{$selector}",
        "memory_available": "node_memory_MemAvailable_bytes{$selector}",
        "memory_stall": "rate(node_pressure_memory_waiting_seconds_total{$selector}[5m]) > 0",
    },
    "loadseer": {
        "hosts": names.LOAD1 + "{$selector}",
        "nodename": names.HOST_INFO + "{$selector}",
        "cpus": _CPUS,
        "load": f"avg_over_time({names.LOAD1}{{$selector}}[$window])",
        "run_queue": f"(rate({_INTEGRAL}[$rate_window]) and {_INTEGRAL} offset $step)"
        f" or avg_over_time({names.VMSTAT_R}{{$selector}}[$window])",
        # What that is held against.
        "running": f"clamp_min({_CPUS} - sum without (mode) (rate({_IDLE}[$rate_window])), 0)",
        "peak_busy_share": "max_over_time("
        f"clamp_min(1 - sum without (mode) (irate({_IDLE}[5m])) / {_CPUS}, 0)[$window:$moment])",
        "peak_load": f"max_over_time({names.LOAD1}{{$selector}}[$window])",
        "load1": names.LOAD1 + "{$selector}",
        "runnable": names.VMSTAT_R + "{$selector}",
        "idle_cpus": _cpus_in(names.CPU_SECONDS, "idle|iowait"),
        "stolen_cpus": _cpus_in(names.CPU_SECONDS, "steal"),
        "fair_share": names.FAIR_SHARE + "{$selector}",
        "fair_cpus": names.FAIR_CPUS + "{$selector}",
        "own_group": names.LOGIN_OWN_GROUP + "{$selector}",
        "login_quota": names.LOGIN_QUOTA + "{$selector}",
        "swapped_pages": f"sum without (direction) (rate({names.SWAPPED_PAGES}{{$selector}}[5m]))",
        "memory_total": names.MEMORY_TOTAL + "{$selector}",
        "memory_available": names.MEMORY_AVAILABLE + "{$selector}",
        "memory_stall": f"rate({_MEMORY_STALL}[5m]) > 0",
        "user_cpus": f"rate({names.USER_CPU_SECONDS}{{$selector}}[{USER_WINDOW}s])"
        f" > {LEAST_USER_CPUS}",
        "watches_tasks": f'{names.SOURCE_UP}{{source="{names.TASKS_SOURCE}",$selector}}'
        f' or ignoring (source) 0 * {names.SOURCE_UP}{{source="load",$selector}}',
        **{
            metric: f"last_over_time({metric}{{$selector}}[$task_window])"
            for metric in TASK_METRICS.values()
        },
    },
}


class ExporterQueries:
    """One exporter's queries."""

    def __init__(self, source: ExporterName, selection: HostSelection, step: int) -> None:
        overrides = getattr(selection.queries, source).model_dump(exclude_none=True)
        selector = getattr(selection.selectors, source)
        self.source = source
        self._identity_labels = selection.identity_labels
        self.task_spacing = max(
            spacing for spacing in range(1, LONGEST_TASK_SPACING + 1) if step % spacing == 0
        )
        self.overridden = [name for name, template in overrides.items() if template]
        self.templates = {**TEMPLATES[source], **overrides}
        self.selector = selection.selector if selector is None else selector
        # Prometheus 2 counts both ends of a range and 3 only one. A millisecond settles it.
        self._durations = {
            "step": f"{step}s",
            "moment": f"{min(step, 60)}s",
            "window": f"{step * 1000 - 1}ms",
            "rate_window": f"{step * 1000 + 1}ms",
            "task_window": f"{self.task_spacing * 1000 - 1}ms",
        }

    def __contains__(self, name: str) -> bool:
        return bool(self.templates.get(name))

    def promql(self, name: str, instances: Collection[str] = (), *more: str) -> str:
        matchers = [self.selector, *more] if self.selector else [*more]
        if instances:
            matchers.append(one_of("instance", instances))
        template = Template(self.templates[name])
        return template.safe_substitute(self._durations, selector=",".join(matchers))

    def total_load(self, identity: Identity, instances: Collection[str]) -> str:
        """The sum over hosts that share their identity labels, each counted once."""
        matchers = (one_of(name, [dict(identity).get(name, "")]) for name in self._identity_labels)
        return f"sum(max by (instance) (({self.promql('load', instances, *matchers)}) < Inf))"


def queries_of(selection: HostSelection, step: int) -> list[ExporterQueries]:
    """For each exporter in use, the one whose values win last."""
    sources = [source for source in TEMPLATES if selection.source in ("auto", source)]
    return [ExporterQueries(source, selection, step) for source in sources]
