"""The HTTP API: requests, their answers as arrays, and failures in words."""

import re
import time
from collections.abc import Mapping
from typing import Any

import requests
import urllib3

from loadseer.prometheus.connection import Connection
from loadseer.prometheus.credentials import Credentials, without_password
from loadseer.prometheus.decoding import Labels, Result, decode, labels_of, packed
from loadseer.prometheus.exchange import BoundedSession, OversizeError
from loadseer_common import __version__
from loadseer_common.errors import UserError

MAX_ANSWER_BYTES = 2**28
LONGEST_WAIT_SECONDS = 300  # whatever Retry-After says

# Back ends word their limits in many ways, and give them the status of any bad query.
_LIMIT_WORDS = re.compile(r"exceed|too (many|large|long|big)|limit|maximum", re.IGNORECASE)
_ERROR_TYPES = (
    "bad_data", "canceled", "execution", "internal", "not_found", "timeout", "unavailable",
)  # fmt: skip
_WITHHELD = "not shown, as it could repeat our credentials"
_WHOLE_ANSWERS_ONLY = {"partial_response": "false", "deny_partial_response": "1"}


class PrometheusError(UserError):
    """The server gave no usable answer."""


class TooBigError(PrometheusError):
    """The same question about less time, or fewer hosts, may be answered."""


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
        self._tls = connection.tls_config
        if self._tls.insecure_skip_verify:  # the user asked for it, once
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._asked_to_wait: tuple[float, str] = (0, "")  # until when, and with what words
        self._timeout = connection.timeout
        self._session = BoundedSession()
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
        found = self._ask("series", {"match[]": selector, "start": start, "end": end})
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
        try:
            response, body = self._send(path, form)
        except UserError as error:  # such as a token file that has gone
            raise (
                error if isinstance(error, PrometheusError) else PrometheusError(error)
            ) from None
        try:
            answer = decode(body)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
            answer = None
        if not isinstance(answer, dict) or answer.get("status") not in ("success", "error"):
            answer = None
        if not answer or answer["status"] != "success" or response.status_code != 200:
            refusal = self._refusal(
                response, answer, form.get("query") or form.get("match[]", path)
            )
            self._asked_to_wait = time.monotonic() + _retry_after(response), str(refusal)
            raise refusal
        warnings = answer.get("warnings") or []
        if not isinstance(warnings, list) or not all(isinstance(one, str) for one in warnings):
            raise self._not_prometheus()
        warnings = [one for one in warnings if "PromQL" not in one]
        self.partial_answers += bool(warnings or answer.get("isPartial"))
        if warnings and not self._credentials.are_secret:
            self.last_warning = without_password(warnings[0])[:300]
        return answer.get("data")

    def _send(self, path: str, form: Mapping[str, Any]) -> tuple[requests.Response, bytearray]:
        tls = self._tls
        try:
            return self._session.exchange(
                "POST" if form else "GET",
                f"{self.url}/api/v1/{path}",
                self._timeout,
                MAX_ANSWER_BYTES,
                auth=self._credentials,
                verify=not tls.insecure_skip_verify and (str(tls.ca_file) if tls.ca_file else True),
                cert=(str(tls.cert_file), str(tls.key_file)) if tls.cert_file else None,
                data={**form, **_WHOLE_ANSWERS_ONLY} if form else None,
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
                f"cannot trust {self.url}, or be trusted by it: {_root_cause(error)}; "
                "check the scheme, and prometheus.tls_config in the config"
            ) from None
        except (OSError, urllib3.exceptions.HTTPError) as error:
            raise PrometheusError(
                f"cannot reach Prometheus at {self.url}: {_root_cause(error)}; "
                "check the URL, and that it is running"
            ) from None
        except ValueError:  # such as a chunk of negative length
            raise self._not_prometheus() from None

    def _refusal(
        self, response: requests.Response, answer: Mapping[str, Any] | None, query: str
    ) -> PrometheusError:
        status = response.status_code
        said = f"Prometheus at {self.url} answered {status}"
        if response.is_redirect:
            target = response.headers["Location"].partition("?")[0].partition("/api/v1/")[0]
            shown = repr(without_password(target)[:300])
            if self._credentials.are_secret:
                shown = f"an address that is {_WITHHELD} (`curl -I` shows it)"
            return PrometheusError(f"{said}, a redirect to {shown}; give the final URL")
        if status in (401, 403):
            return PrometheusError(
                f"{said}; check the credentials under `prometheus` in the config"
            )
        if answer is None:
            if status == 413:
                return TooBigError(f"{said}: the request is too large")
            if status == 429 or status >= 500:
                return PrometheusError(f"{said}; it may be starting, stopping or overloaded")
            return self._not_prometheus()
        kind, problem = answer.get("errorType"), answer.get("error")
        problem = problem[:300] if isinstance(problem, str) else ""
        too_big = kind == "timeout" or (status in (400, 413, 422) and _LIMIT_WORDS.search(problem))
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
        return PrometheusError(
            f"{self.url}/api/v1/ does not answer as Prometheus does; give the server's base URL, "
            "with its path prefix if it has one, such as http://localhost:9090"
        )


def _retry_after(response: requests.Response) -> float:
    try:
        seconds = urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        return 0
    return min(seconds, LONGEST_WAIT_SECONDS)


def _root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, urllib3.exceptions.SSLError):  # its own words; others may quote the server
        return str(error)
    return getattr(error, "strerror", None) or type(error).__name__
