"""Credentials on the way to Prometheus, and TLS on our own commands."""

import json
from urllib.parse import quote

import bcrypt
import pytest
import requests
import yaml

from loadseer.app.config_file import load_config
from loadseer.prometheus.client import Client, PrometheusError, TooBigError
from loadseer_common.errors import UserError
from tests.certificates import write_certificates
from tests.integration.commands import sidecar
from tests.integration.relay import relay
from tests.programs import eventually, free_address, running
from tests.prometheus import prometheus

SECRET = "hunter2"
WEB_CONFIG = {
    "tls_server_config": {
        "cert_file": "server.pem",
        "key_file": "server.key",
        "client_ca_file": "ca.pem",
        "client_auth_type": "RequireAndVerifyClientCert",
    },
    "basic_auth_users": {"ada": bcrypt.hashpw(SECRET.encode(), bcrypt.gensalt(4)).decode()},
}
TLS = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
LOGIN = {"username": "ada", "password_file": "secret"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("security")
    write_certificates(folder)
    (folder / "web.yml").write_text(yaml.safe_dump(WEB_CONFIG))
    (folder / "secret").write_text(SECRET + "\n")
    return folder


def get(folder, url, **options):
    certificate = (folder / "client.pem", folder / "client.key")
    return requests.get(url, verify=str(folder / "ca.pem"), cert=certificate, timeout=60, **options)


@pytest.fixture(scope="module")
def guarded(folder):
    address = free_address()
    (folder / "empty.yml").touch()
    flags = [f"--config.file={folder}/empty.yml", f"--storage.tsdb.path={folder}/guarded"]
    flags += [f"--web.config.file={folder}/web.yml", f"--web.listen-address={address}"]
    with running("prometheus", *flags, "--log.level=error"):
        eventually(lambda: get(folder, f"https://{address}/-/ready", auth=("ada", SECRET)).ok)
        yield f"https://{address}"


@pytest.fixture(scope="module")
def open_server(folder):
    with prometheus(folder) as server:
        yield server


@pytest.fixture
def between(open_server):
    with relay(open_server.url) as between:
        yield between


def write_config(folder, **connection):
    (folder / "c.yml").write_text(yaml.safe_dump({"prometheus": connection}))
    return folder / "c.yml"


def client(folder, **connection):
    return Client(load_config(write_config(folder, **connection)).prometheus)


def ask(asker):
    return asker.instant("vector(7)", 1)[0].values[0]


def test_a_private_authority_a_client_certificate_and_a_password(folder, guarded):
    assert ask(client(folder, url=guarded, tls_config=TLS, basic_auth=LOGIN)) == 7
    assert ask(client(folder, url=guarded.replace("//", f"//ada:{SECRET}@"), tls_config=TLS)) == 7


@pytest.mark.parametrize(
    ("tls", "login", "message"),
    [
        ({**TLS, "ca_file": None}, LOGIN, "cannot trust .*certificate verify failed"),
        ({"ca_file": "ca.pem"}, LOGIN, "cannot (trust|reach)"),
        (TLS, {"username": "ada", "password": "wrong"}, "check the credentials"),
    ],
)
def test_each_of_the_three_is_needed(folder, guarded, tls, login, message):
    with pytest.raises(PrometheusError, match=message):
        ask(client(folder, url=guarded, tls_config=tls, basic_auth=login))


def test_verification_can_be_switched_off(folder, guarded):
    tls = {**TLS, "ca_file": None, "insecure_skip_verify": True}
    assert ask(client(folder, url=guarded, tls_config=tls, basic_auth=LOGIN)) == 7


def test_an_authority_in_the_systems_store_is_trusted_unless_another_is_named(
    folder, guarded, tmp_path, monkeypatch
):
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    tls = {**TLS, "ca_file": None}
    with pytest.raises(PrometheusError, match="certificate verify failed"):
        ask(client(folder, url=guarded, tls_config=tls, basic_auth=LOGIN))
    monkeypatch.setenv(
        "SSL_CERT_FILE", str(folder / "ca.pem")
    )  # OpenSSL's store; requests has its own
    assert ask(client(folder, url=guarded, tls_config=tls, basic_auth=LOGIN)) == 7
    write_certificates(tmp_path)
    tls["ca_file"] = str(tmp_path / "ca.pem")
    with pytest.raises(PrometheusError, match="cannot trust"):
        ask(client(folder, url=guarded, tls_config=tls, basic_auth=LOGIN))


def test_the_certificate_is_held_against_server_name_instead_of_the_url(folder, guarded):
    def ask_as(url, **name):
        return ask(client(folder, url=url, tls_config=TLS | name, basic_auth=LOGIN))

    by_another_name = guarded.replace("127.0.0.1", "localhost")
    assert ask_as(by_another_name, server_name="127.0.0.1") == 7
    with pytest.raises(PrometheusError, match="not valid for 'localhost'"):
        ask_as(by_another_name)
    with pytest.raises(PrometheusError, match=r"not valid for 'metrics\.test'"):
        ask_as(guarded, server_name="metrics.test")


def test_a_token_may_rotate_and_extra_headers_are_sent(folder, between):
    token = folder / "token"
    token.write_text("first\n")
    asker = client(
        folder,
        url=between.url,
        authorization={"credentials_file": "token"},
        http_headers={"X-Scope-OrgID": {"values": ["team-a"]}},
    )
    ask(asker)
    token.write_text("second")
    ask(asker)
    sent = [(headers["Authorization"], headers["X-Scope-OrgID"]) for headers in between.headers]
    assert sent == [("Bearer first", "team-a"), ("Bearer second", "team-a")]
    token.unlink()
    with pytest.raises(PrometheusError, match=r"cannot read .*token"):
        ask(asker)


def test_a_redirect_is_not_followed(folder, between, open_server):
    with relay(open_server.url) as elsewhere:
        between.spoil = lambda *_: (307, b"")
        between.extra_headers = {"Location": f"{elsewhere.url}/api/v1/query"}
        with pytest.raises(PrometheusError, match=f"a redirect to '{elsewhere.url}'"):
            ask(client(folder, url=between.url))
    assert elsewhere.forms == []


TOKEN = f"{SECRET}/+="
ECHO = json.dumps({"status": "error", "errorType": TOKEN, "error": f"bad {quote(TOKEN)}"}).encode()


@pytest.mark.parametrize(
    ("status", "body", "headers", "words"),
    [
        (400, ECHO, {}, "answered 400 (an error)"),
        (302, b"", {"Location": f"/login/{quote(TOKEN, safe='')}"}, "give the final URL"),
        (503, b"", {"A": f"b\r\nno header, but {TOKEN}"}, "answered 503"),
    ],
    ids=["error", "redirect", "malformed header"],
)
def test_a_secret_that_the_server_repeats_reaches_no_log_page_or_metric(
    folder, between, status, body, headers, words
):
    between.spoil, between.extra_headers = lambda *_: (status, body), headers
    config = write_config(folder, url=between.url, bearer_token=TOKEN)
    with sidecar("serve", "--config", config) as serve:
        metrics = serve.scrape_with("loadseer_prometheus_up").text
        page, log = serve.get("/").text, serve.log
    assert all(words in text for text in (page, log))
    assert not any(SECRET in text for text in (page, log, metrics))


@pytest.mark.parametrize(
    ("user", "settings", "is_shown"),
    [
        ("", {}, True),
        ("", {"http_headers": {"X-Scope-OrgID": {"values": ["team-a"]}}}, True),
        ("ada:x@", {}, False),
        ("", {"basic_auth": LOGIN}, False),
        ("", {"authorization": {"credentials": SECRET}}, False),
        ("", {"bearer_token_file": "secret"}, False),
        ("", {"http_headers": {"X-Key": {"secrets": [SECRET]}}}, False),
        ("", {"http_headers": {"X-Key": {"files": ["secret"]}}}, False),
    ],
)
def test_the_text_of_an_error_is_shown_unless_a_secret_was_sent(
    folder, open_server, user, settings, is_shown
):
    asker = client(folder, url=open_server.url.replace("//", f"//{user}"), **settings)
    with pytest.raises(PrometheusError, match=r"400.* to sum\(") as caught:
        asker.instant("sum(", 1)
    assert ("parse error" in str(caught.value)) == is_shown
    assert ("bad_data" in str(caught.value)) != is_shown
    with pytest.raises(TooBigError):
        asker.over("up", range(1, 20_000))


def test_the_text_of_an_error_cannot_forge_a_line(folder, between):
    error = {"status": "error", "error": "bad\nERROR forged\x1b[2J"}
    between.spoil = lambda *_: (400, json.dumps(error).encode())
    with pytest.raises(PrometheusError, match="forged") as caught:
        ask(client(folder, url=between.url))
    assert str(caught.value).isprintable()


def test_a_huge_secret_file_is_refused(folder, between):
    (folder / "huge").write_text("x" * (2**20 + 1))
    with pytest.raises(PrometheusError, match="huge is over 1 MiB"):
        ask(client(folder, url=between.url, bearer_token_file="huge"))


@pytest.mark.parametrize(
    "text",
    [
        f"prometheus: {{bearer_token: *{SECRET}}}",
        f"prometheus: {{bearer_token: [{SECRET}]}}",
        f"prometheus: {{url: 'ftp://ada:{SECRET}@p'}}",
        f"prometheus: {{basic_auth: {{username: a, password: {SECRET}, password_file: secret}}}}",
    ],
)
def test_a_bad_config_shows_no_secret(folder, text):
    (folder / "bad.yml").write_text(text)
    with pytest.raises(UserError, match="line 1") as caught:
        load_config(folder / "bad.yml")
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    "command",
    [
        ["loadseer-exporter"],
        ["loadseer", "serve", "--prometheus=http://127.0.0.1:1"],
        ["loadseer", "up", "--state-dir=state"],
    ],
)
def test_each_command_takes_a_web_config(folder, command):
    url = f"https://{(address := free_address())}/metrics"
    flags = [f"--web.config.file={folder}/web.yml", f"--web.listen-address={address}"]
    with running(*command, *flags, cwd=folder):
        assert "build_info" in eventually(lambda: get(folder, url, auth=("ada", SECRET))).text
        assert get(folder, url).status_code == 401
