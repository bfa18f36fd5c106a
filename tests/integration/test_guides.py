"""Each command in a `console` block of the manual succeeds, and prints what the block shows.

A page's commands run in order, in a folder that holds a copy of examples/. tests/transcripts.py
says how closely the output must match, and small_fleet.py what Prometheus holds.
"""

import os
import re
import shutil
import subprocess
import time

import pytest
import requests

from tests.integration import small_fleet
from tests.integration.commands import sidecar
from tests.programs import ROOT, SEARCH_PATH, eventually, free_address
from tests.prometheus import prometheus, scrape_job
from tests.transcripts import missing_lines, transcripts

PROMETHEUS, SIDECAR = "localhost:9090", "localhost:10461"
PAGES = {
    str(page.relative_to(ROOT)): found
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    if (found := transcripts(page.read_text()))
}


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    """Of the real servers, by the address that the manual gives for each."""
    address = free_address()
    with (
        prometheus(
            tmp_path_factory.mktemp("guides"),
            small_fleet.history(int(time.time()) - 1),
            [scrape_job("loadseer", address, honor_labels=True)],
            rule_files=[str(ROOT / "grafana/rules/loadseer.yml")],
            alerting={"alertmanagers": [{"static_configs": [{"targets": [free_address()]}]}]},
        ) as server,
        sidecar(
            *("serve", "--prometheus", server.url, "--preset=filesystem", "--preset=memory"),
            *("--web.enable-reservations", "--web.enable-lifecycle"),
            address=address,
        ),
    ):
        eventually(lambda: len(server.query("loadseer_forecast_info")) == 3)
        eventually(lambda: len(server.query("loadseer_series_info")) == 6)
        status = f"{server.url}/api/v1/alertmanagers"
        eventually(lambda: requests.get(status, timeout=60).json()["data"]["activeAlertmanagers"])
        yield {PROMETHEUS: server.url.removeprefix("http://"), SIDECAR: address}


def replaced(text, replacements):
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def follow(steps, folder, addresses):
    shutil.copytree(ROOT / "examples", folder / "examples")
    for config in folder.glob("examples/*.yml"):
        config.write_text(replaced(config.read_text(), addresses))
    as_shown = {real: shown for shown, real in addresses.items()} | {str(folder): "/home/you"}
    for command, shown in steps:
        assert not command.endswith("&"), f"{command} does not end by itself"
        assert set(re.findall(r"localhost:\d+", command)) <= set(addresses), "no such server"
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", replaced(command, addresses)],
            cwd=folder,
            env=os.environ | {"PATH": SEARCH_PATH, "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        output = replaced(result.stdout, as_shown)
        print(f"$ {command}\n{output}")  # `pytest -s` gives the text for a page
        assert result.returncode == 0, f"{command} failed"
        assert missing_lines(shown, output) == [], f"{command} prints something else"


@pytest.mark.parametrize("page", PAGES)
def test_a_page_can_be_followed(page, tmp_path, addresses):
    follow(PAGES[page], tmp_path, addresses)


@pytest.mark.parametrize(
    ("command", "shown", "complaint"),
    [
        ("false | cat", "", "failed"),
        ("echo 'host  now  limit'", "host  last  limit\n", "prints something else"),
        ("true", "ok\n", "prints something else"),
    ],
)
def test_a_page_that_is_wrong_fails(command, shown, complaint, tmp_path):
    with pytest.raises(AssertionError, match=complaint):
        follow([(command, shown)], tmp_path, {})
