"""The hour that local times go through twice when the clocks go back."""

import numpy as np

from loadseer.series.arrays import Floats
from loadseer.series.calendar import HOUR

CURE = "a clock change repeats this hour; give --timezone, such as --timezone Europe/Berlin"


def unfolded(times: Floats, repeat_after: Floats) -> Floats:
    """One host's times, in the file's order, which tells the second pass from the first."""
    doubtful = np.flatnonzero(repeat_after)
    if not len(doubtful):
        return times
    if _newest_first(times):
        return _unfolded(times[::-1], repeat_after[::-1])[::-1]
    return _unfolded(times, repeat_after)


def repeated_hour(times: Floats, values: Floats) -> int | None:
    """The row at which times that were taken for UTC go back an hour, with other values."""
    order = np.arange(len(times))[:: -1 if _newest_first(times) else 1]
    gaps = np.diff(times[order])
    spacing = float(np.median(gaps)) if len(gaps) else 0
    if not 0 < spacing <= HOUR:
        return None
    goes_back = abs(gaps + HOUR - spacing) <= max(spacing / 10, 2)
    for turn in (np.flatnonzero(goes_back) + 1).tolist():
        rows = min(round(HOUR / spacing), turn, len(times) - turn)
        first, second = order[turn - rows : turn], order[turn : turn + rows]
        in_order = (np.diff(times[first]) > 0).all() and (np.diff(times[second]) > 0).all()
        at_night = (times[second[0]] + HOUR) % 86400 < 5 * HOUR
        copied = np.isin(times[second] + 1j * values[second], times[first] + 1j * values[first])
        if in_order and at_night and not (copied | np.isnan(values[second])).all():
            return int(second[0])
    return None


def _newest_first(times: Floats) -> bool:
    return bool(np.sign(np.diff(times)).sum() < 0)


def _unfolded(times: Floats, repeat_after: Floats) -> Floats:
    doubtful, times = np.flatnonzero(repeat_after), times.copy()
    for run in np.split(doubtful, np.flatnonzero(np.diff(doubtful) > 1) + 1):
        gaps = np.diff(times[run])
        turns = np.flatnonzero(gaps <= 0 if len(run) == 2 else gaps < 0)  # two rows: hourly
        if len(turns):
            second = run[turns[0] + 1 :]
        else:  # only a file that starts in that hour lacks the first pass
            second = run if run[0] == 0 and len(run) < len(times) else run[:0]
        times[second] += repeat_after[second]
    return times
