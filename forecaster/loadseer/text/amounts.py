"""Times and sizes as people type them."""

import math
import re

_DAY = 86400
_UNIT_SECONDS = {
    name: seconds
    for names, seconds in {
        "ms": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes": 60,
        "h hr hrs hour hours": 3600,
        "d day days": _DAY,
        "w week weeks": 7 * _DAY,
        "y year years": 365 * _DAY,
    }.items()
    for name in names.split()
}
_NUMBER = r"(?:[0-9]{1,18}(?:\.[0-9]{1,18})?|\.[0-9]{1,18})"
_PART = rf"({_NUMBER})\s*([a-z]+)(?:,?\s+(?:and\s+)?)?"
_CLOCK = r"(?:([0-9]{1,4})-)?([0-9]{1,5})(?::([0-5][0-9]))?(?::([0-5][0-9]))?"
_PREFIXES = "kmgtp"
MEBIBYTE = 2**20


def read_seconds(text: str) -> float:
    """NaN for anything else, such as a number without its unit.

    >>> [read_seconds(text) for text in ("1 h 30 min", "1.5h", "90 Minutes", "0-01:30:00", "1h30")]
    [5400.0, 5400.0, 5400.0, 5400.0, nan]
    """
    text = text.strip().lower()
    clock = re.fullmatch(_CLOCK, text)
    # Without days or seconds, 1:30 is 90 seconds to Slurm and 90 minutes to most people.
    if clock and (clock[1] or clock[4]):
        days, hours, minutes, seconds = map(float, clock.groups("0"))
        return days * _DAY + hours * 3600 + minutes * 60 + seconds
    if len(text) > 100 or not re.fullmatch(f"(?:{_PART})+", text):
        return math.nan
    parts = re.findall(_PART, text)
    return sum(float(count) * _UNIT_SECONDS.get(unit, math.nan) for count, unit in parts)


def read_bytes(text: str) -> float:
    """Every unit is a power of 1,024, as in Slurm. NaN for anything else.

    A bare number is bytes. Slurm would take it for mebibytes, so a small one is not read at all.

    >>> [read_bytes(text) / 2**30 for text in ("64G", "1.5 GiB", "512mb", "1073741824", "4000")]
    [64.0, 1.5, 0.5, 1.0, nan]
    """
    found = re.fullmatch(rf"({_NUMBER})\s*(?:([{_PREFIXES}])i?)?(b?)", text.strip().lower())
    if not found:
        return math.nan
    count, prefix = float(found[1]), found[2]
    if prefix:
        return math.ldexp(count, 10 * (_PREFIXES.index(prefix) + 1))
    return count if found[3] or count >= MEBIBYTE else math.nan
