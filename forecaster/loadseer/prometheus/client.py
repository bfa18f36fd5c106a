"""The HTTP API: requests, their answers as arrays, and failures in words."""

import math
import re
import time
from collections.abc import Mapping
from typing import Any

import requests
import urllib3

from loadseer.prometheus.connection import Connection
from loadseer.prometheus.credentials import Credentials, without_password
from loadseer.prometheus.decoding import Labels, Result, decode, labels_of, packed
from loadseer.prometheus.exchange import BoundedSession, OversizeError, root_cause
from loadseer.prometheus.refusals import Refusal, refusal_in
from loadseer_common import __version__
from loadseer_common.errors import UserError

MAX_ANSWER_BYTES = 2**28
LONGEST_WAIT_SECONDS = 300  # whatever Retry-After says
SHORTEST_LISTING_SECONDS = 3600  # a list of series is not asked for in smaller parts
OMIT_SECONDS = 3600  # until a refused parameter is tried again, as the back end may be replaced

_ERROR_TYPES = (
    "bad_data", "canceled", "execution", "internal", "not_found", "timeout", "unavailable",
)  # fmt: skip
_WITHHELD = "not shown, as it could repeat our credentials"
_WHOLE_ANSWERS_ONLY = {"partial_response": "false", "deny_partial_response": "1"}
# Without these, an answer that is not whole still says so.
_DISPENSABLE = {*_WHOLE_ANSWERS_ONLY, "nocache", "timeout"}


class PrometheusError(UserError):
    """The server gave no usable answer."""


class TooBigError(PrometheusError):
    """The same question about less time, or fewer hosts, may be answered."""


class NotThereError(PrometheusError):
    """Nothing answers at the URL, or something else does."""


class QueryError(PrometheusError):
    """The server is well, but the query is not."""


class Client:
    def __init__(self, connection: Connection) -> None:
        if connection.url is None:
            raise UserError("say where Prometheus is, such as --prometheus http://localhost:9090")
        self.url = without_password(connection.url)
        self.partial_answers = 0
        self.last_warning = ""  # that came with a partial answer, if it may be shown
        self._credentials = Credentials(connection)
        self._has_answered = False
        self._omitted: dict[str, float] = {}  # parameters, and until when
        self._asked_to_wait: tuple[float, str] = (0, "")  # until when, and with what words
        self._timeout = connection.timeout
        self._session = BoundedSession(connection.tls_config)
        # Compressing costs Prometheus six times as much as answering.
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.headers["User-Agent"] = f"loadseer/{__version__}"

    def instant(self, query: str, at: float) -> list[Result]:
        """Each result has a value."""
        results = self._results("query", {"query": query, "time": at})
        return [result for result in results if len(result.values)]

    def evaluate(self, query: str, at: float) -> tuple[str, list[Result]]:
        """For a query that a user wrote: its type, with the results of a vector or a scalar."""
        data = self._query("query", {"query": query, "time": at})
        kind = data.get("resultType")
        if kind in ("matrix", "string"):
            return kind, []
        if kind != "scalar":
            return "vector", [result for result in self._series_in(data) if len(result.values)]
        try:
            return kind, [packed({"metric": {}, "value": data["result"]})]
        except (KeyError, TypeError, ValueError):
            raise self._not_prometheus() from None

    def over(self, query: str, times: range) -> list[Result]:
        form = {"query": query, "start": times[0], "end": times[-1], "step": times.step}
        if times[0] % times.step:  # VictoriaMetrics would move them to where it can cache them
            form["nocache"] = 1
        return self._results("query_range", form)

    def series(self, selector: str, start: float, end: float) -> list[Labels]:
        """The label sets that the index has for a stretch of time, and maybe some more."""
        try:
            found = self._ask("series", {"match[]": selector, "start": start, "end": end})
        except TooBigError:
            if end - start <= SHORTEST_LISTING_SECONDS:
                raise
            middle = (start + end) // 2
            both = self.series(selector, middle, end) + self.series(selector, start, middle)
            return list({frozenset(labels.items()): labels for labels in both}.values())
        try:
            return [labels_of(labels) for labels in found]
        except (AttributeError, TypeError):
            raise self._not_prometheus() from None

    def status(self, path: str) -> Any:
        """Such as `rules`. Back ends other than Prometheus may lack these."""
        return self._ask(path, {})

    def _results(self, path: str, form: Mapping[str, Any]) -> list[Result]:
        return self._series_in(self._query(path, form))

    def _query(self, path: str, form: Mapping[str, Any]) -> Mapping[str, Any]:
        # The server should give up first, so that it stops working and says why.
        data = self._ask(path, {**form, "timeout": f"{self._timeout * 900}ms"})
        return data if isinstance(data, dict) else {}

    def _series_in(self, data: Mapping[str, Any]) -> list[Result]:
        results = data.get("result")
        if not isinstance(results, list) or not all(isinstance(one, Result) for one in results):
            raise self._not_prometheus()
        return results

    def _ask(self, path: str, form: Mapping[str, Any]) -> Any:
        if time.monotonic() < self._asked_to_wait[0]:
            raise PrometheusError(self._asked_to_wait[1])
        now, whole = time.monotonic(), {**form, **_WHOLE_ANSWERS_ONLY} if form else {}
        sent = {k: v for k, v in whole.items() if self._omitted.get(k, -math.inf) <= now}
        response, body = self._send_as_us(path, sent)
        try:
            answer = decode(body)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
            answer = None
        status = response.status_code
        if status != 200 or not isinstance(answer, dict) or answer.get("status") != "success":
            refusal = refusal_in(status, answer, body)
            if refusal and (unknown := refusal.unknown_parameters & _DISPENSABLE & sent.keys()):
                self._omitted |= dict.fromkeys(unknown, now + OMIT_SECONDS)
                return self._ask(path, form)
            error = self._error(response, refusal, form.get("query") or form.get("match[]", path))
            self._asked_to_wait = time.monotonic() + _retry_after(response), str(error)
            raise error
        self._has_answered = True
        warnings = answer.get("warnings") or []
        if not isinstance(warnings, list) or not all(isinstance(one, str) for one in warnings):
            raise self._not_prometheus()
        warnings = [one for one in warnings if "PromQL" not in one]
        self.partial_answers += bool(warnings or answer.get("isPartial"))
        if warnings and not self._credentials.are_secret:
            self.last_warning = without_password(warnings[0])[:300]
        return answer.get("data")

    def _send_as_us(
        self, path: str, form: Mapping[str, Any]
    ) -> tuple[requests.Response, bytearray]:
        headers = self._headers()
        response, body = self._send(path, form, headers)
        if response.status_code == 401 and self._credentials.renew_after_refusal(headers):
            return self._send(path, form, self._headers())
        return response, body

    def _headers(self) -> dict[str, str]:
        try:
            return self._credentials.headers()
        except UserError as error:  # such as a token file that has gone
            raise PrometheusError(error) from None

    def _send(
        self, path: str, form: Mapping[str, Any], headers: Mapping[str, str]
    ) -> tuple[requests.Response, bytearray]:
        def sign(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.update(headers)
            return request

        try:
            return self._session.exchange(
                "POST" if form else "GET",
                f"{self.url}/api/v1/{path}",
                self._timeout,
                MAX_ANSWER_BYTES,
                auth=sign,  # plain headers would lose to a login in ~/.netrc
                data=form or None,
            )
        except OversizeError:
            raise TooBigError(f"{self.url} sent over {MAX_ANSWER_BYTES >> 20} MiB") from None
        except requests.Timeout:
            raise PrometheusError(
                f"Prometheus at {self.url} did not answer within {self._timeout} s; "
                "check its load, or raise prometheus.timeout"
            ) from None
        except requests.exceptions.SSLError as error:
            raise PrometheusError(
                f"cannot trust {self.url}, or be trusted by it: {root_cause(error)}; "
                "check the scheme, and prometheus.tls_config in the config"
            ) from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise NotThereError(
                f"cannot reach Prometheus at {self.url}: {root_cause(error)}; "
                "check the URL, and that it is running"
            ) from None
        except ValueError:  # such as a chunk of negative length
            raise self._not_prometheus() from None

    def _error(
        self, response: requests.Response, refusal: Refusal | None, query: str
    ) -> PrometheusError:
        status = response.status_code
        said = f"Prometheus at {self.url} answered {status}"
        if response.is_redirect:
            target = response.headers["Location"].partition("?")[0].partition("/api/v1/")[0]
            shown = repr(without_password(target)[:300])
            if self._credentials.are_secret:
                shown = f"an address that is {_WITHHELD} (`curl -I` shows it)"
            return NotThereError(f"{said}, a redirect to {shown}; give the final URL")
        if status in (401, 403):
            return PrometheusError(
                f"{said}; check the credentials under `prometheus` in the config"
            )
        if refusal is None:
            if status == 413:
                return TooBigError(f"{said}: the request is too large")
            if status == 429 or status >= 500:
                return PrometheusError(f"{said}; it may be starting, stopping or overloaded")
            return self._not_prometheus()
        kind, problem = refusal.kind, refusal.cause[:300]
        too_big = refusal.is_of_size or status == 413
        if refusal.is_plain and not (too_big or self._has_answered or "parse error" in problem):
            return self._not_prometheus()
        # Without its list of hosts, the same fault reads the same each time.
        query = re.sub(r',?instance=~"(?:[^"\\]|\\.)*"', "", query)
        if self._credentials.are_secret:
            cause = (
                "too much was asked" if too_big else kind if kind in _ERROR_TYPES else "an error"
            )
            said += f" ({cause}) to {query}; its text is {_WITHHELD}: run the query there to see it"
        else:
            said += f": {without_password(problem)!r}, to {query}"
        if too_big:
            return TooBigError(said)
        return (QueryError if status in (400, 422) else PrometheusError)(said)

    def _not_prometheus(self) -> PrometheusError:
        return NotThereError(
            f"{self.url}/api/v1/ does not answer as Prometheus does; give the server's base URL, "
            "with its path prefix if it has one, such as http://localhost:9090"
        )


def _retry_after(response: requests.Response) -> float:
    try:
        seconds = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0
    return min(seconds, LONGEST_WAIT_SECONDS)
