"""`loadseer jobs serve`: when will jobs start and end?"""

from pathlib import Path

import click

from loadseer.app.commands import options
from loadseer.app.jobs_service import serve_jobs
from loadseer.jobs.live.log_file import LogFile
from loadseer.jobs.live.slurm import Slurm
from loadseer_common.lifecycle import stop_on_signals


@click.command("serve")
@click.argument(
    "path", metavar="[LOG]", required=False, type=click.Path(dir_okay=False, path_type=Path)
)
@options.listen_address(":10462")
@options.web_config
def jobs_serve(path: Path | None, address: str, web_config: Path | None) -> None:
    """Export when jobs are expected to start and end, and give advice over HTTP.

    It asks Slurm's sacct, squeue and sinfo once a minute. With a LOG, it follows that file.
    """
    stop = stop_on_signals()
    serve_jobs(LogFile(path) if path else Slurm(), address, web_config, stop)
