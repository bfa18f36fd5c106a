"""Train the curve model, as docs/how-it-works/curve-model.md describes."""

import zlib
from pathlib import Path

import click
import torch

from loadseer.models.curve.predictor import WEIGHTS
from loadseer.models.weights import Weights, load_weights
from training.curve.fit import Run, fit
from training.curve.losses import loss_of
from training.curve.supply import IN_A_LOT, Families, Stock, supply_of
from training.curve.traces import FAMILIES, read_family
from training.curve.validation import scores
from training.weights import save_weights

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FRESH_RATE, FURTHER_RATE = 2e-3, 5e-4
STOCKED, AT_THE_START = 1000, 100  # batches' worth of examples


@click.group(help=__doc__, context_settings={"show_default": True})
def main() -> None:
    torch.set_flush_denormal(True)
    torch.manual_seed(0)


@main.command()
@click.argument("data", type=FOLDER)
@click.option(
    "--leave-out",
    type=click.Choice(FAMILIES),
    multiple=True,
    help="Do not use this family. May be repeated.",
)
@click.option("--updates", type=click.IntRange(1), default=7000)
@click.option("--batch", type=click.IntRange(1), default=256)
@click.option("--fresh", is_flag=True, help="Do not start from the shipped weights.")
@click.option("--output", type=FILE, default=str(WEIGHTS))
def train(
    data: Path, leave_out: tuple[str, ...], updates: int, batch: int, fresh: bool, output: Path
) -> None:
    """Train on made-up series and the traces in DATA, on a GPU if there is one.

    A stopped run goes on where it was.
    """
    families = {name: read_family(data, name) for name in FAMILIES if name not in leave_out}
    start, rate = ({}, FRESH_RATE) if fresh else (load_weights(WEIGHTS), FURTHER_RATE)
    # A run with other options must not go on from this one, which may have seen other families.
    options = zlib.crc32(repr(sorted(click.get_current_context().params.items())).encode())
    run = Run(start, updates, rate, output.with_suffix(f".{options:08x}.checkpoint"))
    save_weights(output, trained(run, families, batch))


def trained(run: Run, families: Families, batch: int) -> Weights:
    torch.set_num_threads(1)  # the other cores make examples
    torch.set_float32_matmul_precision("high")
    with (
        supply_of(families) as supply,
        torch.device("cuda" if torch.cuda.is_available() else "cpu"),
    ):
        stock = Stock(STOCKED * batch, supply.wait())
        for _ in range(AT_THE_START * batch // IN_A_LOT):
            stock.add(supply.wait())

        def restock() -> None:
            for lot in supply.ready():
                stock.add(lot)

        weights = fit(run, lambda named: loss_of(named, stock.draw(batch)), restock)
    click.echo(f"{run.updates * batch:,} draws from {stock.made:,} examples")
    return weights


@main.command()
@click.argument("data", type=FOLDER)
@click.argument("families", type=click.Choice(FAMILIES), nargs=-1, required=True)
@click.option("--weights", type=FILE, default=str(WEIGHTS))
def validate(data: Path, families: tuple[str, ...], weights: Path) -> None:
    """Score forecasts of FAMILIES before their test periods."""
    series = {name: read_family(data, name) for name in families}
    for name, (error, pinball, coverage) in scores(load_weights(weights), series):
        click.echo(f"{name}: error {error:.3f}, pinball {pinball:.3f}, band holds {coverage:.0%}")


if __name__ == "__main__":
    main()
