"""Origins between steps follow the calendar as those at boundaries do."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import loadseer
from loadseer.app.asking.ignoring import to_be_scored
from loadseer.app.cli import main
from loadseer.backtesting.replaying import Cases
from loadseer.series.intervals import Intervals
from tests.builders import NOW, write_trace
from tests.calendars import BERLIN, IDLE, JOB, at, job, office, sampled
from tests.recordings import recording_of


@pytest.mark.parametrize(
    ("load", "when", "expected"),
    [(job(4), "2026-03-29 03:32", JOB), (office("2026-05-14"), "2026-05-14 07:47", IDLE)],
)
def test_a_clock_change_and_a_holiday_are_foreseen(tmp_path, load, when, expected):
    origin = at(when)
    ends = range(origin - 120 - 22 * 86400, origin - 120 + 7201, 60)
    trace = write_trace(tmp_path / "t.csv", {"a": sampled(load, ends, 60)}, ends[-1], step=60)
    (tmp_path / "at.csv").write_text(f"host,origin\na,{origin}\n")
    (tmp_path / "c.yml").write_text(f"timezone: {BERLIN}\ncalendar: {{holidays: DE}}\n")
    files = {"config": "c.yml", "at": "at.csv", "predictions": "p.csv"}
    flags = [f"--{flag}={tmp_path / name}" for flag, name in files.items()]
    CliRunner().invoke(
        main, ["backtest", str(trace), "--predictor=auto", *flags], catch_exceptions=False
    )
    *_, row = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert int(row["origin"]) == origin
    assert float(row["median"]) == pytest.approx(expected, rel=0.25)


def test_ignored_times_are_neither_seen_nor_scored(tmp_path):
    values = np.ones(600)  # a row a minute, up to NOW
    values[480:490] = 50
    trace = loadseer.read_trace(write_trace(tmp_path / "t.csv", {"a": values}, step=60), cpus=4)
    host = replace(trace.hosts[0], ignored=Intervals.of(NOW - 120 * 60 + 1, NOW - 110 * 60))
    recording = recording_of(to_be_scored(replace(trace, hosts=(host,))))
    wanted = [(0, NOW - minutes * 60) for minutes in (128, 118, 108)]
    assert recording.as_served(wanted, lambda *_: None) == wanted
    cases = Cases(recording, wanted)
    # Ten minutes touch three of the steps that follow an origin between steps.
    assert np.flatnonzero(np.isnan(cases.actual[0])).tolist() == [1, 2, 3]
    assert (np.nanmax(cases.actual), cases.last.max()) == (1, 1)
    assert [np.nanmax(recording.past([0], "load", time).values) for _, time in wanted] == [1] * 3
