import json
import re

import pytest

import ecgeval
from ecgeval.api.study.file import StudyFile
from ecgeval.api.study.plan import StudyPlan
from ecgeval.simulate.cohort import write_cohort

MODELS = """
from pathlib import Path
import numpy as np

class Spread:
    fingerprint = "1"
    def embed(self, ecgs):
        return np.array([ecg.signal.std(axis=1) for ecg in ecgs])

class Broken(Spread):
    def embed(self, ecgs):
        raise RuntimeError("no weights")

class Yes:
    takes, fingerprint = "signal", "1"
    def reply(self, conversation):
        with Path("calls.txt").open("a") as file:
            file.write("x")
        return "Yes"
"""
STUDY = """
out = "runs"
seeds = [0]

[data]
north = "north/manifest.csv"
south = { path = "south/manifest.csv" }

[models]
spread = "python/study_models.py:Spread"
yes = { model = "python/study_models.py:Yes" }

[[benchmarks]]
name = "embeddings"
data = ["north", "south"]
labels = ["af"]
sizes = [12]
splits = 2
probes = ["logistic"]
map = "none"
skip = ["shap", "separability", "transfer", "efficiency", "readouts"]

[[benchmarks]]
name = "images"
subsets = "questions.csv"
controls = ["blind"]
"""
IMAGES = STUDY[STUDY.index('name = "images"') :]
EDITS = 'name = "counterfactual"\nmodels = ["spread"]\n'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for seed, name in enumerate(("north", "south")):
        mix = {"normal": 1, "atrial_fibrillation": 1}
        write_cohort(folder / name, site="archive", records=16, mix=mix, seed=seed)
    signals = sorted(file.relative_to(folder) for file in folder.glob("north/**/*.hea"))[:3]
    rows = "".join(f"{signal},Regular?,yes\n" for signal in signals)
    (folder / "questions.csv").write_text(f"path,question,answer\n{rows}")
    (folder / "study_models.py").write_text(MODELS)
    return folder


def test_a_study_runs_and_then_does_only_what_is_new(folder, cli):
    (file := folder / "study.toml").write_text(STUDY)
    planned = cli("run", file, "--dry-run", "--json").json["runs"]
    assert [(run["model"], run["calls"], run["records"]) for run in planned] == [
        ("spread", None, 32),
        ("yes", 6, None),
    ]
    assert not (folder / "runs").exists()
    assert cli("run", file, "--jobs", 1).status == 0
    assert len((folder / "calls.txt").read_text()) == 6
    probes = {path: path.stat().st_mtime_ns for path in folder.glob("runs/embeddings/**/*.npy")}

    more = (
        '[models]\nbroken = "python/study_models.py:Broken"\nagain = "python/study_models.py:Yes"'
    )
    file.write_text(STUDY.replace("[models]", more))
    planned = ecgeval.run_study(file, dry_run=True).runs
    assert {run.model: run.status for run in planned} == {
        "broken": "new",
        "again": "new",
        "spread": "done",
        "yes": "done",
    }
    outcome = cli("run", file, "--jobs", 1, "--json")
    assert (outcome.status, "no weights" in outcome.err) == (1, True)
    assert [run["status"] for run in outcome.json["runs"]] == ["failed", "done", "done", "done"]
    assert len((folder / "calls.txt").read_text()) == 12
    assert probes
    assert probes == {path: path.stat().st_mtime_ns for path in probes}
    page = (folder / "runs/report.html").read_text()
    assert all(name in page for name in ("spread", "again"))
    exported = cli("export", folder / "runs", "--no-figures", "--out", folder / "paper")
    assert exported.status == 0
    assert re.search("Left out, for lack of scores: .*broken", exported.err)
    assert all(
        name in (folder / "paper/tables/summary.md").read_text() for name in ("yes", "again")
    )
    stored = json.loads((folder / "runs/images/questions/again/seed-0/run.json").read_text())
    assert stored["settings"]["model"]["name"] == "again"


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("seeds = [0]", "seed = [0]", r"seed: unknown key 'seed'\. Did you mean 'seeds'"),
        ("[0]", '["a"]', r"seeds\[1\]: cannot be 'a'"),
        ('"runs"', "runs", "is not valid TOML"),
        ("seeds = ", "seeds =\xa0", r"line 3.*'seeds =\\xa0\[0\]'\. Use plain spaces"),
        ("\nout =", "```toml\nout =", "line 1.*'```toml'"),
        ("{ path", "{ file", r"data\.south\.file: unknown key"),
        ("north/manifest", "nowhere/manifest", r"data\.north: .*nowhere"),
        (":Yes", ":No", r"models\.yes: .*No"),
        ('"images"', '"image"', r"benchmarks\[2\]\.name: .*Did you mean 'images'"),
        ("labels =", "label =", r"benchmarks\[1\]\.label: .*Did you mean 'labels'"),
        ('labels = ["af"]', "", r"benchmarks\[1\]: labels is missing"),
        ('["af"]', '["afx"]', r"benchmarks\[1\]: .*afx"),
        ("splits = 2", 'splits = "2"', r"benchmarks\[1\]\.splits: cannot be '2'"),
        ('"logistic"', '"logit"', r"benchmarks\[1\]: unknown probe"),
        ('"south"]', '"sooth"]', r"benchmarks\[1\]\.data: .*Did you mean 'south'"),
        ('"blind"', '"deaf"', r"benchmarks\[2\]: unknown control"),
        ("questions.csv", "question.csv", r"benchmarks\[2\]: .*question\.csv"),
        ("controls", 'models = ["spread"]\ncontrols', r"benchmarks\[2\]\.models: spread is of"),
        ('["north", "south"]', '["north/manifest.csv", "south/manifest.csv"]', "one name twice"),
        ('["north", "south"]', '{ a = "north" }', r"benchmarks\[1\]\.data: cannot be"),
        ("controls", 'ecgs = ["north", "south"]\ncontrols', r"Give one name from \[data\]"),
        ("splits = 2", "rate = 100", r"benchmarks\[1\]: rate does not belong here.*\[data\]"),
        (IMAGES, EDITS + 'edits = ["qt"]', r"benchmarks\[2\]: unknown edit"),
        (IMAGES, EDITS + "repeats = 2", r"benchmarks\[2\]: --repeats is for chat models"),
        ("controls", 'device = "cpu"\ncontrols', r"device: does not belong here.*\[models\]"),
    ],
)
def test_a_mistake_is_named_with_its_key_before_any_work(right, wrong, message, folder):
    (file := folder / "wrong.toml").write_text(STUDY.replace(right, wrong).replace("runs", "none"))
    with pytest.raises(ecgeval.EcgevalError, match=rf"wrong\.toml: .*{message}"):
        ecgeval.run_study(file)
    assert not (folder / "none").exists()


def test_a_name_in_a_list_is_that_of_the_dataset_and_not_of_a_folder(folder, monkeypatch):
    study = STUDY.replace("controls", 'ecgs = ["north"]\ncontrols')
    (file := folder / "listed.toml").write_text(study)
    monkeypatch.chdir(folder)
    embeddings, images = StudyPlan(file, StudyFile.read(file)).runs
    assert images.arguments["ecgs"] is embeddings.data["north"]


def test_a_chat_option_is_refused_for_a_predictor_before_any_work(folder):
    study = STUDY.replace(IMAGES, EDITS.replace("spread", "rules") + "shots = 1")
    rules = 'rules = { model = "baseline/rules", kind = "predictor" }\nspread ='
    (file := folder / "predictor.toml").write_text(study.replace("spread =", rules))
    with pytest.raises(ecgeval.EcgevalError, match=r"benchmarks\[2\]: --shots is for chat models"):
        ecgeval.run_study(file, dry_run=True)
