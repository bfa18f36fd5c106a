"""What a refusal says, in whichever shape a back end gives it."""

import re
from typing import Any, NamedTuple

LONGEST_TEXT = 4000  # bytes that are looked at
LONGEST_CAUSE = 1000  # characters; each layer of a cluster puts its own words first

# Back ends word their limits in many ways, and give them the status of any bad query.
# Whole words, so that a metric such as kube_pod_container_resource_limits is none.
_LIMIT_WORDS = re.compile(
    r"exceed|too (many|large|long|big)|\blimit|\bmaximum|select more than|not enough memory",
    re.IGNORECASE,
)
_REPEATED_QUERY = re.compile(r'(query=|evaluate |execute )"(?:[^"\\]|\\.)*"')
_GOOGLES_KINDS = {
    "DEADLINE_EXCEEDED": "timeout",
    "INVALID_ARGUMENT": "bad_data",
    "UNAVAILABLE": "unavailable",
}


class Refusal(NamedTuple):
    status: int
    text: str
    kind: str = ""  # as Prometheus names them
    is_plain: bool = False  # it is no JSON, so any program may have sent it

    @property
    def cause(self) -> str:
        """VictoriaMetrics first repeats the query, which may list a hundred hosts.

        >>> Refusal(422, 'error when executing query="up{a=`b`}": too many points').cause
        'error when executing query=...: too many points'
        """
        return _REPEATED_QUERY.sub(r"\1...", self.text)[:LONGEST_CAUSE]

    @property
    def is_of_size(self) -> bool:
        if self.status in (400, 413, 422) and _LIMIT_WORDS.search(self.cause):
            return True
        return self.kind == "timeout"

    @property
    def unknown_parameters(self) -> set[str]:
        """Google's service refuses those that other servers ignore."""
        found = re.findall(r'Unknown name \\?"(\w+)', self.text)
        return set(found) if self.status == 400 else set()


def refusal_in(status: int, answer: Any, body: bytes | bytearray) -> Refusal | None:
    """`answer` is the body as JSON, if it is that. None if nothing in it explains a failure.

    >>> refusal_in(504, {"error": {"message": "slow", "status": "DEADLINE_EXCEEDED"}}, b"")
    Refusal(status=504, text='slow', kind='timeout', is_plain=False)
    """
    match answer:
        case {"status": "error" | "success"}:
            text, kind = answer.get("error"), answer.get("errorType")
            return Refusal(status, text if isinstance(text, str) else "", str(kind))
        case _ if status in (200, 404, 405):  # the URL leads to something else
            return None
        case {"error": {"message": str(text)} as error}:
            return Refusal(status, text, _GOOGLES_KINDS.get(str(error.get("status")), ""))
        case [{"error": _} as only]:
            return refusal_in(status, only, body)
        case {"message": str(text)} | {"error": str(text)}:
            return Refusal(status, text)
    text = body[:LONGEST_TEXT].decode(errors="replace").strip()
    if status in (400, 422) and text and not text.startswith("<"):
        return Refusal(status, text, is_plain=True)  # as from the frontend of Thanos or Cortex
    return None
