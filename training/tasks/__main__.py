"""Train the task networks on the batch trace and on made-up hosts."""

from pathlib import Path

import click
import numpy as np
import torch

from loadseer.predictors.survival.model import WEIGHTS, Model
from loadseer.sources.trace_file import read_trace
from training.tasks.examples import real_moments, synthetic_moments, tables
from training.tasks.fit import fit
from training.tasks.validation import report

MOMENTS = 4000  # of each real host
SYNTHETIC_HOSTS = 1200
UPDATES = 4000


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--leave-out",
    type=click.Choice(["ctc", "lanl", "kth"]),
    help="Train without this site and print its scores. The shipped weights stay as they are.",
)
def main(data: Path, leave_out: str | None) -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    folder = data / "load" if (data / "load").is_dir() else data
    trace = read_trace(folder / "batch.csv.gz", tasks=folder / "batch.tasks.csv.gz")
    left_out = [history for history in trace.hosts if history.host.name.split("-")[0] == leave_out]
    hosts = [history for history in trace.hosts if history not in left_out]

    click.echo("Making examples", err=True)
    real = tables(rng, (m for host in hosts for m in real_moments(rng, host, trace.step, MOMENTS)))
    synthetic = tables(rng, synthetic_moments(rng, SYNTHETIC_HOSTS))
    click.echo("Fitting", err=True)
    model = Model(
        ending=fit(rng, [real[0], synthetic[0]], [0.5, 0.5], [64, 32], UPDATES),
        returning=fit(rng, [real[1], synthetic[1]], [0.75, 0.25], [48, 24], UPDATES),
    )
    if leave_out:
        click.echo(report(model, left_out, trace.step))
    else:
        model.save(WEIGHTS)
        click.echo(f"Wrote {WEIGHTS}", err=True)


if __name__ == "__main__":
    main()
