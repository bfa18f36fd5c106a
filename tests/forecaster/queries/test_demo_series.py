import numpy as np
import pytest

from loadseer.app.commands.up import up
from loadseer.queries.demo import SETTINGS, DemoResultFeed
from loadseer.queries.forecaster import QueryForecaster
from loadseer.queries.history import QueryPoll
from loadseer_common.errors import UserError
from tests.builders import NOW, config

HOUR, DAY = 3600, 86400
BEGAN = NOW + 1000
DEFINITIONS = config(**SETTINGS).definitions
FILLING = "filesystem", {"mountpoint": "/var/lib/postgresql"}
EMPTIED = "filesystem", {"mountpoint": "/scratch"}
LEAK = "memory", {"instance": "demo-web-2"}
REQUESTS = "requests", {"service": "demo-shop"}


def history_of(series, labels, now):
    histories = DemoResultFeed(DEFINITIONS[series], BEGAN).poll(now, lambda: True).histories
    return next(one for one in histories if labels.items() <= one.labels.items())


def crossing_of(series, labels):
    poll = QueryPoll((history_of(series, labels, BEGAN),))
    (result,) = QueryForecaster(DEFINITIONS[series], "auto").outlook(poll, BEGAN).results
    return result.first_crossing


@pytest.mark.parametrize("which", [FILLING, EMPTIED, LEAK, REQUESTS])
def test_its_past_ends_now_and_never_changes(which):
    step = DEFINITIONS[which[0]].grid.step
    before, after = (history_of(*which, now).steps["max"] for now in (BEGAN, BEGAN + DAY))
    assert (before.last, after.last) == (BEGAN // step, (BEGAN + DAY) // step)
    shared = after.first, before.last
    np.testing.assert_array_equal(after.window(*shared), before.window(*shared))


@pytest.mark.parametrize("which", [FILLING, LEAK, REQUESTS])
def test_after_a_year_it_still_passes_its_limit_and_recovers(which):
    later = history_of(*which, BEGAN + 365 * DAY)
    assert 0 < (later.steps["max"].values > later.above).mean() < 0.3


@pytest.mark.parametrize(("which", "within"), [(FILLING, 0.5 * DAY), (LEAK, HOUR)])
def test_the_engine_foresees_when_a_limit_is_passed(which, within):
    crossing = crossing_of(*which)
    assert crossing.time > BEGAN + within
    assert not history_of(*which, crossing.time - within).is_past("above")
    # It is cleaned up soon after, so the end of that time may be too late to see it.
    times = np.linspace(crossing.time, crossing.time + within, 3).astype(int).tolist()
    assert any(history_of(*which, time).is_past("above") for time in times)


def test_the_disk_that_is_emptied_daily_is_not_expected_to_fill():
    assert crossing_of(*EMPTIED).chance_by(-1) < 0.2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("presets: [memory]", "`presets` and `series` are read from Prometheus"),
        ("source: none", "`up` forecasts only this host"),
        ("source: none\nseries: {a: {query: a}}", "`up` forecasts only this host"),
    ],
)
def test_without_the_demo_up_says_that_series_need_serve(tmp_path, text, words):
    (file := tmp_path / "c.yml").write_text(text)
    unusable = file / "state"  # so that it stops even if it takes the config
    with pytest.raises(UserError, match=f"{words}.*`loadseer serve --prometheus URL`"):
        up.main([f"--config={file}", f"--state-dir={unusable}"], standalone_mode=False)
