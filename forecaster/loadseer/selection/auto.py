"""Our best forecast."""

from loadseer.history.past import Past
from loadseer.predictors.base import Forecast
from loadseer.predictors.last import last
from loadseer.predictors.process_search import process_search
from loadseer.predictors.runtime import runtime
from loadseer.selection.banded import Banded
from loadseer.selection.nn_selector import NeuralSelector


class Auto(Banded):
    def __init__(self) -> None:
        super().__init__(NeuralSelector([last, process_search, runtime]))

    def __call__(self, past: Past, steps: int) -> Forecast:
        return self.assess(past, steps).forecast
