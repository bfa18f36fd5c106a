"""Traces of load, as a backtest sees them."""

from loadseer.backtesting.host_recording import HostRecording
from loadseer.backtesting.origins import read_origins
from tests.builders import config


def recording_of(trace, **settings):
    given = config(step=f"{trace.step}s", **settings)
    return HostRecording(trace, given.grid, given.rules)


def origins_in(path, trace):
    return read_origins(path, recording_of(trace))
