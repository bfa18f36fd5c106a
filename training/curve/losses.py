"""What the network is trained for: its quantiles, and its chances of passing limits."""

import torch
from torch import Tensor
from torch.nn.functional import dropout

from loadseer.models.curve.blend import NEAR, Blend
from loadseer.models.curve.evidence import LEVEL_GUESSES, Evidence
from loadseer.models.curve.lags import describe
from loadseer.models.curve.layers import LEVELS
from loadseer.models.curve.update import LEAST_PHASE, SPARE, Update
from training.curve.examples import COMING
from training.curve.trainable import TorchBackend, Trainable

LIMITS = 4  # on each side, for each step
DROPPED = 0.1  # share of the summary, so that series cannot be learned by heart
WILD = 30  # usual errors
BALANCE = 0.003  # the weight of keeping every guess in use
BETWEEN, CHANCES = 0.5, 0.25  # the weights of those losses


def evidence_of(examples: dict[str, Tensor]) -> Evidence:
    lags = describe(TorchBackend(), examples["recent"], examples["center"], examples["periods"])
    stored = {name: examples[name] for name in Evidence._fields if name != "lags"}
    return Evidence(lags=lags, **stored)


def loss_of(weights: Trainable, examples: dict[str, Tensor]) -> Tensor:
    seen, update = evidence_of(examples), Update(TorchBackend(), weights)
    opinion, shares = Blend(TorchBackend(), weights)(
        seen._replace(summary=dropout(seen.summary, DROPPED))
    )
    phase, newest = examples["phase"], examples["newest"]
    updated = update(opinion, phase, newest)

    is_far = torch.arange(seen.lead.shape[1]) >= NEAR
    importance = torch.where(is_far, examples["far_weight"][:, None], 1)
    importance = importance / importance.mean(1, keepdim=True)
    usual = _usual_errors(seen, examples, is_far)
    loss = _pinball(opinion.quantiles, examples["whole"], usual, importance)
    instant = newest / phase.clamp(min=LEAST_PHASE)
    loss += BETWEEN * _pinball(
        updated.quantiles * updated.stretch,
        examples["actual"][:, :-SPARE],
        usual[:, :-SPARE] + COMING * instant.abs()[:, None],
        importance[:, :-SPARE] * (phase > 0)[:, None],
    )
    # A guess that has lost its share early would never be tried again.
    loss -= BALANCE * (shares[:, :, 1].mean((0, 1)) + 1e-5).log().mean()
    for side in (0, 1):
        reached = examples["reached"][:, :-SPARE, side, None]
        limits = _limits(seen, side, torch.stack([newest, instant], -1))[:, :-SPARE]
        room = examples["room"][:, side, None, None]
        within = room * (1 - 0.1 * torch.rand_like(limits)) - 0.1
        limits = torch.where(limits < room, limits, within)
        chances = update.peaks(opinion, updated, side).chances(limits)
        surprise = -(torch.where(reached > limits, chances, 1 - chances).abs() + 1e-4).log()
        loss += CHANCES * (surprise * reached.isfinite() * importance[:, :-SPARE, None]).mean()
    return loss


def _usual_errors(seen: Evidence, examples: dict[str, Tensor], is_far: Tensor) -> Tensor:
    """Series x steps.

    The usual error grows with what came. So that a rise which goes on counts as much as one which
    stops, it is no less than if the rise had gone on.
    """
    came, lead = examples["whole"].nan_to_num().abs(), seen.lead[..., 0].clamp(max=24)
    near, far = (
        examples["usual_errors"][:, at, None]
        + COMING
        * ((seen.slopes[:, :1].abs() - 2) * lead[:, part] - came[:, part]).mean(1, True).relu()
        for at, part in enumerate((slice(NEAR), slice(None)))
    )
    return torch.where(is_far, far, near)


def _pinball(quantiles: Tensor, actual: Tensor, usual: Tensor, importance: Tensor) -> Tensor:
    """A wild miss is no lesson for the rest, so beyond a point its pull fades."""
    misses = (actual.nan_to_num()[..., None] - quantiles) / usual[..., None]
    levels = torch.linspace(LEVELS[0], LEVELS[-1], len(LEVELS))
    losses = (misses * (levels - (misses < 0).float())).sum(-1)
    of_example = (losses * actual.isfinite() * importance).mean(1)
    return WILD * (of_example / WILD).log1p().mean()


def _limits(seen: Evidence, side: int, present: Tensor) -> Tensor:
    """On, near, between and far from the marks that the series has reached or may reach."""
    extremes, sign = seen.extremes[:, :, side], 1 - 2 * side
    records = torch.cat([seen.records[:, side], seen.records[:, side, :1], sign * present], -1)
    marks = torch.cat([extremes, records[:, None].expand(-1, extremes.shape[1], -1)], -1)
    shape = (*marks.shape[:2], LIMITS)
    one, other = (marks.gather(2, torch.randint(marks.shape[2], shape)) for _ in "ab")
    width = seen.records[:, :, 0].sum(1)[:, None, None]
    along = (3 * torch.rand(shape) - 1) * (torch.rand(shape) < 0.5)
    unit = torch.where(torch.rand(shape) < 0.6, 1, 0.1 * width)
    off = (1.3 * torch.randn(shape) + 0.5).sinh() * unit * (torch.rand(shape) < 0.9)
    # People also set limits at or between the levels that a series is known to keep.
    levels = seen.guesses[..., LEVEL_GUESSES].nan_to_num() * sign
    low, high = (levels.gather(2, torch.randint(levels.shape[2], shape)) for _ in "ab")
    usual = low.lerp(high, torch.rand(shape) * (torch.rand(shape) < 0.6))
    return torch.where(torch.rand(shape) < 0.35, usual, one + along * (other - one) + off)
