"""The keys `timezone` and `calendar`, from a config or a flag to the model."""

import json
import subprocess
import sys
from datetime import date

import pytest
from click.testing import CliRunner

import loadseer
from loadseer.app.cli import main
from loadseer.app.config_file import load_config
from loadseer.series.calendar import Calendar
from tests.builders import DAY, STEP, write_trace
from tests.calendars import BERLIN, JOB, at, job, sampled

END = at("2026-03-29 03:30")


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "c.yml").write_text(text)
        return tmp_path / "c.yml"

    return write


@pytest.fixture
def trace(tmp_path):
    ends = range(END - 9 * DAY * STEP, END + 13 * STEP, STEP)
    return lambda steps_after=0: write_trace(
        tmp_path / "t.csv",
        {"backup": sampled(job(4), ends[: len(ends) - 12 + steps_after], STEP)},
        END + steps_after * STEP,
    )


@pytest.mark.parametrize(
    ("text", "holidays"),
    [
        ("de-by", "DE-BY"),
        ("NO", "NO"),
        ("", ()),
        *((text, (date(2026, 12, 24),)) for text in ("[2026-12-24]", "2026-12-24")),
    ],
)
def test_hosts_and_series_get_the_calendar(written, text, holidays):
    text = f"timezone: {BERLIN}\npresets: [memory]\ncalendar:\n  holidays: {text}\n"
    config = load_config(written(text))
    grids = config.grid, config.definitions["memory"].grid
    assert {grid.calendar for grid in grids} == {Calendar(BERLIN, holidays)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("step: 5m\ntimezone: Berlin\n", "line 2: timezone: 'Berlin' is no time zone"),
        ("timezone: Europe\n", "is no time zone"),
        ("timezone: ''\n", "is no time zone"),
        ("calendar:\n  holidays: Germany\n", "line 2: calendar.holidays: 'GERMANY' is no country"),
        ("calendar: {holidays: DE-XX}\n", "DE has no subdivision 'XX'; choose from BB, "),
        ("calendar: {holidays: 24.12.2026}\n", "is no date; write it as 2026-12-24"),
        ("calendar: {holidays: [DE, FR]}\n", "holidays: write one country without brackets"),
        ("calendar: {holidays: {a: b}}\n", "write a country"),
        ("calendar:\n  holidays:\n  - 2026-12-24\n  - 2026-02-30\n", "line 4: calendar.holidays.1"),
        ("calendar: {holiday: DE}\n", "did you mean 'holidays'?"),
        ("calendar:\n  ignore: ''\n", "line 2: calendar.ignore: write PromQL"),
        ("calendar: {ignore: 'a{$selector}'}\n", "$selector is unknown"),
    ],
)
def test_a_fault_names_the_line_and_the_cure(written, text, message):
    with pytest.raises(loadseer.UserError) as raised:
        load_config(written(text))
    assert message in str(raised.value)


def test_the_library_is_imported_only_for_a_country():
    code = (
        "import sys, loadseer.app.commands.serve; from loadseer.app.config import Config;"
        "Config(calendar={'holidays': ['2026-12-24']}); assert 'holidays' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("subject", ["--cpus=4", "--above=6"])
def test_the_flag_and_the_config_reach_forecast_and_backtest(trace, written, tmp_path, subject):
    origins, out = tmp_path / "at.csv", tmp_path / "out.csv"
    origins.write_text(f"host,origin\nbackup,{END}\n")
    config = f"--config={written(f'timezone: {BERLIN}')}"

    def expects_the_job(*flags):
        [result] = json.loads(run("forecast", trace(), subject, "--json", *flags).stdout)["data"]
        replay = f"--at={origins}", f"--predictions={out}", "--predictor=auto"
        run("backtest", trace(12), subject, *replay, *flags)
        replayed = float(out.read_text().splitlines()[-1].split(",")[5])
        assert result["horizons"][-1]["median"] == pytest.approx(replayed, rel=1e-3)
        return replayed > JOB / 2

    assert expects_the_job(f"--timezone={BERLIN}")
    assert expects_the_job(config)
    assert not expects_the_job(config, "--timezone=UTC")


def test_they_reach_the_python_api(trace, written):
    zoned = loadseer.forecast(loadseer.read_trace(trace(), timezone=BERLIN))
    plain = loadseer.read_trace(trace())
    assert zoned == loadseer.forecast(plain, config=written(f"timezone: {BERLIN}"))
    assert zoned["backup"].median[-1] > JOB / 2


@pytest.mark.parametrize("command", [["forecast"], ["backtest", "--every=1d", "--predictor=last"]])
def test_a_trace_file_says_that_nothing_is_ignored(trace, written, command):
    printed = run(*command, trace(), "--config", written("calendar: {ignore: a == 1}")).stdout
    assert "calendar.ignore is a query, and does not apply to a trace" in " ".join(printed.split())
