"""Fit the network to the ranked probability score of its life tables."""

from collections.abc import Sequence

import numpy as np
import torch

from loadseer.jobs.auto.network import Network
from training.jobs.examples import Examples
from training.jobs.network import Trainable

BATCH = 160


def fit(
    rng: np.random.Generator,
    logs: Sequence[Examples],
    updates: int,
    rate: float = 6e-3,
    decay: float = 0.05,
    **shape: int,
) -> Network:
    torch.manual_seed(0)
    model = Trainable(logs[0].of_marks.shape[-1], logs[0].of_job.shape[-1], **shape)
    optimizer = torch.optim.AdamW(
        model.parameters(), rate, (0.9, 0.98), weight_decay=decay, fused=True
    )
    sizes = np.array([len(log.of_job) for log in logs])
    counts = np.round(BATCH * np.sqrt(sizes) / np.sqrt(sizes).sum()).astype(int)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = rate * min(update / 100, 1 - update / updates)
        picks = [
            torch.from_numpy(rng.integers(size, size=n))
            for size, n in zip(sizes, counts, strict=True)
        ]
        *inputs, outlasted, unreached = (
            torch.cat([part.index_select(0, rows) for part, rows in zip(parts, picks, strict=True)])
            for parts in zip(*logs, strict=True)
        )
        survival = model(*inputs)
        loss = (outlasted * (1 - survival) ** 2 + unreached * survival**2).sum(1).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
        optimizer.step()
    return model.exported()
