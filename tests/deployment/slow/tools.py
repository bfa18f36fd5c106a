"""What scripts/fetch-deploy-tools.sh brings."""

import subprocess

from tests.programs import ROOT

TOOLS = ROOT / ".tools/deployment"
BIN = TOOLS / "conda/bin"


def attempt(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def output_of(*command, **options):
    result = attempt(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
