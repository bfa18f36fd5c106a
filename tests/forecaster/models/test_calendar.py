"""Clock changes and holidays, through `auto`."""

import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadseer.engine.auto import Auto
from loadseer.models.base import Predictor, flat
from loadseer.models.calendar import by_the_calendar
from loadseer.models.curve import curve
from loadseer.series.calendar import Calendar
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from tests.builders import past_from
from tests.calendars import BERLIN, IDLE, JOB, WORK, at, job, office, past_and_future

HOUR = 3600
CLOCK, GERMANY = Calendar(BERLIN), Calendar(BERLIN, "DE")
CLOSED = ("2026-04-03", "2026-04-06", "2026-05-01", "2026-05-14", "2026-05-25")


def forecast(load, when, calendar, step=300, steps=12, **details):
    origin = at(when, calendar.zone)
    past, future = past_and_future([load], origin, calendar, step, steps, **details)
    return Auto()(past, steps), future


def follows(found, future):
    return np.abs(found.median - future).max() < JOB / 4


@pytest.mark.parametrize("day", ["03-29", "03-30", "04-01", "10-25", "10-26", "10-28"])
def test_a_nightly_job_is_expected_on_each_night_from_a_clock_change(day):
    found, future = forecast(job(4), f"2026-{day} 03:30", CLOCK)
    assert follows(found, future)
    assert found.chance_above[0, 4] < 0.2 < 0.7 < found.chance_above[0, -1]


@pytest.mark.parametrize(
    ("zone", "when", "step", "steps"),
    [
        (BERLIN, "2026-03-28 12:00", HOUR, 168),
        (BERLIN, "2026-10-24 12:00", HOUR, 168),
        (BERLIN, "2026-03-29 01:00", 900, 24),
        (BERLIN, "2026-10-25 02:30+02:00", 900, 24),
        (BERLIN, "2026-03-30 03:34", 300, 12),
        ("America/St_Johns", "2026-03-08 01:00", 1800, 12),
        ("Australia/Lord_Howe", "2026-04-06 03:30", 300, 12),
        ("Australia/Lord_Howe", "2026-10-04 01:00", 900, 24),
    ],
)
def test_also_across_the_change_between_steps_and_in_half_hour_zones(zone, when, step, steps):
    found, future = forecast(job(4, 1), when, Calendar(zone), step, steps)
    assert future.max() == JOB
    assert np.abs(found.median - future).mean() < 0.4


@pytest.mark.parametrize("when", ["03-29 01:45", "10-25 02:45+02:00", "10-25 02:15+01:00"])
def test_an_hourly_job_runs_in_every_hour(when):
    assert follows(*forecast(lambda t: JOB if 20 <= t.minute < 30 else IDLE, f"2026-{when}", CLOCK))


def test_a_job_in_the_skipped_hour_is_warned_of_and_is_back_the_next_night():
    assert forecast(job(2.25, 0.5), "2026-03-29 01:45", CLOCK)[0].chance_above[0, -1] > 0.5
    assert follows(*forecast(job(2.25, 0.5), "2026-03-30 02:00", CLOCK))


@pytest.mark.parametrize("when", ["03-29 04:45", "03-30 03:30", "03-30 04:30", "10-26 03:30"])
def test_a_job_that_keeps_to_utc_is_seen_to(when):
    assert follows(*forecast(job(3), f"2026-{when}", CLOCK, zone="UTC"))


@pytest.mark.parametrize("when", ["03-29 04:45", "10-25 02:30+01:00", "10-25 03:30", "10-26 03:30"])
def test_a_job_that_is_watched_as_a_task_follows_the_clock_too(when):
    origin, today = at(f"2026-{when}"), date.fromisoformat(f"2026-{when[:5]}")
    past, future = past_and_future([job(4)], origin, CLOCK)
    start = np.array([at(f"{today - timedelta(days)} 04:00") for days in range(34, -1, -1)], float)
    cores, kinds = np.full(35, JOB - IDLE), Kinds([TaskKind("root", "backup")])
    runs = Tasks(kinds, np.zeros(35, int), start, start, start + 2400, cores, cores * 2400)
    watched = replace(past, tasks=(runs.between(0, origin),), cpus=np.array([16.0]))
    assert follows(Auto()(watched, 12), future)


@pytest.mark.parametrize("day", ["04-07", "04-13", "05-15", "05-21", "05-26", "06-01"])
def test_a_past_holiday_leaves_working_days_as_if_it_had_not_been(day):
    found, _ = forecast(office(*CLOSED), f"2026-{day} 07:45", GERMANY)
    without, _ = forecast(office(), f"2026-{day} 07:45", CLOCK)
    assert found.median[0, -1] > 0.9 * without.median[0, -1] > WORK / 2


@pytest.mark.parametrize("when", ["04-03 07:45", "05-14 07:45", "05-14 12:00", "05-25 07:47"])
def test_a_holiday_is_a_day_off(when):
    found, _ = forecast(office(*CLOSED), f"2026-{when}", GERMANY)
    assert found.highest[0, 1] < 2 * IDLE
    assert found.chance_above[0, -1] < 0.1


@pytest.mark.parametrize("when", ["03-28 12:00", "04-03 12:00", "05-11 00:00", "05-24 20:00"])
def test_a_week_ahead_has_its_holidays_and_every_nightly_job(when):
    found, future = forecast(office(*CLOSED, nightly=True), f"2026-{when}", GERMANY, HOUR, 168)
    assert np.abs(found.median - future).mean() < 0.3
    assert (found.median[future == JOB] > 0.75 * JOB).all()


def test_the_risks_before_on_and_after_a_holiday_add_up():
    def by_the_hour(past, steps):
        chances = np.tile(1 - 0.99 ** np.arange(1, steps + 1), (len(past), 1))
        return replace(curve(past, steps), chance_above=chances)

    past, _ = past_and_future([office(*CLOSED)], at("2026-05-13 00:00"), GERMANY, HOUR, 72)
    found = by_the_calendar(replace(curve, forecast=by_the_hour))(past, 72)
    np.testing.assert_allclose(found.chance_above, by_the_hour(past, 72).chance_above)


def test_a_chance_rises_only_on_the_working_day_after_a_holiday():
    found, _ = forecast(office(*CLOSED), "2026-05-13 20:00", GERMANY, HOUR, 48)
    assert found.chance_above[0, 27] < 0.1 < 0.7 < found.chance_above[0, -1]


def test_a_holiday_keeps_its_weekday_s_job_and_does_not_get_sunday_s():
    def load(local):
        hour = {3: 21, 6: 4}.get(local.weekday())
        return JOB if local.hour == hour else office(*CLOSED)(local)

    found, _ = forecast(load, "2026-05-14 00:00", GERMANY, HOUR, 24)
    assert found.median[0, :21].max() < 2 * IDLE
    usual, _ = forecast(load, "2026-06-25 00:00", GERMANY, HOUR, 24)
    assert found.median[0, 21] > 0.8 * usual.median[0, 21]


def test_days_off_may_be_the_busy_ones():
    def load(local):
        is_off = local.weekday() > 4 or f"{local:%F}" in CLOSED
        return WORK if is_off and 8 <= local.hour < 18 else IDLE

    assert follows(*forecast(load, "2026-05-14 07:45", GERMANY))


def test_a_series_with_no_days_off_forgets_a_holiday_that_stood_out():
    def load(local):
        return WORK if f"{local:%F}" not in CLOSED and 8 <= local.hour < 18 else IDLE

    assert follows(*forecast(load, "2026-04-07 07:45", GERMANY))


@pytest.mark.parametrize("when", ["05-13 12:00", "05-14 12:00", "05-15 12:00"])
def test_holidays_change_nothing_for_a_series_that_ignores_them(when):
    def rising(local):
        return local.timetuple().tm_yday + local.hour / 24

    def weekly_batch(local):
        return JOB if local.weekday() == 6 and local.hour < 9 else IDLE

    loads = [job(4, 1), rising, weekly_batch]
    past, _ = past_and_future(loads, at(f"2026-{when}"), GERMANY, HOUR, 48)
    found = by_the_calendar(curve)(past, 48)
    np.testing.assert_allclose(found.band, curve(past, 48).band, rtol=1e-4)


def test_with_nothing_in_reach_the_predictor_is_asked_once_about_the_same_values():
    past, _ = past_and_future([office()], at("2026-08-20 12:00"), GERMANY)
    asked = []
    by_the_calendar(Predictor(lambda p, n: asked.append(p) or flat(p.latest, n)))(past, 12)
    assert [one.values is past.values for one in asked] == [True]


@pytest.mark.parametrize(
    "when",
    [
        "03-29 01:58",
        "03-29 03:01",
        "03-29 03:04",
        "10-25 02:01+01:00",
        "10-25 02:04+01:00",
        "10-25 03:04",
        "05-13 23:31",
        "05-14 23:31",
        "05-15 00:01",
        "05-19 00:01",
    ],
)
def test_the_step_under_way_stays_last_or_is_left_out(when):
    past, _ = past_and_future([office(*CLOSED)], at(f"2026-{when}"), GERMANY)
    past.values[0, -2:] = 0.25, 0.75
    asked = []
    by_the_calendar(Predictor(lambda p, n: asked.append(p) or flat(p.latest, n)))(past, 12)
    assert asked[0].origin == past.origin
    for one in asked:
        assert one.origin % 300 == past.origin % 300
        places = np.flatnonzero(one.values[0, ::-1] == 0.75).tolist()
        assert places == ([0] if one.origin == past.origin else [])
        assert when.startswith("10") or 0.25 in one.values


def test_trials_follow_the_calendar_whatever_was_asked_before():
    past, _ = past_and_future([office(*CLOSED, nightly=True)], at("2026-04-07 10:00"), GERMANY)
    auto = Auto()
    _, plain = auto.with_record(replace(past, calendar=Calendar()), 12)
    _, record = auto.with_record(past, 12)
    np.testing.assert_array_equal(record.bands, Auto().with_record(past, 12)[1].bands)
    assert record.relative_error < plain.relative_error / 2


@settings(max_examples=60, deadline=None)
@given(
    st.sampled_from([60, 300, 420, HOUR, 5400, 6 * HOUR, 86400]),
    st.sampled_from(["2026-03-29 03:00", "2026-10-25 02:00+01:00", "2026-04-06 00:00"]),
    st.integers(-30, 30),
    st.sampled_from([0, 0.3, 0.9]),
    st.sampled_from([1, 2, 13, 400, 1200]),
    st.sampled_from([1, 12, 50]),
)
def test_any_history_gets_a_finite_forecast_from_its_own_row(step, when, after, part, width, steps):
    origin = (at(when) // step + after + part) * step
    days = (origin - step * np.arange(width)[::-1]) // 86400
    random = np.random.default_rng(width)
    values = random.uniform(0, 1, (5, width)) + 5 * ((days - 4) % 7 < 5)
    values[1, : width // 2], values[2, width // 2 + 1 :], values[3] = math.nan, math.nan, 3
    values[4, np.arange(width) != max(width - 9, 0)] = math.nan
    past = replace(past_from(values.astype(np.float32), origin, step, above=4), calendar=GERMANY)
    predictor = by_the_calendar(curve)
    found = predictor(past, steps)
    assert found.band.shape == (5, 3, steps)
    assert (np.diff(found.band, axis=1) >= 0).all()
    assert (np.diff(found.chance_above) >= -1e-6).all()
    alone = predictor(
        replace(past.take(np.array([1])), values=past.values[1:2, width // 2 :]), steps
    )
    np.testing.assert_allclose(alone.band[0], found.band[1], rtol=1e-3, atol=1e-3)
