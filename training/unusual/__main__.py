"""Train the network that weighs a sudden leap, on `web-training` in a folder of series."""

from pathlib import Path

import click
import numpy as np
import torch

from loadseer.engine.unusual import Concern, replayed_scores
from loadseer.engine.unusual.sudden import WEIGHTS
from training.unusual.anomalies import GRID, read_labelled, tally
from training.unusual.examples import bags_of
from training.unusual.fit import fit
from training.weights import save_weights

FOLDS = 3


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--cross-validate",
    is_flag=True,
    help="Score each series by a network trained without it. The shipped weights stay as they are.",
)
def main(folder: Path, cross_validate: bool) -> None:
    torch.set_num_threads(1)
    series = read_labelled(folder, "web-training")
    bags = list(map(bags_of, series))
    if not cross_validate:
        save_weights(WEIGHTS, fit([bag for own in bags for bag in own]))
        click.echo(f"Wrote {WEIGHTS}", err=True)
        return

    flagged = []
    for fold in range(FOLDS):
        weights = fit([bag for at, own in enumerate(bags) if at % FOLDS != fold for bag in own])
        for one in series[fold::FOLDS]:
            scores = replayed_scores(one.values, GRID, Concern(), weights=weights)
            times = np.array([time for time, score in scores if score > 1], int)
            flagged.append((one, times // GRID.step))
    counts = tally(flagged)
    click.echo(f"F1 {counts.f1:.3f}: {counts}")


if __name__ == "__main__":
    main()
