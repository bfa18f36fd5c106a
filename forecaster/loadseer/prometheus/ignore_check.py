"""What `check` finds out about `calendar.ignore`."""

from collections.abc import Iterator

from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.diagnosis import Finding
from loadseer.prometheus.ignoring import LONGEST_SPACING, SERIES_READ, results_now
from loadseer.prometheus.ranges import BoundedClient
from loadseer.series.calendar import WEEK
from loadseer.text.prose import counted

ANY_VALUE_CURE = (
    "Any result counts, even one of 0. Compare it without `bool`, as in maintenance_mode == 1."
)
LABELS_CURE = (
    "Each applies to the hosts and series that share its labels, such as {}.\n"
    "With max(...) around the query, it applies to all."
)


def diagnose_ignore(client: Client, query: str, now: int) -> Iterator[Finding]:
    times = range(now - WEEK, now + 1, LONGEST_SPACING)
    try:
        present = results_now(client, query, now)
        found = list(BoundedClient(client).results(lambda _: query, [""], times, SERIES_READ))
    except PrometheusError as error:
        yield Finding("FAULT", f"calendar.ignore: {error}")
        return
    count = len({frozenset(one.labels.items()) for one in found})
    # `up == 0` is meant, but a flag that is both on and off is not.
    if any((one.values == 0).any() and (one.values == 1).any() for one in found):
        yield Finding("warn", "calendar.ignore has a result that is 0 at times", ANY_VALUE_CURE)
    elif any(len(one.times) == len(times) for one in found):
        yield Finding("warn", "calendar.ignore has had a result for a whole week", ANY_VALUE_CURE)
    elif found:
        text = f"calendar.ignore gave {counted(count, 'result')} in the last week"
        reach = LABELS_CURE.format(found[0].labels) if found[0].labels else ""
        yield Finding("ok", f"{text}, and gives {len(present):,} now", reach)
    else:
        cure = "If there was maintenance, check its metric's name and its labels."
        yield Finding("note", "calendar.ignore gave no result in the last week", cure)
