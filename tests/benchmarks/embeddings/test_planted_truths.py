import numpy as np
import pytest

from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.results.run_folder import RunFolder
from tests.benchmarks.embeddings import planted
from tests.benchmarks.embeddings.planted import run, write_hospital

SPACES = ("full", "selected")


@pytest.fixture(scope="module")
def outcome(hospitals, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    models = {
        "hospital": planted.Hospital(),
        "disease": planted.Disease(),
        "local": planted.LocalDisease(),
    }
    parts = ("shap", "separability", "transfer", "efficiency")
    return run(hospitals, models, out, *parts, top=8, map="pca"), Store(RunFolder.open(out))


def is_at_chance(score, within):
    return abs(score.value - score.chance) < within


@pytest.mark.parametrize("copies", [False, True], ids=["patients repeat", "signals repeat"])
def test_noise_scores_chance_although_records_repeat(tmp_path, copies):
    data = write_hospital(tmp_path / "data", 0, patients=100, visits=3, copies=copies)
    scores = run(
        data, {"m": planted.Noise()}, tmp_path / "run", "separability",
        sizes=[300], probes=["logistic", "tree"], top=8,
    )  # fmt: skip
    for score in scores.scores:
        if score.metric in ("f1", "auroc"):
            # Two and a half standard errors for 100 patients. A leak would give nearly 1.
            assert score.value == pytest.approx(0.5, abs=0.15)
            assert score.high - score.low > 0.18, "300 records count as 100 patients"
    for space in SPACES:
        for metric, within in (("label_knn", 0.06), ("label_ari", 0.06), ("label_centroid", 0.1)):
            assert is_at_chance(scores.get(metric, model="m", label="af", space=space), within)
    store = Store(RunFolder.open(tmp_path / "run"))
    rows = store.table("predictions").join(store.items()[["patient", "signal"]], on="item")
    assert rows.groupby("patient")["fold"].nunique().max() == 1
    assert rows.groupby("signal")["fold"].nunique().max() == 1


@pytest.mark.parametrize("space", SPACES)
def test_an_encoder_that_knows_only_the_hospital_is_exposed(outcome, space):
    scores, _ = outcome
    by = {"model": "hospital", "label": "af", "space": space}
    assert scores.get("dataset_ari", **by).value > 0.9
    assert scores.get("dataset_knn", **by).value > 0.9
    for metric, within in (("label_knn", 0.06), ("label_ari", 0.06), ("label_centroid", 0.1)):
        assert is_at_chance(scores.get(metric, **by), within)
    for metric in ("f1", "auroc"):
        assert is_at_chance(scores.get(metric, model="hospital"), 0.1)


@pytest.mark.parametrize("space", SPACES)
def test_an_encoder_that_knows_only_the_disease_shows_the_opposite(outcome, space):
    scores, _ = outcome
    by = {"model": "disease", "label": "af", "space": space}
    assert scores.get("label_ari", **by).value > 0.9
    assert is_at_chance(scores.get("dataset_ari", **by), 0.05)
    assert is_at_chance(scores.get("dataset_knn", **by), 0.06)
    assert scores.get("f1", model="disease").value > 0.95


def test_shap_overlap_and_transfer_tell_shared_dimensions_from_local_ones(outcome):
    scores, _ = outcome
    by = {"label": "af", "probe": "logistic"}
    shared, local = (scores.get("shap_overlap", model=m, **by) for m in ("disease", "local"))
    assert (shared.value, local.value, shared.chance) == (1, 0, 8 / 64)
    all_three = scores.get("shap_overlap", model="disease", dataset="north & south & east", **by)
    assert (all_three.value, all_three.chance) == (1, (8 / 64) ** 2)
    by |= {"source": "north", "dataset": "east"}
    assert scores.get("transfer_f1", model="disease", **by).value > 0.95
    assert scores.get("f1", model="local").value > 0.95
    assert scores.get("transfer_auroc", model="local", **by).value < 0.8


def test_the_many_dimensions_that_a_tree_ignores_do_not_count_as_overlap(two, tmp_path):
    scores = run(two, {"m": planted.LocalDisease()}, tmp_path, "shap", probes=["xgboost"], top=24)
    assert is_at_chance(scores.get("shap_overlap", model="m", label="af", probe="xgboost"), 0.2)


def test_paired_tests_find_the_better_model_and_not_an_equal_one(outcome):
    scores, store = outcome
    tests = (
        store.paired().query("metric == 'auroc' and label.isna()").set_index(["model", "versus"])
    )
    assert tests.loc[("hospital", "disease"), "p_holm"] < 0.001
    assert tests.loc[("disease", "local"), "p"] > 0.3
    gap = scores.get("auroc", model="hospital").value - scores.get("auroc", model="disease").value
    difference = scores.get("auroc_difference", model="hospital", versus="disease")
    assert difference.low < difference.value == pytest.approx(gap)
    assert difference.high < 0


def test_subgroups_and_label_efficiency(outcome):
    scores, store = outcome
    by = {"model": "disease", "dataset": "north", "label": "af"}
    women = scores.get("subgroup_auroc", **by, size=60, probe="logistic", sex="female")
    assert (women.n, women.value) == (30, 1)
    assert scores.get("subgroup_f1", **by, size=60, probe="logistic", age="50 to 69").n == 30
    assert any(skip.by.get("age") == "70 and over" for skip in store.outline.skipped)
    assert [scores.get("efficiency_auroc", **by, size=size).n for size in (10, 20)] == [60, 60]


def test_maps_show_only_records_that_did_not_choose_the_dimensions_and_keep_their_ecgs(outcome):
    _, store = outcome
    maps = store.table("maps").query("model == 'disease'")
    assert maps["space"].value_counts().to_dict() == {"full": 180, "selected": 90}
    first_half = store.table("separability").query("half == 0")["item"]
    assert set(maps.query("space == 'selected'")["item"]) == set(first_half)
    assert (
        abs(np.corrcoef(*maps.query("space == 'full'")[["x", "truth"]].T.to_numpy(float))[0, 1])
        > 0.9
    )
    ecg = store.ecgs()["south/r7_0"]
    assert ecg.leads == ("I", "II", "V1", "V6")
    assert ecg.signal[:2, 0].tolist() == [2, 1]


def test_every_score_has_its_interval_and_chance(outcome):
    for score in outcome[0].scores:
        assert score.low <= score.value <= score.high
        assert score.chance is not None
