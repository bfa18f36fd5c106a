"""The trials as a file of the state folder, so that track records are whole soon after a restart.

It is only a cache. A file from another release or other weights is not used.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

import loadseer.engine
import loadseer.models
import loadseer.series
from loadseer.engine.cache import OriginCache, Shelf
from loadseer.series.store import Arrays, read_state, write_state


def trials_path(state_file: Path) -> Path:
    return state_file.with_name(f"trials-{state_file.name}")


def save_trials(path: Path, caches: Mapping[str, OriginCache]) -> None:
    """Any thread may call this."""
    shelves = {name: dict(one.shelves) for name, one in caches.items()}
    arrays = {
        f"{name}/{origin}/{field}": array
        for name, by_origin in shelves.items()
        for origin, shelf in by_origin.items()
        for field, array in shelf._asdict().items()
    }
    origins = {name: list(by_origin) for name, by_origin in shelves.items()}
    if arrays:
        write_state(path, {"maker": _maker(), "origins": origins}, arrays)


def load_trials(path: Path, caches: Mapping[str, OriginCache]) -> None:
    def decode(index: Any, arrays: Arrays) -> dict[str, dict[int, Shelf]]:
        return {
            name: {
                origin: Shelf(*(arrays[f"{name}/{origin}/{field}"] for field in Shelf._fields))
                for origin in origins
            }
            for name, origins in index["origins"].items()
            if name in caches and index["maker"] == _maker()
        }

    for name, shelves in (read_state(path, decode) or {}).items():
        caches[name].shelves = shelves | caches[name].shelves


@cache
def _maker() -> str:
    """A hash of the code and the weights that trials come from."""
    digest = xxh3_64()
    for package in (loadseer.engine, loadseer.models, loadseer.series):
        for path in sorted(Path(package.__path__[0]).rglob("*")):
            if path.suffix in (".py", ".npz"):
                digest.update(path.read_bytes())
    return digest.hexdigest()
