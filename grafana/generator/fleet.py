"""All hosts: which will overload, and where there is room."""

from grafana.generator.layout import ALL, dashboard, external_cluster, variable
from grafana.generator.panels import CLUSTER_TITLES, HOST_TITLES, Column, graph, line, stat, table
from grafana.generator.promql import (
    AHEAD,
    CLUSTER,
    FRESH_FOR,
    HOST,
    LOWER,
    MEDIAN,
    PRESENT,
    UPPER,
    Hosts,
    with_external_cluster,
)
from grafana.generator.reasons import reasons

LISTED = 50  # hosts with room, and unusual ones

_EXTERNAL = 'cluster=~"$external_cluster"'
_EVERY = Hosts(f'host_cluster=~"$cluster", {_EXTERNAL}')
_USABLE = Hosts(_EVERY.matchers, states="ok")


def _overload_signal(*matchers: str) -> str:
    """The highest of these values of the run queue, or else of the load."""
    either = (_USABLE.value(f"forecast_{signal}", *matchers) for signal in ("run_queue", "load"))
    return "({}\nor {})".format(*either)


def _count(hosts: str) -> str:
    """No forecasts at all is unknown, not zero."""
    return f"count({hosts})\nor 0 * count({_EVERY.series('forecast_info')})"


def _group(name: str, *matchers: str) -> str:
    """Only from sidecars that have fresh data for the group."""
    sidecar = "loadseer_group_forecast_data_timestamp_seconds"
    return (
        f"max by (cluster, group) (loadseer_group_{name}{{{', '.join([_EXTERNAL, *matchers])}}}\n"
        f"  and ignoring (horizon, bound, state) {sidecar} >= time() - {FRESH_FOR})"
    )


_KNOWN = f"group by ({HOST}) ({with_external_cluster(_EVERY.series('forecast_info'))})"
_WAIT = _USABLE.value("time_to_overload_seconds")
_CHANCE = _USABLE.value("overload_probability")
_THRESHOLD = _USABLE.value("overload_threshold")
_WORST_QOS = _USABLE.value("forecast_qos_ratio", pick="min")
_LOAD = _USABLE.value("forecast_load", PRESENT, MEDIAN)
_LOAD_CURVES = _USABLE.value("forecast_load", AHEAD, MEDIAN, by=f"{HOST}, horizon")
_AT_RISK = f"{_CHANCE} > 0.2"
_ROOM = f"{_THRESHOLD}\n- {_overload_signal(UPPER)}"
_ROOMIEST = f"topk({LISTED}, {_ROOM} > 0\nunless {_AT_RISK})"

_UNUSUAL = f"topk({LISTED}, {_USABLE.value('unusual_score')} > 1)"

_COUNTS = [
    stat("Hosts", "In any state.", _count(_KNOWN), instant=True, width=6),
    stat(
        "Overloaded now",
        "Hosts above their threshold.",
        _count(f"{_WAIT} == 0"),
        colours={None: "green", 1: "red"},
        instant=True,
        width=6,
    ),
    stat(
        "Overload ahead",
        "Calm hosts on which overload is more likely than not.",
        _count(f"{_WAIT} > 0"),
        colours={None: "green", 1: "orange"},
        instant=True,
        width=6,
    ),
    stat(
        "Stale or warming up",
        "Hosts that the other panels and the alerts leave out.",
        _count(f"{_KNOWN}\nunless {_LOAD}"),
        colours={None: "green", 1: "orange"},
        instant=True,
        width=6,
    ),
]

_HOSTS = [
    table(
        "Which hosts will overload, and when",
        "Hosts with a chance above 20%. The time is given once it passes 50%. Values are of the "
        "run queue, or else of the load.",
        HOST_TITLES,
        [
            Column("Chance", _AT_RISK, "percentunit", 0),
            Column("Overload in", _WAIT, "s", 0, words={0: "now"}, optional=True),
            Column("Now", f"{_overload_signal(PRESENT, MEDIAN)}\nand {_AT_RISK}"),
            Column("Expected peak", f"{_overload_signal(AHEAD, MEDIAN)}\nand {_AT_RISK}"),
            Column("Threshold", f"{_THRESHOLD}\nand {_AT_RISK}"),
        ],
        if_empty="No fresh forecast has a chance above 20%",
        width=24,
        height=7,
    ),
    reasons("Why they overload", _USABLE, HOST_TITLES, height=7),
    table(
        "Load that is unusual for the time",
        f"The {LISTED} hosts whose load is furthest from what earlier days had at this time. "
        "A score above 1 is unusual.",
        HOST_TITLES,
        [
            Column("Score", _UNUSUAL),
            Column("Load now", f"{_LOAD}\nand {_UNUSUAL}"),
            *(
                Column(title, f"{_USABLE.value('usual_load', bound)}\nand {_UNUSUAL}")
                for title, bound in (("Usual from", LOWER), ("Usual up to", UPPER))
            ),
        ],
        if_empty="No host is known to have an unusual load",
    ),
    table(
        "Where there is room",
        f"The {LISTED} hosts with the most threads between the top of their forecast band and "
        "their overload threshold. `loadseer place` answers for a particular job.",
        HOST_TITLES,
        [
            Column("Threads until overload", _ROOMIEST),
            Column(
                "Lowest QoS ahead",
                f"{_WORST_QOS}\nand {_ROOMIEST}",
                "percentunit",
                0,
                optional=True,
            ),
        ],
    ),
]

_TOTALS = [
    graph(
        "Load by cluster",
        "The sum over each cluster's hosts.",
        {"load {{host_cluster}}{{external_cluster}}": f"sum by ({CLUSTER}) ({_LOAD})"},
        stacked=True,
    ),
    graph(
        "Hosts in trouble",
        "How many were overloaded, and how many more were expected to be.",
        {"overloaded": _count(f"{_WAIT} == 0"), "overload ahead": _count(f"{_WAIT} > 0")},
        line("overloaded", "red"),
        line("overload ahead", "orange"),
        stacked=True,
    ),
    table(
        "Cluster totals",
        "Sums over each cluster's hosts. The peak is that of the summed medians.",
        CLUSTER_TITLES,
        [
            Column("Load now", f"sum by ({CLUSTER}) ({_LOAD})"),
            Column(
                "Expected peak",
                f"max by ({CLUSTER}) (sum by ({CLUSTER}, horizon) ({_LOAD_CURVES}))",
            ),
            Column("Thresholds", f"sum by ({CLUSTER}) ({_THRESHOLD})", optional=True),
            Column("Hosts", f"count by ({CLUSTER}) ({_LOAD})", decimals=0),
        ],
    ),
    table(
        "Group totals",
        "The total load of each of the sidecar's `groups`, forecast as a series of its own. "
        "Silent hosts add nothing to it, and a stale group is left out.",
        {"group": "Group", "cluster": "Sidecar's cluster"},
        [
            Column("Load now", _group("forecast_load", PRESENT, MEDIAN)),
            Column("Expected peak", _group("forecast_load", AHEAD, MEDIAN)),
            Column("Top of the band", _group("forecast_load", AHEAD, UPPER)),
            Column("Silent hosts", _group("hosts", 'state="silent"'), decimals=0),
        ],
    ),
]

DASHBOARD = dashboard(
    "Fleet",
    "Which hosts will overload, and where there is room. Keep the end of the time range at now.",
    [
        variable(
            "cluster", "Cluster", "loadseer_forecast_info", "host_cluster", allValue=".*", **ALL
        ),
        external_cluster(allValue=".*", **ALL),
    ],
    [*_COUNTS, *_HOSTS, *_TOTALS],
    since="now-3h",
)
