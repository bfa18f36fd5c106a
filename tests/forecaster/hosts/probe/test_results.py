import pytest

from loadseer.hosts.probe.caveats import notes_on_results
from loadseer.hosts.probe.experiment import UNLOADED, Load, Trial, WorkDone, schedule
from loadseer.hosts.probe.results import results_as_text, summarise
from loadseer.hosts.qos import MODELS

BUSY = Load("busy", "cpu", [])
NAIVE = dict.fromkeys(MODELS, 0.2)
TRIALS = [
    Trial(UNLOADED, dict.fromkeys(MODELS, 1), False, WorkDone(100, 1, 1), WorkDone(100, 1, 0)),
    Trial(BUSY, NAIVE | {"fair_share": 1 / 2}, False, WorkDone(40, 1, 1 / 2), WorkDone(25, 1, 0)),
    Trial(BUSY, NAIVE | {"fair_share": 1 / 4}, True, WorkDone(20, 1, 1 / 4), WorkDone(25, 1, 0)),
]


def test_the_trials_of_a_load_are_averaged_and_set_against_each_model():
    _, busy = results = summarise(TRIALS)
    assert (busy.cpu.measured, busy.disk.measured, busy.speed) == pytest.approx((3, 4, 0.8))
    assert (busy.cpu.error("fair_share"), busy.cpu.error("vmstat_r")) == pytest.approx((0, 2 / 3))
    text = results_as_text(results, list(notes_on_results(TRIALS, results)))
    assert "busy 3.00 5.00 5.00 5.00 3.00 mean error 33% 33% 33% 0%" in " ".join(text.split())
    for words in ("CPU-bound work: fair_share", "was swapping", "20% less work"):
        assert words in text


def test_every_other_round_runs_backwards():
    assert schedule([BUSY], rounds=3) == [UNLOADED, BUSY, BUSY, UNLOADED, UNLOADED, BUSY]
