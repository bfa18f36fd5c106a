"""What is unusual and what is not, on made-up series whose events are known."""

from datetime import date
from functools import cache

import numpy as np
import pytest

from loadseer.engine.unusual import Concern, Judge, replayed_scores
from loadseer.hosts.usual import LOAD_CONCERN
from loadseer.series.block import Block
from loadseer.series.calendar import PLAIN, Calendar
from loadseer.series.intervals import NEVER, Intervals
from loadseer.series.labelled import Grid, LabelledSeries
from loadseer.series.values import NOT_NEGATIVE, Series
from tests.calendars import BERLIN, at, job, office, sampled

HOUR, DAY = 3600, 86400
END = at("2026-05-21 00:00", "UTC")  # a Wednesday has just ended
NOON = END - 12 * HOUR
BOTH = Concern()


def traffic(local):
    swing = 1 - 0.9 * np.cos(2 * np.pi * (local.hour + local.minute / 60 - 2) / 24)
    return 100 * swing * (0.4 if local.weekday() > 4 else 1)


def steady(local):
    return 4


@cache
def _sampled(load, end, days, step, zone):
    return sampled(load, range(end - days * DAY + step, end + 1, step), step, zone)


class Made:
    def __init__(self, load, days=15, step=300, noise=0.05, end=END, zone="UTC"):
        clean = _sampled(load, end, days, step, zone)
        self.step, self.times = step, np.arange(end - days * DAY + step, end + 1, step)
        self.values = clean * np.random.default_rng(0).normal(1, noise, len(clean))

    def change(self, start, seconds, times=1.0, plus=0.0):
        during = (self.times > start) & (self.times <= start + seconds)
        self.values[during] = self.values[during] * times + plus
        return self

    @property
    def series(self):
        return Series.of(int(self.times[0]) // self.step, self.values)

    def grid(self, calendar=PLAIN, days=30):
        return Grid(self.step, 12, days * DAY // self.step, calendar)

    def scores(self, concern=BOTH, calendar=PLAIN, ignored=NEVER):
        return dict(replayed_scores(self.series, self.grid(calendar), concern, ignored))

    def flagged(self, since=0, **options):
        """After the first week."""
        since = max(since, self.times[0] + 7 * DAY)
        return [
            time for time, score in self.scores(**options).items() if score > 1 and time > since
        ]

    def steps(self, start, seconds):
        return list(range(start + self.step, start + seconds + 1, self.step))

    def judged(self, time, calendar=PLAIN):
        known = Block({(): self.series.between(0, time // self.step)})
        return Judge(self.grid(calendar), BOTH)(known, [LabelledSeries((), time)]).get(())


@pytest.mark.parametrize("step", [60, 300, HOUR])
@pytest.mark.parametrize(
    ("load", "start", "change"),
    [
        (traffic, NOON, {"times": 3}),
        (traffic, NOON, {"times": 0}),
        (traffic, END - 23 * HOUR, {"times": 0}),  # at night, at a twentieth of the peak
        (traffic, NOON - 3 * DAY, {"times": 0}),  # on a Sunday
        (office(nightly=True), NOON - 3 * DAY, {"plus": 7}),  # to what weekdays and nights have
        (steady, NOON, {"plus": 4}),
    ],
)
def test_a_runaway_and_a_dead_service_are_flagged_from_start_to_end(load, start, change, step):
    made = Made(load, 11 if step == 60 else 15, step).change(start, 3 * HOUR, **change)
    if step == 60:  # a replay of so many steps is slow
        assert all(made.judged(start + after).is_unusual for after in (60, 1800, 3 * HOUR))
    else:
        assert made.flagged() == made.steps(start, 3 * HOUR)


def test_a_host_that_leaps_from_level_to_level_is_not_unusual_for_that():
    made, rng = Made(steady, noise=0.01), np.random.default_rng(3)
    made.values *= np.repeat(rng.uniform(0, 8, 400), rng.integers(3, 40, 400))[: len(made.values)]
    assert made.flagged(concern=LOAD_CONCERN) == []


def test_a_noisy_service_that_dies_is_flagged():
    made = Made(steady, noise=0.3).change(NOON, HOUR, times=0)
    assert set(made.steps(NOON + 1200, 2400)) <= set(made.flagged())


def test_a_service_whose_level_varies_from_day_to_day_is_flagged_at_a_tenth_of_it():
    made = Made(steady, noise=0.02)
    made.values *= np.repeat(np.resize([1, 0.5, 1.1], 15), 288)
    assert made.change(NOON, HOUR, times=0.1).judged(NOON + 1800).is_unusual


def test_a_host_that_is_on_or_off_at_any_time_is_flagged_when_it_stays_at_twice_its_peak():
    made, rng = Made(steady, noise=0.01), np.random.default_rng(0)
    is_on = np.repeat(np.arange(200) % 2, rng.integers(10, 120, 200))[: len(made.values)]
    made.values *= 0.01 + is_on
    flagged = made.change(NOON, HOUR, times=0, plus=8.2).flagged(concern=LOAD_CONCERN)
    assert set(made.steps(NOON + 1200, 2400)) <= set(flagged) <= set(made.steps(NOON, HOUR))


@pytest.mark.parametrize(("times", "noise"), [(3, 0.2), (0.1, 0.3)])
def test_a_noisy_series_is_flagged_half_an_hour_into_a_change(times, noise):
    starts = range(NOON - 3 * DAY, NOON, 4 * HOUR)
    made = (Made(steady, noise=noise).change(start, HOUR, times) for start in starts)
    assert all(one.judged(at + 1800).is_unusual for one, at in zip(made, starts, strict=True))


def test_a_runaway_that_creeps_up_is_flagged():
    made = Made(steady)
    made.values += np.clip((made.times - NOON) / HOUR, 0, 6)
    assert set(made.steps(NOON + 5 * HOUR, 7 * HOUR)) <= set(made.flagged())


def test_a_lesser_leap_is_flagged_for_an_hour():
    flagged = Made(steady).change(NOON, DAY, times=1.55).flagged()
    assert flagged[:11] == list(range(NOON + 300, NOON + HOUR, 300))


def test_a_slight_dip_in_smooth_traffic_is_flagged_and_its_end_is_not():
    assert Made(traffic, noise=0.005).change(NOON, 300, times=0.9).flagged() == [NOON + 300]


def test_an_outage_does_not_hide_the_next_one():
    made = Made(traffic).change(NOON - DAY, HOUR, times=0).change(NOON, HOUR, times=0)
    assert made.flagged() == made.steps(NOON - DAY, HOUR) + made.steps(NOON, HOUR)


def test_a_host_that_often_spikes_is_flagged_when_it_stays_there():
    made = Made(steady)
    made.values[np.random.default_rng(1).random(len(made.values)) < 0.02] = 16
    flagged = made.change(NOON, HOUR, times=0, plus=16).flagged()
    assert set(made.steps(NOON + 1200, 2400)) <= set(flagged)


@pytest.mark.parametrize("load", [steady, traffic])
@pytest.mark.parametrize("times", [3, 0.2])
@pytest.mark.parametrize("days_ago", [5, 8])  # from a Friday and from a Tuesday
def test_a_new_level_is_usual_after_two_days(load, times, days_ago):
    start = NOON - days_ago * DAY
    made = Made(load, days=days_ago + 9).change(start, 9 * DAY, times=times)
    flagged = made.flagged()
    assert set(made.steps(start, 8 * HOUR)) <= set(flagged)
    assert max(flagged) <= start + 2 * DAY


def test_the_usual_median_follows_a_new_level_after_four_days():
    made = Made(steady, days=20).change(NOON - 5 * DAY, 9 * DAY, times=3)
    medians = [made.judged(NOON - days * DAY + HOUR).band[1] for days in (5, 1)]
    assert medians == pytest.approx([4, 12], rel=0.1)


def late_job(local):
    return job(2 + local.day * 7 % 5 / 12)(local)  # by up to 20 minutes


def monday_rush(local):
    return office()(local) * (3 if local.weekday() == 0 and local.hour in (8, 9) else 1)


def weekly_job(local):
    return job(2)(local) + (job(14)(local) if local.weekday() == 2 else 0)


def friday_off(local):
    return 1 if local.weekday() in (4, 5) else 8


@pytest.mark.parametrize("step", [300, HOUR])
@pytest.mark.parametrize(
    "load", [job(2), late_job, weekly_job, office(), monday_rush, friday_off, traffic]
)
def test_what_recurs_is_not_unusual(load, step):
    assert Made(load, step=step).flagged() == []


@pytest.mark.parametrize("minutes", [-10, 5, 25])
def test_a_punctual_job_may_come_early_or_late(minutes):
    made, due = Made(job(2)), END - 22 * HOUR
    made.values[-288:] = np.roll(made.values[-288:], minutes // 5)
    assert made.flagged() == []
    assert made.change(due + 6 * HOUR, 2400, plus=11).flagged() == made.steps(due + 6 * HOUR, 2400)


def test_the_first_weekend_is_not_unusual_unless_it_is_dead():
    made, noon = Made(traffic, days=5, end=END - 3 * DAY), NOON - 4 * DAY
    assert max(made.scores().values()) <= 1
    assert made.change(noon, HOUR, times=0).judged(noon + 1800).is_unusual


def test_a_holiday_is_like_a_day_off_or_like_any_day():
    calendar, noon = Calendar(holidays=(date(2026, 5, 19),)), NOON - DAY
    closed = Made(office("2026-05-19"), days=10)
    assert noon in closed.flagged()
    assert closed.flagged(calendar=calendar) == []
    assert closed.judged(noon, calendar).band[1] < 1
    assert Made(office(), days=10).flagged(calendar=calendar) == []
    assert closed.change(noon, HOUR, times=0, plus=30).judged(noon + 1800, calendar).is_unusual


@pytest.mark.parametrize("end", ["2026-04-01 00:00", "2026-10-28 00:00"])
@pytest.mark.parametrize("zone", [BERLIN, "UTC"])
def test_a_job_on_either_clock_stays_usual_when_the_clocks_change(end, zone):
    assert Made(job(5), end=at(end), zone=zone).flagged(calendar=Calendar(BERLIN)) == []


def test_an_idle_hosts_blip_is_not_unusual_but_one_busy_cpu_is():
    made = Made(lambda local: 0.02).change(NOON - DAY, HOUR, plus=0.3).change(NOON, HOUR, plus=1)
    assert made.flagged(concern=LOAD_CONCERN) == made.steps(NOON, HOUR)


@pytest.mark.parametrize(("side", "start"), [("up", NOON - DAY), ("down", NOON)])
def test_only_the_side_that_is_asked_for_counts(side, start):
    made = Made(steady).change(NOON - DAY, HOUR, times=3).change(NOON, HOUR, times=0)
    assert made.flagged(concern=Concern(side)) == made.steps(start, HOUR)
    assert made.judged(start + 1800).side == side


@pytest.mark.parametrize("level", [0, 7, -7, 1e30, 1e-20])
def test_a_constant_series_is_usual_until_it_changes(level):
    made = Made(lambda local: level, days=9, noise=0).change(NOON, HOUR, plus=abs(level) or 1)
    assert made.flagged() == made.steps(NOON, HOUR)
    assert made.judged(NOON).band == pytest.approx([level] * 3, rel=1e-6, abs=0)


def test_a_series_may_be_negative():
    made = Made(traffic).change(NOON, HOUR, times=0)
    made.values *= -1
    assert set(made.steps(NOON, HOUR)) <= set(made.flagged()) <= set(made.steps(NOON, 2 * HOUR))


@pytest.mark.parametrize("days", [9, 15])  # with one weekend behind it, and with two
def test_steady_growth_is_not_unusual(days):
    made = Made(steady, days, noise=0.001)
    made.values += np.arange(len(made.values)) / 288
    assert made.flagged() == []


def test_there_is_no_score_before_three_days_nor_in_a_gap():
    made = Made(steady, days=9).change(NOON - DAY, 5 * HOUR, plus=np.nan)
    wanted = made.times[3 * 288 :][np.isfinite(made.values[3 * 288 :])]
    assert list(made.scores()) == wanted.tolist()
    assert made.flagged() == []
    assert made.judged(int(wanted[0]) - 300) is made.judged(NOON - DAY + HOUR) is None


def test_ignored_times_have_no_score_and_teach_nothing():
    made, ignored = Made(steady), NEVER
    for days in range(3):
        made.change(NOON - days * DAY, HOUR, times=0)
        if days:
            ignored |= Intervals.of(NOON - days * DAY + 1, NOON - days * DAY + HOUR)
    assert NOON + 1800 not in made.flagged()
    assert made.flagged(ignored=ignored) == made.steps(NOON, HOUR)


def test_the_band_holds_about_four_values_in_five():
    made = Made(traffic, days=40, step=HOUR)
    judged = [made.judged(int(time)) for time in made.times[-168::2]]
    assert 0.7 < np.mean([one.band[0] <= one.value <= one.band[2] for one in judged]) < 0.9


def eventful(step, days):
    made = Made(traffic, days, step, end=at("2026-04-08 00:00", "UTC"))
    rng = np.random.default_rng(2)
    for start in rng.choice(made.times, min(3 * days, len(made.times) // 15)):
        made.change(start, step * rng.integers(1, 9), times=rng.choice([0, 0.6, 1.4, 4, np.nan]))
    return made


@pytest.mark.parametrize(
    ("step", "days", "history"),
    [(300, 33, 30), (300, 12, 6), (420, 14, 30), (HOUR, 40, 90), (6 * HOUR, 60, 9), (DAY, 90, 90)],
)
def test_a_live_score_is_the_replays_and_so_never_sees_its_future(step, days, history):
    made = eventful(step, days)
    grid, values = made.grid(Calendar(BERLIN, "DE"), history), made.series
    ignored = Intervals.of(int(made.times[-90]), int(made.times[-85]))
    replayed = dict(replayed_scores(values, grid, BOTH, ignored))
    notable = [time // step for time, score in replayed.items() if score > 0.2]
    spread = np.linspace(values.first, values.last, 15).astype(int).tolist()
    places = {*notable[:: len(notable) // 30 + 1], *spread, values.last - 87}
    # Each place is a series of its own, which ends there.
    known = {((str(place), ""),): values.between(0, place) for place in places}
    batch = [
        LabelledSeries(key, int(key[0][0]) * step + step / 3, ignored=ignored) for key in known
    ]
    live = {one.time: one.score for one in Judge(grid, BOTH)(Block(known), batch).values()}
    assert live == pytest.approx(
        {time: score for time, score in replayed.items() if time // step in places}, rel=1e-4
    )
    assert max(live.values()) > 1


def test_what_is_kept_is_only_a_cache():
    made, last = Made(steady), END // 300
    block, judge = Block({(): made.series}), Judge(made.grid(), BOTH)

    def judged(origin, ignored=NEVER):
        series = [LabelledSeries((), origin, NOT_NEGATIVE, ignored=ignored)]
        found = judge(block, series)
        assert found == Judge(made.grid(), BOTH)(block, series)
        return found.get(())

    first = judged(END)
    block.with_head((), Series.of(last + 1, np.array([99.0])))
    assert judged(END + 240) is first
    block.write((), Series.of(last, np.array([20.0])))
    assert judged(END + 240).is_unusual
    for days in (1, 2):
        block.write((), Series.of(last - 288 * days, np.array([20.0])))
    assert not judged(END + 240).is_unusual
    assert judged(END + 240, Intervals.of(END - 60, END)) is None
