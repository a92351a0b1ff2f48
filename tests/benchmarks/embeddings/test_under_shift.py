import numpy as np
import pandas as pd
import pytest

import ecgeval
from tests.benchmarks.embeddings.planted import Disease, run


def test_a_probe_of_lead_two_falls_to_chance_without_it(north, tmp_path):
    plain = run(north, Disease(), tmp_path)
    scores = run(north, Disease(), tmp_path, shifts=["fewer_leads:2", "fewer_leads:3"])
    kept, lost = ({"shift": "fewer_leads", "severity": severity} for severity in (2, 3))
    assert [score for score in scores.scores if "shift" not in score.by] == plain.scores
    assert scores.get("auroc", **kept).value == scores.get("auroc").value == 1
    assert scores.get("f1_drop", **kept).value == 0
    assert scores.get("f1", **lost).value == 0
    assert scores.get("f1_drop", **lost).low > 0.5
    assert ecgeval.score_embeddings(tmp_path, jobs=1) == scores
    assert "Fewer leads: I and II" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("lowest", "is_warned"), [(0, True), (-1, False)])
def test_a_file_of_probabilities_is_pointed_to_predictions(north, tmp_path, lowest, is_warned):
    ids = north["north"].ids
    values = np.random.default_rng(0).uniform(lowest, 1, (len(ids), 2))
    pd.DataFrame(values, ids, ["p0", "p1"]).to_csv(file := tmp_path / "outputs.csv")
    notes = run(north, f"file/{file}", tmp_path / "run", shifts="hum:1").notes
    assert any("ecgeval predictions score" in note for note in notes) == is_warned
    assert any("left out of the shifts" in note for note in notes)
