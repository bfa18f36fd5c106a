from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from loadseer.models.calendar import by_the_calendar
from loadseer.models.curve import curve, opinions, remembering_curve
from loadseer.models.curve.opinions import CHUNK
from loadseer.models.curve.predictor import WEIGHTS
from loadseer.series.calendar import Calendar
from tests.builders import past_from

HOUR, DAY, WEEK = 12, 288, 2016


def forecast(values, steps=12, step=300, limit=np.nan):
    return curve(past_from(np.atleast_2d(values), 1_699_920_000, step, limit), steps)


def table(result):
    return np.stack([result.lower, result.median, result.upper, result.chance_above])


def wobble(shape, size=0.2, seed=0):
    return np.exp(size * np.random.default_rng(seed).standard_normal(shape))


def job(length, period, start, duration, noise=0.0):
    """Load 1, and 8 while the job runs."""
    running = (np.arange(length) - start) % period < duration
    return np.where(running, 8.0, 1.0) * wobble(length, noise)


@pytest.mark.parametrize("step", [1, 15, 300, 3600, 86400])
@pytest.mark.parametrize(("width", "steps"), [(1, 1), (2, 12), (3, 13), (50, 300), (90 * DAY, 30)])
def test_bounds_and_chances_are_well_formed(step, width, steps):
    values = wobble((4, width), 2.0)
    values[1, 1::2] = np.nan
    values[2, 1:] = np.nan
    values[3] *= np.arange(width) % 7 == 1
    result = forecast(values, steps, step, limit=2)
    assert table(result).shape == (4, 4, steps)
    assert np.isfinite(table(result)).all()
    assert (
        np.diff([0 * result.lower, result.lower, result.median, result.upper], axis=0) >= 0
    ).all()
    assert (np.diff(result.chance_above, prepend=0, append=1) >= 0).all()


@pytest.mark.parametrize("level", [0, 0.07, 64])
@pytest.mark.parametrize("width", [1, 3, WEEK])
def test_a_constant_stays(level, width):
    result = forecast(np.full((3, width), float(level)), limit=[level + 1, level, level - 1])
    assert (table(result)[:3] == level).all()
    assert result.chance_above[:, -1].tolist() == [0, 0, 1]


@pytest.mark.parametrize("unit", [1e-30, 0.01, 1e12, 1e200])
def test_the_unit_does_not_matter(unit):
    values = job(3 * DAY, HOUR, 3, 2, noise=0.2)
    plain, scaled = forecast(values, limit=9), forecast(values * unit, limit=9 * unit)
    np.testing.assert_allclose(table(scaled)[:3] / unit, table(plain)[:3], rtol=1e-3)
    np.testing.assert_allclose(scaled.chance_above, plain.chance_above, atol=1e-3)


def test_other_series_and_leading_gaps_do_not_matter():
    values = wobble((CHUNK + 3, 4 * WEEK))
    values[-1, :-DAY] = np.nan
    alone = table(forecast(values[-1, -DAY:], limit=1.5))
    np.testing.assert_allclose(table(forecast(values, limit=1.5))[:, -1:], alone, atol=1e-4)


def test_asking_for_more_steps_leaves_the_first_ones_alone():
    values = wobble(DAY)
    few, many = forecast(values, 5, limit=1.5), forecast(values, 40, limit=1.5)
    np.testing.assert_allclose(table(many)[..., :5], table(few), atol=1e-5)


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("width", [HOUR, DAY, 2 * WEEK])
@pytest.mark.parametrize(("old", "new"), [(2.0, 9.0), (9.0, 2.0)])
def test_a_level_shift_is_followed_within_two_steps(old, new, width, noise):
    values = np.r_[np.full(width, old), new, new] * wobble(width + 2, noise)
    np.testing.assert_allclose(forecast(values).median[0, :3], new, atol=1)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    ("period", "cycles", "duration"),
    [(HOUR, 8, 2), (17, 20, 3), (DAY, 3, 6), (DAY, 14, 1), (DAY, 14, 12), (WEEK, 3, 6)],
)
def test_a_recurring_job_is_expected(period, cycles, duration, noise):
    length, start = period * cycles + 12, 9
    values = job(length, period, start, duration, noise)
    result = forecast(values[:-12], limit=4)
    np.testing.assert_allclose(
        result.median[0], job(length, period, start, duration)[-12:], rtol=0.25
    )
    assert result.chance_above[0, start - 2] < 0.2
    assert result.chance_above[0, start] > 0.5


@pytest.mark.parametrize("step", [60, 300, 900])
@pytest.mark.parametrize("missing", [0, 2])
def test_a_nightly_job_is_expected_hours_ahead_at_any_step(step, missing):
    hour = 3600 // step
    values = job(7 * 24 * hour, 24 * hour, 2 * hour, hour, noise=0.1)
    values[len(values) - missing :] = np.nan
    median = forecast(values, 4 * hour, step).median[0]
    np.testing.assert_allclose(np.median(median.reshape(4, hour), 1), [1, 1, 8, 1], rtol=0.25)


def test_band_and_chances_match_known_noise():
    result = forecast(10 + np.random.default_rng(0).standard_normal((40, WEEK)), limit=11.5)
    np.testing.assert_allclose(table(result)[:3].mean((1, 2)), [8.72, 10, 11.28], atol=0.1)
    # A normal value is below 1.5 standard deviations with chance 0.9332.
    np.testing.assert_allclose(
        result.chance_above.mean(0), 1 - 0.9332 ** np.arange(1, 13), atol=0.07
    )


def test_resting_on_the_limit_is_not_passing_it():
    plateaus = np.repeat([16.0, 64, 32, 64, 8, 64], 100)
    on, below = forecast([plateaus, plateaus], limit=[64, 60]).chance_above[:, -1]
    assert on < 0.3  # the next change is due, and may be to a new level
    assert below > 0.9
    assert forecast(plateaus[:-50], limit=64).chance_above[0, -1] < 0.05


def test_no_limit_gives_no_chance():
    result = forecast(wobble((3, DAY)), limit=[np.nan, np.inf, 0])
    np.testing.assert_allclose(result.chance_above[:, -1], [np.nan, 0, 1], atol=0.02)


def test_the_weights_are_small():
    assert WEIGHTS.stat().st_size < 5e6


@pytest.mark.parametrize("age", [3, 20, 1500])
def test_an_absurd_value_in_the_past_counts_as_a_gap(age):
    spoilt, gapped = 3 * wobble(10 * DAY), 3 * wobble(10 * DAY)
    spoilt[-age], gapped[-age] = 1e9, np.nan
    np.testing.assert_array_equal(forecast(spoilt).band, forecast(gapped).band)


def minutes_of_a_step(whole, newest):
    """With a history that is full."""
    yield past_from(whole, 1_699_920_000, 300, 2)
    for minute in range(1, 5):
        yield past_from(np.c_[whole[:, 1:], newest], 1_699_920_000 + 60 * minute, 300, 2)


def test_the_blend_runs_once_a_step_and_the_answers_are_the_same(monkeypatch):
    pasts = list(minutes_of_a_step(wobble((3, WEEK)), wobble(3, seed=1)))
    afresh = [table(curve(past, 12)) for past in pasts]
    remembering, gather, calls = remembering_curve(), opinions.gather, []
    monkeypatch.setattr(opinions, "gather", lambda *given: calls.append(1) or gather(*given))
    np.testing.assert_array_equal([table(remembering(past, 12)) for past in pasts], afresh)
    assert len(calls) == 1


def test_the_blend_runs_once_a_step_on_the_eve_of_a_holiday(monkeypatch):
    half_past_eleven, calendar = 1_700_004_600, Calendar(holidays=(date(2023, 11, 15),))
    ends = half_past_eleven + 300 * np.arange(2 - 3 * WEEK, 2)
    office = (1 + 4 * ((ends // 86400 + 3) % 7 < 5)) * wobble((1, 3 * WEEK), 0.05)
    first, second = (
        replace(past_from(office, half_past_eleven + passed, 300, 2), calendar=calendar)
        for passed in (60, 120)
    )
    remembering, gather, calls = by_the_calendar(remembering_curve()), opinions.gather, []
    afresh = table(by_the_calendar(curve)(second, 12))
    monkeypatch.setattr(opinions, "gather", lambda *given: calls.append(1) or gather(*given))
    remembering(first, 12)
    assert len(calls) == 4  # each kind of day: throughout, and for its own stretch
    np.testing.assert_array_equal(table(remembering(second, 12)), afresh)
    assert len(calls) == 4


def test_late_data_is_not_hidden_by_what_is_remembered():
    values, remembering = wobble((2, WEEK)), remembering_curve()
    remembering(past_from(values, 1_699_920_000, 300, 2), 12)
    values[1, -3:] += 5
    mended = past_from(values, 1_699_920_000, 300, 2)
    np.testing.assert_allclose(table(remembering(mended, 12)), table(curve(mended, 12)), atol=1e-4)


def test_a_jump_shows_in_the_next_minute():
    remembering = remembering_curve()
    # One minute at 21 lifts the mean of five minutes from 1 to 5.
    before, after, *_ = minutes_of_a_step(wobble((1, WEEK), 0.05), [5.0])
    assert remembering(before, 12).chance_above[0, 0] < 0.05
    found = remembering(after, 12)
    assert found.chance_above[0, 0] > 0.5
    assert 2 < found.median[0, 0] < found.upper[0, 0] > 5
