import numpy as np
import pytest

from loadseer.history.host import Conditions
from loadseer.qos import expected_qos, present_qos

PAPERS_MODELS = ("load_average", "vmstat_r", "cpu_time")


def by_the_paper(conditions, cpus):
    return [present_qos(conditions, cpus).get(model) for model in PAPERS_MODELS]


def test_one_cpu_gives_the_printed_equations():
    # 1 / (1 + 4); 1 / (1 + 1.5); (20 + 50 / 2.5 + 30 / 2.5) / 100
    now = Conditions(load1=4, runnable=1.5, idle_cpus=0.2)
    assert by_the_paper(now, cpus=1) == pytest.approx([0.2, 0.4, 0.52])


@pytest.mark.parametrize(("busy", "slowdown"), [(0, 1), (1, 1), (2, 1.5), (4, 2.5), (8, 4.5)])
def test_two_cpus_are_shared_equally(busy, slowdown):
    now = Conditions(load1=busy, runnable=busy, idle_cpus=max(2 - busy, 0))
    assert by_the_paper(now, cpus=2) == pytest.approx([1 / slowdown] * 3)


def test_stolen_time_is_not_there_to_share():
    now = Conditions(runnable=1, idle_cpus=0, stolen_cpus=0.5)
    assert by_the_paper(now, cpus=1) == [None, 0.5, 0.25]


def test_without_a_cpu_count_there_is_no_qos():
    now = Conditions(load1=1, runnable=1, idle_cpus=1)
    assert present_qos(now, np.nan) == expected_qos(np.ones(2), np.ones(2), now, np.nan) == {}


def test_each_equation_is_given_at_each_horizon():
    expected = expected_qos(np.array([1, 9]), np.array([0.5, 3]), Conditions(), cpus=1)
    assert next(iter(expected)) == "vmstat_r"
    assert expected["load_average"] == pytest.approx([1 / 2, 1 / 10])
    assert expected["vmstat_r"] == pytest.approx([1 / 1.5, 1 / 4])
    assert expected["cpu_time"] == pytest.approx([0.5 + 0.5 / 1.5, 1 / 4])
