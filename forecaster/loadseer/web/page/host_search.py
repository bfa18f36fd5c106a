"""Finding hosts by words, or by an alert's labels as Prometheus and Alertmanager show them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from loadseer.hosts.host import Host
from loadseer.hosts.outlook import HostOutlook
from loadseer.hosts.settings import labels_of
from loadseer.text.settings import LABEL
from loadseer.web.page.listing import MOST_WORDS, matches

LONGEST = 4000  # characters
OF_THE_ALERT = ("alertname", "alertstate", "severity", "__name__")
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_NAME = rf"(?<![\w.]){LABEL}(?:\.\w+)*"  # OpenTelemetry's have dots, which PromQL puts in quotes
# As in a="b", a=b, a = b and "a": "b". A quote is still open while it is being typed.
_PAIR = re.compile(
    rf"""(?:"?({_NAME})"?\s*(!?=)|"({_NAME})"\s*:)\s*(?:({_QUOTED})|["']?([^\s,}}]*))"""
)
_AROUND_PAIRS = re.compile(r"\b[\w:]+(?=\{)|[{},]|(?<!\S)(?:[-+]|labels:)(?!\S)")


class _Pair(NamedTuple):
    label: str
    value: str
    is_whole: bool  # or it may be the start of one
    is_wanted: bool

    def holds(self, labels: dict[str, str]) -> bool:
        texts = [labels.get(self.label, "")]
        if self.label == "instance":  # an alert of the exporter has its address
            texts += filter(None, [labels["exporter_instance"]])
        found = (
            one == self.value if self.is_whole else one.startswith(self.value) for one in texts
        )
        return any(found) == self.is_wanted


def search(hosts: Sequence[HostOutlook], text: str) -> list[HostOutlook]:
    text = text[:LONGEST].casefold()
    pairs = [_pair(*found) for found in _PAIR.findall(text)]
    rest = _AROUND_PAIRS.sub(" ", _PAIR.sub(" ", text)) if pairs else text
    words = rest.split()[:MOST_WORDS]
    if not pairs and not words:
        return list(hosts)
    labelled = [(outlook, _labels(outlook.history.host)) for outlook in hosts]
    if any(pair.label in ("alertname", "instance") for pair in pairs):
        # On its way an alert gains labels, and may be given the sidecar's job.
        known = {label for _, labels in labelled for label in labels} - {"job"}
        pairs = [pair._replace(is_whole=pair.is_whole or pairs[-1] != pair) for pair in pairs]
        pairs = [pair for pair in pairs if pair.label in known]
        words = [word for word in words if not word.startswith("loadseer")]
    pairs = [pair for pair in pairs if pair.label not in OF_THE_ALERT]
    return [
        outlook
        for outlook, labels in labelled
        if all(pair.holds(labels) for pair in pairs)
        and (not words or _has_words(outlook.history.host, words))
    ]


def _pair(label: str, operator: str, key: str, quoted: str, bare: str) -> _Pair:
    value = re.sub(r"\\(.)", r"\1", quoted[1:-1]) if quoted else bare
    return _Pair(label or key, value, bool(quoted), operator != "!=")


def _has_words(host: Host, words: Sequence[str]) -> bool:
    return matches(words, host.labels, host.name, host.nodename)


def _labels(host: Host) -> dict[str, str]:
    labels = {**labels_of(host), "exporter_instance": host.exporter_instance}
    return {label.casefold(): value.casefold() for label, value in labels.items()}
