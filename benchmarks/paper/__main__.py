"""python -m benchmarks.paper DATA_FOLDER"""

from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from benchmarks.paper.between_samples import table_5
from benchmarks.paper.encodings import tables_3_and_4
from benchmarks.paper.machines import rebuild_machines
from benchmarks.paper.states import tables_1_and_2


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    """Print our figures beside the paper's. DATA is the folder that holds load/."""
    threadpool_limits(1)
    machines = rebuild_machines(data / "load")
    for name, values in (
        ("CPUs", [m.history.cpus for m in machines]),
        ("Size", [m.size for m in machines]),
    ):
        print(f"{name} of the {len(machines)} hosts: {min(values):.3g} to {max(values):.3g}")
    tables_1_and_2(machines)
    tables_3_and_4(machines, data / "load")
    table_5(machines)


if __name__ == "__main__":
    main()
