"""`predictions run`, with planted models whose behaviour is known."""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ecgeval
from ecgeval import EcgevalError, run_predictions

N = 30


@pytest.fixture
def manifest(tmp_path):
    """A record is `tall` if its lead I lies high."""
    rng, rows = np.random.default_rng(0), []
    (folder := tmp_path / "data").mkdir()
    for n in range(N):
        signal = rng.normal(0, 0.05, (12, 200))
        signal[0] += (level := 0.3 * (n % 2) + rng.normal(0, 0.1))
        ecgeval.write_wfdb(ecgeval.Ecg(signal, 100), folder / f"r{n}")
        rows.append({"path": f"r{n}.hea", "tall": n % 2, "level": level, "fold": 1 + n // 20})
    pd.DataFrame(rows).to_csv(folder / "manifest.csv", index=False)
    return folder / "manifest.csv"


class LeadOne:
    labels = ("tall", "level")

    def __init__(self, stop_after=None, sign=1):
        self.seen, self._stop_after, self._sign = 0, stop_after, sign

    def predict(self, ecgs):
        if self._stop_after is not None and self.seen >= self._stop_after:
            raise KeyboardInterrupt
        self.seen += len(ecgs)
        levels = self._sign * np.array([ecg.lead("I").mean() for ecg in ecgs])
        return np.column_stack([expit(10 * (levels - 0.15)), levels])


def test_a_model_of_lead_one_survives_fewer_leads_but_not_swapped_arms(manifest, tmp_path):
    out = tmp_path / "run"
    scores = run_predictions(
        manifest, LeadOne(), out=out, shifts=["fewer_leads", "swapped_arms"], jobs=1
    )
    clean = scores.get("macro_auroc").value
    assert clean > 0.9
    for severity in (1, 2, 3):
        assert scores.get("macro_auroc_drop", shift="fewer_leads", severity=severity).value == 0
    swapped = {"shift": "swapped_arms", "severity": 1}
    assert scores.get("macro_auroc", **swapped).value == pytest.approx(1 - clean)
    assert scores.get("macro_auroc_drop", **swapped).low > 0.5
    assert scores.get("mae_drop", label="level", **swapped).high < 0
    assert ecgeval.score_predictions(out) == scores
    page = (out / "report.html").read_text()
    assert all(words in page for words in ("Fewer leads: I and II", "come with their ECG"))


def test_a_run_resumes_and_notices_what_changed(manifest, tmp_path):
    def run(model, out="run", **options):
        return run_predictions(
            manifest, model, out=tmp_path / out, jobs=1, shifts="gain:3", **options
        )

    with pytest.raises(KeyboardInterrupt):
        run(LeadOne(stop_after=N))
    resumed = run(model := LeadOne())
    assert N < model.seen < 2 * N
    assert not resumed.failures
    assert resumed == run(LeadOne(), out="undisturbed")
    with pytest.raises(EcgevalError, match="now gives another"):
        run(LeadOne(sign=-1))

    ecg = ecgeval.read(manifest.parent / "r1.hea")
    ecgeval.write_wfdb(replace(ecg, signal=ecg.signal - 5), manifest.parent / "r1")
    (manifest.parent / "r2.dat").write_bytes(b"")
    changed = run(LeadOne(), thresholds=0.7)
    assert [failure.id for failure in changed.failures] == ["r2"]
    assert (changed.counts["items"], changed.counts["blank"]) == (N - 1, 0)
    assert changed.scores == run(LeadOne(), out="fresh", thresholds=0.7).scores
    assert changed.get("mae", label="level").value > 0.1


def test_a_models_own_thresholds_and_training_patients_count(manifest, tmp_path):
    model = ecgeval.get_predictor(LeadOne())
    model.thresholds, model.trained_patients = {"tall": 0.8}, lambda records: len(records) // 2
    scores = run_predictions(manifest, model, out=tmp_path / "run", jobs=1)
    assert scores.get("threshold", label="tall").value == 0.8
    assert any("trained on 15 patients" in note for note in scores.notes)
    tuned = run_predictions(
        manifest, model, out=tmp_path / "tuned", thresholds="f1", tuning_folds=[2], jobs=1
    )
    assert (tuned.counts["items"], tuned.counts["tuning_records"]) == (20, 10)
    assert tuned.get("threshold", label="tall").value != 0.8


PROGRAM = """
import base64, json, sys
import numpy as np
print(json.dumps({"ecgeval": 1, "labels": ["level"]}), flush=True)
for request in map(json.loads, sys.stdin):
    signals = (np.frombuffer(base64.b64decode(ecg["samples"]), "<f4") for ecg in request["ecgs"])
    rows = [[float(signal[:200].mean())] for signal in signals]
    print(json.dumps({"id": request["id"], "predictions": rows}), flush=True)
"""


@pytest.mark.parametrize("way", ["exec", "torch", "workers", "cluster"])
def test_every_way_to_run_a_model_gives_the_same_scores(way, manifest, tmp_path):
    def run(model, **options):
        out = tmp_path / str(len(options))
        scores = run_predictions(
            manifest, model, labels="level", shifts="hum:1", out=out, **options
        )
        assert not scores.failures
        return [score.value for score in scores.scores]

    expected = pytest.approx(run(LeadOne(), jobs=1), abs=1e-5)
    (tmp_path / "model.py").write_text(PROGRAM)
    program = f"exec/{sys.executable} {tmp_path / 'model.py'}"
    if way == "torch":
        mean = pytest.importorskip("torch").nn.AdaptiveAvgPool1d(1)
        options = {"rate": 100, "leads": "I", "labels": "level"}
        assert run(mean, options=options, jobs=1) == expected
    elif way == "cluster":
        distributed = pytest.importorskip("distributed")
        with distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster:
            assert run(program, cluster=cluster.scheduler_address, cache=False) == expected
    else:
        assert run(program, jobs=2 if way == "workers" else 1, cache=False) == expected


def test_a_wrong_label_is_refused_before_any_work(manifest, tmp_path):
    model = LeadOne()
    model.labels = ("af", "level")
    with pytest.raises(EcgevalError, match="no column for tall"):
        run_predictions(manifest, model, labels="tall", out=tmp_path / "run")
    assert (model.seen, (tmp_path / "run").exists()) == (0, False)


def test_the_rules_rank_by_margin_and_agree_with_the_analyser():
    rules = ecgeval.get_predictor("baseline/rules")
    ecgs = [ecgeval.simulate_ecg(pr_ms=pr).ecg for pr in (140, 180, 225, 270)]
    outputs = pd.DataFrame(rules.predict(ecgs), columns=rules.labels)
    assert (np.diff(outputs["first_degree_av_block"]) > 0).all()
    assert (outputs["cd"] > 0.5).tolist() == [False, False, True, True]
    for name, diagnosis in ecgeval.analyze(ecgs[3]).diagnoses.items():
        own = outputs["af" if name == "atrial_fibrillation" else name][3]
        assert (own > 0.5) == bool(diagnosis.present)


def test_the_rules_find_fibrillation_in_real_records(cli, test_data, tmp_path):
    result = cli(
        *("predictions", "run", test_data / "chapman", "--model", "baseline/rules", "--json"),
        *("--label", "af", "--limit", 30, "--jobs", 1, "--out", tmp_path),
    )
    assert result.status == 0, result.err
    assert ecgeval.Scores.model_validate(result.json).get("macro_auroc").value > 0.85
