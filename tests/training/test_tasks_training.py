from dataclasses import replace

import numpy as np
import pytest

from loadseer.hosts.host import Host, HostHistory
from loadseer.models.tasks.network import WEIGHTS, chance_of
from loadseer.models.weights import load_weights
from loadseer.series.tasks import Kinds, TaskKind, Tasks
from loadseer.series.values import Series
from training.tasks.examples import (
    Moment,
    real_moments,
    synthetic_moments,
    tables,
)
from training.tasks.synthetic import DAY, synthetic_host
from training.weights import save_weights


def test_examples_never_see_the_test_period():
    tasks = synthetic_host(np.random.default_rng(3), days=10)
    cut = 3 * 86400 - 2 * 3600  # the last 7 days and 2 hours are withheld
    tasks.end[(tasks.start < cut).nonzero()[0][-5:]] = cut + 60
    changed = replace(
        tasks,
        end=np.where(tasks.end > cut, tasks.end + DAY, tasks.end),
        cores=np.where(tasks.start > cut, 999, tasks.cores),
    )

    def examples(tasks):
        rng = np.random.default_rng(0)
        history = HostHistory(Host("a"), Series(1, np.zeros(2880)), 10 * DAY, 10 * DAY, tasks=tasks)
        return [
            array for table in tables(rng, real_moments(rng, history, 300, 200)) for array in table
        ]

    for one, other in zip(examples(tasks), examples(changed), strict=True):
        assert len(one) > 0
        np.testing.assert_array_equal(one, other)


def test_outcomes_of_a_run_that_ends_and_is_replaced():
    start, end, cores = np.array([[-100.0, 200], [200, 500], [4, 4]])
    tasks = Tasks(
        Kinds([TaskKind("ann", "fit")]), np.zeros(2, int), start, start, end, cores, cores
    )
    moment = Moment(tasks, cut=np.inf, now=0, step=100, depth=np.inf)
    ending, returning = tables(np.random.default_rng(0), [moment] * 400)
    # It outlasts three intervals and ends in the fourth; its cores are then full for three steps.
    assert ending.outcome.sum() == pytest.approx(400, rel=0.1)
    assert (ending.outcome == 0).sum() == pytest.approx(240, rel=0.2)  # a fifth of 1,200 is kept
    assert returning.outcome.sum() == pytest.approx(400 * 3)


def test_shipped_weights_fit_the_features_and_survive_saving(tmp_path):
    rng = np.random.default_rng(1)
    ending, _ = tables(rng, synthetic_moments(rng, 10))
    save_weights(tmp_path / "weights.npz", load_weights(WEIGHTS))
    features = ending.features.astype(np.float32)
    chances = chance_of("ending", features, load_weights(tmp_path / "weights.npz"))
    np.testing.assert_array_equal(chances, chance_of("ending", features, load_weights(WEIGHTS)))
    assert chances[ending.outcome == 1].mean() > 3 * chances[ending.outcome == 0].mean()
