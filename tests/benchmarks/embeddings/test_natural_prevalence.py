import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from ecgeval import EcgevalError, RunFolder
from ecgeval.benchmarks.embeddings.benchmark import Embeddings
from ecgeval.benchmarks.embeddings.store import Store
from tests.benchmarks.embeddings import planted
from tests.benchmarks.embeddings.planted import run, write_hospital


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """A quarter have AF. `lvef` and `partly` follow it, and are unknown in every third record."""
    manifest = write_hospital(
        tmp_path_factory.mktemp("data") / "clinic", 0, patients=72, positives=18
    )
    table = pd.read_csv(manifest)
    is_ill, is_known = table.pop("labels") == "af", table.index % 3 > 0
    table = table.assign(
        af=is_ill.astype(int),
        partly=is_ill.astype("Int64").where(is_known),
        coin=np.random.default_rng(0).integers(0, 2, len(table)),
        rare=(table.index < 3).astype(int),
        lvef=(60 - 20 * is_ill + table.index % 2).where(is_known),
    )
    table.to_csv(manifest, index=False)
    return {"clinic": manifest}


def test_every_common_label_and_a_numeric_column_are_probed(clinic, tmp_path):
    models = {"disease": planted.Disease(), "noise": planted.Noise()}
    scores = run(clinic, models, tmp_path, "readouts", labels="lvef")
    by = {"model": "disease", "dataset": "clinic"}
    each = {
        score.by["label"]: score
        for score in scores.scores
        if score.metric == "multilabel_auroc" and score.by["model"] == "disease"
    }
    assert {label: score.n for label, score in each.items()} == {"af": 72, "partly": 48, "coin": 72}
    assert each["af"].value == each["partly"].value == 1
    assert each["coin"].low < 0.5 < each["coin"].high
    macro = scores.get("multilabel_macro_auroc", **by).value
    assert macro == pytest.approx(np.mean([score.value for score in each.values()]))
    assert scores.get("multilabel_macro_auroc_difference", **by, versus="noise").low > 0

    rows = Store(RunFolder.open(tmp_path)).table("multilabel")
    rows = rows[(rows["model"] == "noise") & (rows["label"] == "partly")].dropna()
    folds = [own for _, own in rows.groupby("fold") if own["truth"].nunique() == 2]
    aurocs = [roc_auc_score(own["truth"], own["log_odds"]) for own in folds]
    pairs = [own["truth"].sum() * (1 - own["truth"]).sum() for own in folds]
    found = scores.get("multilabel_auroc", **by | {"model": "noise", "label": "partly"})
    assert found.value == pytest.approx(np.average(aurocs, weights=pairs))

    regression = scores.get("readout_r2", **by, label="lvef")
    assert (regression.n, regression.value > 0.7) == (48, True)
    assert scores.get("readout_r2", **by | {"model": "noise", "label": "lvef"}).value < 0.2
    assert "lvef" in (tmp_path / "report.html").read_text("utf-8")
    assert "--size had no effect, as it applies only to yes-or-no labels." in scores.notes


def test_a_numeric_column_is_not_skipped_in_silence(clinic, tmp_path):
    with pytest.raises(EcgevalError, match="lvef is numeric"):
        run(clinic, planted.Noise(), tmp_path, labels=["af", "lvef"])


def test_a_study_may_name_a_numeric_column_and_say_how_its_table_is_read(clinic):
    check, reading = Embeddings().check_arguments, {"columns": {"patient_id": "coin"}}
    check(clinic, {"labels": ["af", "lvef"]})
    check(clinic, {"labels": "af", "skip": ["readouts"], **reading})
    with pytest.raises(EcgevalError, match="unknown label 'coin'"):
        check(clinic, {"labels": "coin", **reading})
