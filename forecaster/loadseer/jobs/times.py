"""Lengths of time, as Slurm writes them."""

import math
import re

from loadseer.text.amounts import read_seconds

_WITH_DAYS = re.compile(r"([0-9]{1,6})-([0-9]{1,6})(?::([0-9]{1,6}))?(?::([0-9]{1,6}))?")
_WITH_HOURS = re.compile(r"()([0-9]{1,6}):([0-9]{1,6}):([0-9]{1,6})")
_MINUTES = re.compile(r"()()([0-9]{1,8})(?::([0-9]{1,6}))?")


def seconds_of(text: str) -> int:
    """Any spelling that `sbatch --time` takes, or a duration with units.

    >>> [seconds_of(text) for text in ("90", "1:30", "01:00:00", "1-12", "1-0:30", "1.5h")]
    [5400, 90, 3600, 129600, 88200, 5400]
    """
    text = str(text).strip()
    found = _WITH_DAYS.fullmatch(text) or _WITH_HOURS.fullmatch(text) or _MINUTES.fullmatch(text)
    if found:
        days, hours, minutes, rest = (int(part or 0) for part in found.groups())
        seconds = 86400.0 * days + 3600 * hours + 60 * minutes + rest
    else:
        seconds = read_seconds(text)
    if not seconds >= 1:
        raise ValueError(
            f"{text!r} is not a time of a second or more; write it as for sbatch, such as "
            "04:00:00 or 1-00:00:00, or with units, such as 90s, 40m or 1h30m"
        )
    return round(seconds)


def slurm_time(seconds: float) -> str:
    """
    >>> slurm_time(90), slurm_time(183600), slurm_time(math.nan)
    ('00:01:30', '2-03:00:00', '-')
    """
    if math.isnan(seconds):
        return "-"
    days, rest = divmod(round(seconds), 86400)
    return f"{days}-" * bool(days) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
