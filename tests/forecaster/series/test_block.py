"""The block against a plain dictionary of values, and intervals against a set."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadseer.series import block as block_module
from loadseer.series.block import Block
from loadseer.series.intervals import Intervals
from loadseer.series.values import NOT_NEGATIVE, Series

NAN = float("nan")
PLACES = range(60)
ACTIONS = st.tuples(
    st.sampled_from(["write", "write", "head", "no head", "trim", "set aside", "remove"]),
    st.sampled_from("abcde"),
    st.integers(0, 55),
    st.lists(st.sampled_from([NAN, -1, 0, 2, 7]), max_size=4),
)


def known(series):
    return {series.first + n: v for n, v in enumerate(series.values.tolist()) if not np.isnan(v)}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(ACTIONS, max_size=25))
def test_a_block_holds_what_was_written_wherever_it_has_to_grow(actions):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block_module, "SPARE_STEPS", 2)
        block = Block({"a": Series.of(30, np.array([5.0]))})
        values, heads = {key: {} for key in "abcde"} | {"a": {30: 5}}, {}
        for action, key, place, numbers in actions:
            newer, head = Series.of(place, np.array(numbers)), heads.get(key, {})
            if action == "write":
                block.write(key, newer)
                values[key] |= known(newer)
                heads[key] = {at: 9 for at in head if not newer or at > newer.last}
            elif action == "head":
                heads[key] = {max(values[key], default=place) + 1: 9}
                whole = block.with_head(key, Series.of(*heads[key], np.array([9.0])))
                assert known(whole) == values[key] | heads[key]
            elif action == "no head":
                heads[key] = {}
                assert known(block.with_head(key, None)) == values[key]
            elif action == "trim":
                block.keep_since(key, place)
                values[key] = {at: value for at, value in values[key].items() if at >= place}
            elif action == "set aside":
                block.set_aside(key)
                heads[key] = {}
            else:
                block.remove(key)
                values[key], heads[key] = {}, {}
            assert known(block[key]) == values[key]
        for key, row in zip(values, block.window(list(values), 90, 100), strict=True):
            assert known(Series(91 - len(row), row)) == values[key] | heads.get(key, {})


def test_a_cycles_writes_do_not_move_the_values():
    block = Block({key: Series.of(0, np.ones(1000)) for key in "ab"})
    block.write("a", Series.of(999, np.ones(1)))
    before = block["a"].values
    block.write("a", Series.of(1000, np.ones(5)))
    assert np.shares_memory(before, block["a"].values)


def test_a_fleets_rows_are_made_anew_in_different_cycles():
    block, moved = Block(), []
    for place in range(2 * block_module.SPARE_STEPS):
        before = [block[key].values for key in range(60)]
        for key in range(60):
            block.write(key, Series.of(place, np.ones(1)))
        moved.append(sum(block[key].values.base is not old.base for key, old in enumerate(before)))
    assert 0 < max(moved[1:]) < 15


def test_what_a_snapshot_holds_never_shows_another_series():
    block = Block()
    block.write("gone", Series.of(0, np.ones(3)))
    shown = block["gone"]
    block.remove("gone")
    for key in range(20):
        block.write(key, Series.of(0, np.full(3, 7.0)))
    assert shown.values.tolist() == [1, 1, 1]


def test_only_a_value_outside_the_range_is_a_gap():
    values = np.array([-3, 2, np.inf, 1e300, 4e9])
    assert known(Series.of(0, values)) == {0: -3, 1: 2, 4: 4e9}
    assert known(Series.of(0, values, NOT_NEGATIVE)) == {1: 2, 4: 4e9}


@settings(derandomize=True, deadline=None)
@given(st.sets(st.sampled_from(PLACES)), st.sets(st.sampled_from(PLACES)))
def test_intervals_are_a_set_of_places(one, other):
    def intervals(places):
        whole = Intervals()
        for place in places:
            whole |= Intervals.of(place, place)
        assert {n for first, last in whole.spans for n in range(first, last + 1)} == places
        return whole

    assert intervals(one) | intervals(other) == intervals(one | other)
    assert intervals(one) & intervals(other) == intervals(one & other)
    assert intervals(one) - intervals(other) == intervals(one - other)
