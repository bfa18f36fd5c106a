"""How to reach Prometheus, and what to ask it."""

from string import Template
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from loadseer.config.values import Duration, File, Matchers, Section

Source = Literal["node_exporter", "loadseer"]
PLACEHOLDERS = ("selector", "step", "window", "rate_window")


def _base_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or any(map(str.isspace, text)):
        raise ValueError("this is not a server's URL; write one such as http://localhost:9090")
    return text.rstrip("/")


def _query(text: str) -> str:
    names = Template(text).get_identifiers()
    if strangers := [name for name in names if name not in PLACEHOLDERS]:
        raise ValueError(f"${strangers[0]} is unknown; use ${', $'.join(PLACEHOLDERS)}")
    if text and "selector" not in names:
        raise ValueError("put {$selector} after each metric's name, to pick the hosts")
    return text


Query = Annotated[str, AfterValidator(_query)]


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
    insecure_skip_verify: bool = False

    @model_validator(mode="after")
    def _is_a_pair(self) -> Self:
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("give both cert_file and key_file")
        return self


class Header(Section):
    values: tuple[str, ...] = ()
    secrets: tuple[SecretStr, ...] = ()
    files: tuple[File, ...] = ()


class Connection(_Alternatives):
    """The keys are those of Prometheus's own HTTP client settings."""

    exclusive = ("basic_auth", "authorization", "bearer_token", "bearer_token_file")
    url: Annotated[str, AfterValidator(_base_url)] | None = Field(default=None, repr=False)
    timeout: Duration = 30
    basic_auth: BasicAuth | None = None
    authorization: Authorization | None = None
    bearer_token: SecretStr | None = None
    bearer_token_file: File | None = None
    tls_config: Tls = Tls()
    http_headers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")], Header] = Field(
        default_factory=dict
    )


class Selectors(Section):
    """Each replaces the common selector for one exporter."""

    node_exporter: Matchers | None = None
    loadseer: Matchers | None = None


class QueryOverrides(Section):
    """None keeps the built-in query, and an empty string switches it off."""

    hosts: Query | None = None
    nodename: Query | None = None
    cpus: Query | None = None
    load: Query | None = None
    run_queue: Query | None = None


class Queries(Section):
    node_exporter: QueryOverrides = QueryOverrides()
    loadseer: QueryOverrides = QueryOverrides()
