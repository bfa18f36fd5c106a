"""A prediction depends only on what was known as its job was submitted."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.evaluation import LOOKS_AHEAD, PREDICTORS
from loadseer.jobs.rules import RULES, Recent, alea_published
from loadseer.jobs.safe_time import all_times, replayed
from tests.forecaster.jobs.logs import cluster, job, log_of

HONEST = [name for name in PREDICTORS if name != LOOKS_AHEAD]
JOBS = 400


def answers(log, name):
    if name == "auto":
        history, rows = IndexedLog(log), np.arange(len(log))
        table = (model := JobModel(history)).table(rows)
        times = replayed(log, rows, all_times(history, rows, table))[0]
        return np.column_stack([*model.median_and_limit(rows, table), times])
    return alea_published(log) if name == LOOKS_AHEAD else RULES[name](Recent.of_all(log))


def with_another_future(log, now, rng):
    """Every job that had not ended gets another runtime and outcome, and another wait if it can."""
    waiting, unfinished = log.start > now, log.end > now
    start = np.where(waiting, now + rng.integers(1, 5000, len(log)), log.start)
    more = rng.choice([0, 1, 300, 10**6], len(log))
    end = np.where(unfinished, np.maximum(start, now + 1) + more, log.end)
    return replace(log, start=start, end=end, runtime=end - start, failed=log.failed ^ unfinished)


@pytest.mark.parametrize("name", HONEST)
@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 10**6), row=st.integers(0, JOBS - 1))
def test_changing_unfinished_jobs_changes_no_earlier_prediction(name, seed, row):
    log = cluster(seed, JOBS)
    now = log.submit[row]
    other = with_another_future(log, now, np.random.default_rng(seed))
    earlier = log.submit <= now
    np.testing.assert_array_equal(answers(log, name)[earlier], answers(other, name)[earlier])


@pytest.mark.parametrize("name", HONEST)
def test_later_jobs_change_no_earlier_prediction(name):
    log = cluster(1, JOBS)
    later = np.arange(JOBS) >= 250
    other = replace(log, user=np.where(later, "user0", log.user), cpus=log.cpus + later)
    np.testing.assert_array_equal(answers(log, name)[~later], answers(other, name)[~later])


def test_the_published_method_does_look_ahead():
    log, now = log_of([job(0, 500, requested=1000), job(10, 500, requested=1000)]), 10
    other = with_another_future(log, now, np.random.default_rng(0))
    changed = answers(log, LOOKS_AHEAD) != answers(other, LOOKS_AHEAD)
    assert changed[log.submit <= now].any()
