"""Tokens from a token server, on their way to a real Prometheus."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote_plus

import pytest

from loadseer.prometheus import oauth2
from loadseer.prometheus.client import Client, PrometheusError
from loadseer.prometheus.connection import Connection
from tests.integration.relay import relay
from tests.prometheus import prometheus

SECRET = "hunter2 +:/é"


class TokenServer(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.granted = []  # the form of each request that got a token
        self.reads_header = True
        self.secret = SECRET
        self.spoiled = None


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        login = [form.get("client_id"), form.get("client_secret")]
        if server.reads_header:
            basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
            login = [unquote_plus(part) for part in basic.decode().split(":")]
        status, answer = 401, {"error": "invalid_client", "error_description": f"not {login}"}
        if server.spoiled:
            status, answer = server.spoiled
        elif login == ["loadseer", server.secret]:
            server.granted.append(form)
            status, answer = 200, {"access_token": f"t{len(server.granted)}", "expires_in": "600"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with prometheus(tmp_path_factory.mktemp("oauth2")) as server:
        yield server


@pytest.fixture
def between(server):
    with relay(server.url) as between:
        yield between


@pytest.fixture
def tokens():
    with TokenServer() as tokens:
        threading.Thread(target=tokens.serve_forever, args=[0.01], daemon=True).start()
        yield tokens
        tokens.shutdown()


@pytest.fixture
def ask(between, tokens, tmp_path, monkeypatch):
    """With a new client, so many seconds after the start. Gives the token that was accepted."""
    (tmp_path / "secret").write_text(SECRET + "\n", encoding="utf-8")
    settings = {
        "client_id": "loadseer",
        "client_secret_file": tmp_path / "secret",
        "token_url": f"http://127.0.0.1:{tokens.server_port}/token",
        "scopes": ["read", "list"],
        "endpoint_params": {"audience": "metrics"},
    }
    start = time.time()

    def ask(after=0):
        monkeypatch.setattr(oauth2, "time", SimpleNamespace(time=lambda: start + after))
        (result,) = Client(Connection(url=between.url, oauth2=settings)).instant("vector(7)", 1)
        assert result.values[0] == 7
        return between.headers[-1]["Authorization"].removeprefix("Bearer ")

    return ask


@pytest.mark.parametrize("reads_header", [True, False])
def test_one_token_serves_all_clients_until_just_before_it_expires(ask, tokens, reads_header):
    tokens.reads_header = reads_header
    assert [ask(after) for after in (0, 1, 530, 550, 551)] == ["t1", "t1", "t1", "t2", "t2"]
    wanted = {"grant_type": "client_credentials", "scope": "read list", "audience": "metrics"}
    assert wanted.items() <= tokens.granted[0].items()


def test_a_rotated_secret_is_used_at_once(ask, tokens, tmp_path):
    ask()
    tokens.secret = "other"
    (tmp_path / "secret").write_text("other")
    assert ask() == "t2"


def test_a_revoked_token_is_replaced_without_a_failure(ask, between):
    ask()
    between.spoil = lambda *_: between.headers[-1]["Authorization"] == "Bearer t1" and (401, b"")
    assert ask(100) == "t2"


def test_a_server_that_takes_no_token_does_not_use_up_tokens(ask, between, tokens):
    between.spoil = lambda *_: (401, b"")
    for after in range(5):
        with pytest.raises(PrometheusError, match="check the credentials"):
            ask(after)
    assert len(tokens.granted) == 1


def test_the_token_outlasts_an_outage_of_its_server_until_it_expires(ask, tokens):
    ask()
    tokens.spoiled = 503, "down"
    assert ask(590) == "t1"
    with pytest.raises(PrometheusError, match=r"cannot get a token from 127\.0\.0\.1.*503"):
        ask(601)


@pytest.mark.parametrize(
    ("spoiled", "words"),
    [
        (None, "401 (invalid_client)"),
        ((400, {"error": SECRET}), "answered 400, without"),
        ((400, {"error": [SECRET]}), "answered 400, without"),
        ((200, {"access_token": "two\nlines"}), "answered 200, without"),
        ((200, [SECRET]), "answered 200, without"),
    ],
)
def test_a_failure_is_explained_without_the_secret(ask, tokens, between, spoiled, words):
    tokens.secret, tokens.spoiled = "other", spoiled
    with pytest.raises(PrometheusError, match=r"check prometheus\.oauth2") as caught:
        ask()
    assert (words in str(caught.value), "hunter2" in str(caught.value)) == (True, False)
    assert between.forms == []
