"""The dashboards and provisioning files, as files."""

import json
import re

import jsonschema
import pytest
import yaml

from grafana.generator.__main__ import dashboard_files
from loadseer.web.exposition import PREFIX
from loadseer.web.gauges import HELP
from loadseer.web.jobs_gauges import JOBS_HELP
from loadseer_exporter import names
from tests.builders import SHARED
from tests.grafana.replay import DASHBOARDS, read_dashboard
from tests.programs import ROOT

SCHEMA = SHARED / "data/grafana-dashboard.schema.json"
NAMES = ["host", "fleet", "trust", "series", "jobs"]


def test_the_committed_dashboards_are_what_the_generator_writes():
    committed = {path.name: path.read_text() for path in DASHBOARDS.iterdir()}
    assert committed == dashboard_files(), "run `python -m grafana.generator`"


@pytest.mark.skipif(not SCHEMA.exists(), reason="Grafana's schema is not beside this checkout")
@pytest.mark.parametrize("name", NAMES)
def test_grafanas_schema_accepts_it_and_would_catch_a_mistake(name):
    schema = json.loads(SCHEMA.read_text())
    # Grafana takes any value in these two, such as a series's name. The schema says "object".
    schema["definitions"]["MatcherConfig"]["properties"]["options"] = {}
    schema["definitions"]["DynamicConfigValue"]["properties"]["value"] = {}
    validator = jsonschema.Draft7Validator(schema)
    dashboard = read_dashboard(name)
    validator.validate(dashboard)
    dashboard["panels"][1]["fieldConfig"]["defaults"]["units"] = "s"
    assert not validator.is_valid(dashboard)


@pytest.mark.parametrize("name", NAMES)
def test_panels_are_stock_described_apart_and_use_the_chosen_data_source(name):
    dashboard, cells = read_dashboard(name), []
    assert dashboard["uid"] == f"loadseer-{name}"
    for panel in dashboard["panels"]:
        x, y, width, height = (panel["gridPos"][key] for key in "xywh")
        cells += [(x + across, y + down) for across in range(width) for down in range(height)]
        if panel["type"] != "row":
            assert panel["type"] in ("timeseries", "stat", "table")
            assert panel["description"]
            assert {one["datasource"]["uid"] for one in panel["targets"]} == {"${datasource}"}
    assert len(cells) == len(set(cells))


def test_queries_and_rules_name_only_metrics_that_we_export():
    exported = {PREFIX + name for name in HELP | JOBS_HELP} | set(map(str, vars(names).values()))
    for path in [*DASHBOARDS.iterdir(), ROOT / "grafana/rules/loadseer.yml"]:
        used = set(re.findall(r"(?<!:)loadseer_\w*[a-z0-9]\b", path.read_text()))
        assert used
        assert used <= exported, path.name


def test_provisioning_names_a_prometheus_and_the_dashboards_folder():
    def read(kind):
        return yaml.safe_load((ROOT / f"grafana/provisioning/{kind}/loadseer.yml").read_text())

    (source,), (provider,) = read("datasources")["datasources"], read("dashboards")["providers"]
    assert source["type"] == read_dashboard("host")["templating"]["list"][0]["query"]
    assert provider["options"]["path"] == "/var/lib/grafana/dashboards"
