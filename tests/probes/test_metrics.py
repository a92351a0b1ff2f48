import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from ecgeval.probes import metrics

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
    assert metrics.of(metrics.macro_auroc, truth, output) == pytest.approx(expected)
