"""What counts as unusual in a host's load."""

import math

import numpy as np

from loadseer.engine.unusual import Concern
from loadseer.engine.unusual.days import FEWEST_DAYS
from loadseer.hosts.host import HostHistory
from loadseer.series.calendar import DAY, HOUR
from loadseer.series.ranks import median, quantile

# Less than half a busy CPU is an idle host, however many times its usual load that is.
LOAD_CONCERN = Concern("both", idle=0.5)
CLEAR_RHYTHM = 4  # a day's swing, over its difference from the next day
LEAST_SWING = 0.2  # of the level


def concern_in_a_trace(history: HostHistory, step: int) -> Concern:
    """A column without a CPU count may be in any unit. If it follows the day, it is not idle.

    That is judged by its first days, which come before any score.
    """
    if not math.isnan(history.cpus):
        return LOAD_CONCERN
    places, first = np.arange(0, FEWEST_DAYS * DAY, 300) // step, history.load.first
    values = history.load.window(first, first + int(places[-1]))[places]
    hours = median(values.reshape(FEWEST_DAYS, DAY // HOUR, -1))
    swings = quantile(hours[1:], 0.75) - quantile(hours[1:], 0.25)
    repeats = swings > CLEAR_RHYTHM * median(abs(np.diff(hours, axis=0)))
    follows_the_day = (repeats & (swings > LEAST_SWING * abs(median(hours[1:])))).any()
    return Concern("both") if follows_the_day else LOAD_CONCERN
