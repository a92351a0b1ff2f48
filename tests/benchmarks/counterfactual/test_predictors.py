import pytest

import ecgeval


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    for seed in (1, 2):
        ecg = ecgeval.simulate_ecg(seed=seed, site="noiseless", pr_ms=160, heart_rate_bpm=60).ecg
        ecgeval.write_wfdb(ecg, folder / f"r{seed}")
    return folder


class Backwards:
    """Its probability of first-degree block falls as PR grows."""

    labels = ("1dAVb",)

    def predict(self, ecgs):
        return [100 / ecgeval.analyze(ecg).measure("pr_ms") for ecg in ecgs]


def test_first_degree_block_must_grow_likelier_with_pr(data, tmp_path):
    def run(model, out, **options):
        return ecgeval.run_counterfactual(data, model=model, out=tmp_path / out, jobs=1, **options)

    rules = run("baseline/rules", "rules", kind="predictor", edits=["pr"])
    assert rules.get("pair_order").value == rules.get("pair_accuracy").value == 1
    assert rules.get("threshold", edit="pr").value == pytest.approx(200, abs=10)
    assert ecgeval.score_counterfactual(tmp_path / "rules") == rules
    assert "What a predictor gives" in (tmp_path / "rules" / "report.html").read_text()
    backwards = run(Backwards(), "backwards")
    assert backwards.get("pair_order").value == backwards.get("pair_accuracy").value == 0
    assert {score.by.get("edit") for score in backwards.scores} == {None, "pr"}
    with pytest.raises(ecgeval.EcgevalError, match="needs one of: left_axis_deviation"):
        run(Backwards(), "refused", edits=["axis"])


def test_unknown_patients_and_options_without_effect_are_named(data, tmp_path, caplog):
    options = {"limit": 1, "jobs": 1, "layout": "6x2", "fit_limit": 50}
    scores = ecgeval.run_counterfactual(data, model=Backwards(), out=tmp_path, **options)
    assert set(ecgeval.open_dataset(data).patient_notes) & set(scores.notes)
    assert "--layout has no effect" in caplog.text
    assert "--fit-limit has no effect" in caplog.text
