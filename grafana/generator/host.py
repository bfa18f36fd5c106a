"""One host: its past, its next hour, and the tasks behind both."""

from grafana.generator.layout import ALL, ONE_HOST, dashboard, variable
from grafana.generator.panels import JUST_NOW, Column, band, graph, line, stat, table
from grafana.generator.promql import (
    MEDIAN,
    PRESENT,
    THE_HOST,
    Hosts,
    current_until,
    curve,
    from_exporter,
    from_node_exporter,
    in_newest_forecast,
    last_seen,
    newest,
    rate,
)
from grafana.generator.reasons import reasons

TASK = "user, name, args_hash"
_FRESH = "ok|warming_up"


def _now(name: str, *matchers: str, states: str = _FRESH) -> str:
    return Hosts(THE_HOST.matchers, states).value(name, *matchers, by="")


def _measured(*alternatives: str) -> str:
    """Cut just after the last scrape. Beyond it a gauge would run on, and a rate would sag."""
    witnesses = (
        from_exporter("load1"),
        from_node_exporter("load1"),
        THE_HOST.series("forecast_data_timestamp_seconds"),
    )
    last_scrape = "max({})".format("\n  or ".join(map(last_seen, witnesses)))
    return "({})\nand on () {} >= time() - 10".format("\nor ".join(alternatives), last_scrape)


def _among(pick: str, *values: str) -> str:
    """The `min` or `max` of those of the values that exist."""
    apart = (f'label_replace({one}, "which", "{n}", "", "")' for n, one in enumerate(values))
    return "{}({})".format(pick, "\nor ".join(apart))


def _held(queue: str, busy: str, share: str, load: str) -> str:
    """Threads that a CPU limit throttles count as waiting. The sidecar's bounds leave them out."""
    by_idle_time = f"{busy} / clamp_min(1 - {share}, 0.000001)"
    by_load = f"max({load}) and {share} <= 0.9"
    bound = _among("max", _among("min", by_idle_time, by_load), f"clamp_min(1.1 * {busy}, 1)")
    return _among("min", queue, bound)


def _sampled_run_queue() -> str:
    seconds = from_exporter("cpu_seconds_total", 'mode=~"idle|iowait"')
    cpus, idle = f"max({from_exporter('cpus')})", f"sum(max by (mode) ({rate(seconds)}))"
    queue = f"max({rate(from_exporter('runnable_seconds_total'))})"
    return _held(queue, f"({cpus} - {idle})", f"(1 - {idle} / {cpus})", from_exporter("load1"))


def _scheduler_run_queue() -> str:
    running, waiting = (
        f"max by (cpu) ({rate(from_node_exporter(f'schedstat_{state}_seconds_total'))})"
        for state in ("running", "waiting")
    )
    queue = f"sum({running} + {waiting})"
    return _held(queue, f"sum({running})", f"avg({running})", from_node_exporter("load1"))


def _running(name: str) -> str:
    """For each task that was running at the exporter's last scrape."""
    return (
        f"max by ({TASK}, slot) ({newest(from_exporter(name))}\n"
        f"  and {current_until(from_exporter('task_cpu_ratio'))}\n"
        f"  >= scalar(max({last_seen(from_exporter('cpus'))})))"
    )


_LOAD1 = f"max({from_exporter('load1')}) or max({from_node_exporter('load1')})"
_LOAD = _measured(_LOAD1, _now("forecast_load", PRESENT, MEDIAN))
_RUN_QUEUE = f"{_sampled_run_queue()}\nor {_scheduler_run_queue()}"
_BUSY = 'mode!="idle"'
_CPU_MODES = (
    f"max by (mode) ({rate(from_exporter('cpu_seconds_total', _BUSY))})\n"
    f"or sum by (mode) (max by (cpu, mode) "
    f"({rate(from_node_exporter('cpu_seconds_total', _BUSY))}))"
)
_IDLE = from_node_exporter("cpu_seconds_total", 'mode="idle"')
_CPUS = f"max({from_exporter('cpus')}) or count(group by (cpu) ({_IDLE}))"
_THRESHOLD = f"max({in_newest_forecast(THE_HOST.series('overload_threshold'), 'bound')})"
_ENDS = in_newest_forecast(THE_HOST.series("forecast_task_end_timestamp_seconds"), f"{TASK}, copy")
_TASK_CPUS = f"sum by ({TASK}) ({_running('task_cpu_ratio')})"

_SUMMARY = [
    stat(
        "Overload in",
        "Time until overload is more likely than not.",
        f"{_now('time_to_overload_seconds')}\nor {_now('overload_threshold')} * 0 - 1",
        unit="s",
        words={-1: "not expected", 0: "now"},
        colours={None: "green", 0: "red", 1: "orange"},
    ),
    stat(
        "Chance of overload",
        "At some point before the forecast ends.",
        _now("overload_probability"),
        unit="percentunit",
        colours={None: "green", 0.2: "orange", 0.5: "red"},
    ),
    stat(
        "QoS now",
        "The share of one CPU that a new CPU-bound task would get.",
        _now("forecast_qos_ratio", PRESENT),
        unit="percentunit",
        colours={None: "red", 0.4: "orange", 0.8: "green"},
    ),
    stat(
        "QoS holds",
        "A host that swaps, or is short of memory, is slower than any share of a CPU suggests.",
        _now("qos_trusted"),
        words={0: "no: low on memory", 1: "yes"},
        colours={None: "red", 1: "green"},
    ),
    stat(
        "Error against LAST",
        "Recent error on load over that of repeating the last value. Below 1 is better.",
        _now("forecast_relative_error_ratio", 'signal="load"'),
        decimals=2,
        colours={None: "green", 1.1: "orange"},
    ),
    stat(
        "Forecast",
        "Alerts fire only while this is ok. It is unknown if no sidecar publishes this host.",
        f"0 * {_now('forecast_info', states='ok')}\n"
        f"or 1 * {_now('forecast_info', states='warming_up')}\n"
        f"or 2 * max({THE_HOST.series('forecast_info')})",
        words={0: "ok", 1: "warming up", 2: "stale"},
        colours={None: "green", 1: "orange", 2: "red"},
    ),
]

_WHY = JUST_NOW | reasons("Why it overloads", Hosts(THE_HOST.matchers, _FRESH), {}, height=4)

_FORECASTS = [
    graph(
        "Load",
        "What was measured, then the forecast with its 10th to 90th percentile. The overload line "
        "applies to load only on a host with no run queue.",
        {
            "measured": _LOAD,
            "{{bound}}": curve("forecast_load"),
            "overload": _THRESHOLD,
        },
        line("measured", "blue"),
        *band("blue"),
        line("overload", "red", dashed=True),
        width=24,
        height=10,
    ),
    graph(
        "Run queue",
        "Runnable threads, on which overload is judged. It needs loadseer-exporter or "
        "node_exporter's schedstat collector. Both also count threads that a CPU limit "
        "holds back, so it is capped by the load and the idle time.",
        {
            "measured": _measured(_RUN_QUEUE, _now("forecast_run_queue", PRESENT, MEDIAN)),
            "{{bound}}": curve("forecast_run_queue"),
            "overload": _THRESHOLD,
        },
        line("measured", "purple"),
        *band("purple"),
        line("overload", "red", dashed=True),
    ),
    graph(
        "Chance of overload by then",
        "The newest forecast: the chance of overload at some point up to each time.",
        {"chance": curve("overload_probability")},
        line("chance", "red"),
        unit="percentunit",
        maximum=1,
    ),
    graph(
        "QoS",
        "The share of one CPU that a new task gets, by each model, then as forecast.",
        {
            "{{model}}": _measured(THE_HOST.value("qos_ratio", by="model")),
            "I/O-bound work": _measured(THE_HOST.value("io_qos_ratio", by="")),
            "forecast": curve("forecast_qos_ratio"),
        },
        line("forecast", "green", dashed=True),
        unit="percentunit",
        maximum=1,
    ),
]

_CAUSES = [
    graph(
        "What is usual for the time",
        "The load, and what earlier days had at that time. It needs three days of history.",
        {
            "measured": _LOAD,
            "{{bound}}": _measured(
                Hosts(THE_HOST.matchers, _FRESH).value("usual_load", by="bound")
            ),
        },
        line("measured", "blue"),
        *band("green"),
    ),
    graph(
        "Load against VmStatR",
        "Load also counts threads that wait for a disk. Where it is far above the run queue, "
        "the CPUs are not what holds work up.",
        {"load1": _measured(_LOAD1), "VmStatR": _measured(_RUN_QUEUE), "CPUs": _measured(_CPUS)},
        line("load1", "blue"),
        line("VmStatR", "purple"),
        line("CPUs", "text", dashed=True),
    ),
    graph(
        "CPU breakdown",
        "CPUs spent in each mode.",
        {"{{mode}}": _measured(_CPU_MODES)},
        stacked=True,
    ),
    graph(
        "CPUs by task",
        "The ten busiest programs at each moment. It needs loadseer-exporter.",
        {
            "{{name}} ({{user}})": _measured(
                f"topk(10, sum by (user, name) (max by ({TASK}, slot) "
                f"({from_exporter('task_cpu_ratio')})))"
            )
        },
        stacked=True,
    ),
    graph(
        "CPUs by user",
        "The ten busiest users at each moment, with processes too short to be tasks, such as a "
        "build's compilers. It needs loadseer-exporter.",
        {
            "{{user}}": _measured(
                f"topk(10, max by (user) ({rate(from_exporter('user_cpu_seconds_total'))}) > 0)"
            )
        },
        stacked=True,
    ),
    table(
        "Tasks and their expected ends",
        "Running tasks, with copies taken together. An end is given for the busiest, where past "
        "runs tell. It needs loadseer-exporter.",
        {"user": "User", "name": "Program", "args_hash": "Arguments' hash"},
        [
            Column("CPUs", _TASK_CPUS),
            Column("Copies", f"count by ({TASK}) ({_running('task_cpu_ratio')})", decimals=0),
            Column(
                "Started",
                f"1000 * min by ({TASK}) ({_running('task_start_timestamp_seconds')})",
                "dateTimeFromNow",
            ),
            Column(
                "Expected to end",
                f"1000 * max by ({TASK}) {_ENDS}\nand {_TASK_CPUS}",
                "dateTimeFromNow",
                optional=True,
            ),
        ],
        width=24,
    ),
]

# Hidden. It holds every address that the host's loadseer-exporter has had in the time range.
_EXPORTER = variable(
    "exporter", "Exporter", THE_HOST.series("forecast_info"), "exporter_instance", hide=2, **ALL
)

DASHBOARD = dashboard(
    "Host",
    "One host's past and its next hour. Keep the end of the time range at now+1h.",
    [*ONE_HOST, _EXPORTER],
    [*_SUMMARY, _WHY, *_FORECASTS, *_CAUSES],
    since="now-3h",
    until="now+1h",
)
