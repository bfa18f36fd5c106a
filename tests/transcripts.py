"""The manual's `console` blocks: their commands, and whether output has the shape that they show.

Each shown line must be in the output, but for its figures and its spacing. Of a table, the header
must be a whole line, and each row needs only its first cell. `...` stands for any text.
"""

import re
import textwrap

_BLOCK = re.compile(r"^ *```console\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ ((?:.*[\\|]\n)*.*)\n", re.MULTILINE)
_UNIT = r"%|\s?(?:[KMGT]iB|ms|min|[kMGBdhs]|(?:second|minute|hour|day|week)s?)\b"
_FIGURE = re.compile(rf"(?<![\w.])(?:[<>+-]?\d(?:[\d,.:+e-]*\d)?(?:{_UNIT})?\s?)+")


def transcripts(page):
    """Each command, with the output that is shown for it."""
    found = []
    for block in _BLOCK.findall(page):
        before, *parts = _COMMAND.split(textwrap.dedent(block))
        assert not before, f"a console block must start with `$ `: {before}"
        found += zip(parts[::2], parts[1::2], strict=True)
    return found


def missing_lines(shown, output):
    """The shown lines that the output lacks."""
    lines = output.splitlines()
    text, headers = _shape(output), {_shape(line) for line in lines}
    first_cells = {_shape(_cells(line)[0]) for line in lines}
    missing, in_table = [], False
    for line in shown.splitlines():
        cells = _cells(line)
        if "..." in line:
            found = re.search(
                ".*".join(re.escape(_shape(part)) for part in line.split("...")), text
            )
        elif len(cells) < 3:
            found, in_table = (
                f" {_shape(line)} " in f" {text} " or not line,
                in_table and bool(line),
            )
        elif in_table:
            found = _shape(cells[0]) in first_cells
        else:
            found, in_table = _shape(line) in headers, True
        if not found:
            missing.append(line)
    return missing


def _cells(line):
    return re.split(r" {2,}", line.strip())


def _shape(text):
    """Prose wraps where its figures make it, so line breaks count as spaces."""
    masked = _FIGURE.sub(" # ", " ".join(text.split()))
    return " ".join(re.sub(r"#( +#)+", "#", masked).split())
