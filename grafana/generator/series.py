"""Series and presets: what passes its limit first, and one result's past and future."""

from grafana.generator.layout import dashboard, filters, range_link, variable
from grafana.generator.panels import JUST_NOW, Column, Json, band, graph, line, stat, table
from grafana.generator.promql import MEDIAN, PRESENT
from grafana.generator.series_promql import (
    SIDECAR,
    TIME_TO_LIMIT,
    USABLE,
    curve,
    drawn,
    fresh,
    over_time,
    results,
)

LISTED = 100  # results
SPANS = ("1h", "6h", "1d", "7d", "30d")
LINK = (
    "/d/loadseer-series?${datasource:queryparam}&${__url_time_range}"
    "&var-series=${__data.fields.series:percentencode}"
    "&var-instance=${__data.fields.instance:percentencode}"
)

_EVERY = results("loadseer_series_data_timestamp_seconds")
_SOONEST = f"bottomk({LISTED}, {TIME_TO_LIMIT})"
_MEASURED = over_time("forecast", PRESENT, MEDIAN)
_UNUSUAL = f"topk({LISTED}, {fresh('unusual_score')} > 1)"


def _count(title: str, description: str, counted: str, colour: str = "") -> Json:
    """No results at all is unknown, not zero."""
    query = f"count({counted})\nor 0 * count({_EVERY})"
    colours = {None: "green", 1.0: colour} if colour else None
    return stat(title, description, query, colours=colours, instant=True, width=6) | JUST_NOW


def _of_drawn(name: str, *matchers: str) -> str:
    return f"max without (horizon, bound, {SIDECAR}) {drawn(name, *matchers)}"


_COUNTS = [
    _count("Results", "Of every series and preset, in any state.", _EVERY),
    _count("Past a limit", "By their latest value.", results(f"{TIME_TO_LIMIT} == 0"), "red"),
    _count(
        "Limit ahead",
        "Results that are more likely than not to pass a limit within their horizon.",
        results(f"{TIME_TO_LIMIT} > 0"),
        "orange",
    ),
    _count(
        "Stale or warming up",
        "Results whose forecasts the table and the alert leave out.",
        f"{_EVERY}\nunless {results(USABLE)}",
        "orange",
    ),
]

_BY_TIME = JUST_NOW | table(
    "What passes its limit first",
    f"The first {LISTED} of every series and preset. A click on a series draws that host's most "
    "urgent result. To draw another, also filter for one of its labels.",
    {"series": "Series", "instance": "Host", "direction": "Direction"},
    [
        Column("Limit in", _SOONEST, "s", words={0: "now"}),
        Column("Chance", f"{fresh('limit_probability')}\nand {_SOONEST}", "percentunit", 0),
        Column(
            "Now",
            f"0 * {_SOONEST}\n+ ignoring (direction) group_left () "
            + fresh("forecast", PRESENT, MEDIAN),
            decimals=None,
        ),
        Column("Limit", f"{fresh('limit')}\nand {_SOONEST}", decimals=None),
    ],
    link=("series", LINK),
    descending=False,
    width=24,
)

_ONE_RESULT = [
    table(
        "The result that is drawn",
        "The most urgent of those that the variables and filters select. Its forecast is out of "
        "date once the time under Valid until has passed.",
        {"series": "Series"},
        [
            Column("Latest value", _of_drawn("forecast", PRESENT, MEDIAN), decimals=None),
            Column("Expected peak", _of_drawn("peak", MEDIAN), decimals=None, optional=True),
            Column(
                "Valid until",
                f"1000 * {_of_drawn('valid_until_timestamp_seconds')}",
                "dateTimeFromNow",
            ),
            Column(
                "Error against LAST", _of_drawn("relative_error_ratio"), decimals=2, optional=True
            ),
            Column("Coverage", _of_drawn("coverage_ratio"), "percentunit", 0, optional=True),
        ],
        width=24,
        height=4,
    ),
    graph(
        "Forecast",
        "What the sidecar read, then the forecast with its 10th to 90th percentile, in the "
        "query's own unit. It is a straight line between exported horizons.",
        {
            "measured": _MEASURED,
            "{{bound}}": curve("forecast", by="bound"),
            "limit {{direction}}": f"max by (direction) {drawn('limit')}",
        },
        line("measured", "blue"),
        *band("blue"),
        line("limit above", "red", dashed=True),
        line("limit below", "orange", dashed=True),
        minimum=None,
        width=24,
        height=10,
    ),
    graph(
        "Chance of passing the limit by then",
        "The newest forecast: the chance of passing it at some point up to each time.",
        {"{{direction}}": curve("limit_probability", by="direction")},
        line("above", "red"),
        line("below", "orange"),
        unit="percentunit",
        maximum=1,
        width=24,
    ),
]

_WHAT_IS_USUAL = [
    JUST_NOW
    | table(
        "What is unusual now",
        "Results of series that set `unusual`, with a score above 1. To draw one, click on its "
        "series and filter for one of its labels.",
        {"series": "Series", "instance": "Host"},
        [
            Column("Score", _UNUSUAL),
            Column("Now", f"{fresh('forecast', PRESENT, MEDIAN)}\nand {_UNUSUAL}", decimals=None),
            Column("Usual", f"{fresh('usual', MEDIAN)}\nand {_UNUSUAL}", decimals=None),
        ],
        link=("series", LINK),
        width=24,
        height=6,
    ),
    graph(
        "What is usual for the time",
        "The drawn result, and what earlier days had at that time. Its series must set `unusual`.",
        {"measured": _MEASURED, "{{bound}}": over_time("usual", by="bound")},
        line("measured", "blue"),
        *band("green"),
        minimum=None,
    ),
    graph(
        "Unusual score",
        "Of the drawn result's last whole step. Above 1 is unusual.",
        {"score": over_time("unusual_score"), "unusual": f"0 * {over_time('unusual_score')} + 1"},
        line("score", "blue"),
        line("unusual", "red", dashed=True),
    ),
]

DASHBOARD = dashboard(
    "Series",
    "What passes its limit first, and one result's forecast. End the time range as far ahead as "
    "that series' horizon.",
    [
        variable("series", "Series", "loadseer_series_info", "series"),
        # Empty for a query without it. It keeps weeks of a whole fleet out of each query.
        variable("instance", "Host", 'loadseer_series_info{series="$series"}', "instance"),
        filters("labels", "Labels"),
    ],
    [*_COUNTS, _BY_TIME, *_ONE_RESULT, *_WHAT_IS_USUAL],
    since="now-2d",
    until="now+7d",
    links=[range_link("Series", span) for span in SPANS],
)
