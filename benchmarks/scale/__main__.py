"""python -m benchmarks.scale DATA_FOLDER [PART]..."""

from multiprocessing import Process
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.scale.cold_start import cold_start, per_cpu_history
from benchmarks.scale.cycles import steady_cycle, tenfold
from benchmarks.scale.filesystems import filesystems
from benchmarks.scale.month import month

PARTS = {
    "steady": steady_cycle,
    "tenfold": tenfold,
    "cold": cold_start,
    "per-cpu": per_cpu_history,
    "month": month,
    "filesystems": filesystems,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", type=click.Choice(list(PARTS)), nargs=-1)
def main(data: Path, parts: tuple[str, ...]) -> None:
    """Print the figures of docs/evidence/cost.md. DATA is the folder that holds load/."""
    threadpool_limits(1)
    for part in parts or PARTS:
        process = Process(target=PARTS[part], args=[data / "load"])  # for its own peak of memory
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(1)


if __name__ == "__main__":
    main()
