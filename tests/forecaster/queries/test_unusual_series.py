"""The key `unusual`, from the config to the gauges, the API and the page."""

from dataclasses import replace

import numpy as np
import pytest

from loadseer.engine.unusual import replayed_scores
from loadseer.queries.forecaster import QueryForecaster
from loadseer.queries.history import QueryPoll, ResultHistory
from loadseer.queries.settings import SeriesSettings
from loadseer.series.values import Series
from loadseer.web.series_api import result_fields
from loadseer.web.series_gauges import QueryGauges
from loadseer.web.snapshot import Snapshot
from tests.builders import NOW, config
from tests.forecaster.web.test_page import get, text_of


def dead_service(now=NOW, days=9, **keys):
    """About 100 requests a second, and none in the last six steps."""
    settings = config(source="none", series={"requests": {"query": "requests", **keys}})
    definition = settings.definitions["requests"]
    step = definition.grid.step
    values = np.random.default_rng(0).normal(100, 2, days * 86400 // step)
    values[-6:] = 0
    steps = Series.of(NOW // step - len(values) + 1, values)
    history = ResultHistory((), {}, dict.fromkeys(definition.reduces, steps), 0, now)
    outlook = QueryForecaster(definition, "last").outlook(QueryPoll((history,)), now)
    return Snapshot(settings.display, series={"requests": outlook}), outlook


def gauges(outlook):
    families = QueryGauges(outlook.definition).render(outlook)
    chunks = [*families["series_usual"], *families["series_unusual_score"]]
    return [float(line.split()[-1]) for chunk in chunks for line in chunk.data.splitlines()]


@pytest.mark.parametrize("step", ["5m", "1h"])
@pytest.mark.parametrize("seconds_on", [0, 240, 310])  # the last awaits a step of 5 minutes
def test_the_gauges_hold_the_replays_score_of_the_last_whole_step(step, seconds_on):
    _, outlook = dead_service(NOW + seconds_on, unusual="down", step=step)
    definition, (result,) = outlook.definition, outlook.results
    *_, (at, score) = replayed_scores(
        result.history.steps["mean"], definition.grid, definition.concern
    )
    assert at == NOW
    assert score > 1
    *band, published = gauges(outlook)
    assert published == pytest.approx(score)
    assert band == sorted(band) == pytest.approx([100] * 3, abs=6)
    fields = result_fields(definition, result, NOW + seconds_on)
    assert [*fields["usual"].values(), fields["unusual_score"]] == pytest.approx([*band, score])
    assert fields["judged"] == {"timestamp": NOW, "value": 0}


def test_nothing_is_published_unasked_or_stale():
    assert gauges(dead_service()[1]) == []
    _, outlook = dead_service(unusual="both")
    assert gauges(replace(outlook, time=NOW + 3600)) == []
    assert result_fields(outlook.definition, outlook.results[0], NOW + 3600)["usual"] is None


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"unusual": "both"}, "Unusually low It was 0 in the 5 minutes up to"),
        ({"unusual": "up"}, "Not unusually high"),
        ({"unusual": "up", "days": 2}, "the same time on 3 earlier days"),
        ({"unusual": "up", "history": "2d"}, "a history setting of more than 3d"),
    ],
)
def test_the_page_says_whether_it_is_usual_or_what_that_takes(keys, words):
    snapshot, _ = dead_service(**keys)
    assert words in text_of(get(snapshot, series="requests"))
    listed = text_of(get(snapshot, view="series"))
    assert ("1 is unusual for this time" in listed) == ("Unusually low" in words)


@pytest.mark.parametrize("given", [True, "sideways", 1, ["up"]])
def test_a_wrong_side_is_refused(given):
    with pytest.raises(ValueError, match="write up, down, both or off"):
        SeriesSettings(query="a", unusual=given)
