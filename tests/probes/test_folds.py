import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ecgeval.probes.folds import assign_folds, linked_groups


def test_rows_are_linked_through_other_rows():
    groups = linked_groups(["ann", "ann", "bob", "cy"], ["x", "y", "y", "z"])
    assert groups[0] == groups[1] == groups[2] != groups[3]


@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1), st.integers(2, 6))
def test_no_group_is_split_and_no_fold_is_empty_without_need(rows, count):
    groups, truth = np.array(rows).T
    folds = assign_folds(groups, count, 0, truth)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(count, len(set(groups)))


def test_classes_are_spread_evenly_and_the_seed_decides_where():
    truth = np.arange(53) < 21
    folds = assign_folds(np.arange(53), 5, 0, truth)
    assert np.ptp(np.bincount(folds[truth])) == np.ptp(np.bincount(folds[~truth])) == 1
    assert (folds == assign_folds(np.arange(53), 5, 0, truth)).all()
    assert (folds != assign_folds(np.arange(53), 5, 1, truth)).any()
