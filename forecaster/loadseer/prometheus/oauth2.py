"""Access tokens by OAuth 2.0's client credentials (RFC 6749, section 4.4)."""

import json
import math
import re
import threading
import time
from typing import Any
from urllib.parse import quote_plus, urlsplit

import requests
import urllib3

from loadseer.prometheus.connection import OAuth2, secret_in
from loadseer.prometheus.exchange import BoundedSession, OversizeError, root_cause
from loadseer_common.errors import UserError

MAX_ANSWER_BYTES = 2**20
RENEW_BEFORE_SECONDS = 60  # or half of a shorter life
# A token that is refused this young was never good, and the next would be no better.
FRESH_SECONDS = 30

# The only words of the server's that are shown: others could repeat the secret.
_ERRORS = (
    "access_denied", "invalid_client", "invalid_grant", "invalid_request", "invalid_scope",
    "unauthorized_client", "unsupported_grant_type",
)  # fmt: skip


class Tokens:
    """Keeps one token, for any number of threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._token = self._secret = ""
        self._issued_at = self._renew_at = self._expires_at = -math.inf
        self._secret_goes_in_form = False

    def current(self, settings: OAuth2, timeout: float) -> str:
        """Raises `UserError` if there is none to be had."""
        secret = secret_in(settings.client_secret, settings.client_secret_file)
        if not self._lock.acquire(timeout=timeout):
            raise UserError(_failure(settings, f"no answer within {timeout} s"))
        try:
            # Not the monotonic clock, which stands still while a machine is suspended.
            if secret != self._secret or time.time() >= self._renew_at:
                self._renew(settings, secret, timeout)
        except UserError:
            if time.time() >= self._expires_at:
                raise
        finally:
            self._lock.release()
        return self._token

    def reject(self, token: str) -> bool:
        """It may have been revoked before its time. Returns whether another will be given."""
        if token != self._token:
            return True
        if 0 <= time.time() - self._issued_at < FRESH_SECONDS:
            return False
        self._renew_at = self._expires_at = -math.inf
        return True

    def _renew(self, settings: OAuth2, secret: str, timeout: float) -> None:
        asked_at = time.time()
        # Servers take the secret either in a header or in the form, and do not say which.
        for in_form in (self._secret_goes_in_form, not self._secret_goes_in_form):
            status, answer = _ask(settings, secret, in_form, timeout)
            if status not in (400, 401, 403):
                break
        token = answer.get("access_token")
        if status != 200 or not isinstance(token, str) or not re.fullmatch("[!-~]+", token):
            error = f" ({answer['error']})" if answer.get("error") in _ERRORS else ""
            raise UserError(_failure(settings, f"it answered {status}{error}, without a token"))
        life = _seconds(answer.get("expires_in"))
        self._token, self._secret, self._secret_goes_in_form = token, secret, in_form
        self._issued_at, self._expires_at = asked_at, asked_at + life
        self._renew_at = self._expires_at - min(RENEW_BEFORE_SECONDS, life / 2)


_SHARED: dict[str, Tokens] = {}


def tokens_for(settings: OAuth2) -> Tokens:
    """Each series has its own client, and token servers ration or bill their tokens."""
    return _SHARED.setdefault(settings.model_dump_json(), Tokens())


def _ask(
    settings: OAuth2, secret: str, in_form: bool, timeout: float
) -> tuple[int, dict[str, Any]]:
    form = {"grant_type": "client_credentials", "scope": " ".join(settings.scopes) or None}
    form |= settings.endpoint_params
    if in_form:
        form |= {"client_id": settings.client_id, "client_secret": secret or None}
    login = None if in_form else (quote_plus(settings.client_id), quote_plus(secret))
    try:
        with BoundedSession(settings.tls_config) as session:
            session.headers["Accept"] = "application/json"
            response, body = session.exchange(
                "POST", settings.token_url, timeout, MAX_ANSWER_BYTES, data=form, auth=login
            )
    except requests.Timeout:
        raise UserError(_failure(settings, f"no answer within {timeout} s")) from None
    except OversizeError:
        raise UserError(_failure(settings, "its answer is too long")) from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise UserError(_failure(settings, root_cause(error))) from None
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    return response.status_code, answer if isinstance(answer, dict) else {}


def _seconds(expires_in: Any) -> float:
    """Some servers give it as text. A token without it lasts until Prometheus refuses it."""
    try:
        return seconds if (seconds := float(expires_in)) > 0 else math.inf
    except (TypeError, ValueError, OverflowError):
        return math.inf


def _failure(settings: OAuth2, cause: str) -> str:
    server = urlsplit(settings.token_url).netloc.rpartition("@")[2]
    return f"cannot get a token from {server}: {cause}; check prometheus.oauth2 in the config"
