"""How to reach Prometheus."""

from pathlib import Path
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from loadseer.text.settings import Duration, File, Section
from loadseer_common.small_files import read_small_text


def secret_in(inline: SecretStr | None, path: Path | None) -> str:
    return read_small_text(path).strip() if path else inline.get_secret_value() if inline else ""


def _is_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return False
    return bool(valid) and not parts.fragment and not any(map(str.isspace, text))


def _base_url(text: str) -> str:
    if not _is_url(text) or urlsplit(text).query:
        raise ValueError("this is not a server's URL; write one such as http://localhost:9090")
    return text.rstrip("/")


def _token_url(text: str) -> str:
    if not _is_url(text):
        raise ValueError("this is not a URL; write one such as https://login.example.org/token")
    return text


class _Alternatives(Section):
    """Has settings of which at most one may be given."""

    exclusive: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _only_one(self) -> Self:
        if len(given := [key for key in self.exclusive if getattr(self, key)]) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}")
        return self


class BasicAuth(_Alternatives):
    exclusive = ("password", "password_file")
    username: str
    password: SecretStr | None = None
    password_file: File | None = None


class Authorization(_Alternatives):
    exclusive = ("credentials", "credentials_file")
    type: str = "Bearer"
    credentials: SecretStr | None = None
    credentials_file: File | None = None


class Tls(Section):
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None
    server_name: str = ""
    insecure_skip_verify: bool = False

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("give both cert_file and key_file")
        return self


class OAuth2(_Alternatives):
    exclusive = ("client_secret", "client_secret_file")
    client_id: str
    client_secret: SecretStr | None = None
    client_secret_file: File | None = None
    token_url: Annotated[str, AfterValidator(_token_url)] = Field(repr=False)
    scopes: tuple[str, ...] = ()
    endpoint_params: dict[str, str] = Field(default_factory=dict, repr=False)
    tls_config: Tls = Tls()


class Header(Section):
    values: tuple[str, ...] = ()
    secrets: tuple[SecretStr, ...] = ()
    files: tuple[File, ...] = ()


class Connection(_Alternatives):
    """The keys are those of Prometheus's own HTTP client settings."""

    exclusive = ("basic_auth", "authorization", "oauth2", "bearer_token", "bearer_token_file")
    url: Annotated[str, AfterValidator(_base_url)] | None = Field(default=None, repr=False)
    timeout: Duration = 30
    basic_auth: BasicAuth | None = None
    authorization: Authorization | None = None
    oauth2: OAuth2 | None = None
    bearer_token: SecretStr | None = None
    bearer_token_file: File | None = None
    tls_config: Tls = Tls()
    http_headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Header] = Field(
        default_factory=dict
    )
