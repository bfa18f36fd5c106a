"""A small HTTP server that maps paths to functions."""

import asyncio
import errno
import logging
import re
import socket
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl

from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

from loadseer_common.errors import UserError
from loadseer_common.web_body import SharedBody
from loadseer_common.web_connections import BoundedServer
from loadseer_common.web_guard import Guard
from loadseer_common.web_workers import Workers

METRICS_CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
MAX_WAITING_LOGINS = 64
SMALLEST_GZIP_BYTES = 1024
UPKEEP_SECONDS = 2.0
WORKERS_PER_ROUTE = 4

_PLAIN_TEXT = "text/plain; charset=utf-8"
_PASSWORDS = "passwords"  # the worker that checks them
_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\[\]]+)\]|(?P<host>[^:\[\]]*)):(?P<port>[0-9]{1,5})")
_BIND_CURES: Mapping[int | None, str] = {
    errno.EADDRINUSE: "stop the program that holds the port, or choose another",
    errno.EACCES: "choose a port above 1023",
}

log = logging.getLogger(__name__)


class _Query(dict[str, str]):
    def __init__(self, text: str) -> None:
        self.pairs = parse_qsl(text, keep_blank_values=True)
        super().__init__(self.pairs)


def pairs_of(query: Mapping[str, str]) -> list[tuple[str, str]]:
    """With each value of a parameter that is repeated, where the mapping has only the last."""
    return query.pairs if isinstance(query, _Query) else list(query.items())


@dataclass(frozen=True)
class Request:
    path: str
    query: Mapping[str, str]


@dataclass(frozen=True)
class Response:
    body: bytes
    content_type: str
    status: int = 200
    start: SharedBody = field(default_factory=SharedBody)  # sent before `body`


Route = Callable[[Request], Response]


def plain_text(line: str, status: int = 200) -> Response:
    return Response(f"{line}\n".encode(), _PLAIN_TEXT, status)


class WebServer:
    """Serves `routes` on a thread of its own, from entry to exit.

    A route's key is its path, or "POST " and its path. A posted form counts as part of the query.
    If the thread fails, `stop` is set and the exit raises, so that no process runs on unheard.
    """

    url: str  # known once bound, as the port may be 0

    def __init__(
        self,
        address: str,
        routes: Mapping[str, Route],
        config_path: Path | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        self._guard = Guard(config_path)
        self._address = address
        self._routes = routes
        self._stop = stop or threading.Event()
        self._exited: Future[None] = Future()
        self._failed = False

    def __enter__(self) -> Self:
        listeners = _bind(self._address)
        self.url = _url_of(listeners[0], "https" if self._guard.config.tls else "http")
        self._thread = threading.Thread(target=self._run, args=[listeners], name="web", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._exited.set_result(None)
        self._thread.join()
        if self._failed:
            raise UserError("the web server has failed, as the log shows; start it again")

    def _run(self, listeners: list[socket.socket]) -> None:
        try:
            asyncio.run(self._serve(listeners))
        except BaseException:
            self._failed = True
            self._stop.set()
            log.exception("the web server has failed")

    async def _serve(self, listeners: list[socket.socket]) -> None:
        # With workers of its own, a slow route cannot starve another.
        workers = {path: Workers(WORKERS_PER_ROUTE) for path in self._routes}
        workers[_PASSWORDS] = Workers(1, MAX_WAITING_LOGINS)  # so guesses take one CPU at most
        application = Application(
            default_handler_class=_Handler,
            default_handler_args={"routes": self._routes, "workers": workers, "guard": self._guard},
            log_function=lambda _: None,
        )
        server = BoundedServer(application, ssl_options=self._guard.config.tls)
        server.add_sockets(listeners)
        exited = asyncio.wrap_future(self._exited)
        while not exited.done():
            await asyncio.wait([exited], timeout=UPKEEP_SECONDS)
            server.close_slow_readers()
            await asyncio.to_thread(self._guard.reload)
            server.ssl_options = self._guard.config.tls
        server.stop()
        await server.close_all_connections()
        for pool in workers.values():
            pool.close()


@dataclass(frozen=True)
class _Encoded:
    response: Response
    parts: list[bytes]
    is_gzip: bool = False


def _encoded(response: Response, may_gzip: bool = False) -> _Encoded:
    if may_gzip and response.start.size + len(response.body) >= SMALLEST_GZIP_BYTES:
        return _Encoded(response, response.start.gzip_with(response.body), is_gzip=True)
    return _Encoded(response, response.start.plain_with(response.body))


def _plain(status: int, message: str) -> _Encoded:
    return _encoded(plain_text(message, status))


class _Handler(RequestHandler):
    def initialize(
        self, routes: Mapping[str, Route], workers: Mapping[str, Workers], guard: Guard
    ) -> None:
        self._routes = routes
        self._workers = workers
        self._guard = guard
        self._task: asyncio.Task[Any] | None = None

    async def get(self) -> None:
        await self._respond(self.request.path, self.request.query)

    async def post(self) -> None:
        key = f"POST {self.request.path}"
        if key not in self._routes:
            raise HTTPError(405)
        form = self.request.body.decode(errors="replace")
        await self._respond(key, f"{self.request.query}&{form}")

    head = get

    def on_connection_close(self) -> None:
        if self._task:
            self._task.cancel()

    async def _respond(self, key: str, parameters: str) -> None:
        connection: Any = self.request.connection
        if connection.stream.closed():
            return
        self._task = asyncio.current_task()
        request = Request(self.request.path, _Query(parameters))
        try:
            answer = await self._refusal() or await self._answer(key, request)
        except asyncio.CancelledError:
            return  # the client has left, or the server is stopping
        self._send_headers(answer)
        if self.request.method != "HEAD":
            for part in answer.parts:
                connection.write(part)  # `self.write` would copy it

    def _send_headers(self, answer: _Encoded) -> None:
        self.set_status(answer.response.status)
        self.set_header("Content-Type", answer.response.content_type)
        self.set_header("Content-Length", sum(map(len, answer.parts)))
        self.set_header("Vary", "Accept-Encoding")
        if answer.is_gzip:
            self.set_header("Content-Encoding", "gzip")
        self.set_header("X-Content-Type-Options", "nosniff")
        for name, value in self._guard.config.headers.items():
            self.set_header(name, value)
        self.flush()

    async def _refusal(self) -> _Encoded | None:
        guard, authorization = self._guard, self.request.headers.get("Authorization", "")
        if guard.config.allowed_sans is not None:
            certificate: Any = self.request.get_ssl_certificate()
            if not guard.allows_certificate(certificate):
                return _plain(403, "This client certificate is not allowed.")
        if guard.already_accepted(authorization):
            return None
        if guard.is_login(authorization):
            try:
                if await self._workers[_PASSWORDS].run(lambda: guard.accepts(authorization)):
                    return None
            except TimeoutError:
                return _plain(503, "Too many passwords wait to be checked. Try again.")
        self.set_header("WWW-Authenticate", 'Basic realm="loadseer"')
        return _plain(401, "A user name and password are needed.")

    async def _answer(self, key: str, request: Request) -> _Encoded:
        if key not in self._routes:
            return _plain(404, "Not found. Start at /")
        route = self._routes[key]
        may_gzip = "gzip" in self.request.headers.get("Accept-Encoding", "")
        try:
            return await self._workers[key].run(lambda: _encoded(route(request), may_gzip))
        except Exception:
            log.exception("%s failed", request.path)
            return _plain(500, "Internal error. The server's log has the cause.")


def _bind(address: str) -> list[socket.socket]:
    found = _ADDRESS.fullmatch(address)
    if not found or int(found["port"]) > 65535:
        raise UserError(
            f"cannot listen on {address!r}: write --web.listen-address as HOST:PORT, "
            "such as :9000, 127.0.0.1:9000 or [::1]:9000"
        )
    try:
        return bind_sockets(int(found["port"]), found["ipv6"] or found["host"])
    except OSError as error:
        problem = error.strerror
        cure = _BIND_CURES.get(error.errno, "give one of this machine's addresses")
    except UnicodeError:
        problem, cure = "not a host name", "give one of this machine's addresses"
    raise UserError(f"cannot listen on {address}: {problem}; {cure} with --web.listen-address")


def _url_of(listener: socket.socket, scheme: str) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
