"""A real Alertmanager on loopback, with clustering off."""

import contextlib
from pathlib import Path

import requests

from tests.programs import eventually, free_address, program, running

TEMPLATES = "/usr/share/prometheus/alertmanager"


@contextlib.contextmanager
def alertmanager(folder, config_file):
    """Gives its address."""
    executable, address = Path(program("prometheus-alertmanager")), free_address()
    with running(
        executable if Path(TEMPLATES).is_dir() else _relocated(executable, folder),
        f"--config.file={config_file}",
        f"--storage.path={folder}/alertmanager-data",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
        "--log.level=error",
        cwd=executable.parents[2],
    ):
        eventually(lambda: requests.get(f"http://{address}/-/ready", timeout=60).ok)
        yield address


def _relocated(executable, folder):
    """A copy for a package that is only unpacked.

    Debian's build reads its templates from a fixed path, with no flag to change it. In the copy,
    that path is relative and just as long.
    """
    relative = TEMPLATES.replace("/usr/", "usr//")
    copy = folder / executable.name
    copy.write_bytes(executable.read_bytes().replace(TEMPLATES.encode(), relative.encode()))
    copy.chmod(0o700)
    return copy
