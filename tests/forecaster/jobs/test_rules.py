import pytest

from loadseer.jobs.evaluation import predict_all, score
from loadseer.jobs.readers.any_format import read_log
from tests.builders import SHARED, needs_shared
from tests.forecaster.jobs.logs import FIXTURES, job, log_of


@pytest.mark.parametrize(
    ("name", "expected"),
    [  # worked out by hand; job 4 never ran, so only the published method scores it
        ("requested", [1000, 1000, 2000, 3600, 3600, 100]),
        ("alea", [1000, 1000, 200, 600, 3600, 60]),
        ("last2", [1000, 1000, 100, 450, 3600, 100]),
        ("alea_published", [1000, 100, 1200, 600, -0.6, -1, 60]),
    ],
)
def test_rule(name, expected):
    predicted = predict_all(read_log(FIXTURES / "small.swf"), name).predicted
    assert predicted == pytest.approx(expected)


def test_alea_remembers_the_five_that_ended_last():
    slow_to_start = job(0, 900, wait=5000, requested=1000)
    quick = [job(100 * number, 10, requested=1000) for number in range(1, 7)]
    asking = [job(submit, 5, requested=1000) for submit in (5899, 5900)]
    predicted = predict_all(log_of([slow_to_start, *quick, *asking]), "alea").predicted
    assert predicted[-2:] == pytest.approx([10, 900])


@needs_shared
@pytest.mark.parametrize(
    ("file", "mae", "medae"),
    [("KTH-SP2-1996-2.1-cln", 3879, 189), ("NASA-iPSC-1993-3.1-cln", 694, 45)],  # as published
)
def test_the_published_table(file, mae, medae):
    log = read_log(SHARED / f"data/jobs/{file}.swf.gz")
    scores = score(log, "alea_published", predict_all(log, "alea_published"))
    assert (scores.mae, scores.medae) == pytest.approx((mae, medae), abs=1)
