"""PromQL for series, whose results have labels that only the user's query knows.

Grafana adds the dashboard's filters to every selector, so all here read gauges of results.
"""

from grafana.generator.promql import at_true_times, newest

SIDECAR = "job, pod, replica, prometheus_replica, cluster"  # as in the alert rules
_INFO_LABELS = "state, predictor, value_unit"
_OWN_LABELS = "horizon, bound, direction"

FRESH = "loadseer_series_valid_until_timestamp_seconds > time()"
_OK = 'loadseer_series_info{state="ok"}'
USABLE = f"({FRESH} and ignoring ({_INFO_LABELS}) {_OK})"
TIME_TO_LIMIT = (
    f"min without ({SIDECAR}) (\n"
    f"  loadseer_series_time_to_limit_seconds == 0 and ignoring (direction) {FRESH}\n"
    f"  or loadseer_series_time_to_limit_seconds and ignoring (direction) {USABLE})"
)


def results(series: str) -> str:
    """Each result once, however many replicas and limits it has."""
    return f"group without (direction, {SIDECAR}) ({series})"


def fresh(name: str, *matchers: str) -> str:
    """Each result's highest value, among its horizons and the replicas that are up to date."""
    series = f"loadseer_series_{name}{{{', '.join(matchers)}}}"
    return (
        f"max without (horizon, bound, {SIDECAR}) ({series}\n"
        f"  and ignoring ({_OWN_LABELS}) {FRESH})"
    )


def _selected(name: str, *matchers: str) -> str:
    own = ['series="$series"', 'instance="$instance"', *matchers]
    return f"loadseer_series_{name}{{{', '.join(own)}}}"


_READ_AT = newest(_selected("data_timestamp_seconds"))
# The mean chance over the horizons is highest for the soonest and surest.
_URGENCY = f"avg without (horizon, direction) ({newest(_selected('limit_probability'))})"
# One result, as one sidecar has it. Results that have ended, and replaced pods, have older data.
_DRAWN = (
    f"topk(1, ({_URGENCY}\n    or 0 * {_READ_AT})\n"
    f"  and topk without ({SIDECAR}) (1, {_READ_AT}\n    > scalar(max({_READ_AT})) - 300))"
)


def _last_visible(series: str) -> str:
    """The same for all that came in one scrape. `timestamp` would be too slow over weeks."""
    return f"max_over_time((0 * {series} + time())[$__range:5m] @ end())"


def drawn(name: str, *matchers: str) -> str:
    """The drawn result's gauge in its last scrape, without what earlier ones left behind."""
    series, witness = _selected(name, *matchers), _selected("data_timestamp_seconds")
    return (
        f"({newest(series)}\n  and {_last_visible(series)}\n"
        f"  == ignoring ({_OWN_LABELS}) group_left ()\n"
        f"  ({_last_visible(witness)}\n  and {_DRAWN}))"
    )


def over_time(name: str, *matchers: str, by: str = "") -> str:
    """What any replica has published of the drawn result, up to its newest reading."""
    return (
        f"max by ({by}) ({_selected(name, *matchers)}\n"
        f"  and ignoring (horizon, bound, {SIDECAR}) ({_READ_AT} + 60 >= time()\n  and {_DRAWN}))"
    )


def curve(name: str, by: str) -> str:
    """The drawn result's forecast."""
    return at_true_times(drawn(name), drawn("target_timestamp_seconds"), by)
