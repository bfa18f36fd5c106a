"""The manual names all that is public, and its links and examples work."""

import re

import pytest
import yaml

from loadseer.app.config import Config
from loadseer.web.exposition import PREFIX
from loadseer.web.gauges import HELP
from loadseer.web.series_gauges import SERIES_HELP
from tests.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def read(name):
    return (ROOT / "docs" / name).read_text()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_metric_is_described():
    assert [
        name
        for name in HELP | SERIES_HELP
        if f"`{PREFIX}{name}`" not in read("reference/metrics.md")
    ] == []


def test_every_config_key_is_described():
    schema, manual = Config.model_json_schema(), read("reference/configuration.md")
    keys = {key for section in [schema, *schema["$defs"].values()] for key in section["properties"]}
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.]", manual)] == []


def test_the_config_examples_are_valid():
    examples = re.findall(
        r"```yaml\n(.*?)```",
        read("reference/configuration.md") + read("guides/series.md"),
        re.DOTALL,
    )
    assert examples
    for example in examples:
        assert Config.model_validate(yaml.safe_load(example)) != Config()
