"""One HTTP request and its answer, within a size and a time.

The timeout of requests bounds only each pause, so a server that drips bytes could last for ever.
"""

import functools
import http.client
import io
import ssl
import threading
import time
from concurrent.futures import Future, wait
from contextvars import ContextVar
from typing import Any

import requests
import urllib3
from requests.adapters import HTTPAdapter

from loadseer.prometheus.connection import Tls

_USUAL_TLS = Tls()

_deadline: ContextVar[float] = ContextVar("deadline")  # monotonic, of this thread's request


class OversizeError(Exception):
    """The body is longer than its limit."""


class BoundedSession(requests.Session):
    def __init__(self, tls: Tls = _USUAL_TLS) -> None:
        super().__init__()
        for scheme in ("http://", "https://"):
            self.mount(scheme, _Adapter(tls.server_name))
        # Given with each request, or the environment's REQUESTS_CA_BUNDLE would overrule them.
        self._tls_options: dict[str, Any] = {
            "verify": not tls.insecure_skip_verify and (str(tls.ca_file) if tls.ca_file else True),
            "cert": (str(tls.cert_file), str(tls.key_file)) if tls.cert_file else None,
        }
        if tls.insecure_skip_verify:  # the user asked for it, once
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)

    def get_redirect_target(self, resp: requests.Response) -> None:
        """None is followed: it could lead our secrets elsewhere, or turn a POST into a GET."""

    def exchange(
        self, method: str, url: str, seconds: float, max_bytes: int, **options: Any
    ) -> tuple[requests.Response, bytearray]:
        """Raises `requests.Timeout` after `seconds`, whatever it is waiting for by then."""
        deadline = time.monotonic() + seconds
        options |= self._tls_options
        outcome: Future[tuple[requests.Response, bytearray]] = Future()

        def ask() -> None:
            _deadline.set(deadline)
            try:
                with self.request(method, url, timeout=seconds, stream=True, **options) as response:
                    body = _read(response, max_bytes)
                outcome.set_result((response, body))
            except urllib3.exceptions.ReadTimeoutError:
                outcome.set_exception(requests.Timeout())
            except Exception as error:
                outcome.set_exception(error)

        # Looking up a name cannot be interrupted, so a late request is left to end by itself.
        threading.Thread(target=ask, name="request", daemon=True).start()
        if not wait([outcome], seconds).done:
            raise requests.Timeout
        return outcome.result()


def root_cause(error: BaseException) -> str:
    while inner := error.__cause__ or error.__context__:
        error = inner
    if isinstance(error, urllib3.exceptions.SSLError):  # its own words; others may quote the server
        return str(error)
    return getattr(error, "strerror", None) or type(error).__name__


def _read(response: requests.Response, max_bytes: int) -> bytearray:
    body = bytearray()
    while chunk := response.raw.read1(2**20, decode_content=True):
        body += chunk
        if len(body) > max_bytes:
            raise OversizeError
    return body


class _Adapter(HTTPAdapter):
    def __init__(self, server_name: str) -> None:
        super().__init__()
        self._server_name = server_name

    @functools.cached_property
    def _usual_trust(self) -> ssl.SSLContext:
        """The system's authorities, a company's among them, and those that requests brings."""
        context = urllib3.util.create_urllib3_context()
        context.load_default_certs()
        context.load_verify_locations(requests.utils.DEFAULT_CA_BUNDLE_PATH)
        return context

    def build_connection_pool_key_attributes(
        self, request: requests.PreparedRequest, verify: Any, cert: Any = None
    ) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        options: dict[str, Any] = dict(pool)
        if host["scheme"] == "https":
            if verify is True:
                options["ssl_context"] = self._usual_trust
            if self._server_name:
                options["server_hostname"] = self._server_name
        return host, options

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.ConnectionCls = _with_deadline(type(pool).ConnectionCls)
        return pool


@functools.cache
def _with_deadline(connection: type) -> type:
    return type(connection.__name__, (connection,), {"response_class": _Answer})


class _Answer(http.client.HTTPResponse):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.fp = io.BufferedReader(_UntilDeadline(self.fp.detach()))


class _UntilDeadline(io.RawIOBase):
    def __init__(self, incoming: io.RawIOBase) -> None:
        self._incoming = incoming

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if time.monotonic() > _deadline.get():
            raise TimeoutError
        return self._incoming.readinto(buffer)

    def close(self) -> None:
        self._incoming.close()
        super().close()
