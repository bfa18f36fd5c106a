import numpy as np
import pytest

from loadseer.engine.auto import Auto
from loadseer.models.base import Forecast, Predictor
from tests.builders import DAY, past, tasks

NOISE = np.random.default_rng(0).normal(0, 1, (40, 2 * DAY + 12))


def model(level, reach=1.0, overload=0.0):
    def predict(given_past, steps):
        median = np.full((len(given_past), steps), float(level))
        return Forecast(median, median - reach, median + reach, np.full_like(median, overload))

    return Predictor(predict)


def test_a_model_that_does_well_is_left_as_it_is():
    forecast, trials = Auto(model(10, reach=2)).with_record(past(*10 + NOISE), 12)
    assert (forecast.band == np.array([8, 10, 12])[:, None]).all()
    assert trials.relative_error.mean() == pytest.approx(1 / np.sqrt(2), abs=0.03)
    assert trials.coverage.mean() == pytest.approx(0.954, abs=0.01)


@pytest.mark.parametrize(("kind", "least"), [("noise", 0.76), ("walk", 0.7)])
def test_the_80_percent_band_holds_about_four_values_in_five(kind, least):
    noise = np.random.default_rng(1).normal(0, 1, (200, DAY + 12))
    values = 200 + (noise if kind == "noise" else noise.cumsum(axis=1))
    forecast, following = Auto()(past(*values[:, :-12], capacity=DAY), 12), values[:, -12:]
    held = (forecast.lower <= following) & (following <= forecast.upper)
    assert least < held.mean() < 0.84  # docs/evidence/accuracy.md lists the walk as a weakness


@pytest.mark.parametrize(("beyond", "reach"), [(0, 1), (1, 1), (2, 1.2214), (4, 1.8221)])
def test_a_band_is_widened_by_how_much_too_often_it_has_missed(beyond, reach):
    # Of every five values, so many lie beyond a band of 10 ± 1; the rest are on its median. Each of
    # 24 trials counts as much as each of 24 in which the band was right, so the miss rate above a
    # fifth is halved. The reach grows by e to twice that: e^0.2 for 2 in 5, and e^0.6 for 4 in 5.
    steps = np.arange(2 * DAY)
    values = 10 + 3 * (steps % 5 < beyond) * (-1) ** steps
    band = Auto(model(10))(past(values), 10).band[0, :, 0]
    assert band == pytest.approx([10 - reach, 10, 10 + reach], abs=1e-3)


def test_it_leans_on_last_only_for_the_host_where_it_is_losing():
    given_past = past(10 + NOISE[0], 30 + NOISE[1] / 10)
    assert Auto(model(10))(given_past, 12).median[:, 0].tolist() == [10, given_past.latest[1]]


def test_one_bad_trial_is_no_reason_to_give_up():
    loads = 10 + NOISE[0]
    loads[-60:-46] = 5000
    assert Auto(model(10))(past(loads), 12).median[0, 0] == 10


@pytest.mark.parametrize(("level", "overload"), [(10, 0.1), (11, 0.9)])
def test_of_the_two_models_the_one_that_has_been_right_is_followed(level, overload):
    auto = Auto(by_curve=model(10, 3, overload=0.1), by_tasks=model(11, 3, overload=0.9))
    forecast = auto(past(level + NOISE[0], tasks=tasks(("sim", -600, None))), 12)
    assert (forecast.median[0, 0], forecast.chance_above[0, 0]) == pytest.approx((level, overload))


@pytest.mark.parametrize("watched", [None, tasks(("daemon", -9 * DAY, None, 0.1))])
def test_a_nightly_job_at_two_is_in_the_forecast_from_one(watched):
    night = np.zeros(DAY)
    night[23:29] = 6  # the steps that end from 02:00 to 02:25
    loads = 0.5 + np.append(np.tile(night, 8), night[:12])
    loads += np.random.default_rng(0).uniform(0, 0.1, len(loads))
    forecast = Auto()(past(loads, threshold=3, tasks=watched, cpus=2), 12)
    assert forecast.median[0, :11].max() < 1
    assert forecast.median[0, 11] > 5
    assert forecast.chance_above[0, 10] < 0.5 < forecast.chance_above[0, 11]


def test_it_knows_how_many_cores_a_task_frees_and_when():
    starts = [-700, -590, -410, -333, -150]
    runs = [("sim", start, start + 10, 8) for start in starts] + [("sim", -4, None, 8)]
    loads = [
        8.0 * any(0 < step - start <= 10 for start in [*starts, -4]) for step in range(-800, 1)
    ]
    median = Auto()(past(loads, tasks=tasks(*runs), cpus=16), 12).median[0]
    assert (median[:5].min(), median[7:].max()) == pytest.approx((8, 0), abs=1)
