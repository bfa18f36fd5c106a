"""Progress on standard error, and files that appear whole or not at all."""

import gzip
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from loadseer_common.errors import UserError

LINE_EVERY = 30  # seconds


@contextmanager
def progress_bar(title: str, announce: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to tell how much is done, and of how much.

    Only a terminal gets a bar. A file gets the title, if it is to `announce` that, and then a
    plain line for every so often that the work goes on.
    """
    if not sys.stderr.isatty():
        yield _progress_lines(title, announce)
        return
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}, {remaining} left"
    with (
        tqdm(desc=title, total=1, bar_format=layout, mininterval=0.2, leave=False) as bar,
        logging_redirect_tqdm(),
    ):

        def show(done: int, total: int) -> None:
            bar.update(done / total - bar.n)

        yield show


def _progress_lines(title: str, announce: bool) -> Callable[[int, int], None]:
    last = time.monotonic()
    if announce:
        print(title, file=sys.stderr)

    def show(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= LINE_EVERY:
            last = time.monotonic()
            print(f"{title}, {done / total:.0%} done", file=sys.stderr)

    return show


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[object]) -> None:
    """Before the long work starts."""
    taken = {path.resolve() for path in inputs if isinstance(path, Path)}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise UserError(f"{path} is also another of this command's files; choose a new name")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UserError(f"cannot write {path}; choose a folder that exists and is writable")
        taken.add(path.resolve())


@contextmanager
def written(path: Path) -> Iterator[TextIO]:
    is_stream = path.is_symlink() or (path.exists() and not path.is_file())  # such as /dev/stdout
    draft = path if is_stream else path.with_name(f".{path.name}.{os.getpid()}")
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(draft, "wt", encoding="utf-8", newline="") as file:
            yield file
        if not is_stream:
            draft.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
