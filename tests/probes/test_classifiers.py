from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from ecgeval.probes import metrics
from ecgeval.probes.folds import assign_folds
from ecgeval.probes.grids import FULL, PROBES, QUICK, family
from ecgeval.probes.multilabel import STRENGTHS, logistic_path
from ecgeval.probes.nested import cross_validate, inner_splits, tune
from ecgeval.probes.protocol import Examples, Grid
from ecgeval.probes.scaling import standardised

INFORMATIVE = 3


def planted(rows, width=8, shift=3.0, seed=0):
    truth = np.arange(rows) % 2 == 0
    vectors = np.random.default_rng(seed).normal(size=(rows, width))
    vectors[:, INFORMATIVE] += shift * (truth - 0.5)
    return Examples(vectors.astype(np.float32), truth)


@pytest.mark.parametrize("probe", PROBES)
def test_each_probe_learns_a_planted_dimension_and_shap_finds_it(probe):
    train, test = planted(120), planted(200, seed=1)
    units = np.float32(10.0) ** np.arange(-4, 4, dtype=np.float32)
    tuned = tune(
        probe, QUICK[probe], Examples(train.vectors * units, train.truth), np.arange(120), 0
    )
    assert metrics.of(metrics.f1, test.truth, tuned.probability(test.vectors * units)) > 0.85
    assert tuned.importance(test.vectors[:20] * units).argmax() == INFORMATIVE


@pytest.mark.parametrize("probe", PROBES)
def test_each_full_grid_runs_at_its_corners(probe):
    corners = {name: [values[0], values[-1]] for name, values in FULL[probe].values.items()}
    if probe in ("forest", "mlp"):
        corners = {name: values[:1] for name, values in corners.items()}
    if probe == "mlp":
        corners["learning_rate_init"] = [0.01]
    train, test = planted(60, shift=6), planted(100, shift=6, seed=1)
    tuned = tune(probe, replace(FULL[probe], values=corners), train, np.arange(60), 0)
    assert metrics.of(metrics.f1, test.truth, tuned.probability(test.vectors)) > 0.9


@pytest.mark.parametrize(
    ("probe", "grid", "tolerance"),
    [
        ("logistic", FULL["logistic"], 0.01),
        ("xgboost", QUICK["xgboost"], 1e-6),
        (
            "forest",
            replace(QUICK["forest"], values=QUICK["forest"].values | {"n_estimators": (2, 5)}),
            1e-9,
        ),
        ("tree", QUICK["tree"], 1e-9),
    ],
)
def test_shared_work_gives_what_a_fit_for_each_setting_gives(probe, grid, tolerance):
    train, validation = planted(150, shift=1), planted(50, shift=1, seed=1)
    if probe in ("tree", "forest"):  # With one dimension, no random choice can break a tie.
        train, validation = (Examples(e.vectors[:, [3]], e.truth) for e in (train, validation))
    trials = list(family(probe).trials(train, validation, grid, 0))
    assert [setting for setting, _ in trials] == grid.settings()
    for setting, shared in trials:
        alone = family(probe)(train, setting, 0).probability(validation.vectors)
        assert shared == pytest.approx(alone, abs=tolerance)


@pytest.mark.parametrize(("rows", "width"), [(6, 300), (60, 200), (300, 8), (200, 150)])
@pytest.mark.parametrize("shift", [0, 30])
def test_logistic_paths_reach_scikit_learns_optimum(rows, width, shift):
    train, test = planted(rows, width, shift), planted(30, width, seed=1)
    for setting, ours in family("logistic").trials(train, test, QUICK["logistic"], 0):
        theirs = LogisticRegression(C=setting["C"], solver="newton-cholesky", tol=1e-10)
        theirs.fit(train.vectors.astype(float), train.truth)
        if min(rows, width) <= 128:
            assert ours == pytest.approx(theirs.predict_proba(test.vectors)[:, 1], abs=1e-3)
        elif setting["C"] <= 1:  # Beyond, L-BFGS stops early at its usual tolerance.
            assert ours == pytest.approx(theirs.predict_proba(test.vectors)[:, 1], abs=0.05)


def test_a_tree_gives_scikit_learns_probabilities():
    train, test = planted(100, shift=1), planted(50, seed=1)
    theirs = DecisionTreeClassifier(max_depth=3, random_state=0).fit(*train)
    ours = family("tree")(train, {"max_depth": 3}, 0)
    assert ours.probability(test.vectors) == pytest.approx(theirs.predict_proba(test.vectors)[:, 1])


@pytest.mark.parametrize(("probe", "length"), [("xgboost", "n_estimators"), ("mlp", "max_iter")])
def test_patience_stops_at_the_best_round(probe, length):
    grid = Grid({length: (200,)}, fixed=QUICK[probe].fixed, inner="80/20", patience=5)
    assert tune(probe, grid, planted(80, 40, shift=0), np.arange(80), 0).setting[length] < 20


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("layers", [(16,), (16, 16, 16)])
def test_expected_gradients_add_up_to_the_networks_output(layers):
    train = planted(100)
    setting = QUICK["mlp"].settings()[0] | {"hidden_layer_sizes": layers, "max_iter": 8}
    network = family("mlp")(train, setting, 0)
    log_odds = logit(network.probability(train.vectors))
    sums = network.shap_values(train.vectors[:10], train.vectors).sum(axis=1)
    assert sums == pytest.approx(log_odds[:10] - log_odds.mean(), abs=0.15 * log_odds.std())


def test_ctrl_c_is_not_swallowed_by_the_network(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        tune("mlp", QUICK["mlp"], planted(20), np.arange(20), 0)


def test_repeated_rows_leak_only_if_their_groups_are_ignored():
    noise = planted(100, width=60, shift=0)
    repeated = Examples(np.repeat(noise.vectors, 4, axis=0), np.repeat(noise.truth, 4))

    def auroc(groups):
        folds, output = assign_folds(groups, 5, 0, repeated.truth), np.zeros(400)
        for rows, tuned in cross_validate(
            "logistic", QUICK["logistic"], repeated, groups, folds, 0
        ):
            output[rows] = tuned.probability(repeated.vectors[rows])
        return metrics.of(metrics.auroc, repeated.truth, output)

    assert auroc(np.arange(400)) > 0.85
    assert auroc(np.arange(400) // 4) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("grid", [QUICK["mlp"], FULL["mlp"]])
def test_inner_splits_keep_groups_whole(grid):
    groups = np.arange(90) // 3
    splits = inner_splits(grid, groups % 2 == 0, groups, 0)
    assert [rows.mean() for rows in splits] in ([0.5, 0.5], [0.2])
    assert all(set(groups[rows]).isdisjoint(groups[~rows]) for rows in splits)


def test_a_class_with_one_patient_falls_back_to_the_first_setting():
    train = planted(10)
    tuned = tune("logistic", QUICK["logistic"], train, np.where(train.truth, -1, np.arange(10)), 0)
    assert tuned.setting == QUICK["logistic"].settings()[0]


def test_the_joint_multilabel_path_equals_one_model_for_each_label():
    random = np.random.default_rng(0)
    rows = standardised(random.normal(size=(300, 6)) @ random.normal(size=(6, 12)))
    truth = rows[:, :3] + random.normal(size=(300, 3)) > [0, 1, 2.5]
    for strength, (weights, intercepts) in zip(STRENGTHS, logistic_path(rows, truth), strict=True):
        for label in range(3):
            alone = LogisticRegression(C=strength, tol=1e-8).fit(
                rows.astype(float), truth[:, label]
            )
            ours = rows @ weights[:, label] + intercepts[label]
            assert ours == pytest.approx(alone.decision_function(rows), abs=0.05)
