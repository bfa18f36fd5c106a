import numpy as np
import torch

from loadseer.jobs.auto.evidence import gather
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.network import quantiles, weigh
from loadseer.jobs.auto.predictor import JobModel
from loadseer.jobs.evaluation import predict_all, score
from loadseer.jobs.safe_time import Choices
from tests.forecaster.jobs.logs import cluster
from training.jobs import risk
from training.jobs.examples import examples
from training.jobs.fit import fit
from training.jobs.network import TrainableJobNetwork
from training.weights import of_layers


def test_numpy_runs_the_network_that_torch_fits():
    log, rows = cluster(0, 200), np.arange(200)
    marks = gather(IndexedLog(log), rows, log.submit)
    torch.manual_seed(0)
    model = TrainableJobNetwork(len(marks.of_marks), len(marks.of_job))
    for parameter in model.parameters():
        parameter.data *= 2  # so that marks weigh far from alike
    inputs = marks.of_marks.transpose(1, 2, 0), marks.of_job.T, marks.exists, marks.ends
    outlasts = model(*map(torch.from_numpy, inputs)).detach().numpy()
    expected = marks.seconds[rows, (outlasts > 0.5).sum(axis=1)]
    medians = quantiles(marks, weigh(marks, of_layers(model.named_children())), np.array([0.5]))[
        :, 0
    ]
    assert (medians == expected).mean() > 0.9  # torch rounds to bfloat16


def test_fitting_learns():
    sites, log = [examples(np.random.default_rng(0), cluster(0, 500))], cluster(1, 500)
    before, after = (
        score(log, "auto", predict_all(log, "auto", weights=fit(sites, updates))).mae
        for updates in (0, 100)
    )
    # The runtimes scatter, so even each program's true median misses. Only the rest can be learned.
    true_medians = 180 * 2.0 ** np.array(["abcdef".index(name) for name in log.name])
    unavoidable = np.abs(log.runtime - true_medians).mean()
    assert after - unavoidable < 0.6 * (before - unavoidable)


def test_the_risk_network_learns_which_limits_are_too_short():
    weights = risk.fit([risk.examples(np.random.default_rng(0), cluster(0, 600), first=0)], 200)
    log, rows = cluster(1, 400), np.arange(200, 400)
    history = IndexedLog(log)
    choices = Choices.of(history, rows, JobModel(history).table(rows), weights)
    kills = log.runtime[rows, None] > choices.limits
    assert kills[choices.risks < 0.05].mean() < 0.05
    assert (choices.risks < 0.05).mean() > 0.3
