"""Train the curve model. docs/how-it-works/curve-model.md says how the commands fit together."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import torch

from loadseer.models.curve.predictor import BLEND_WEIGHTS, NEAR_WEIGHTS
from loadseer.models.weights import load_weights
from training.curve.example_files import read_examples, write_examples
from training.curve.fit import Run, fit
from training.curve.losses import blend_losses, near_losses
from training.curve.near_examples import Corpus
from training.curve.traces import FAMILIES, read_family
from training.curve.validation import scores
from training.weights import save_weights

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FRESH_RATE, FURTHER_RATE = 2e-3, 1e-3
Command = Callable[..., Any]

leave_out_option = click.option(
    "--leave-out",
    type=click.Choice(FAMILIES),
    multiple=True,
    help="Do not use this family. May be repeated.",
)


def run_options(shipped: Path, updates: int, batch: int) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for option in (
            click.option("--output", type=FILE, default=str(shipped)),
            click.option("--fresh", is_flag=True, help="Do not start from the shipped weights."),
            click.option("--batch", type=click.IntRange(1), default=batch),
            click.option("--updates", type=click.IntRange(1), default=updates),
            leave_out_option,
        ):
            command = option(command)
        return command

    return add


@click.group(help=__doc__, context_settings={"show_default": True})
def main() -> None:
    torch.set_flush_denormal(True)
    torch.manual_seed(0)


@main.command()
@click.argument("data", type=FOLDER)
@click.argument("work", type=click.Path(file_okay=False, path_type=Path))
@leave_out_option
@click.option("--first", type=click.IntRange(0), default=0, help="The first file's number.")
@click.option("--files", type=click.IntRange(1), default=1200, help="Each has 512 examples.")
def examples(data: Path, work: Path, leave_out: tuple[str, ...], first: int, files: int) -> None:
    """Write the blend's examples into WORK, from made-up series and the traces in DATA."""
    work.mkdir(parents=True, exist_ok=True)
    families = {name: read_family(data, name) for name in FAMILIES if name not in leave_out}
    write_examples(work, families, range(first, first + files))


@main.command()
@click.argument("work", type=FOLDER)
@run_options(BLEND_WEIGHTS, updates=15_000, batch=256)
def blend(
    work: Path, leave_out: tuple[str, ...], updates: int, batch: int, fresh: bool, output: Path
) -> None:
    """Train the blend on the examples in WORK. A stopped run goes on where it was."""
    if not (stored := read_examples(work, leave_out)):
        raise click.UsageError(f"{work} has no examples; the command `examples` makes them.")
    run = _run(BLEND_WEIGHTS, updates, fresh, output)
    save_weights(output, fit(run, blend_losses(stored, batch)))


@main.command()
@click.argument("data", type=FOLDER)
@run_options(NEAR_WEIGHTS, updates=24_000, batch=1024)
def near(
    data: Path, leave_out: tuple[str, ...], updates: int, batch: int, fresh: bool, output: Path
) -> None:
    """Train the near network, on a GPU if there is one. A stopped run goes on where it was."""
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    torch.set_float32_matmul_precision("high")
    corpus = Corpus.read(data, leave_out)
    run = _run(NEAR_WEIGHTS, updates, fresh, output)
    save_weights(output, fit(run, near_losses(corpus, batch)))


@main.command()
@click.argument("data", type=FOLDER)
@click.argument("families", type=click.Choice(FAMILIES), nargs=-1, required=True)
@click.option("--weights", type=FILE, default=str(BLEND_WEIGHTS), help="Of the blend.")
def validate(data: Path, families: tuple[str, ...], weights: Path) -> None:
    """Score forecasts of FAMILIES before their test periods."""
    series = {name: read_family(data, name) for name in families}
    for name, (error, pinball, coverage) in scores(load_weights(weights), series):
        click.echo(f"{name}: error {error:.3f}, pinball {pinball:.3f}, band holds {coverage:.0%}")


def _run(shipped: Path, updates: int, fresh: bool, output: Path) -> Run:
    start, rate = ({}, FRESH_RATE) if fresh else (load_weights(shipped), FURTHER_RATE)
    # A run with other options must not go on from this one, which may have seen other families.
    options = zlib.crc32(repr(sorted(click.get_current_context().params.items())).encode())
    return Run(start, updates, rate, output.with_suffix(f".{options:08x}.checkpoint"))


if __name__ == "__main__":
    main()
