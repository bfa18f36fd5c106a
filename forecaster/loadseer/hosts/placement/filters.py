"""The hosts that a job may go to, and hints for a filter that seems to be misspelt."""

import re
from collections.abc import Collection, Iterator, Sequence

from loadseer.hosts.host import Host
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.placement.request import MAX_EXCLUDED, JobRequest
from loadseer.hosts.prometheus.naming import address_of
from loadseer.text.hostlists import expanded

MOST_LISTED = 12
NO_FORECASTS = "no host has a forecast yet"
_IN_DOMAIN = re.compile(r"(?![0-9]+\.)([^.:]+)\.[^:]+(:[0-9]+)?")
ANY_DOMAIN = ".*"


def allowed(hosts: Sequence[HostOutlook], job: JobRequest) -> Sequence[HostOutlook]:
    if job.labels:
        wanted = job.labels.items()
        hosts = [one for one in hosts if all(one.history.host.label(k) == v for k, v in wanted)]
    if excluded := set().union(*map(_meant_by, job.excluded)):
        hosts = [one for one in hosts if excluded.isdisjoint(_names(one.history.host))]
    return hosts


def hints(outlooks: Sequence[HostOutlook], job: JobRequest) -> Iterator[str]:
    hosts = [one.history.host for one in outlooks]
    if not hosts:
        if job.labels or job.excluded:
            yield NO_FORECASTS
        return
    for name, wanted in job.labels.items():
        if all(host.label(name) != wanted for host in hosts):
            if values := {host.label(name) for host in hosts} - {""}:
                yield f"no host has {name}={wanted}; {name} is one of: {_listed(values)}"
            else:
                known = {"instance"}.union(*(host.labels for host in hosts))
                yield f"no host has {name}={wanted}; the labels are: {_listed(known)}"
    names = set().union(*map(_names, hosts)) if job.excluded else set()
    for pattern in job.excluded:
        if names.isdisjoint(_meant_by(pattern)):
            yield f"there is no host {pattern} to exclude"


def _names(host: Host) -> set[str]:
    """One that is known by no domain may be in any.

    >>> sorted(_names(Host("10.0.0.7:9100", nodename="Node7.example.org")))
    ['10.0.0.7', '10.0.0.7:9100', 'node7', 'node7.example.org']
    >>> sorted(_names(Host("node7")))
    ['node7', 'node7.*']
    """
    names = set()
    for name in filter(None, (host.instance, host.exporter_instance, host.nodename)):
        names |= {name.lower(), address_of(name).lower(), address_of(name).lower().strip("[]")}
    return names | (_without_domain(names) or {name + ANY_DOMAIN for name in names})


def _meant_by(pattern: str) -> set[str]:
    names = set(expanded(pattern.lower(), MAX_EXCLUDED))
    return names | {short + ANY_DOMAIN for short in _without_domain(names)}


def _without_domain(names: Collection[str]) -> set[str]:
    """Of those names that have one. The port stays."""
    return {"".join(found.groups("")) for found in map(_IN_DOMAIN.fullmatch, names) if found}


def _listed(values: Collection[str]) -> str:
    more = len(values) - MOST_LISTED
    return ", ".join(sorted(values)[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
