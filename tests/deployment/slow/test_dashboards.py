"""Every dashboard, drawn by Grafana's own libraries. The pictures are left in build/dashboards/."""

import pytest

from tests.browser.conftest import browser  # noqa: F401
from tests.builders import NOW
from tests.deployment.slow.grafana import scene
from tests.deployment.slow.grafana.pictures import bundled, drawn
from tests.grafana.replay import DASHBOARDS, Replay
from tests.programs import ROOT
from tests.prometheus import prometheus

PICTURES = ROOT / "build/dashboards"
NAMES = sorted(path.stem.removeprefix("loadseer-") for path in DASHBOARDS.iterdir())
CHOSEN = {
    "host": {"instance": scene.HOST},
    "trust": {"instance": scene.HOST},
    "series": {"series": "requests", "span": "1d"},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        history = scene.jobs(tmp_path_factory.mktemp("slurm"), patch)
    history += [*scene.hosts(), *scene.exporter(), *scene.series()]
    with prometheus(tmp_path_factory.mktemp("scene"), history) as running:
        yield running


@pytest.fixture(scope="module")
def draw(browser, tmp_path_factory):  # noqa: F811
    address = bundled(tmp_path_factory.mktemp("page"))
    return lambda replay: drawn(browser, address, replay)


def replay(server, name, now=NOW):
    return Replay(name, server, now, **CHOSEN.get(name, {}))


@pytest.mark.parametrize("name", NAMES)
def test_no_panel_is_empty_and_no_cell_is_cut(server, draw, name):
    dashboard = replay(server, name)
    with draw(dashboard) as picture:
        picture.save(PICTURES / f"{name}.png")
        assert picture.empty_panels() == set()
        assert picture.cut_cells() == []
    # A reference line alone would fill a graph.
    for title in dashboard.panels:
        assert all(dashboard.results(title).values()), title


@pytest.mark.parametrize("name", NAMES)
def test_without_data_every_panel_is_seen_to_be_empty(server, draw, name):
    dashboard = replay(server, name, now=NOW + 30 * 86400)
    with draw(dashboard) as picture:
        assert picture.empty_panels() == set(dashboard.panels)


def test_a_graph_whose_lines_cannot_be_seen_is_empty(server, draw):
    dashboard = replay(server, "host")
    dashboard.panels["CPUs by user"]["fieldConfig"]["defaults"]["custom"]["fillOpacity"] = 0
    with draw(dashboard) as picture:
        assert picture.empty_panels() == {"CPUs by user"}


def test_a_table_that_is_too_wide_is_seen_to_be_cut(server, draw):
    dashboard = replay(server, "jobs")
    dashboard.panels["Running jobs"]["gridPos"]["w"] = 6
    with draw(dashboard) as picture:
        assert "Ends at" in picture.cut_cells()


def test_the_fleet_says_why_and_whether_it_is_routine(server, draw):
    with draw(replay(server, "fleet")) as picture:
        rows = {row.pop("Host"): row for row in picture.rows("Why they overload")}
    due, runaway = rows[scene.HOST], rows["demo-search-1"]
    assert "rebuild-index" in due["Why"]
    assert (due["Starts"], due["Routine"]) == ("Nov 15, 00:25", "yes")
    assert (runaway["Ends"], runaway["Routine"]) == ("-", "no")
    assert (due["Cluster"], due["External cluster"]) == ("", "east")
