"""Whether an overload is routine, and the reason that is given for it."""

from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from loadseer.hosts.demo.feed import DemoFeed
from loadseer.hosts.episode import episode_of
from loadseer.hosts.routine import routine_of
from loadseer.series.intervals import NEVER, Intervals
from loadseer.web.gauges import render_forecasts
from tests.builders import DAY, NOW, STEP, config, history, series, tasks
from tests.exporter.fake_proc import Scrape

LIMIT, HOUR = 3, 3600
BERLIN = {"timezone": "Europe/Berlin"}


def nightly(time):
    return 8 * (time.hour == 2)


def on_working_days(time):
    return nightly(time) * (time.weekday() < 5)


def judged(usual, today, at="2026-03-18 02:30", days=21, ignored=NEVER, **settings):
    """`today` is the start, in minutes before `at`, and the height. That day is a Wednesday."""
    grid = config(**settings).grid
    zone = ZoneInfo(grid.calendar.zone)
    now = int(datetime.fromisoformat(at).replace(tzinfo=zone).timestamp())
    starts = now - STEP * np.arange(int(days * DAY), 0, -1)
    load = np.array([usual(datetime.fromtimestamp(time, zone)) for time in starts], float)
    load[-min(36, len(load)) :] *= usual(datetime.fromtimestamp(now - 6 * HOUR, zone)) > 0
    load[-today[0] // 5 :] = today[1]
    return routine_of(series(load, now), now, grid, LIMIT, 0, ignored)


@pytest.mark.parametrize(
    ("usual", "details", "recurs", "words"),
    [
        (nightly, {}, True, "as on 14 of the last 14 days"),
        (nightly, {"days": 2.5}, True, "as on 2 of the last 2 days"),
        (nightly, {"days": 1.5}, None, "too little history"),
        (nightly, {"days": 0.5}, None, "too little history"),
        (nightly, {"at": "2026-03-18 14:30"}, False, "on none of the last 14 days"),
        (nightly, {"at": "2026-03-18 14:30", "days": 1.5}, False, "the one earlier day"),
        (nightly, {"at": "2026-03-18 03:20"}, True, "14 of the last 14"),  # 50 minutes late
        (nightly, {"at": "2026-03-18 02:10"}, True, "14 of the last 14"),  # 20 minutes early
        (nightly, {"at": "2026-03-18 04:00"}, False, "none of"),
        (on_working_days, {}, True, "as on 10 of the last 10 working days"),
        (on_working_days, {"at": "2026-03-21 02:30"}, False, "none of the last 4 days off"),
        (lambda t: nightly(t) * (t.weekday() == 2), {}, True, "as on 3 of the last 3 Wednesdays"),
        (lambda t: nightly(t) * (t.weekday() in (0, 1, 3, 4)), {}, False, "last 2 Wednesdays"),
        (lambda t: nightly(t) * (t.day == 17), {}, False, "on only 1 of the last 14 days"),
        (lambda t: nightly(t) * (15 <= t.day < 19), {}, True, "as on 3 of the last 3 days"),
        (lambda t: 8, {}, True, "nearly all of the last 3 days"),
        (lambda t: 8 * (t.minute > 5), {}, True, "nearly all of the last 3 days"),
        (nightly, {**BERLIN, "at": "2026-10-28 02:30"}, True, "14 of the last 14"),
        (
            lambda t: 8 * (t.astimezone(ZoneInfo("UTC")).hour == 4),
            {**BERLIN, "at": "2026-10-27 05:30"},
            True,
            "14 of the last 14",
        ),
        (
            lambda t: nightly(t) * (t.weekday() >= 5),
            {"calendar": {"holidays": ["2026-03-18"]}},
            True,
            "4 of the last 4 days off",
        ),
        (
            lambda t: on_working_days(t) * (t.day not in (4, 11)),
            {"calendar": {"holidays": ["2026-03-04", "2026-03-11"]}, "days": 15},
            True,
            "8 of the last 8 working days",
        ),
    ],
)
def test_what_recurs(usual, details, recurs, words):
    routine = judged(usual, (30, 8), **details)
    assert (routine.recurs, routine.outgrows) == (recurs, "")
    assert words in routine.evidence


@pytest.mark.parametrize(
    ("usual", "today", "at", "outgrows"),
    [
        (nightly, (30, 11), "02:30", ""),
        (nightly, (30, 13), "02:30", "size"),
        (nightly, (70, 8), "03:10", ""),
        (nightly, (80, 8), "03:20", "end"),
        (nightly, (60, 8), "03:45", ""),  # a late start moves the end
        (nightly, (80, 8), "04:05", "end"),
        (lambda t: nightly(t) * (1 + 9 * (t.day == 12)), (30, 13), "02:30", "size"),
        (lambda t: nightly(t) * (1 + (t.weekday() == 2)), (30, 16), "02:30", ""),
        (lambda t: nightly(t) / 3, (30, 3.2), "02:30", ""),  # it usually stays just below
        (lambda t: nightly(t) / 3, (30, 8), "02:30", "size"),
        (lambda t: 8, (30, 20), "02:30", "size"),
    ],
)
def test_what_outgrows_its_routine(usual, today, at, outgrows):
    routine = judged(usual, today, f"2026-03-18 {at}")
    assert (routine.recurs, routine.outgrows) == (True, outgrows)


def test_a_runaway_does_not_turn_routine_when_the_nightly_jobs_time_comes():
    assert judged(nightly, (360, 8)).recurs is False


def test_overloads_during_maintenance_make_no_routine():
    today = int(datetime.fromisoformat("2026-03-18T00:00Z").timestamp())
    ignored = Intervals.of(today - 3 * 86400, today)
    assert (
        judged(lambda t: nightly(t) * (15 <= t.day < 19), (30, 8), ignored=ignored).recurs is False
    )


def episode(load, runs=None, **settings):
    forecaster = config(**{"predictor": "linear", "compare": [], **settings}).forecaster()
    (host,) = forecaster.outlook([history(load, cpus=2, tasks=runs)], NOW).hosts
    return host.episode


def test_a_runaway_names_the_task_that_began_with_it_and_not_a_busy_old_one():
    runs = tasks(
        ("daemon", -900, None, 1), *[("miner\n", -4, None, 0.3)] * 3, ("ls", -2, None, 0.1)
    )
    assert episode([1] * 3 * DAY + [9] * 4, runs, **BERLIN, predictor="last").sentence == (
        "Since 00:40 CET with no end in sight, which has happened at this time on none of the "
        "last 3 days. miner? \N{MULTIPLICATION SIGN}3 brought it. 2 CPUs."
    )


@pytest.mark.parametrize(
    ("last", "runs", "words"),
    [
        (np.linspace(1, 2.9, 12), [("daemon", -900, None)], "Its load has been rising steadily."),
        (np.linspace(1, 2.9, 12), [("cron", at, at + 2) for at in (-149, -99, -49)], "cron is due"),
        (np.linspace(1, 2.9, 12), [("cron", at, at + 2) for at in (-119, -99, -49)], "rising"),
        ([1, 1, 1, 1, 1, 1, 1, 1, 2.5, 2.5, 2.5, 2.5], [("daemon", -900, None)], "no evidence"),
    ],
)
def test_without_a_routine_the_reason_is_what_evidence_there_is(last, runs, words):
    assert words in episode([1] * 3 * DAY + list(last), tasks(*runs)).reason


def test_the_demo_names_the_task_that_is_due_and_holds_its_reason_through_a_step():
    settings = config(compare=[])
    feed, forecaster, said, labels = (
        DemoFeed(settings.grid, NOW),
        settings.forecaster(),
        set(),
        set(),
    )
    for now in range(NOW, NOW + STEP + 1, 100):
        outlook = forecaster.outlook(feed.poll(now, lambda: True).histories[:1], now)
        said.add(replace(outlook.hosts[0].episode, chance=1).sentence)
        scrape = Scrape(render_forecasts(outlook, settings.display).decode())
        labels |= {one.labels["overload_reason"] for one in scrape.select("loadseer_overload_info")}
    reason = (
        "as on 14 of the last 14 days. rebuild-index \N{MULTIPLICATION SIGN}4 is due then. 16 CPUs."
    )
    assert (said, labels) == ({f"Expected 00:25 to 01:05 UTC (99%), {reason}"}, {reason})
    assert outlook.as_of(now + HOUR).hosts[0].episode is None


@pytest.mark.parametrize(("run", "length"), [([9] * 36, 3 * HOUR), ([9, 1, 1] * 12, STEP)])
def test_a_routine_overload_ahead_is_as_long_as_it_usually_goes_on_without_a_break(run, length):
    load = np.tile([1] * 6 + run + [1] * (DAY - 42), 4)
    ahead = episode(load, predictor="auto")
    assert (ahead.has_begun, ahead.length) == (False, length)


@pytest.mark.parametrize(
    ("load", "outgrows"),
    [(np.tile([1] * (DAY - 12) + [9] * 6 + [1] * 6, 4), "end"), (np.ones(4 * DAY), "")],
)
def test_an_overload_that_pages_is_promised_no_end_on_an_even_chance(load, outgrows):
    found = history(np.r_[load[:-12], [9] * 12], cpus=2)
    settings = config(predictor="last", compare=[])
    forecast = settings.forecaster().outlook([found], NOW).hosts[0].load
    easing, staying = np.r_[9, 9, np.ones(11)], np.full(13, 9)

    def end(*band):
        said = episode_of(found, "load", replace(forecast, band=np.array(band)), settings.grid)
        assert (said.routine.is_unusual, said.routine.outgrows) == (True, outgrows)
        return said.end

    assert np.isnan(end(easing, easing, staying))
    assert np.isnan(end(easing, easing, easing)) == (outgrows == "end")
