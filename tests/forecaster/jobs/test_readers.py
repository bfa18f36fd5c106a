import csv
import gzip
import io
import itertools
import math

import numpy as np
import pytest

from loadseer.jobs.readers.any_format import read_log, unscored
from loadseer_common.errors import UserError
from tests.edits import for_any_edit_of
from tests.forecaster.jobs.logs import FIXTURES

SWF = (FIXTURES / "small.swf").read_text()
SACCT = (FIXTURES / "sacct.txt").read_text()  # from Slurm 22.05, by the documented command
RUNTIMES = {"1": 84, "4": 0, "5": 12, "3_0": 4, "3_1": 4, "3_2": 4, "8": 11, "9": 12, "10": 13}
HEADER = "JobID|User|State|Submit|Start|End|Elapsed|Timelimit\n"
GOOD_ROW = "1|ada|COMPLETED|100|110|170|00:01:00|05:00\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "log"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_log(path)

    return read


def runtimes(log):
    return dict(zip(log.id[log.finished], log.runtime[log.finished], strict=True))


def test_swf_reads_minus_one_as_unknown(read):
    log = read(SWF)
    assert log.end.tolist() == [100, 610, 550, 720, 1050, 2000, 1350]
    assert log.cpus.tolist() == [4, 4, 4, 4, 2, 1, 4]  # those used only where none were asked for
    assert math.isnan(log.runtime[3])
    assert math.isnan(log.requested[4])
    assert log.name[5] == ""
    assert unscored(log) == {"never ran, or runtime unknown": 1}


def test_an_swf_row_without_a_submit_time_follows_the_rows_above(read):
    log = read(SWF + " 8 -1 -1 50 4 -1 -1 4 1000 -1 1 1 1 7 1 -1 -1 -1\n")
    assert (log.id[-1], log.submit[-1], log.end[-1]) == ("8", 1200, 1250)


def test_swf_counts_a_job_once(read):
    part = " 2 10 0 250 4 -1 -1 4 1000 -1 2 1 1 7 1 -1 -1 -1\n"
    log = read(SWF + part + SWF)
    assert runtimes(log) == runtimes(read(SWF))
    assert log.skipped == {"part of a job": 1, "listed twice": 7}


@pytest.mark.parametrize("row", ["8 1300 0 150 4", "8 x" + " 1" * 16, "8 nan" + " 1" * 16])
def test_a_bad_swf_row_is_named(read, row):
    with pytest.raises(UserError, match="line 10: an SWF row is 18 numbers"):
        read(f"{SWF}{row}\n{SWF}")


def test_real_sacct_output(read):
    log = read(SACCT)
    assert runtimes(log) == RUNTIMES
    assert unscored(log) == {
        "requeued": 1,
        "still waiting": 1,
        "still running": 1,
        "never ran, or runtime unknown": 1,
    }
    assert log.name[2] == "a|b"
    assert log.requested[:3].tolist() == [60, 183600, 300]
    assert math.isnan(log.requested[3])
    assert log.now == log.start[1] + 106  # the running job's Elapsed dates the export


def test_real_sacct_output_with_steps_dates_and_submit_lines(read):
    log, plain = read_log(FIXTURES / "sacct-with-steps.txt"), read(SACCT)
    assert log.skipped - plain.skipped == {"job step": 11}
    for column in ("id", "user", "name", "queue", "submit", "end", "runtime", "requested", "cpus"):
        np.testing.assert_array_equal(getattr(log, column), getattr(plain, column))


def as_spreadsheet(text):
    saved = io.StringIO()
    csv.writer(saved, delimiter=";").writerows(line.split("|", 12) for line in text.splitlines())
    return saved.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "|\n"),  # sacct -p
        lambda text: "Exported on Monday\n\n" + text,
        lambda text: f"$ sacct -P -o User,JobID,State\n{text}",
        lambda text: text + text,
        lambda text: text.replace("sweep", "r\xe9seau").encode("latin-1"),
        as_spreadsheet,
    ],
)
def test_sacct_as_it_gets_saved(read, save):
    assert runtimes(read(save(SACCT))) == RUNTIMES


@pytest.mark.parametrize("place", range(9))
@pytest.mark.parametrize("line", ["a | b", "a\nb", "a|b\n\nc|d|e\n12 x|f", "|" * 30])
def test_a_submit_line_in_any_column_loses_no_job(read, place, line):
    def with_cell(row, cell):
        cells = row.strip().split("|")
        return "|".join([*cells[:place], cell, *cells[place:]]) + "\n"

    rows = [with_cell(f"{number}{GOOD_ROW}", f"sbatch --wrap {line}") for number in (1, 2, 3)]
    log = read(with_cell(HEADER, "SubmitLine") + "".join(rows))
    assert runtimes(log) == {"11": 60, "21": 60, "31": 60}
    assert set(log.user) == {"ada"}


@pytest.mark.parametrize("line", ["a | b", "a | b\nc | d"])
@pytest.mark.parametrize("order", list(itertools.permutations(["SubmitLine", "User", "JobName"])))
def test_a_pipe_in_a_submit_line_does_not_move_the_user_or_the_name(read, order, line):
    cells = {"SubmitLine": f"sbatch --wrap {line}", "User": "ada", "JobName": "fit"}
    row = f"|{'|'.join(map(cells.get, order))}|COMPLETED|100|01:00\n"
    log = read(f"JobID|{'|'.join(order)}|State|Submit|Elapsed\n1{row}2{row}")
    assert (list(log.id), set(log.user), set(log.name)) == (["1", "2"], {"ada"}, {"fit"})


@pytest.mark.parametrize(
    "text",
    [
        HEADER + GOOD_ROW,
        "End|Start|User|JobIDRaw|TimelimitRaw\n170|110|ada|1|5\n",
        "JobID|UID|State|Submit|ElapsedRaw|Timelimit\n1|501|CANCELLED by 501|110|60|00:05:00\n",
        "JobID|User|End|Elapsed|Timelimit\n1|ada|1970-01-01T00:02:50|01:00.000|05:00\n",
    ],
)
def test_sacct_with_other_columns(read, text):
    job = read(text).job(0)
    assert (job.id, job.start, job.end, job.runtime, job.requested) == ("1", 110, 170, 60, 300)


def test_of_overlapping_exports_the_finished_row_counts(read):
    running = "1|ada|RUNNING|100|110|Unknown|00:00:20|05:00\n"
    node_failed = "1|ada|NODE_FAIL|10|20|50|00:00:30|05:00\n"
    log = read(HEADER + node_failed + GOOD_ROW + HEADER + running)
    assert (runtimes(log), unscored(log)) == ({"1": 60}, {"listed twice": 2})


@pytest.mark.parametrize(
    ("state", "rows"), [("NODE_FAIL", 1), ("PREEMPTED", 1), ("RUNNING", 1), ("COMPLETED", 2)]
)
@pytest.mark.parametrize("again", ["RUNNING|500|510|Unknown|00:20", "PENDING|500|Unknown||00:00"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_later_try_or_a_reused_id_is_not_taken_for_ended(read, state, rows, again, step):
    tries = [f"2|ada|{state}|10|20|50|00:30|05:00\n", f"2|ada|{again}|05:00\n"]
    log = read(HEADER + GOOD_ROW + "".join(tries[::step]))
    assert log.submit[np.isinf(log.end)].tolist() == [500]
    assert (log.id == "2").sum() == rows


def test_pipes_in_three_columns_move_no_user(read):
    header = "Constraints|Container|Elapsed|End|JobID|JobName|SubmitLine|Suspended|User|WorkDir\n"
    row = "ib|opa||01:00|900|{}|fit|v2|sbatch --wrap=env | sort|00:00:00|ada|/home/ada\n"
    log = read(header + row.format(1) + row.format(2))
    assert [log.job(1).user, log.job(1).runtime, len(log)] == ["ada", 60, 2]


def test_a_user_that_a_pipe_hides_is_found_among_the_others_or_counted(read):
    rows = ["fit|ada|x", "fit|v2|ada|x", "fit|v2|bo|x"]
    log = read(
        "JobID|JobName|User|Comment|State|Submit|Elapsed\n"
        + "".join(f"{number}|{row}|COMPLETED|100|01:00\n" for number, row in enumerate(rows))
    )
    assert (list(log.user), list(log.name)) == (["ada", "ada"], ["fit", "fit|v2"])
    assert ["export with JobName last" in reason for reason in log.skipped] == [True]


def test_commas_that_nobody_quoted(read):
    log = read(
        "JobID,JobName,User,Partition,State,Submit,Elapsed,ReqTRES\n"
        "1,a,b,ada,main,COMPLETED,100,01:00,billing=1,cpu=4,mem=1G\n"
        "2_[1,4-5],fit,ada,main,gpu,PENDING,100,00:00,cpu=2,mem=1G\n"
        "3,fit,ada\n"
    )
    jobs = [(job.id, job.name, job.user, job.queue, job.cpus) for job in map(log.job, (0, 1))]
    assert jobs == [("1", "a,b", "ada", "main", 4), ("2_[1,4-5]", "fit", "ada", "main,gpu", 2)]
    assert log.skipped == {"not a whole row (first on line 4)": 1}


def test_numbers_as_a_data_frame_writes_them(read):
    log = read("JobID,UID,State,Submit,ElapsedRaw,TimelimitRaw\n7.0,501.0,FAILED,100.0,60.0,5.0\n")
    assert log.job(0)[:7] == ("7", "501", 100, 100, 160, 60, 300)


def test_each_row_of_an_id_that_a_data_frame_wrote_is_that_job(read):
    log = read(
        "JobID,User,State,Submit,ElapsedRaw\n7.0,ada,NODE_FAIL,100,5\n7.0,ada,COMPLETED,200,60\n"
    )
    assert runtimes(log) == {"7": 60}


def test_a_job_that_was_suspended_is_not_over_before_its_end(read):
    job = read(HEADER + GOOD_ROW.replace("170", "900")).job(0)
    assert (job.runtime, job.end) == (60, 900)


def test_damaged_sacct_rows_are_counted_and_placed(read):
    bad_date = GOOD_ROW.replace("100", "2026-13-45T00:00:00")
    log = read(HEADER + "7|ada|COMPL\n" + GOOD_ROW + bad_date + bad_date)
    assert runtimes(log) == {"1": 60}
    assert log.skipped == {
        "not a whole row (first on line 2)": 1,
        "unreadable Submit (first on line 4)": 2,
    }


def test_tasks_file():
    log = read_log(FIXTURES / "tasks.csv")
    assert runtimes(log) == {"db-1/1": 300, "web-1/1": 600, "web-1/2": 620, "web-1/3": 620}
    assert log.cpus.tolist() == [1, 4, 4, 4, 4]
    assert unscored(log) == {"still running": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not a job log"),
        (GOOD_ROW, "with its header"),
        (SACCT.encode("utf-16-le"), "not UTF-8"),
        (gzip.compress(SACCT.encode())[:-20], "damaged gzip"),
        (HEADER, r"no job that has run to its end \(no rows\)"),
        (HEADER + "1|ada|PENDING|100|Unknown|Unknown|00:00:00|\n", "still waiting: 1"),
        ((FIXTURES / "sacct-default-columns.txt").read_text(), "no column User, Submit, Elapsed"),
        (HEADER[6:] + GOOD_ROW[2:], "no column JobID"),
        (HEADER + GOOD_ROW.replace("1|ada", "1.0|"), "job step: 1.; export jobs"),
        ("JobID    User  State\n-----  ------ -----\n", "without -P"),
        (HEADER + GOOD_ROW.replace("100", "Ystday 10:00"), r"line 2\); export again with: SLURM"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_says_why(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["small.swf", "sacct.txt", "tasks.csv"])
def test_any_edit_gives_sound_jobs_or_a_message(read, name):
    @for_any_edit_of((FIXTURES / name).read_text())
    def check(text):
        try:
            log = read(text)
            ran = log.take(log.ran)
            outcome = np.isfinite(ran.runtime).all() and (ran.end >= ran.submit).all()
        except UserError as error:
            outcome = "/log" in str(error)
        assert outcome

    check()
