"""Slurm's short form for many hosts, such as `node[01-16]`."""

import itertools
import re

_RANGES = re.compile(r"\[([0-9,-]+)\]")


def patterns_in(text: str) -> list[str]:
    """
    >>> patterns_in("gpu1, node[1,3-4] [::1]:9100")
    ['gpu1', 'node[1,3-4]', '[::1]:9100']
    """
    return re.findall(r"(?:\[[0-9,-]+\]|[^,\s])+", text)


def expanded(text: str, most: int) -> list[str]:
    """
    >>> expanded("gpu1,r[1-2]n[09-10]", 9)
    ['gpu1', 'r1n09', 'r1n10', 'r2n09', 'r2n10']
    """
    names: list[str] = []
    for pattern in patterns_in(text):
        room = most - len(names)
        choices = [
            _numerals(part, room) if place % 2 else [part]
            for place, part in enumerate(_RANGES.split(pattern))
        ]
        names += map("".join, itertools.islice(itertools.product(*choices), room))
    return names


def _numerals(ranges: str, most: int) -> list[str]:
    numerals = (
        str(number).zfill(len(first))
        for first, last in re.findall(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", ranges)
        for number in range(int(first), int(last or first) + 1)
    )
    return list(itertools.islice(numerals, most))
