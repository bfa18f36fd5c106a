"""The advised --time, as `jobs predict` and `jobs evaluate` give it."""

import math
from dataclasses import replace

import numpy as np
import pytest

from loadseer.jobs.advice import Adviser
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.evaluation import predict_all, score
from loadseer.jobs.safe_time import CAUTIONS, Choices, replayed
from tests.forecaster.jobs.logs import cluster, job, log_of

HOUR, DAY = 3600, 86400
CRASH, TIMEOUT = {"failed": True}, {"failed": True, "timed_out": True}


def history(*runs, requested=12 * HOUR):
    """ada's job `fit`, once a day. Each run is a count, a runtime, and any other fields."""
    usual = {"requested": requested, "name": "fit", "cpus": 8}
    jobs = [
        (runtime + 7 * number, usual | dict(*fields))
        for count, runtime, *fields in runs
        for number in range(count)
    ]
    return log_of(job(DAY * day, runtime, **fields) for day, (runtime, fields) in enumerate(jobs))


def advice(log, **question):
    return Adviser(log).on_new("ada", **question)


def test_a_steady_job_gets_a_shorter_limit_with_room_to_spare():
    answer = advice(history((40, HOUR)))
    assert 1.15 * HOUR < answer.time < 4 * HOUR
    assert "The chance that the job needs more" in answer.notes[-1]


@pytest.mark.parametrize("confidence", [0.5, 0.9, None])
@pytest.mark.parametrize("successes", [1, 3, 20])
@pytest.mark.parametrize("crashes", [9, 400])
def test_crashes_do_not_show_that_a_job_is_short(crashes, successes, confidence):
    log = history((successes, 6 * HOUR), (crashes, 40, CRASH | {"detail": "4G"}))
    assert 6.5 * HOUR < advice(log, confidence=confidence).time <= 12 * HOUR


@pytest.mark.parametrize(
    ("runs", "question", "count"),
    [
        ([(12, 5, CRASH)], {}, "no like job has"),
        ([(2, 60), (12, 5, CRASH)], {}, "2 like jobs have"),
        ([(40, 60)], {"name": "other"}, "no like job has"),
    ],
)
def test_thin_evidence_gives_the_request_and_says_why(runs, question, count):
    answer = advice(history(*runs), confidence=0.5, **question)
    assert answer.time == 12 * HOUR
    assert f"Keep the request: {count} succeeded" in answer.notes[-1]


@pytest.mark.parametrize(
    "runs",
    [
        [(1, 4 * HOUR + 12, TIMEOUT)],
        [(8, 4 * HOUR + 12, TIMEOUT)],
        [(8, 4 * HOUR + 12, CRASH)],  # as SWF shows a timeout
        [(20, HOUR), (2, 4 * HOUR, TIMEOUT)],
        [(4, 4 * HOUR, TIMEOUT), (15, 5, CRASH)],
    ],
)
def test_a_timeout_shows_that_a_job_is_longer(runs):
    answer = advice(history(*runs, requested=4 * HOUR))
    assert answer.time == 8 * HOUR
    assert "may be too short" in answer.notes[-1]


def test_a_longer_request_is_not_cut_back_to_a_timeout():
    log = history((20, HOUR), (2, 4 * HOUR, TIMEOUT), requested=4 * HOUR)
    assert advice(log, requested=24.0 * HOUR, confidence=0.5).time >= 8 * HOUR


@pytest.mark.parametrize("confidence", [0.5, None])
def test_a_job_that_the_advice_has_killed_goes_back_to_its_request(confidence):
    log = history((30, 1200), (1, HOUR, TIMEOUT | {"requested": HOUR}))
    answer = advice(log, requested=12.0 * HOUR, confidence=confidence)
    assert answer.time == 12 * HOUR
    assert "the last like job timed out" in answer.notes[-1]


@pytest.mark.parametrize("confidence", [0.5, None])
def test_a_job_on_fewer_cpus_than_ever_may_take_longer_in_proportion(confidence):
    adviser = Adviser(history((30, 3 * HOUR), requested=24 * HOUR))
    usual, half, one = (adviser.on_new("ada", cpus=n, confidence=confidence) for n in (8, 4, 1))
    assert usual.time < 6 * HOUR < 7 * HOUR < half.time
    assert one.time == 24 * HOUR
    assert "like jobs had more CPUs" in one.notes[-1]


@pytest.mark.parametrize("confidence", [0.5, None])
@pytest.mark.parametrize("crashes", [9, 60])
def test_crashes_that_exit_with_0_do_not_show_that_a_job_is_short(crashes, confidence):
    log = history((10, 6 * HOUR), *[(1, 5)] * crashes)
    assert advice(log, confidence=confidence).time > 6.5 * HOUR


def test_no_limit_holds_for_a_job_that_timed_out():
    log = history((8, 4 * HOUR + 12, TIMEOUT), requested=4 * HOUR)
    scores = score(log, "auto", predict_all(log, "auto"))
    assert (scores.limit_holds, scores.requests_hold, scores.time_lengthens) == (0, 0, 7 / 8)


def test_a_lower_confidence_never_asks_for_more():
    runtimes = np.random.default_rng(0).lognormal(8, 0.5, 60)
    adviser = Adviser(history(*((1, runtime) for runtime in runtimes)))
    times = [adviser.on_new("ada", confidence=c).time for c in (0.5, 0.8, 0.9, 0.99, 0.99999)]
    assert times == sorted(times)
    assert times[0] <= times[2] < adviser.on_new("ada").time <= times[4] == 12 * HOUR


def test_with_no_request_there_is_advice_only_after_a_success():
    assert math.isnan(advice(history((3, 5, CRASH), requested=math.nan)).time)
    assert advice(history((1, HOUR), requested=math.nan)).time == 4 * HOUR


def test_it_kills_few_jobs_and_saves_time():
    log = cluster(0, 2000)
    scores = score(log, "auto", predict_all(log, "auto"))
    assert scores.time_kills <= 0.003
    assert scores.time_saves > 0.2


def test_a_wide_job_is_allowed_less_risk_however_cheap_its_kill():
    indexed, rows = IndexedLog(history((40, HOUR))), np.array([39])
    usual = Choices.of(indexed, rows, JobModel(indexed).table(rows))
    usual = replace(usual, risks=np.full_like(usual.risks, 0.05), price=0 * usual.price)
    assert usual.times().max() < 12 * HOUR
    assert replace(usual, width=6 * usual.width).times().min() == 12 * HOUR


def test_kills_make_it_more_cautious():
    log = log_of(job(1000 * number, 950, requested=9000) for number in range(100))
    times = np.tile(600 + 100 * np.arange(len(CAUTIONS)), (100, 1))
    chosen, _ = replayed(log, np.arange(100), times)
    assert (chosen[0], chosen[-1]) == (900, 1000)


def test_a_question_is_answered_as_if_its_job_were_in_the_log():
    log = cluster(2, 300, spread=0.1)
    adviser = Adviser(log)
    adviser.on_new("nobody", name="new", cpus=3.0)  # an earlier question leaves no trace
    answer = adviser.on_new("user1", name="b")
    whole = log.plus(log_of([answer.job._replace(start=log.now, end=log.now + 1, runtime=1)]))
    result = predict_all(whole, "auto")
    expected = (result.predicted[-1], result.limit[-1], result.time[-1])
    assert (answer.expected, answer.limit, answer.time) == pytest.approx(expected, abs=1)


def test_an_earlier_adviser_is_only_a_cache():
    log = cluster(3, 300)
    warm = Adviser(log, Adviser(log.take(np.arange(200))))
    assert warm.on_new("user2") == Adviser(log).on_new("user2")
