"""A list of gauges from before the alert that pages would switch that alert off."""

import pytest
from click.testing import CliRunner

from loadseer.app.cli import main
from loadseer.app.config_file import load_config
from loadseer.app.sidecar import Sidecar
from loadseer.hosts.prometheus.shards import Shard
from tests.programs import ROOT, free_address

OLDER = "export: {gauges: [forecast_info, overload_probability, time_to_overload_seconds]}"


@pytest.mark.parametrize("text", [OLDER, (ROOT / "examples/large-fleet.yml").read_text()])
def test_serve_and_check_say_that_nothing_can_page(tmp_path, caplog, text):
    (path := tmp_path / "c.yml").write_text(text)
    config = load_config(path, prometheus=f"http://{free_address()}")
    Sidecar(config, lambda: config, Shard(), None)
    checked = CliRunner().invoke(main, ["check", "--config", str(path)])
    assert checked.exit_code == 0
    for said in (caplog.text, checked.stderr):
        assert ("no overload can page" in said) == (text == OLDER)
        assert ("loadseer_overload_routine" in said) == (text == OLDER)
