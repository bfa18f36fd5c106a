"""`loadseer place`: which host would finish a job first?"""

import json
from collections.abc import Iterator, Sequence

import click

from loadseer.app.commands import options
from loadseer.hosts.placement.client import Candidate, ask, survey
from loadseer.hosts.placement.filters import NO_FORECASTS
from loadseer.hosts.placement.request import LABEL_PREFIX, JobRequest, as_duration
from loadseer.text.prose import format_span, printable, quantity
from loadseer.text.tables import aligned
from loadseer_common.errors import UserError

_NOTES = {
    "swapping": "avoid: it is swapping",
    "stale": "avoid: its data is stale",
    "unknown_cpus": "avoid: its CPU count is unknown",
    "no_memory": "avoid: it has too little memory",
    "down": "avoid: it is down",
    "warming_up": "little history yet",
}


@click.command()
@click.option(
    "--url",
    "urls",
    multiple=True,
    required=True,
    envvar="LOADSEER_URL",
    show_envvar=True,
    metavar="SIDECAR",
    help="Such as http://localhost:10461. Give one for each shard.",
)
@click.argument("more_urls", nargs=-1, metavar="")
@click.option(
    "--cpus", default="1", show_default=True, metavar="N", help="CPUs the job keeps busy."
)
@click.option(
    "--duration", required=True, metavar="DURATION", help="Its time on an idle host, such as 40m."
)
@click.option("--mem", "memory", metavar="SIZE", help="Memory that it needs, such as 64G.")
@click.option("--user", metavar="NAME", help="Count it in the CPU share of this user.")
@click.option(
    "--exclude", "excluded", multiple=True, metavar="HOST", help="Not these, such as node[1-4]."
)
@click.option("--label", "labels", multiple=True, metavar="NAME=VALUE", help="Only such hosts.")
@click.option("--reserve", is_flag=True, help="Count the job against the best host from now on.")
@click.option("--best", is_flag=True, help="Print only the best host's instance.")
@options.as_json
def place(
    urls: tuple[str, ...],
    more_urls: tuple[str, ...],
    cpus: str,
    duration: str,
    memory: str | None,
    user: str | None,
    excluded: tuple[str, ...],
    labels: tuple[str, ...],
    reserve: bool,
    best: bool,
    as_json: bool,
) -> None:
    """Rank hosts by when they would finish a job."""
    if best and as_json:
        raise UserError("--best and --json each choose the output; give one of them")
    query = {"cpus": cpus, "duration": as_duration(duration), **_label_parameters(labels)}
    optional = {"memory": memory, "user": user or None, "exclude": ",".join(excluded) or None}
    query |= {name: value for name, value in optional.items() if value is not None}
    job = JobRequest.from_query(query)
    found = survey(_each_url(urls + more_urls), query)
    failures = [f"{printable(url)} did not answer: {why}" for url, why in found.unanswered.items()]
    if not found.answers:
        raise UserError("\n".join(failures))
    for failure in failures:
        click.echo(f"Warning: {failure}. Its hosts are left out.", err=True)

    hosts, reservation = found.hosts, None
    hints = list(map(printable, found.hints))
    if not hosts:
        of_labels = [hint for hint in hints if hint.startswith("no host has")]
        raise UserError("\n".join(of_labels) or _why_no_host(labels, job.excluded))
    for hint in hints:
        click.echo(f"Warning: {hint}.", err=True)
    if (best or reserve) and hosts[0].reason:
        raise UserError(f"no host is fit; the best, {_name(hosts[0])}, is one to {_note(hosts[0])}")
    if reserve:
        # The sidecar chooses anew, as other callers may have reserved in the meantime.
        url = found.url_of(hosts[0])
        if overruled := found.overruled_at(url):
            query["exclude"] = ",".join([*job.excluded, *overruled])
        answer = found.answers[url] = ask(url, query, "POST")
        chosen, reservation = answer.hosts[0], answer.reservation
        hosts = [chosen, *(host for host in found.hosts if host.labels != chosen.labels)]

    if best:
        click.echo(printable(hosts[0].instance))
    elif as_json:
        report = {
            "cpus": job.cpus,
            "duration_seconds": job.seconds,
            "memory_bytes": job.memory or None,
            "user": job.user or None,
            "hints": hints,
            "hosts": [host.model_dump() for host in hosts],
            "reservation": reservation,
            "unanswered": found.unanswered,
        }
        click.echo(json.dumps(report, indent=2))
    else:
        for line in aligned(list(_rows(hosts, reserve))).splitlines():
            click.echo(line.rstrip())


def _each_url(given: Sequence[str]) -> list[str]:
    """A comma may be part of a password.

    >>> _each_url(["a:10461,b:10461,", "http://me:x,y@c:10461"])
    ['a:10461', 'b:10461', 'http://me:x,y@c:10461']
    """
    urls = [url for text in given for url in ([text] if "@" in text else text.split(",")) if url]
    if not urls:
        raise UserError("--url is empty; give a sidecar, such as http://localhost:10461")
    return urls


def _why_no_host(labels: Sequence[str], excluded: Sequence[str]) -> str:
    if labels:
        but = " that is not excluded" if excluded else ""
        return f"no host{but} has {printable(' and '.join(labels))}"
    return "no host is left after --exclude" if excluded else NO_FORECASTS


def _label_parameters(labels: Sequence[str]) -> dict[str, str]:
    parameters: dict[str, str] = {}
    for label in labels:
        name, equals, value = label.partition("=")
        if not name or not equals:
            raise UserError(
                f"--label {printable(label)}: write it as NAME=VALUE, such as team=data"
            )
        if parameters.setdefault(LABEL_PREFIX + name, value) != value:
            raise UserError(
                f"--label {printable(label)}: a host has one value for it; give only one"
            )
    return parameters


def _rows(hosts: Sequence[Candidate], first_is_reserved: bool) -> Iterator[list[str]]:
    yield ["host", "would take", "pessimistic", "spare CPUs", "spare memory", "data age", ""]
    for host in hosts:
        times = (host.seconds, host.pessimistic_seconds)
        memory = host.spare_memory_bytes
        is_reserved = first_is_reserved and host is hosts[0]
        yield [
            _name(host),
            *("?" if seconds is None else format_span(seconds) for seconds in times),
            "?" if host.spare_cpus is None else f"{host.spare_cpus:.1f}",
            "?" if memory is None else quantity(max(memory, 0), "bytes"),
            format_span(host.age_seconds),
            "reserved" if is_reserved else _note(host),
        ]


def _note(host: Candidate) -> str:
    if host.reason == "no_memory" and host.spare_memory_bytes is None:
        return "avoid: its memory is not measured"
    later = f"avoid: {printable(host.reason)}" if host.reason else ""  # from a newer sidecar
    return _NOTES.get(host.reason or host.state, later)


def _name(host: Candidate) -> str:
    identity = [value for label, value in host.labels.items() if label.startswith("host_")]
    name = f"{host.instance} ({', '.join(identity)})" if identity else host.instance
    return printable(name)
