"""The command, and the models that take pictures through the digitiser."""

import shutil

import numpy as np
import pytest

import ecgeval
from ecgeval.benchmarks.images.prompts import (
    VERIFY,
    ask_for_labels,
    ask_for_letter,
    ask_for_options,
)
from validation.fidelity import snr_db

ECGS = {
    "normal": ecgeval.simulate_ecg("normal", heart_rate_bpm=65, rate=500).ecg,
    "af": ecgeval.simulate_ecg("atrial_fibrillation", heart_rate_bpm=120, rate=500).ecg,
}
OPTIONS = ["AF (atrial fibrillation)", "RBBB (right bundle branch block)", "NORM (normal ECG)"]


class FastIsAf:
    labels = ("AFIB", "norm")

    def predict(self, ecgs):
        fast = np.array([ecgeval.analyze(ecg).measure("heart_rate_bpm") > 100 for ecg in ecgs])
        return np.column_stack([0.1 + 0.6 * fast, 0.9 - 0.6 * fast])


PREDICTOR = f"predictor/python/{__name__}:FastIsAf"


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    ecgeval.render(ECGS["normal"], dpi=80).save(folder / "normal.png")
    ecgeval.render(ECGS["af"], dpi=80, wear="scan").save(folder / "af.jpg")
    return folder


def ask(model, text, picture):
    return model.ask(ecgeval.Conversation((ecgeval.Turn("user", text),), picture)).text


def test_the_command_writes_records_and_overlays_and_resumes(cli, pictures, tmp_path):
    given, out = shutil.copytree(pictures, tmp_path / "given"), tmp_path / "out"
    (given / "broken.png").write_text("not a picture")
    command = "digitize", given, "--out", out, "--jobs", 1, "--json"
    first = cli(*command)
    assert (first.status, [each["id"] for each in first.json["failures"]]) == (1, ["broken"])
    assert np.median(snr_db(ECGS["af"], ecgeval.read(out / "af.hea"))) > 10
    assert (out / "af.overlay.png").read_bytes().startswith(b"\x89PNG")

    (given / "broken.png").unlink()
    shutil.copy(given / "af.jpg", given / "normal.png")
    written = (out / "af.hea").stat().st_mtime_ns
    assert cli(*command).status == 0
    assert (out / "af.hea").stat().st_mtime_ns == written
    assert (out / "normal.dat").read_bytes() == (out / "af.dat").read_bytes()
    assert cli(*command, "--speed", 50).status == 2
    assert cli("digitize", given, "--out", given).status == 2


def test_pictures_are_data_for_an_encoder(cli, pictures, tmp_path):
    assert [record.id for record in ecgeval.open_dataset(pictures)] == ["af", "normal"]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text(f"path,labels\n{pictures / 'af.jpg'},af\n")
    (record,) = ecgeval.open_dataset(manifest)
    assert "was traced from a picture" in record.read().warnings
    out = tmp_path / "vectors.parquet"
    done = cli("embed", manifest, "--model", "baseline/features", "--out", out, "--jobs", 1)
    assert (done.status, out.exists()) == (0, True)


def test_the_rules_read_a_picture_and_answer_an_illegible_one_blind(pictures):
    model = ecgeval.get_chat_model("baseline/rules", options={"takes": "picture"})
    assert model.takes == "picture"
    assert model.fingerprint() != ecgeval.get_chat_model("baseline/rules").fingerprint()
    question = ask_for_labels(OPTIONS)
    assert ask(model, question, (pictures / "af.jpg").read_bytes()) == OPTIONS[0]
    assert ask(model, question, (pictures / "normal.png").read_bytes()) == OPTIONS[2]
    assert ask(model, question, b"illegible") == ask(model, question, None)


def test_a_predictor_answers_each_kind_of_question(pictures, caplog):
    model, af = ecgeval.get_chat_model(PREDICTOR), (pictures / "af.jpg").read_bytes()
    assert ask(model, ask_for_labels(OPTIONS), af) == OPTIONS[0]
    assert "no output for: RBBB" in caplog.text
    assert ask(model, ask_for_letter(["normal ECG", "atrial fibrillation"]), af) == "B"
    verify = ask_for_options(VERIFY.format("atrial fibrillation"), ["yes", "no"])
    assert ask(model, verify, af) == "yes"
    assert ask(model, "Is this ECG normal or abnormal?", af).lower() == "abnormal"
    assert ask(model, "Write a report.", af) == "Atrial fibrillation."
    strict = ecgeval.get_chat_model(PREDICTOR, options={"threshold.AFIB": 0.8})
    assert ask(strict, verify, af) == "no"
    with pytest.raises(ecgeval.EcgevalError, match="unknown label 'flutter'"):
        ecgeval.get_chat_model(PREDICTOR, options={"threshold.flutter": 0.8})


def test_the_ceiling_runs_in_every_chat_benchmark(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("ecgeval.benchmarks.reasoning.task.PICTURES_KEPT", 1)
    data = tmp_path / "data"
    for seed, (name, pr_ms) in enumerate({"long": 260, "usual": 150}.items()):
        ecg = ecgeval.simulate_ecg(seed=seed, pr_ms=pr_ms, site="laboratory").ecg
        ecgeval.write_wfdb(ecg, data / name)
    rules = "--model", "baseline/rules", "--option", "takes=picture", "--max-side", 672, "--json"

    def scores(benchmark, *more):
        done = cli(benchmark, "run", *more, *rules, "--out", tmp_path / benchmark, "--jobs", 1)
        assert done.status == 0, done.err
        return {each["metric"]: each["value"] for each in done.json["scores"] if not each["by"]}

    cases = tmp_path / "cases.jsonl"
    ecgeval.build_reasoning(data, out=cases, diagnoses=["first_degree_av_block"], jobs=1)
    assert scores("reasoning", cases, "--ecgs", data)["ida"] == 1

    ecgeval.render(ECGS["af"], dpi=80).save(tmp_path / "af.png")
    questions = tmp_path / "questions.csv"
    questions.write_text(
        "picture,question,options,answer\n"
        "af.png,Which rhythm?,sinus rhythm;atrial fibrillation,atrial fibrillation\n"
    )
    assert scores("images", questions)["accuracy"] == 1

    assert scores("counterfactual", data / "usual.hea", "--edit", "rate")["pair_accuracy"] == 1
