"""What proves who we are to Prometheus. Files are read for each request, so they may rotate."""

import base64
import re
from urllib.parse import unquote, urlsplit

from loadseer.prometheus.connection import Connection, secret_in
from loadseer.prometheus.oauth2 import tokens_for
from loadseer_common.errors import UserError


class Credentials:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def headers(self) -> dict[str, str]:
        """Raises `UserError` if a file cannot be read, or no token is given."""
        headers = {}
        for name, header in self._connection.http_headers.items():
            secrets = [secret_in(secret, None) for secret in header.secrets]
            from_files = [secret_in(None, path) for path in header.files]
            headers[name] = ",".join([*header.values, *secrets, *from_files])
        if authorization := self._authorization():
            headers["Authorization"] = authorization
        for name, value in headers.items():
            if not re.fullmatch("[!-~][ -~]*", value):
                raise UserError(f"the {name} header for Prometheus must be one line of ASCII text")
        return headers

    def renew_after_refusal(self, sent: dict[str, str]) -> bool:
        """Whether the next headers may fare better."""
        if oauth2 := self._connection.oauth2:
            return tokens_for(oauth2).reject(sent["Authorization"].removeprefix("Bearer "))
        return False

    @property
    def are_secret(self) -> bool:
        """If so, nothing that a server words may be shown: it could repeat them in any spelling."""
        connection = self._connection
        return bool(
            any(getattr(connection, key) for key in connection.exclusive)
            or urlsplit(connection.url or "").username
            or any(header.secrets or header.files for header in connection.http_headers.values())
        )

    def _authorization(self) -> str | None:
        connection, url = self._connection, urlsplit(self._connection.url or "")
        if basic := connection.basic_auth:
            return _basic(basic.username, secret_in(basic.password, basic.password_file))
        if given := connection.authorization:
            return f"{given.type} {secret_in(given.credentials, given.credentials_file)}"
        if oauth2 := connection.oauth2:
            return f"Bearer {tokens_for(oauth2).current(oauth2, connection.timeout)}"
        if connection.bearer_token or connection.bearer_token_file:
            return f"Bearer {secret_in(connection.bearer_token, connection.bearer_token_file)}"
        if url.username:
            return _basic(unquote(url.username), unquote(url.password or ""))
        return None


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def without_password(text: str) -> str:
    """
    >>> without_password("see http://ada:hunter2@p:9090/a@b")
    'see http://p:9090/a@b'
    """
    return re.sub(r"//[^/\s]*@", "//", text)
