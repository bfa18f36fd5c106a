"""python -m benchmarks.accuracy DATA_FOLDER [PART]..."""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.accuracy.alarms import alarm_tables
from benchmarks.accuracy.cost import cost_table
from benchmarks.accuracy.disks import disk_table
from benchmarks.accuracy.errors import error_tables
from benchmarks.accuracy.series import series_tables
from loadseer.models.curve import predictor

PARTS = {"errors": error_tables, "alarms": alarm_tables, "cost": cost_table}
PARTS |= {"series": series_tables, "disks": disk_table}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
@click.option(
    "--weights",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=predictor.WEIGHTS,
    help="Of the curve model, in place of the shipped ones.",
)
def main(data: Path, parts: tuple[str, ...], weights: Path) -> None:
    """Print the tables of docs/evidence/accuracy.md. DATA holds load/ and series/."""
    threadpool_limits(1)
    predictor.WEIGHTS = weights
    for part in parts or PARTS:
        PARTS[part](data / ("series" if part in ("series", "disks") else "load"))


if __name__ == "__main__":
    main()
