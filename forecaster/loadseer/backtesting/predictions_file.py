"""Every forecast of a backtest, as CSV."""

import csv
from collections.abc import Sequence
from typing import TextIO

from loadseer.backtesting.run import Backtest

COLUMNS = ("predictor", "host", "origin", "horizon", "lower", "median", "upper")


def spreadsheet_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text.

    >>> spreadsheet_text("=1+1"), spreadsheet_text("web-1")
    ("'=1+1", 'web-1')
    """
    return f"'{cell}" if cell.lstrip(" ").startswith(tuple("=+-@\t\r\n")) else cell


def write_predictions(file: TextIO, result: Backtest, predictors: Sequence[str]) -> None:
    trace, cases = result.trace, result.cases
    hosts = [spreadsheet_text(trace.hosts[place].host.name) for place in cases.hosts]
    origins = (cases.origins * trace.step - trace.shift).tolist()
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for name in predictors:
        predictions = result.predictions[name]
        for host, origin, band in zip(hosts, origins, predictions.bands, strict=True):
            for ahead, (lower, median, upper) in enumerate(band.T.tolist(), 1):
                values = (lower, median, upper) if predictions.has_band else (None, median, None)
                cells = ("" if value is None else f"{value:.7g}" for value in values)
                writer.writerow([name, host, origin, ahead * trace.step, *cells])
