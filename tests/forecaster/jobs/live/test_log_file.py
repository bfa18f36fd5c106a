"""Following a log as people and cron write it."""

import gzip
import os
import time

import pytest

from loadseer.jobs.live.log_file import LogFile
from loadseer_common.errors import UserError
from tests.forecaster.jobs.live.fakes import HEADER, accounted, history
from tests.forecaster.jobs.logs import FIXTURES

NOW = 1_790_000_000


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "jobs.txt"
    path.write_text(HEADER + history(NOW, 3) + accounted(7, NOW - 240, 240, "RUNNING"))
    return path


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def ids(cluster):
    return sorted(cluster.ended.id), [listed.job.id for listed in cluster.queue.rows]


def test_appended_rows_take_the_place_of_older_ones(path):
    log = LogFile(path)
    first = log.look()
    assert ids(first) == (["1", "2", "3"], ["7"])
    assert first.sources == {"log": (True, NOW)}
    assert log.look() is first
    append(path, HEADER + accounted(7, NOW - 240) + accounted(8, NOW, state="PENDING"))
    assert ids(log.look()) == (["1", "2", "3", "7"], ["8"])
    append(path, "not a row\n")
    assert ids(log.look()) == (["1", "2", "3", "7"], ["8"])


@pytest.mark.parametrize("cut", [1, 30, -3, -1])
def test_a_half_written_line_waits_for_its_rest(path, cut):
    log, row = LogFile(path), accounted(8, NOW, name="long_name")
    append(path, row[:cut])
    assert ids(log.look()) == (["1", "2", "3"], ["7"])
    append(path, row[cut:])
    assert list(log.look().ended.name) == ["fit"] * 3 + ["long_name"]


def test_a_last_line_without_a_break_counts_at_the_start_or_once_it_is_old(path):
    log = LogFile(path)
    append(path, accounted(8, NOW).rstrip())
    assert "8" in LogFile(path).look().ended.id
    assert "8" not in log.look().ended.id
    os.utime(path, (time.time() - 100,) * 2)
    assert "8" in log.look().ended.id


@pytest.mark.parametrize("header", [HEADER, ""])
def test_rotation_keeps_the_history(path, header):
    log = LogFile(path)
    path.rename(path.with_suffix(".1"))
    missing = log.look()
    assert (ids(missing), missing.sources["log"]) == ((["1", "2", "3"], ["7"]), (False, NOW))
    path.write_text(header + accounted(7, NOW - 240))
    assert ids(log.look()) == (["1", "2", "3", "7"], [])
    assert log.look().sources["log"].up


def test_a_file_that_is_written_anew_is_right_about_its_time(path):
    log, before = LogFile(path), path.read_text()
    path.write_text("")
    assert ids(log.look()) == (["1", "2", "3"], ["7"])
    path.write_text(before.replace("\n2|", "\n5|").replace("\n7|", "\n9|"))  # of the same length
    assert ids(log.look()) == (["1", "3", "5"], ["9"])
    path.write_text("<html>\n")
    assert (ids(log.look()), log.look().sources["log"].up) == ((["1", "3", "5"], ["9"]), False)


def test_an_array_shrinks_as_its_tasks_start_and_goes_when_it_is_cancelled(path):
    log = LogFile(path)
    append(path, accounted("8_[1-4%2]", NOW, state="PENDING"))
    append(path, accounted("8_1", NOW) + accounted("8_2", NOW, state="RUNNING"))
    assert ids(log.look())[1] == ["7", "8_[3,4%2]", "8_2"]
    append(path, accounted("8_[3-4%2]", NOW, state="CANCELLED by 0"))
    assert ids(log.look())[1] == ["7", "8_2"]


def test_times_without_a_zone_are_local(path, monkeypatch):
    path.write_text(HEADER + accounted(1, NOW).replace(str(NOW), "2026-09-21T23:13:20"))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        start = LogFile(path).look().ended.start
    time.tzset()
    assert list(start) == [NOW]


def test_other_formats_are_followed_too(tmp_path):
    lines = (FIXTURES / "small.swf").read_text().splitlines(keepends=True)
    path = tmp_path / "jobs.swf.gz"
    path.write_bytes(gzip.compress("".join(lines[:-1]).encode() + lines[-1][:9].encode()))
    log = LogFile(path)
    count = len(log.look().ended)
    path.write_bytes(gzip.compress("".join(lines).encode()))
    assert len(log.look().ended) == count + 1


def test_at_the_start_a_file_may_be_empty_but_must_be_a_log(path):
    for text in ("", HEADER):
        path.write_text(text)
        log = LogFile(path)
        append(path, (HEADER + accounted(1, NOW)).removeprefix(text))
        assert ids(log.look()) == (["1"], [])
    path.write_text("shopping list")
    with pytest.raises(UserError, match="is not a job log"):
        LogFile(path)
    with pytest.raises(UserError, match="cannot read"):
        LogFile(path.with_name("absent"))
