"""The training loop. It can be stopped at any moment, and goes on where it was."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from loadseer.models.weights import Weights
from training.curve.muon import Muon
from training.curve.trainable import Trainable

DECAY = 0.05
MUON_FROM = 64  # rows and columns; Adam moves the smaller weights
SAVED_EVERY = 1000  # updates


class Run(NamedTuple):
    start: Weights  # those that it lacks begin at random
    updates: int
    rate: float
    checkpoint: Path  # there while the run is unfinished


def fit(
    run: Run, loss_of: Callable[[Trainable], Tensor], restock: Callable[[], None] = lambda: None
) -> Weights:
    """`loss_of` draws a new batch each time, with torch's random numbers."""
    saved = torch.load(run.checkpoint) if run.checkpoint.exists() else {}
    start = saved.get("weights", run.start)
    named = Trainable(
        (name, torch.as_tensor(w).clone().requires_grad_()) for name, w in start.items()
    )
    loss_of(named)  # makes the missing weights
    weights = list(named.values())
    optimizers = _optimizers(weights)
    for optimizer, state in zip(optimizers, saved.get("optimizers", ()), strict=False):
        optimizer.load_state_dict(state)

    def update() -> None:
        _set_gradients(weights, loss_of(named))
        for optimizer in optimizers:
            optimizer.step()

    first = saved.get("done", 0)
    step = _recorded(update) if weights[0].is_cuda else update
    progress = trange(first, run.updates, initial=first, total=run.updates, mininterval=30)
    for done in progress:
        torch.manual_seed(done)
        restock()
        share = (done + 0.5) / run.updates  # warm up, hold, then fall to nothing
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"].fill_(
                run.rate * min(share / 0.02, 1, (1 - share) / 0.8)
            )
        step()
        if (done + 1) % SAVED_EVERY == 0:
            _save(run.checkpoint, named, optimizers, done + 1)
    run.checkpoint.unlink(missing_ok=True)
    return {name: weight.numpy(force=True).astype(np.float16) for name, weight in named.items()}


def _recorded(update: Callable[[], None]) -> Callable[[], None]:
    """A GPU would otherwise wait for Python to launch each small kernel."""
    graph, aside = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    aside.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(aside):
        for _ in range(2):
            update()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph, stream=aside):
        update()
    return graph.replay


def _save(path: Path, named: Trainable, optimizers: list[torch.optim.Optimizer], done: int) -> None:
    weights = {name: weight.detach() for name, weight in named.items()}
    states = [optimizer.state_dict() for optimizer in optimizers]
    partial = path.with_suffix(".part")
    torch.save({"weights": weights, "optimizers": states, "done": done}, partial)
    partial.replace(path)


def _optimizers(weights: list[Tensor]) -> list[torch.optim.Optimizer]:
    large: list[Tensor] = []
    small: list[Tensor] = []
    for weight in weights:
        (large if weight.ndim == 2 and min(weight.shape) >= MUON_FROM else small).append(weight)
    return [
        Muon(large, DECAY),
        torch.optim.Adam(
            small, torch.tensor(0.0), (0.9, 0.98), fused=True, capturable=small[0].is_cuda
        ),
    ]


def _set_gradients(weights: list[Tensor], loss: Tensor) -> None:
    """Finite, and of a length of 1 at most."""
    gradients = torch.autograd.grad(loss, weights)
    flat = torch.cat([gradient.flatten() for gradient in gradients]).nan_to_num(0, 0, 0)
    flat /= flat.norm().clamp(min=1)
    for weight, part in zip(weights, flat.split([w.numel() for w in weights]), strict=True):
        weight.grad = part.view_as(weight)
