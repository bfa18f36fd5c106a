"""Next-hour load forecasts. These names are the whole public Python API."""

from loadseer.api import HostForecast, backtest, forecast
from loadseer.backtesting.scores import Scores
from loadseer.history.trace import Trace
from loadseer.sources.trace_file import read_trace
from loadseer_exporter.errors import UserError

__all__ = ["HostForecast", "Scores", "Trace", "UserError", "backtest", "forecast", "read_trace"]
