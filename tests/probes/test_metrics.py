import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from ecgeval.probes import metrics
from ecgeval.results.measures import Measure

REFERENCES = {
    metrics.f1: lambda truth, output, **more: reference.f1_score(truth, output > 0.5, **more),
    metrics.auroc: reference.roc_auc_score,
    metrics.auprc: reference.average_precision_score,
    metrics.r2: reference.r2_score,
    metrics.mean_absolute_error: reference.mean_absolute_error,
}


@pytest.mark.parametrize("statistic", REFERENCES)
@given(seed=st.integers(0, 10**6), rows=st.integers(2, 40), levels=st.sampled_from([1, 4, 1000]))
def test_weighted_metrics_equal_scikit_learns_with_ties_and_zero_weights(
    statistic, seed, rows, levels
):
    random = np.random.default_rng(seed)
    truth = np.append([0, 1], random.integers(2, size=rows - 2))
    output = random.integers(levels + 1, size=rows) / levels
    weights = np.append([1.0, 2.0], random.integers(3, size=rows - 2))
    ours = statistic(np.array([np.ones(rows), weights]), metrics.paired(truth, output))
    assert ours[1] == pytest.approx(REFERENCES[statistic](truth, output, sample_weight=weights))


def test_macro_auroc_leaves_out_a_label_without_positives():
    random = np.random.default_rng(0)
    truth, output = random.random((50, 3)) < 0.3, random.random((50, 3))
    truth[:, 1] = False
    expected = reference.roc_auc_score(truth[:, [0, 2]], output[:, [0, 2]])
    ids, labels = np.arange(50), map(metrics.paired, truth.T, output.T)
    each = [Measure("auroc", ids, ids, values, metrics.auroc) for values in labels]
    assert Measure.macro("macro_auroc", each).value() == pytest.approx(expected)


def test_folds_whose_probes_differ_in_scale_are_not_ranked_against_each_other():
    random = np.random.default_rng(0)
    truth, folds = np.arange(60) % 2, np.arange(60) // 20
    output = (truth + random.normal(size=60)) * 10.0**folds + 5 * folds
    values, weights = np.column_stack([truth, output, folds]), np.ones((1, 60))
    for ours, theirs in (
        (metrics.auroc_within_folds, reference.roc_auc_score),
        (metrics.auprc_within_folds, reference.average_precision_score),
    ):
        each = [theirs(truth[folds == fold], output[folds == fold]) for fold in range(3)]
        assert ours(weights, values)[0] == pytest.approx(np.mean(each))
    each = [reference.f1_score(truth[folds == f], output[folds == f] > 0.5) for f in range(3)]
    assert metrics.f1_fold_median(weights, values)[0] == pytest.approx(np.median(each))


def test_chance_for_average_precision_is_the_mean_over_all_orders():
    truth = np.array([1, 1, 0, 0, 0])
    each = [metrics.of(metrics.auprc, truth, order) for order in itertools.permutations(range(5))]
    assert metrics.auprc_by_chance(np.column_stack([truth, truth, [0] * 5])) == pytest.approx(
        np.mean(each)
    )


@pytest.mark.parametrize(
    "statistic", [*REFERENCES, metrics.auroc_within_folds, metrics.auprc_within_folds]
)
@pytest.mark.parametrize("levels", [3, 1000])
def test_the_quick_jackknife_equals_leaving_each_row_out(statistic, levels):
    random = np.random.default_rng(levels)
    truth, rows = np.arange(60) % 4 == 0, np.arange(60)
    output = (random.integers(levels, size=60) + truth * levels // 2) / (1.5 * levels)
    values = np.column_stack([truth, output, rows % 3])
    assert statistic.left_out(values, rows, 60) == pytest.approx(statistic(1 - np.eye(60), values))
