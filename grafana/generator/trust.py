"""How often the forecasts were right, and whether the sidecar is well."""

from grafana.generator.layout import ONE_HOST, dashboard, row, variable
from grafana.generator.panels import HOST_TITLES, Column, band, graph, line, table
from grafana.generator.promql import AHEAD, HOST, MEDIAN, PRESENT, THE_HOST, Hosts

ON_LOAD = 'signal="load"'

_SIDECARS_NAME = "{{instance}} {{cluster}}"
_HORIZON_AGO = "${horizon}1ms"  # still a duration before the first forecast, with no horizon
_FLEET = Hosts()
_ERRORS = _FLEET.value("forecast_relative_error_ratio", ON_LOAD)
_COVERAGES = _FLEET.value("forecast_coverage_ratio", ON_LOAD)
_BY_PREDICTOR = _FLEET.value("predictor_relative_error_ratio", by=f"{HOST}, predictor")
_CHOICES = _FLEET.value("selector_choice", by=f"{HOST}, module")
_STATES = _FLEET.value("forecast_info", by=f"{HOST}, state")
_WORST = f"topk(20, {_ERRORS})"

_HOST = [
    row("This host"),
    graph(
        "What we said against what happened",
        "The load, and the forecast that was made for that moment one horizon earlier.",
        {
            "happened": THE_HOST.value("forecast_load", PRESENT, MEDIAN, by=""),
            "{{bound}}": THE_HOST.value(
                "forecast_load", 'horizon="$horizon"', by="bound", offset=_HORIZON_AGO
            ),
        },
        line("happened", "text"),
        *band("blue"),
        width=24,
        height=10,
    ),
    graph(
        "Error against LAST",
        "Each predictor's recent error on load, over that of repeating the last value.",
        {
            "{{predictor}}": THE_HOST.value("predictor_relative_error_ratio", by="predictor"),
            "LAST": "vector(1)",
        },
        line("LAST", "text", dashed=True),
        width=8,
    ),
    graph(
        "Coverage",
        "The share of recent values that fell inside the band.",
        {
            "{{signal}}": THE_HOST.value("forecast_coverage_ratio", by="signal"),
            "aim": "vector(0.8)",
        },
        line("aim", "text", dashed=True),
        unit="percentunit",
        maximum=1,
        width=8,
    ),
    graph(
        "The selector's choice",
        "The module that nn_selector picked.",
        {"{{module}}": THE_HOST.value("selector_choice", by="module")},
        stacked=True,
        maximum=1,
        width=8,
    ),
]

_ALL_HOSTS = [
    row("All hosts"),
    graph(
        "The median host's error against LAST",
        "On load. Below 1 is better than repeating the last value.",
        {"{{predictor}}": f"quantile by (predictor) (0.5, {_BY_PREDICTOR})", "LAST": "vector(1)"},
        line("LAST", "text", dashed=True),
        width=8,
    ),
    graph(
        "Mean coverage",
        "The share of recent loads that fell inside the band.",
        {"load": f"avg({_COVERAGES})", "aim": "vector(0.8)"},
        line("aim", "text", dashed=True),
        unit="percentunit",
        maximum=1,
        width=8,
    ),
    graph(
        "The selector's choices",
        "Hosts on which nn_selector picked each module.",
        {"{{module}}": f"sum by (module) ({_CHOICES})"},
        stacked=True,
        width=8,
    ),
    table(
        "The hardest hosts",
        "The 20 with the highest recent error on load, over that of repeating the last value.",
        HOST_TITLES,
        [
            Column("Error against LAST", _WORST, decimals=2),
            Column("Coverage", f"{_COVERAGES}\nand {_WORST}", "percentunit", 0),
        ],
        width=24,
    ),
]

_SIDECAR = [
    row("The sidecar"),
    graph(
        "Hosts by state",
        "Each host counts once, however many sidecars forecast it.",
        {"{{state}}": f"count by (state) ({_STATES})"},
        line("ok", "green"),
        line("warming_up", "orange"),
        line("stale", "red"),
        stacked=True,
        width=8,
    ),
    graph(
        "Time since the last cycle",
        "It should stay near the refresh interval, which is a minute by default.",
        {_SIDECARS_NAME: "time() - max by (cluster, instance) (loadseer_cycle_timestamp_seconds)"},
        unit="s",
        width=8,
    ),
    graph(
        "Length of a cycle",
        "Split the fleet with --shard if this nears the refresh interval.",
        {_SIDECARS_NAME: "max by (cluster, instance) (loadseer_cycle_duration_seconds)"},
        unit="s",
        width=8,
    ),
    graph(
        "Prometheus answers",
        "1 while the sidecar can read its history.",
        {_SIDECARS_NAME: "min by (cluster, instance) (loadseer_prometheus_up)"},
        maximum=1,
    ),
    graph(
        "Failures",
        "In the last 10 minutes, by stage. The sidecar's log has the cause.",
        {"{{stage}}": "sum by (stage) (increase(loadseer_failures_total[10m]))"},
    ),
]

_HORIZON = variable(
    "horizon",
    "Said how long before",
    THE_HOST.series("forecast_target_timestamp_seconds", AHEAD),
    "horizon",
    sort=4,  # by number, the longest first
)

DASHBOARD = dashboard(
    "Trust",
    "How often the forecasts were right, and whether the sidecar is well.",
    [*ONE_HOST, _HORIZON],
    [*_HOST, *_ALL_HOSTS, *_SIDECAR],
)
