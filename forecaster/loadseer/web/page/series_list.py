"""Lists of queries' results, by how soon they pass a limit."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any

from loadseer.hosts.outlook import HostOutlook
from loadseer.queries.outlook import QueryOutlook
from loadseer.web.page.listing import matches, page_of, words_of
from loadseer.web.page.results import TITLES, URGENT, Entry
from loadseer.web.series_api import LABEL, has_labels
from loadseer.web.snapshot import Snapshot

MOST_URGENT = 5  # on the fleet's page
MOST_OF_A_HOST = 12
PRESET_NOUNS = {"filesystem": "filesystems"}

Query = Mapping[str, str]
_BY_URGENCY = attrgetter("urgency", "definition.name", "result.history.key")


def wanted_labels(query: Query) -> dict[str, str]:
    return {key.removeprefix(LABEL): text for key, text in query.items() if key.startswith(LABEL)}


def entries(outlooks: Iterable[QueryOutlook], labels: Query, now: float) -> list[Entry]:
    """Those with these labels. An empty value asks for a label to be absent."""
    return [
        Entry.of(outlook.definition, result, now)
        for outlook in outlooks
        for result in outlook.results
        if has_labels(result, labels)
    ]


def notices_of(outlooks: Iterable[QueryOutlook]) -> list[str]:
    """An outage gives every query the same notice, which is then shown once."""
    names = defaultdict(list)
    for outlook in outlooks:
        for notice in outlook.notices:
            names[notice].append(outlook.definition.name)
    return [f"{_some(of)}: {notice}" for notice, of in names.items()]


def series_list(snapshot: Snapshot, query: Query, now: float) -> dict[str, Any]:
    words, labels = words_of(query), wanted_labels(query)
    chosen = [one for name, one in snapshot.series.items() if query.get("series", name) == name]
    everything = entries(snapshot.series.values(), labels, now)
    found = everything
    if words:
        found = [e for e in found if matches(words, e.result.history.labels, e.definition.name)]
    by_series = Counter(entry.definition.name for entry in found)
    if "series" in query:
        found = [entry for entry in found if entry.definition.name == query["series"]]
    counts = Counter(entry.standing for entry in found)
    if query.get("standing") in TITLES:
        found = [entry for entry in found if entry.standing == query["standing"]]
    return {
        "in_all": Counter(entry.standing for entry in everything),
        "by_series": {name: by_series[name] for name in snapshot.series},
        "counts": counts,
        "labels": labels,
        "series_notices": notices_of(chosen),
        "awaited": _some([o.definition.name for o in chosen if o.answered is None]),
        "data_time": max((e.result.history.data_time for e in everything), default=None),
        **page_of(sorted(found, key=_BY_URGENCY), query),
    }


def overview(snapshot: Snapshot, now: float) -> dict[str, Any] | None:
    """For the fleet's page: how all results stand, and the few most urgent."""
    if not snapshot.series:
        return None
    everything = entries(snapshot.series.values(), {}, now)
    urgent = (entry for entry in everything if entry.standing in URGENT)
    return {
        "in_all": Counter(entry.standing for entry in everything),
        "rows": heapq.nsmallest(MOST_URGENT, urgent, key=_BY_URGENCY),
        "troubled": _some([name for name, one in snapshot.series.items() if one.notices]),
    }


def of_host(snapshot: Snapshot, host: HostOutlook, now: float) -> dict[str, Any] | None:
    presets = [one for one in snapshot.series.values() if one.definition.preset]
    labels = snapshot.display.selecting_labels(host)
    found, notices = entries(presets, labels, now), notices_of(presets)
    if not found and not notices:
        return None
    names = {entry.definition.name for entry in found} or {one.definition.name for one in presets}
    *others, last = (PRESET_NOUNS.get(name, name) for name in sorted(names, reverse=True))
    return {
        "title": (f"{', '.join(others)} and {last}" if others else last).capitalize(),
        "rows": heapq.nsmallest(MOST_OF_A_HOST, found, key=_BY_URGENCY),
        "found": len(found),
        "all_query": {"view": "series", **{LABEL + k: value for k, value in labels.items()}},
        "notices": notices,
    }


def _some(names: list[str], most: int = 3) -> str:
    """
    >>> _some(["a", "b"]), _some(list("abcde"))
    ('a, b', 'a, b, c and 2 more')
    """
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
