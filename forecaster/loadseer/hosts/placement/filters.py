"""The hosts that a job may go to, and hints for a filter that seems to be misspelt."""

from collections.abc import Collection, Iterator, Sequence

from loadseer.hosts.host import Host
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.placement.request import JobRequest
from loadseer.hosts.prometheus.naming import address_of

MOST_LISTED = 12


def allowed(hosts: Sequence[HostOutlook], job: JobRequest) -> Sequence[HostOutlook]:
    if job.labels:
        wanted = job.labels.items()
        hosts = [one for one in hosts if all(_value(one.history.host, k) == v for k, v in wanted)]
    if excluded := {name.lower() for name in job.excluded}:
        hosts = [one for one in hosts if excluded.isdisjoint(_names(one.history.host))]
    return hosts


def hints(outlooks: Sequence[HostOutlook], job: JobRequest) -> Iterator[str]:
    hosts = [one.history.host for one in outlooks]
    for name, wanted in job.labels.items() if hosts else ():
        if all(_value(host, name) != wanted for host in hosts):
            if values := {_value(host, name) for host in hosts} - {""}:
                yield f"no host has {name}={wanted}; {name} is one of: {_listed(values)}"
            else:
                known = {"instance"}.union(*(host.labels for host in hosts))
                yield f"no host has {name}={wanted}; the labels are: {_listed(known)}"
    unknown = {name.lower(): name for name in job.excluded}
    for host in hosts:
        for name in _names(host) if unknown else ():
            unknown.pop(name, None)
    for name in unknown.values():
        yield f"there is no host {name} to exclude"


def _value(host: Host, label: str) -> str:
    """By its name in Prometheus, or by the one that we publish."""
    if label == "instance":
        return host.instance
    for name, value in host.identity:
        if label == f"host_{name}":
            return value
    return host.labels.get(label, host.nodename if label == "nodename" else "")


def _names(host: Host) -> set[str]:
    """
    >>> sorted(_names(Host("10.0.0.7:9100", nodename="Node7.example.org")))
    ['10.0.0.7', '10.0.0.7:9100', 'node7', 'node7.example.org']
    """
    names = set()
    for name in filter(None, (host.instance, host.exporter_instance, host.nodename)):
        address = address_of(name).strip("[]")
        short = address.partition(".")[0]
        names |= {name, address_of(name), address, address if short.isdecimal() else short}
    return {name.lower() for name in names}


def _listed(values: Collection[str]) -> str:
    more = len(values) - MOST_LISTED
    return ", ".join(sorted(values)[:MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
