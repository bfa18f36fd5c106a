"""What the names and figures of a backtest mean, for someone who has not read the manual."""

from loadseer.backtesting.run import Backtest
from loadseer.backtesting.yardsticks import season_of
from loadseer.series.calendar import DAY

_PREDICTORS = {
    "auto": "loadseer's own forecast, from trained models that adapt to each history",
    "last": "assumes that nothing changes",
    "linear": "a straight line through the recent past, as PromQL's predict_linear draws",
    "mean": "the mean of the last few values",
    "median": "the middle one of the last few values",
    "ar": "carries on the pattern of the recent rises and falls",
    "similarity": "repeats what followed the past moments that were most like this one",
    "process_search": "as similarity, among the moments when the same tasks were running",
    "runtime": "counts the running tasks until each is expected to end",
    "nn_selector": "a small network picks last, process_search or runtime",
}


def predictors(result: Backtest) -> dict[str, str]:
    when = "yesterday" if season_of(result.recording.grid.horizon) == DAY else "last week"
    known = _PREDICTORS | {"seasonal": f"the same time {when}"}
    return {name: meaning for name, meaning in known.items() if name in result.scores}


def error_columns(result: Backtest) -> dict[str, str]:
    words = result.recording.words
    return {
        "error": "how far off it was, over how far off assuming no change was: below 1 is better",
        f"median {words.one}": f"the same for the middle {words.one}, of those that moved",
        "pinball": "like error, but it also scores the band; lower is better",
        "in band": "how often the value fell inside the forecast's band, which aims at 80%",
        "MAE": f"mean absolute error: how far off it was that far ahead, in the unit of the "
        f"{words.values}",
        "CPU ms": "what one forecast cost",
    }


def alert_columns(result: Backtest) -> dict[str, str]:
    return {
        "episode": "a stretch past the limit; it is foreseen if an alert had fired before it began",
        "warning": "how long before, for the middle one of those foreseen",
        "notification": "an alert that starts to fire; it is false if no episode follows",
        "hours firing": "for how long alerts were up in a week, all added together",
    } | (
        {"page": "LoadseerOverloadUnusual starts to fire; the shipped routing pages on that alone"}
        if result.watchlist.has_pages
        else {}
    )
