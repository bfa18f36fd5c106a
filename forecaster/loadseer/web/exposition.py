"""Prometheus's text format. The client library takes several times as long for a large fleet."""

import math
from collections.abc import Iterable, Mapping

from loadseer.prometheus.promql import escaped

PREFIX = "loadseer_"

Labels = Mapping[str, str]
Sample = tuple[str, Labels, float]  # a name without the prefix, labels of its own, and a value


class Exposition:
    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._families: dict[str, bytearray] = {}
        # By the names of the shared labels, then by a sample's name and labels.
        self._layouts: dict[tuple[str, ...], dict[object, tuple[bytearray, str]]] = {}

    def add(self, shared: Labels, samples: Iterable[Sample]) -> None:
        """What is unknown is left out."""
        layouts = self._layouts.setdefault(tuple(shared), {})
        texts = [escaped(text) for text in shared.values()]
        for name, own, value in samples:
            if math.isfinite(value):
                if (key := (name, *own.items())) not in layouts:
                    layouts[key] = self._family(name), _layout(name, shared, own)
                lines, layout = layouts[key]
                lines += layout.format(float(value), *texts).encode()

    def encoded(self) -> bytes:
        return b"".join(self._families.values())

    def _family(self, name: str) -> bytearray:
        kind = "counter" if name.endswith("_total") else "gauge"
        about = f"# HELP {PREFIX}{name} {self._descriptions[name]}\n# TYPE {PREFIX}{name} {kind}\n"
        return self._families.setdefault(name, bytearray(about.encode()))


def _layout(name: str, shared: Iterable[str], own: Labels) -> str:
    """For `str.format`, given the value and then the texts of the shared labels."""
    texts = {label: f"{{{number}}}" for number, label in enumerate(shared, 1)}
    texts |= {k: escaped(text).replace("{", "{{").replace("}", "}}") for k, text in own.items()}
    pairs = ",".join(f'{label}="{texts[label]}"' for label in sorted(texts))
    return PREFIX + name + (pairs and "{{" + pairs + "}}") + " {0!r}\n"
