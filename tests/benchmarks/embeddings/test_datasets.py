"""The parts that need more of a dataset than one label: PTB-XL's table, read-outs and meanings."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ecgeval
from ecgeval.benchmarks.embeddings.ptbxl import TASKS
from ecgeval.benchmarks.embeddings.store import Store
from ecgeval.results.run_folder import RunFolder
from tests.benchmarks.embeddings import planted
from tests.benchmarks.embeddings.planted import run, write_hospital

STATEMENTS = ("NORM", "LAFB", "AFIB")


def write_ptbxl(root):
    """Lead `n` is raised where the record has statement `n`. Fold 10's last repeats the first."""
    (root / "records100").mkdir(parents=True)
    random, rows = np.random.default_rng(0), []
    folds = [*np.arange(40) % 8 + 1, *[9] * 24, *[10] * 30]
    has = np.array([[n % 3 > 0, n % 3 == 0, n % 5 == 0] for n in range(len(folds))])
    signals = random.normal(0, 0.3, (len(folds), 12, 200))
    signals[:, :3] += has[:, :, None]
    has[-1], signals[-1] = has[0], signals[0]
    for number, fold in enumerate(folds, 1):
        stem = f"records100/{number:05}_lr"
        ecgeval.write_wfdb(ecgeval.Ecg(signals[number - 1], 100), root / stem)
        codes = {code: 100.0 for code, on in zip(STATEMENTS, has[number - 1], strict=True) if on}
        rows.append([number, number, codes, fold, stem, f"records500/{number:05}_hr"])
    columns = ["ecg_id", "patient_id", "scp_codes", "strat_fold", "filename_lr", "filename_hr"]
    pd.DataFrame(rows, columns=columns).to_csv(root / "ptbxl_database.csv", index=False)
    return root


class Means(planted.Noise):
    def vector(self, ecg):
        return ecg.signal.mean(axis=1)


def test_the_ptbxl_table_is_scored_on_fold_ten_as_recorded(tmp_path):
    data = {
        "ptb": write_ptbxl(tmp_path / "ptb"),
        "short": write_hospital(tmp_path / "h", 0, patients=10),
    }
    model = Means()
    scores = run(data, {"m": model}, tmp_path / "run", "ptbxl", sizes=[10])
    assert sum(ecg.duration_s == 2 for ecg in model.seen) == 94
    store = Store(RunFolder.open(tmp_path / "run"))
    rows = (
        store.table("ptbxl").query("label == 'superclass'").join(store.items()["fold"], on="item")
    )
    assert (set(rows["fold"]), set(rows["statement"])) == ({10}, {"NORM", "CD"})
    areas = [roc_auc_score(own["truth"], own["log_odds"]) for _, own in rows.groupby("statement")]
    score = scores.get("ptbxl_macro_auroc", model="m", dataset="ptb", label="superclass")
    assert (score.n, score.value) == (30, pytest.approx(np.mean(areas)))
    assert score.value > 0.95
    assert any("ptbxl for ptb, rhythm: too few records" in note for note in scores.notes)
    assert any("30 of the 2,198 in fold 10" in note for note in scores.notes)


def test_the_ptbxl_tasks_are_those_of_its_own_table_of_statements(test_data):
    table = pd.read_csv(test_data / "ptbxl" / "scp_statements.csv", index_col=0)
    for task in ("diagnostic", "form", "rhythm"):
        assert set(TASKS[task]) == set(table.index[table[task] == 1])
    for task, column in (("subclass", "diagnostic_subclass"), ("superclass", "diagnostic_class")):
        ours = {label: set(codes.split()) for label, codes in TASKS[task].items()}
        assert ours == {label: set(rows.index) for label, rows in table.groupby(column)}
    assert set(TASKS["all"]) == set(table.index)


def test_a_label_that_means_less_at_one_hospital_is_pointed_out(tmp_path):
    chapman, random = tmp_path / "chapman", np.random.default_rng(0)
    chapman.mkdir()
    for number in range(1, 11):
        stem = chapman / f"JS{number:05}"
        ecgeval.write_wfdb(ecgeval.Ecg(random.normal(size=(12, 200)), 100), stem)
        with stem.with_suffix(".hea").open("a") as header:
            header.write(f"#Dx: {'59118001' if number % 2 else '426783006'}\n")
    data = {"ptb": write_ptbxl(tmp_path / "ptb"), "chapman": chapman}
    scores = run(data, Means(), tmp_path / "run", labels="cd", sizes=[10])
    assert any("chapman has no code for LAFB, which it includes in ptb" in n for n in scores.notes)


class BeatCounter(planted.Noise):
    """Knows the heart rate, from the first peak of the autocorrelation, and nothing else."""

    def vector(self, ecg):
        slope = np.abs(np.diff(ecg.signal)).sum(axis=0)
        slope = np.convolve(slope - slope.mean(), np.ones(10))
        likeness = np.correlate(slope, slope, "full")[len(slope) - 1 :]
        return [60 * ecg.rate / (45 + likeness[45:90].argmax()), 1]


def test_read_outs_find_what_the_embedding_holds_and_nothing_else(tmp_path):
    random, rows = np.random.default_rng(0), []
    for number in range(44):
        beats = random.uniform(72, 98)
        ecg = ecgeval.simulate_ecg(seed=number, rate=100, duration_s=6, heart_rate_bpm=beats).ecg
        ecgeval.write_wfdb(ecg, tmp_path / f"r{number}")
        sex = "F" if beats > 85 else "M"
        rows.append([f"r{number}.hea", ("af", "norm")[number % 2], random.integers(20, 90), sex])
    manifest = tmp_path / "manifest.csv"
    pd.DataFrame(rows, columns=["path", "labels", "age", "sex"]).to_csv(manifest, index=False)
    scores = run({"d": manifest}, {"m": BeatCounter()}, tmp_path / "run", "readouts", sizes=[10])

    def read_out(metric, label):
        return scores.get(f"readout_{metric}", model="m", dataset="d", label=label)

    assert read_out("r2", "heart_rate_bpm").value > 0.8
    assert read_out("mae", "heart_rate_bpm").value < read_out("mae", "heart_rate_bpm").chance / 2
    assert read_out("auroc", "sex").value > 0.9
    assert read_out("r2", "age").value < 0.15
    assert read_out("r2", "axis_deg").value < 0.15


def test_our_measurements_find_af_in_chapman_and_georgia_is_skipped(test_data, tmp_path):
    chapman = ecgeval.open_dataset(test_data / "chapman")
    data = {"chapman": chapman, "georgia": test_data / "georgia"}
    scores = run(data, "baseline/features", tmp_path, sizes=[100])
    assert scores.get("f1").value >= 0.88
    assert any("georgia, af: too few positives" in note for note in scores.notes)
