"""Every predictor, by the name that users know."""

from collections.abc import Callable, Mapping

from loadseer.predictors.ar import ar
from loadseer.predictors.averages import mean, median
from loadseer.predictors.base import Predictor
from loadseer.predictors.last import last
from loadseer.predictors.linear import linear
from loadseer.predictors.process_search import process_search
from loadseer.predictors.runtime import runtime
from loadseer.predictors.similarity import similarity
from loadseer.selection.auto import Auto
from loadseer.selection.nn_selector import NeuralSelector

SELECTOR_MODULES: Mapping[str, Predictor] = {
    "last": last,
    "process_search": process_search,
    "runtime": runtime,
}

# Made anew for each user, because the last two keep caches.
PREDICTORS: Mapping[str, Callable[[], Predictor]] = {
    "last": lambda: last,
    "mean": lambda: mean,
    "median": lambda: median,
    "ar": lambda: ar,
    "similarity": lambda: similarity,
    "linear": lambda: linear,
    "process_search": lambda: process_search,
    "runtime": lambda: runtime,
    "nn_selector": lambda: NeuralSelector(list(SELECTOR_MODULES.values())),
    "auto": Auto,
}


def unknown_predictor(name: str) -> str:
    return f"there is no predictor {name!r}; choose from {', '.join(PREDICTORS)}"
