import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

import ecgeval
from ecgeval import EcgevalError
from ecgeval.benchmarks.embeddings import geometry, maps, probe_jobs
from ecgeval.benchmarks.embeddings.config import EmbeddingsConfig
from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.results.run_folder import RunFolder
from tests.benchmarks.embeddings import planted
from tests.benchmarks.embeddings.planted import run, write_hospital


def stored(out):
    return Store(RunFolder.open(out))


def test_sizes_scale_down_only_for_small_datasets():
    plan = EmbeddingsConfig(("af",))
    assert plan.sizes_for(1000) == (250, 1000, 2500, 5000)
    assert plan.sizes_for(234)[:3] == (50, 100, 200)


def test_subsets_are_balanced_and_nested_and_no_more_is_embedded(tmp_path):
    data, model = write_hospital(tmp_path / "data", 0, patients=150, positives=25), planted.Noise()
    run(data, model, tmp_path / "run", sizes=[20, 40])
    small, large = (
        rows for _, rows in stored(tmp_path / "run").table("predictions").groupby("size")
    )
    assert (small["truth"].sum(), len(small), large["truth"].sum(), len(large)) == (10, 20, 20, 40)
    assert set(small["item"]) < set(large["item"])
    assert len(model.seen) < 60


def test_a_dataset_with_too_few_positives_is_skipped_with_that_reason(north, tmp_path):
    data = north | {"rare": write_hospital(tmp_path / "rare", 5, patients=30, positives=3)}
    scores = run(
        data, planted.Disease(), tmp_path / "run", "transfer", "separability", sizes=None, top=64
    )
    assert {score.by.get("dataset") for score in scores.scores} == {None, "north"}
    assert {score.by.get("size") for score in scores.scores} == {None, 50}
    assert "rare, af: too few positives (3, where 50 records need 25)" in scores.notes[0]


def test_a_run_that_can_score_nothing_is_refused_before_any_work(north, tmp_path):
    with pytest.raises(EcgevalError, match=r"nothing can be scored.*too few positives \(30"):
        run(north, planted.Noise(), tmp_path / "run", sizes=[100])
    assert not (tmp_path / "run").exists()


def test_too_few_patients_are_not_scored(tmp_path):
    data = write_hospital(tmp_path / "data", 0, patients=4, visits=5)
    with pytest.raises(EcgevalError, match="too few different patients"):
        run(data, planted.Noise(), tmp_path / "run", sizes=[20])


def test_transfer_is_never_tested_on_signals_that_it_was_trained_on(small, tmp_path):
    data = dict.fromkeys(("north", "again"), small["north"])
    scores = run(data, planted.Noise(), tmp_path, "transfer", "separability", sizes=[20])
    assert not any(score.metric.startswith(("transfer", "dataset")) for score in scores.scores)
    assert any("share nearly all of their patients or signals" in note for note in scores.notes)


def test_failed_records_are_named_and_left_out_for_every_model_until_they_are_mended(tmp_path):
    data = {"h": write_hospital(tmp_path / "data", 0, patients=30)}
    broken = tmp_path / "data" / "r20_0.dat"
    content = broken.read_bytes()
    broken.unlink()
    models = {"sound": planted.Disease(), "fragile": planted.Fragile()}
    scores = run(data, models, tmp_path / "run", sizes=[28])
    assert {failure.id for failure in scores.failures} == {"h/r0_0", "h/r20_0"}
    assert scores.counts["failed"] == 2
    items = stored(tmp_path / "run").table("predictions").groupby("model")["item"].agg(set)
    assert items["sound"] == items["fragile"]
    assert len(items["sound"] - {"h/r0_0", "h/r20_0"}) == 28
    broken.write_bytes(content)
    resumed = run(data, models, tmp_path / "run", sizes=[28])
    assert resumed == run(data, models, tmp_path / "fresh", sizes=[28])
    assert resumed.counts["failed"] == 1


def test_an_interrupted_run_keeps_its_embeddings_and_cells(two, tmp_path, monkeypatch):
    options = {"sizes": [20, 40]}
    undisturbed = run(two, planted.Noise(), tmp_path / "whole", **options)
    work, calls = probe_jobs.cross_validate, []

    def stop_at_the_fourth(*arguments):
        calls.append(arguments)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return work(*arguments)

    monkeypatch.setattr(probe_jobs, "cross_validate", stop_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        run(two, planted.Noise(), tmp_path / "cut", **options)
    (file,) = (tmp_path / "cut" / "embeddings").iterdir()
    matrix = np.load(file)
    matrix[-1, 10:] = np.nan  # A row whose writing was cut short.
    np.save(file, matrix)
    model = planted.Noise()
    assert run(two, model, tmp_path / "cut", **options) == undisturbed
    assert len(calls) == 5
    assert len(model.seen) == 1 + 2 * 8  # The torn row, and a spot check of each dataset.


def test_a_folder_refuses_other_settings_a_changed_model_and_changed_signals(tmp_path):
    class Retrained(planted.Noise):
        scale = 1

        def vector(self, ecg):
            return super().vector(ecg) * self.scale

    data, model = write_hospital(tmp_path / "data", 0, patients=10), Retrained()
    run(data, model, tmp_path / "run", sizes=[10])
    with pytest.raises(EcgevalError, match="seed was 0 and is now 1"):
        run(data, model, tmp_path / "run", sizes=[10], seed=1)
    model.scale = 2
    with pytest.raises(EcgevalError, match="now gives another vector"):
        run(data, model, tmp_path / "run", sizes=[10])
    model.scale = 1
    ecgeval.write_wfdb(ecgeval.Ecg(np.ones((12, 100)), 100), tmp_path / "data" / "r3_0")
    with pytest.raises(EcgevalError, match=r"other signals \(.*r3_0 changed\)"):
        run(data, model, tmp_path / "run", sizes=[10])


def test_results_depend_on_the_seed_and_not_on_the_number_of_jobs(small, tmp_path):
    def scores(name, *parts, **more):
        options = {"sizes": [20], "splits": 2, "probes": ["logistic", "xgboost", "mlp"], "top": 8}
        return run(small, planted.Noise(), tmp_path / name, *parts, **options | more)

    parts = ("shap", "separability", "transfer")
    alone = scores("alone", *parts)
    assert scores("spread", *parts, jobs=2) == alone
    assert scores("reseeded", seed=1, probes=["logistic"]).get("auroc") != alone.get("auroc")


def test_scores_come_back_from_a_moved_folder_without_model_or_data(tmp_path):
    data = write_hospital(tmp_path / "data", 0, patients=20)
    scores = run(data, planted.Disease(), tmp_path / "run", "separability", sizes=[20])
    shutil.rmtree(tmp_path / "data")
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    (moved / "scores.json").unlink()
    assert ecgeval.score_embeddings(moved, jobs=1) == scores


def test_large_comparisons_and_maps_are_sampled_and_say_so(two, tmp_path, monkeypatch):
    monkeypatch.setattr(geometry, "MOST_COMPARED", 40)
    monkeypatch.setattr(maps, "MOST_POINTS", 48)
    monkeypatch.setattr(maps, "MOST_ECGS", 8)
    scores = run(two, {"m": planted.Disease()}, tmp_path, "separability", map="tsne")
    by = {"model": "m", "label": "af", "space": "full"}
    assert scores.get("dataset_knn", dataset="north & south", **by).n == 40
    assert len(stored(tmp_path).table("maps").query("space == 'full'")) == 48
    assert len(stored(tmp_path).ecgs()) == 8
    assert "af: each separability score uses a sample of 40 records." in scores.notes
    assert "af: the maps show a sample of at most 48 records." in scores.notes


def test_class_mix_is_equal_on_both_sides_of_a_dataset_comparison(north, tmp_path):
    data = north | {"small": write_hospital(tmp_path / "small", 7, patients=40, positives=10)}
    run(data, planted.Disease(), tmp_path / "run", "separability", sizes=[20, 60], top=64)
    store = stored(tmp_path / "run")
    points = store.table("separability").query("level == 'dataset' and space == 'full'")
    counts = points.join(store.items()["label:af"], on="item").value_counts(["side", "label:af"])
    assert counts.tolist() == [10] * 4


def test_pretraining_overlap_is_flagged(small, tmp_path):
    scores = run(small, {"m": planted.Noise()}, tmp_path, sizes=[10], trained_on=["SOUTH"])
    assert stored(tmp_path).outline.models[0].has_seen == ["south"]
    assert any(note.startswith("m was trained on south") for note in scores.notes)


def test_two_objects_of_one_class_get_names_of_their_own(small, tmp_path):
    run(small["north"], [planted.Noise(), planted.Noise()], tmp_path, sizes=[10])
    assert stored(tmp_path).table("predictions")["model"].nunique() == 2
    assert stored(tmp_path).paired()["p"].eq(1).all()


def test_umap_keeps_the_classes_apart(hospitals, tmp_path, pytestconfig):
    # In a process of its own, where UMAP can run uncompiled: compiling takes a minute.
    script = (
        "import sys; from tests.benchmarks.embeddings.planted import Disease, run; "
        "run(sys.argv[1], Disease(), sys.argv[2], map='umap', sizes=[16], splits=2, top=64)"
    )
    subprocess.run(
        [sys.executable, "-c", script, hospitals["north"], tmp_path],
        cwd=pytestconfig.rootpath,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        check=True,
    )
    points = stored(tmp_path).table("maps")
    assert len(points) == 16
    assert silhouette_score(points[["x", "y"]], points["truth"]) > 0.2


def test_cells_never_outlive_the_embeddings_that_they_came_from(north, tmp_path):
    assert run(north, {"m": planted.Disease()}, tmp_path).get("f1").value == 1
    shutil.rmtree(tmp_path / "embeddings")
    assert run(north, {"m": planted.Noise()}, tmp_path).get("f1").value < 0.7


def test_a_folder_that_has_lost_a_cell_is_not_scored(small, tmp_path):
    run(small["north"], planted.Disease(), tmp_path, sizes=[10, 20])
    next((tmp_path / "predictions").iterdir()).unlink()
    with pytest.raises(EcgevalError, match="has lost 1 file"):
        ecgeval.score_embeddings(tmp_path)


def test_another_label_changes_no_score_of_the_first(small, tmp_path):
    one = run(small, {"m": planted.Noise()}, tmp_path / "one", sizes=[20])
    both = run(small, {"m": planted.Noise()}, tmp_path / "both", sizes=[20], labels=["norm", "af"])
    by = {"model": "m", "dataset": "south", "label": "af", "size": 20, "probe": "logistic"}
    assert one.get("auroc", **by) == both.get("auroc", **by)


def test_runs_that_name_their_hospitals_in_another_order_are_compared(small, tmp_path):
    backwards = dict(reversed(small.items()))
    first = run(small, planted.Disease(), tmp_path / "a", sizes=[20])
    second = run(backwards, planted.Noise(), tmp_path / "b", sizes=[20])
    differences = ecgeval.compare(tmp_path / "a", tmp_path / "b").scores
    headline = next(score for score in differences if score.metric == "f1" and not score.by)
    assert (headline.first, headline.second) == pytest.approx(
        (first.get("f1").value, second.get("f1").value)
    )


@pytest.mark.parametrize(("hospital", "label"), [("south", "af"), ("north", "norm")])
def test_other_signals_or_another_label_under_the_same_ids_are_not_paired(
    small, tmp_path, hospital, label
):
    run({"here": small["north"]}, planted.Disease(), tmp_path / "a", sizes=[10])
    run({"here": small[hospital]}, planted.Disease(), tmp_path / "b", sizes=[10], labels=label)
    with pytest.raises(EcgevalError, match="no scored item in common"):
        ecgeval.compare(tmp_path / "a", tmp_path / "b")
