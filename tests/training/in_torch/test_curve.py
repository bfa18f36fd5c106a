import numpy as np
import pytest
import torch
from click.testing import CliRunner

from loadseer.models.curve.backend import Backend
from loadseer.models.curve.blend import Blend
from loadseer.models.curve.evidence import Evidence
from loadseer.models.curve.lags import describe
from loadseer.models.curve.predictor import WEIGHTS
from loadseer.models.curve.update import Update
from loadseer.models.weights import load_weights
from tests.training.traces import write_trace
from training.curve import __main__ as command
from training.curve import examples, fit
from training.curve.losses import loss_of
from training.curve.series import MADE_UP, Drawn, draw_series
from training.curve.supply import Stock, make_lot
from training.curve.traces import FAMILIES
from training.curve.trainable import TorchBackend

ONLY_AWS = [f"--leave-out={name}" for name in FAMILIES if name != "aws"]


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def train(*arguments):
    result = CliRunner().invoke(command.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    values = np.arange(8000.0) % 12 + np.random.default_rng(0).random(8000)
    write_trace(folder / "load" / "aws.csv.gz", **dict.fromkeys("abcdefghijkl", values))
    return folder


@pytest.fixture(scope="module")
def stock():
    return Stock(512, make_lot(0, {}))


def test_a_case_is_laid_out_as_serve_does(monkeypatch):
    monkeypatch.setattr(examples, "_spoilt", lambda values, *_: values)
    rising, rng = np.arange(8192.0), np.random.default_rng(0)
    cases = [examples._case(rising, Drawn([], 300, 5, 0.5), 12, True, rng) for _ in range(60)]
    assert {case.phase for case in cases} == {0, 0.2, 0.4, 0.6, 0.8}
    for case in cases:
        assert case.values.max() == case.values[0] == case.values[1] + 5
        assert case.newest == case.values[0] + 5 * case.phase
        assert case.actual.tolist() == (case.newest + 5 * np.arange(1, 13)).tolist()
        assert case.whole.tolist() == (case.values[0] + 5 * np.arange(1, 13)).tolist()


def test_the_stock_keeps_the_latest_examples():
    stock = Stock(4, {"phase": np.array([1, 2, 3], np.float16)})
    assert set(stock.draw(200)["phase"].tolist()) == {1, 2, 3}
    stock.add({"phase": np.array([4, 5, 6], np.float16)})
    assert set(stock.draw(200)["phase"].tolist()) == {3, 4, 5, 6}


@pytest.mark.parametrize("source", MADE_UP)
def test_made_up_series_are_finite_and_varied(source):
    series = np.array(draw_series(source, {}, np.random.default_rng(0)).series)
    assert np.isfinite(series).all()
    assert len(np.unique(series.std(1))) > 0.8 * len(series)


def test_numpy_and_torch_give_the_same_forecast(stock):
    drawn, weights = stock.draw(64), load_weights(WEIGHTS)

    def outlook(ops, convert):
        given = {name: convert(one) for name, one in drawn.items()}
        given["lags"] = describe(ops, given["recent"], given["center"], given["periods"])
        parts = ops, lambda name, _: convert(weights[name])
        opinion, _ = Blend(*parts)(Evidence(*(given[name] for name in Evidence._fields)))
        updated = Update(*parts)(opinion, given["phase"], given["newest"])
        peaks = Update(*parts).peaks(opinion, updated, 0)
        return ops.squash(updated.quantiles), peaks.chances(given["records"][:, :1] + 1)

    in_numpy, in_torch = outlook(Backend(), np.asarray), outlook(TorchBackend(), torch.as_tensor)
    for ours, theirs in zip(in_numpy, in_torch, strict=True):
        np.testing.assert_allclose(ours, theirs.numpy(), rtol=0.01, atol=0.02)


def distance(path, shipped):
    new, old = load_weights(path), load_weights(shipped)
    assert {name: new[name].shape for name in new} == {name: old[name].shape for name in old}
    return max(abs(new[name] - old[name]).max() for name in old)


def test_it_trains_on_from_the_shipped_weights_or_afresh(data, tmp_path):
    further, fresh = tmp_path / "further.npz", tmp_path / "fresh.npz"
    short = "train", data, *ONLY_AWS, "--updates=3", "--batch=8", "--output"
    train(*short, further)
    train(*short, fresh, "--fresh")
    assert 0 < distance(further, WEIGHTS) < 0.02 < distance(fresh, WEIGHTS)
    assert "aws hour: error 0.0" in train("validate", data, "aws", "--weights", further)


def test_a_stopped_run_ends_as_if_it_had_not_stopped(stock, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "SAVED_EVERY", 2)
    run = fit.Run(load_weights(WEIGHTS), 6, 1e-3, tmp_path / "run.checkpoint")
    calls = []

    def losses(weights):
        return loss_of(weights, stock.draw(8))

    def stopping(weights):
        calls.append(weights)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return losses(weights)

    whole = fit.fit(run, losses)
    with pytest.raises(KeyboardInterrupt):
        fit.fit(run, stopping)
    resumed = fit.fit(run, stopping)
    assert len(calls) == 7 + 1 + 2  # one makes the weights, and two updates were left
    assert all(np.array_equal(resumed[name], whole[name]) for name in whole)
    assert not run.checkpoint.exists()
