"""`loadseer check`: is everything in place?"""

import math
import textwrap
import time
from itertools import chain
from pathlib import Path

import click

from loadseer.app.commands import options
from loadseer.app.config_file import load_config
from loadseer.hosts.prometheus.diagnosis import diagnose_hosts
from loadseer.prometheus.client import Client
from loadseer.prometheus.diagnosis import diagnose
from loadseer.prometheus.ignore_check import diagnose_ignore
from loadseer.queries.diagnosis import diagnose_series

_COLOURS = {"ok": "green", "note": "yellow", "warn": "yellow", "FAULT": "red"}


@click.command()
@options.fleet
@options.presets
def check(config_path: Path | None, **flags: object) -> None:
    """Test the way from the exporters to the forecasts, and print the cure for each fault.

    With --config alone, validate the file. The status is 1 if there is a fault.
    """
    config = load_config(config_path, **flags)
    if warning := config.export.warning:
        click.echo(f"Warning: {warning}", err=True)
    if config_path and flags["prometheus"] is None:
        click.echo(f"{config_path} is valid. Add --prometheus URL to check the server too.")
        return
    faulty, client, now = False, Client(config.prometheus), math.ceil(time.time())
    sources = [diagnose_series(client, one, now) for one in config.definitions.values()]
    if config.source != "none":
        sources.append(diagnose_hosts(client, config.selection, config.rules, config.grid, now))
    if config.calendar.ignore:
        sources.append(diagnose_ignore(client, config.calendar.ignore, now))
    for finding in diagnose(client, chain(*sources), now):
        click.echo(f"{click.style(f'{finding.level:5}', _COLOURS[finding.level])}  {finding.text}")
        if finding.cure:
            click.echo(textwrap.indent(finding.cure, " " * 7))
        faulty |= finding.level == "FAULT"
    if faulty:
        raise SystemExit(1)
