"""python -m benchmarks.beside CHECKOUT DATA_FOLDER"""

import subprocess
import sys
from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
PARTS = {"steady": "benchmarks.scale", "cold": "benchmarks.scale", "cost": "benchmarks.accuracy"}


@click.command()
@click.argument("checkout", type=FOLDER)
@click.argument("data", type=FOLDER)
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
@click.option("--rounds", type=click.IntRange(1), default=1, show_default=True)
def main(checkout: Path, data: Path, parts: tuple[str, ...], rounds: int) -> None:
    """Measure the cost of this code and of an older CHECKOUT in turns, since machines drift.

    CHECKOUT runs its own benchmarks in its own .venv, after `make .venv/dev.stamp programs` there.
    """
    sides = {checkout: checkout / ".venv/bin/python", Path.cwd(): Path(sys.executable)}
    for part in (parts or tuple(PARTS)) * rounds:
        for folder, python in sides.items():
            click.echo(f"# {part} in {folder}")
            subprocess.run([python, "-m", PARTS[part], data, part], cwd=folder, check=True)


if __name__ == "__main__":
    main()
