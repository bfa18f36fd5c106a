"""Asks sidecars where to run a job, and merges their answers."""

import math
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import requests
import urllib3
from pydantic import BaseModel, ConfigDict, ValidationError

from loadseer.hosts.placement.filters import NO_FORECASTS
from loadseer.hosts.placement.ranking import merit
from loadseer.hosts.placement.request import PATH
from loadseer.prometheus.exchange import BoundedSession, OversizeError
from loadseer.text.prose import printable
from loadseer_common.errors import UserError

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 2**26
OUTDATED_SECONDS = 120

# For a caller with a login, which the server's own words could repeat.
_REFUSALS = {
    403: "it forbids this; to reserve, start it with --web.enable-reservations",
    409: "nothing was reserved: no host is fit",
    429: "too many reservations are held; try again when some have expired",
}


class Candidate(BaseModel):
    """A host in an answer. Fields that are not named here are passed on."""

    model_config = ConfigDict(extra="allow")

    instance: str
    labels: dict[str, str]
    state: str
    reason: str | None
    seconds: float | None
    pessimistic_seconds: float | None
    spare_cpus: float | None
    age_seconds: float
    spare_memory_bytes: float | None = None

    @property
    def key(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.labels.items())

    def overrules(self, other: "Candidate") -> bool:
        """Replicas refresh at their own times, so one can know before another what is wrong."""
        is_current = self.age_seconds <= other.age_seconds + OUTDATED_SECONDS
        return self.reason in ("down", "no_memory") and not other.reason and is_current

    @property
    def merit(self) -> tuple[float, ...]:
        return merit(
            self.reason,
            self.seconds or math.inf,
            self.pessimistic_seconds or math.inf,
            self.spare_cpus or 0,
        )


class SidecarAnswer(BaseModel):
    hosts: list[Candidate]
    hints: list[str] = []
    reservation: dict[str, object] | None = None


class _Envelope(BaseModel):
    status: str
    data: SidecarAnswer | None = None
    error: str = ""


@dataclass
class Survey:
    answers: dict[str, SidecarAnswer] = field(default_factory=dict)  # by URL
    unanswered: dict[str, str] = field(default_factory=dict)  # why, by URL without its password

    @property
    def hosts(self) -> list[Candidate]:
        """The best first. A host that two replicas know is there once."""
        listed = (host for answer in self.answers.values() for host in answer.hosts)
        unique: dict[frozenset[tuple[str, str]], Candidate] = {}
        for host in sorted(listed, key=lambda host: host.merit):
            if host.overrules(unique.setdefault(host.key, host)):
                unique[host.key] = host
        return sorted(unique.values(), key=lambda host: host.merit)

    @property
    def hints(self) -> list[str]:
        """What one shard lacks, another may have. Each hint opens with what is lacking."""
        given = [answer.hints for answer in self.answers.values()]
        given = [some for some in given if some != [NO_FORECASTS]] or given
        common = set.intersection(*({hint.partition(";")[0] for hint in some} for some in given))
        return [hint for hint in dict.fromkeys(chain(*given)) if hint.partition(";")[0] in common]

    def overruled_at(self, url: str) -> list[str]:
        """The instances that this sidecar takes to be fit, and that another knows are not."""
        unfit = {host.key for host in self.hosts if host.reason}
        return [
            one.instance for one in self.answers[url].hosts if one.key in unfit and not one.reason
        ]

    def url_of(self, host: Candidate) -> str:
        return next(url for url, answer in self.answers.items() if host in answer.hosts)


def survey(urls: Sequence[str], query: Mapping[str, str]) -> Survey:
    with ThreadPoolExecutor(len(urls)) as pool:
        asked = {url: pool.submit(ask, url, query) for url in urls}
    found = Survey()
    for url, answer in asked.items():
        try:
            found.answers[url] = answer.result()
        except UserError as error:
            found.unanswered[re.sub(r"^(\w+://)?.*@", r"\1", url)] = str(error)
    return found


def ask(url: str, query: Mapping[str, str], method: str = "GET") -> SidecarAnswer:
    """Raises `UserError`, which never quotes the URL: that may hold a password."""
    base = url if "://" in url else f"http://{url}"
    try:
        with BoundedSession() as session:
            response, content = session.exchange(
                method, base.rstrip("/") + PATH, TIMEOUT_SECONDS, MAX_ANSWER_BYTES, params=query
            )
    except OversizeError:
        raise UserError(f"its answer is over {MAX_ANSWER_BYTES >> 20} MiB") from None
    except requests.Timeout:
        raise UserError(f"no answer within {TIMEOUT_SECONDS} s") from None
    except requests.exceptions.SSLError:
        raise UserError("TLS failed; name the CA's file in REQUESTS_CA_BUNDLE") from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError):
        raise UserError("cannot connect; check the URL, and that the sidecar runs") from None
    if response.status_code == 401:
        raise UserError("it wants a login; put one in the URL or in ~/.netrc")
    if response.is_redirect:
        raise UserError("it answers with a redirect; give the final URL")
    status = response.status_code
    with suppress(ValidationError):
        sent = _Envelope.model_validate_json(content)  # it refuses deep nesting
        if sent.status == "error" and "Authorization" in response.request.headers:
            raise UserError(_REFUSALS.get(status, f"it refused the request (HTTP {status})"))
        if sent.status == "error":
            raise UserError(printable(sent.error[:300]))
        if sent.data and (sent.data.hosts or method == "GET"):
            return sent.data
    raise UserError(
        f"its answer (HTTP {status}) is not a sidecar's; "
        "give the address of `loadseer serve`, such as http://localhost:10461"
    )
