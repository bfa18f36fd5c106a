"""The `loadseer` command."""

import click
from threadpoolctl import threadpool_limits

from loadseer.app.commands.assets import assets
from loadseer.app.commands.backtest import backtest
from loadseer.app.commands.check import check
from loadseer.app.commands.forecast import forecast
from loadseer.app.commands.jobs import jobs
from loadseer.app.commands.jobs_serve import jobs_serve
from loadseer.app.commands.place import place
from loadseer.app.commands.probe import probe
from loadseer.app.commands.qos import qos
from loadseer.app.commands.serve import serve
from loadseer.app.commands.up import up
from loadseer_common import __version__
from loadseer_common.command import Group
from loadseer_common.lifecycle import configure_logging

jobs.add_command(jobs_serve)


@click.group(
    cls=Group,
    commands=[assets, backtest, check, forecast, jobs, place, probe, qos, serve, up],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="loadseer")
def main() -> None:
    """Forecast hosts' load, memory and disks, or any series in Prometheus."""
    configure_logging()
    # Our matrices are small: more threads would only spin, and add to the load that we forecast.
    threadpool_limits(1)
