"""Train the network behind `--time` on the SWF logs in a folder."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
import torch
from torch import Tensor, nn

from loadseer.jobs.auto import risk
from loadseer.jobs.auto.history import IndexedLog
from loadseer.jobs.auto.predictor import AT_ONCE, JobModel
from loadseer.jobs.log import JobLog
from loadseer.jobs.readers.any_format import read_log
from loadseer.jobs.verdicts import SHORTEST
from loadseer.models.weights import Weights
from training.weights import of_layers, save_weights

HELD_OUT = 30_000  # the first jobs of each log, on which the advice is scored
JOBS, LIMITS = 50_000, 5  # drawn from each log, and for each job
UPDATES, BATCH, RATE, DECAY, NOISE = 3000, 1024, 5e-3, 0.1, 0.15
Examples = tuple[Tensor, Tensor]  # features, and whether the job ran for longer


def examples(rng: np.random.Generator, log: JobLog, first: int = HELD_OUT) -> Examples | None:
    """Long requests are drawn more often, since they are what there is to save."""
    rows = np.flatnonzero(log.ran & (log.requested >= 900))
    if not len(rows := rows[rows >= first]):
        return None
    # One user's sweep must not stand for the whole site.
    history = IndexedLog(log)
    user = history.labels[0, rows]
    chance = np.sqrt(log.requested[rows] / np.bincount(user)[user] ** 0.5)
    count = min(JOBS, max(int(0.7 * len(rows)), 1))
    drawn = np.sort(rng.choice(rows, count, p=chance / chance.sum(), replace=False))
    model, features, outcomes = JobModel(history), [], []
    for part in np.array_split(drawn, count // AT_ONCE + 1):
        request = log.requested[part]
        limits = np.maximum(
            request[:, None] * rng.choice(risk.SHARES, (len(part), LIMITS)), SHORTEST
        )
        of_limits, of_job = risk.features(history, part, request, limits, model.table(part))
        both = [of_limits.reshape(len(of_limits), -1), of_job.repeat(LIMITS, axis=1)]
        features.append(np.vstack(both).T.astype(np.float16))
        outcomes.append((log.runtime[part, None] > limits).ravel())
    return torch.from_numpy(np.vstack(features)), torch.from_numpy(np.hstack(outcomes))


def fit(sites: Sequence[Examples], updates: int = UPDATES) -> Weights:
    torch.manual_seed(0)
    layers = {
        "first": nn.Linear(sites[0][0].shape[1], 48),
        "second": nn.Linear(48, 24),
        "risk": nn.Linear(24, 1),
    }
    model = nn.Sequential(layers["first"], nn.ReLU(), layers["second"], nn.ReLU(), layers["risk"])
    optimizer = torch.optim.AdamW(model.parameters(), RATE, weight_decay=DECAY, fused=True)
    for update in range(updates):
        optimizer.param_groups[0]["lr"] = RATE * min(update / 100, 1 - update / updates)
        picks = [(site, torch.randint(len(site[0]), (BATCH // len(sites),))) for site in sites]
        x, y = (torch.cat([site[i][rows] for site, rows in picks]).float() for i in (0, 1))
        log_odds = model(x + NOISE * torch.randn_like(x))[:, 0]
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(log_odds, y).backward()
        optimizer.step()
    return of_layers(layers.items())


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    torch.set_num_threads(1)
    paths = sorted(folder.rglob("*.swf*"))
    sites = [
        found for path in paths if (found := examples(np.random.default_rng(0), read_log(path)))
    ]
    if not sites:
        raise click.ClickException(f"{folder} holds no *.swf with requests past job {HELD_OUT:,}")
    save_weights(risk.RISK_WEIGHTS, fit(sites))
    click.echo(f"Wrote {risk.RISK_WEIGHTS}", err=True)


if __name__ == "__main__":
    main()
