import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aurepro import InputError
from aurepro.evaluation import (
    hide_labels,
    inner_groups,
    pool,
    subject_folds,
    subject_halves,
    tuning_folds,
)

subjects = st.lists(st.sampled_from("abcdefg"), min_size=2).filter(lambda s: len(set(s)) > 1)


@given(subjects, st.none() | st.integers(2, 9), st.integers(0, 99))
def test_folds_test_every_frame_once_and_never_split_a_subject(groups, n_folds, seed):
    groups = np.array(groups)
    folds = subject_folds(groups, n_folds, seed)
    assert len(folds) == min(n_folds or 99, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds:
        assert len(train) + len(test) == len(groups)
        assert not set(groups[train]) & set(groups[test])


@given(subjects)
def test_folds_do_not_depend_on_row_order(groups):
    def held_out(ids):
        return [set(ids[test]) for _, test in subject_folds(ids, 3)]

    assert held_out(np.array(groups)) == held_out(np.array(groups[::-1]))


def test_each_halving_is_used_both_ways():
    halves = subject_halves(np.repeat(np.arange(20), 3))
    assert len({tuple(test) for _, test in halves}) == 10
    for first, second in zip(halves[::2], halves[1::2]):
        np.testing.assert_array_equal(first[0], second[1])


def test_one_subject_cannot_be_held_out():
    with pytest.raises(InputError, match="at least two"):
        subject_folds(["a", "a"])


def test_masks_keep_their_share_and_are_nested():
    few, many = (~np.isnan(hide_labels(np.ones((2000, 5)), share)) for share in (0.1, 0.5))
    assert (few.mean(), many.mean()) == pytest.approx((0.1, 0.5), abs=0.02)
    assert many[few].all()


@pytest.mark.parametrize(
    ("subjects", "sequences", "groups"),
    [
        ("aabbc", "12121", [0, 0, 1, 1, 2]),
        ("aabbb", "12122", [0, 1, 2, 3, 3]),
        ("a" * 12, "1" * 12, np.arange(12) // 2),
    ],
)
def test_intervals_and_tuning_keep_the_same_units_together(subjects, sequences, groups):
    frames = pd.DataFrame({"subject": list(subjects), "sequence": list(sequences)})
    np.testing.assert_array_equal(inner_groups(frames), groups)
    tested = {tuple(test) for _, test in tuning_folds(frames, 9)}
    assert tested == {tuple(np.flatnonzero(np.equal(groups, k))) for k in set(groups)}


def test_frames_too_few_to_divide_still_get_a_fold_and_an_interval():
    frames = pd.DataFrame({"subject": ["a", "b"], "sequence": "1"})
    np.testing.assert_array_equal(tuning_folds(frames, 5), [([0, 1], [0, 1])])
    assert inner_groups(frames).tolist() == [0, 1]


def test_pooling_takes_each_frame_from_the_fold_that_tested_it():
    folds = [([0], [2]), ([2], [0])]
    np.testing.assert_array_equal(pool(folds, [[[7]], [[8]]], (3, 1)), [[8], [np.nan], [7]])
