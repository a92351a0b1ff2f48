import json
import multiprocessing
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression

import ecgeval
from ecgeval import EcgevalError
from ecgeval.finetune.loop import Trainer
from ecgeval.finetune.window_store import WindowStore
from ecgeval.models.encoders.published.wav2vec import HubertEcg
from ecgeval.probes.multilabel import STRENGTHS, logistic_path
from tests.models.encoders import synthetic

TINY = "torch/tests.finetune.test_train:tiny"


def tiny():
    layers = torch.nn.Conv1d(12, 8, 15, 5), torch.nn.BatchNorm1d(8), torch.nn.ReLU()
    return torch.nn.Sequential(*layers, torch.nn.Dropout(0.1))


def train(data, out, model=TINY, **more):
    settings = {"labels": "fast", "mode": "full", "test": False, "jobs": 1}
    if model == TINY or isinstance(model, torch.nn.Module):
        settings |= {"options": {"rate": 100}, "epochs": 4, "learning_rate": 0.03}
    return ecgeval.train(data, model, out=out, **settings | more)


def network_of(folder):
    weights = load_file(folder / "weights.safetensors")
    return {key.removeprefix("network."): t for key, t in weights.items() if "network." in key}


def test_it_learns_a_label_and_a_number_and_reports_the_curve(scratch):
    out, scores = scratch
    assert scores.get("macro_auroc").value == 1
    assert scores.get("r2", label="size").value > 0.5
    assert scores.counts == {
        "training": 84, "training_patients": 42, "validation": 12, "items": 24, "patients": 12
    }  # fmt: skip
    assert not any("was trained on" in note for note in scores.notes)
    assert "Learning curve" in (out / "report.html").read_text("utf-8")
    assert not (out / "work").exists()


def test_the_saved_model_is_the_epoch_that_validated_best(scratch, cohort):
    out, scores = scratch
    split = pd.read_csv(out / "split.csv")
    validation = ecgeval.open_dataset(cohort).subset(split["id"][split["part"] == "validation"])
    model = ecgeval.get_predictor(f"trained/{out}")
    outputs = model.predict([record.read() for record in validation])
    truth = validation.targets(["fast", "size"]).values.to_numpy()
    r2 = 1 - ((outputs[:, 1] - truth[:, 1]) ** 2).mean() / truth[:, 1].var()
    curve = ecgeval.RunFolder.open(out).record.info["training"]["curve"]
    best = max(curve, key=lambda point: point["r2"] + point["macro_auroc"])
    assert r2 == pytest.approx(best["r2"], abs=1e-4)
    assert r2 == pytest.approx(scores.get("validation_r2").value, abs=1e-4)
    assert ((outputs[:, 0] > model.thresholds["fast"]) == truth[:, 0]).all()
    assert scores.get("threshold", label="fast").value == model.thresholds["fast"]


def test_scoring_training_patients_is_flagged_though_no_file_names_them(scratch, cohort, tmp_path):
    out, _ = scratch
    scores = ecgeval.run_predictions(cohort, f"trained/{out}", out=tmp_path / "run", jobs=1)
    assert any("trained on 48 patients" in note for note in scores.notes)
    content = b"".join(file.read_bytes() for file in out.glob("*.*") if file.suffix != ".html")
    trained_on = {*ecgeval.open_dataset(cohort).ids} - {*pd.read_csv(out / "split.csv")["id"]}
    assert len(trained_on) == 84
    assert not any(id.encode() in content for id in [*trained_on, "MRN0"])


def test_a_trained_network_is_adapted_and_passes_its_patients_on(scratch, cohort, tmp_path):
    parent = shutil.copytree(scratch[0], tmp_path / "parent")
    settings = {"mode": "attention", "epochs": 1, "split_seed": 1, "test": True}
    scores = train(cohort, tmp_path / "child", f"trained/{parent}", **settings)
    assert any("patients of those scored" in note for note in scores.notes)
    np.testing.assert_equal(network_of(tmp_path / "child"), network_of(parent))
    shutil.rmtree(parent)
    assert ecgeval.get_predictor(f"trained/{tmp_path}/child").labels == ("fast",)


@pytest.mark.parametrize("mode", ["linear", "attention", "full", "scratch"])
def test_a_published_architecture_takes_steps_in_each_mode(mode, cohort, tmp_path):
    torch.save(synthetic.weights(synthetic.SMALLEST), tmp_path / "weights.pt")
    model = f"{synthetic.SMALLEST}:{tmp_path}/weights.pt"
    steps = {} if mode == "linear" else {"epochs": 1, "batch_size": 3}
    train(cohort, tmp_path / "out", model, mode=mode, labels="size", limit=8, **steps)
    ecgs = [record.read() for record in ecgeval.open_dataset(cohort).sample(2)]
    first, second = ecgeval.get_predictor(f"trained/{tmp_path}/out").predict(ecgs)[:, 0]
    assert 0 < first != second < 300
    before, after = ecgeval.get_encoder(model).network().state_dict(), network_of(tmp_path / "out")
    moves = [np.abs(after[key] - before[key].numpy()).max() for key in after]
    assert len(moves) == (0 if mode == "linear" else len(before))
    low, high = {"full": (1e-7, 1e-3), "scratch": (1e-2, 10)}.get(mode, (0, 0))
    assert all(low <= move <= high for move in moves)


def test_the_wav2vec_position_kernel_follows_its_weights():
    network = HubertEcg(16, 1, 2)
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.1)
    with torch.inference_mode():
        network(torch.randn(1, 1, 400))
    network(torch.randn(1, 1, 400)).square().sum().backward()
    assert network.positions.weight_v.grad.abs().max() > 0


@pytest.fixture(scope="module")
def undisturbed(cohort, tmp_path_factory):
    """The scores and the model's files."""
    out = tmp_path_factory.mktemp("undisturbed")
    return train(cohort, out), files_of(out)


def files_of(folder):
    return [(folder / name).read_bytes() for name in ("model.json", "weights.safetensors")]


def test_an_interrupted_training_resumes_to_the_same_weights(
    undisturbed, cohort, tmp_path, monkeypatch
):
    whole, files = undisturbed
    steps, step = [], Trainer._step

    def counted(self, *batch):
        steps.append(None)
        if len(steps) == 8:  # In the third epoch, of three steps each.
            raise KeyboardInterrupt
        return step(self, *batch)

    monkeypatch.setattr(Trainer, "_step", counted)
    with pytest.raises(KeyboardInterrupt):
        train(cohort, tmp_path / "killed")
    with pytest.raises(EcgevalError, match="epochs was 4 and is now 5"):
        train(cohort, tmp_path / "killed", epochs=5)
    torch.manual_seed(123)
    assert train(cohort, tmp_path / "killed") == whole == train(cohort, tmp_path / "killed")
    assert len(steps) == 8 + 6
    assert files_of(tmp_path / "killed") == files


@pytest.mark.parametrize(("owner", "name", "count"), [(WindowStore, "save", 9), (torch, "save", 3)])
def test_kill_9_tears_a_write_and_the_training_still_resumes(
    owner, name, count, undisturbed, cohort, tmp_path
):
    def killed():
        calls, write = [], getattr(owner, name)

        def dying(*arguments):
            calls.append(None)
            if len(calls) == count:
                for file in (tmp_path / "work").glob("windows-*"):
                    file.write_bytes(file.read_bytes() + b'{"i')
                signal.raise_signal(signal.SIGKILL)
            write(*arguments)

        setattr(owner, name, dying)
        train(cohort, tmp_path)

    # Forked, since a new interpreter would spend most of its time on importing PyTorch.
    (child := multiprocessing.get_context("fork").Process(target=killed, daemon=True)).start()
    child.join(120)
    assert child.exitcode == -signal.SIGKILL
    assert (train(cohort, tmp_path), files_of(tmp_path)) == undisturbed


@pytest.mark.parametrize("model", [TINY, "baseline/random"])
def test_unknown_labels_are_masked_and_shuffled_ones_give_chance(model, altered, cohort, tmp_path):
    random, fast = np.random.default_rng(0), pd.read_csv(cohort)["fast"]
    hidden = fast.where(fast.index % 8 < 4).where(fast == 1)  # Known only in half the positives.
    data = altered(
        some=hidden.where(fast == 1, 0).astype("Int64"),
        zeros=hidden.fillna(0).astype(int),
        **{f"noise{number}": random.permutation(fast) for number in range(20)},
    )
    more = {"epochs": 12} if model == TINY else {"mode": "linear"}
    train(data, tmp_path / "masked", model, labels=["some", "zeros"], **more)
    positives = [record.read() for record in ecgeval.open_dataset(data) if record.labels["fast"]]
    masked, as_negative = ecgeval.get_predictor(f"trained/{tmp_path}/masked").predict(positives).T
    assert masked.mean() > as_negative.mean() + 0.15
    labels = [f"noise{number}" for number in range(20)]
    scores = train(data, tmp_path / "noise", model, labels=labels, test=True, **more)
    assert scores.get("macro_auroc").value == pytest.approx(0.5, abs=0.08)


def test_masked_logistic_regression_equals_scikit_learns_on_the_known_rows():
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 5)).astype(np.float32)
    truth = (rows[:, :2] + random.normal(size=(200, 2)) > 0).astype(float)
    truth[:120, 1] = np.nan
    *_, (weights, intercepts) = logistic_path(rows - rows.mean(axis=0), truth)
    peer = LogisticRegression(C=STRENGTHS[-1]).fit((rows - rows.mean(axis=0))[120:], truth[120:, 1])
    assert [*weights[:, 1], intercepts[1]] == pytest.approx(
        [*peer.coef_[0], *peer.intercept_], abs=0.01
    )


def test_a_linear_probe_on_a_file_of_vectors_needs_no_pytorch(cohort, tmp_path):
    ecgeval.embed(cohort, "baseline/random", out=tmp_path / "vectors.parquet", jobs=1)
    script = "import sys, ecgeval.cli.main as c; "
    script += "sys.exit(c.main(sys.argv[1:]) or 'torch' in sys.modules)"
    command = ["train", cohort, "--model", f"file/{tmp_path}/vectors.parquet", "--mode", "linear"]
    command += ["--label", "fast", "--label", "size", "--out", tmp_path / "out", "--json"]
    done = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    scores = ecgeval.Scores(**json.loads(done.stdout))
    assert scores.get("macro_auroc").value == 1
    assert scores.get("r2", label="size").value > 0.9
    with pytest.raises(EcgevalError, match="no shift"):
        ecgeval.run_predictions(cohort, f"trained/{tmp_path}/out", out=tmp_path / "s", shifts="hum")
    ecgeval.embed(cohort, "baseline/random", out=tmp_path / "vectors.parquet", jobs=1, limit=5)
    with pytest.raises(EcgevalError, match="which has changed"):
        ecgeval.get_predictor(f"trained/{tmp_path}/out")


def test_a_file_of_several_datasets_gives_the_vectors_of_this_one(cohort, tmp_path):
    dataset = ecgeval.open_dataset(cohort)
    own = pd.DataFrame({"id": dataset.ids, "e0": dataset.label("fast").to_numpy(int)})
    rows = pd.concat([own.assign(dataset="other", e0=0), own.assign(dataset=dataset.name)])
    rows.to_csv(file := tmp_path / "vectors.csv", index=False)
    scores = train(cohort, tmp_path / "out", f"file/{file}", mode="linear", test=True)
    assert scores.get("macro_auroc").value == 1


class Signed:
    def __init__(self, sign=1, cls_token=False, output_key=None):
        self.sign = -sign if cls_token else sign

    def embed(self, ecgs):
        return [[self.sign * ecg.signal.std()] for ecg in ecgs]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (f"python/{__name__}:Signed", {"sign": -1}),
        (f"python/{__name__}:Signed", {"cls_token": True}),
        ("baseline/random", {"seed": 3}),
    ],
)
def test_an_encoder_that_was_made_beforehand_keeps_its_options(model, options, cohort, tmp_path):
    encoder = ecgeval.get_encoder(model, options=options)
    train(cohort, tmp_path, encoder, mode="linear", labels="size")
    record = next(iter(ecgeval.open_dataset(cohort)))
    predicted = ecgeval.get_predictor(f"trained/{tmp_path}").predict([record.read()])
    assert predicted.item() == pytest.approx(pd.read_csv(cohort)["size"][0], abs=5)


def test_an_option_that_the_card_would_lose_is_refused(cohort, tmp_path):
    model, options = f"python/{__name__}:Signed", {"output_key": "pooled"}
    with pytest.raises(EcgevalError, match="output_key looks like a key"):
        train(cohort, tmp_path, model, mode="linear", options=options)


def test_pretraining_that_is_declared_too_late_gets_a_warning(cohort, tmp_path, caplog):
    for seen in (None, ["ptbxl"]):
        train(cohort, tmp_path, Signed(), mode="linear", limit=40, trained_on=seen)
    assert caplog.text.count("does not record ptbxl") == 1


def test_modules_fractions_and_bad_records_reach_one_report(altered, cohort, tmp_path):
    module = tiny()
    before = {key: tensor.clone() for key, tensor in module.state_dict().items()}
    (tmp_path / "broken.npy").write_text("no signal")
    paths = [tmp_path / "broken.npy", *pd.read_csv(cohort)["path"][1:]]
    data = altered(path=paths, never=0, fold=np.arange(120) // 24)
    runs = [tmp_path / "some", tmp_path / "all"]
    for out, fraction in zip(runs, (0.3, 1), strict=True):
        scores = train(data, out, module, labels=["fast", "never"], fraction=fraction, test=True)
    assert [failure.id for failure in scores.failures] == ["broken"]
    assert scores.counts["training"] == 71
    assert any(note.startswith("Not trained") and "never" in note for note in scores.notes)
    torch.testing.assert_close(module.state_dict(), before)
    assert {s.n for s in ecgeval.compare(*runs).scores if s.metric == "macro_auroc"} == {24}
    ecgeval.write_report(runs, out=tmp_path / "report.html")
    assert "Label efficiency" in (tmp_path / "report.html").read_text("utf-8")
    # Trainings that differ in more than the fraction are no points of one curve.
    other = shutil.copytree(runs[0], tmp_path / "other")
    record = json.loads((other / "run.json").read_text())
    record["settings"]["epochs"] += 1
    (other / "run.json").write_text(json.dumps(record))
    ecgeval.write_report([other, out], out=tmp_path / "report.html")
    assert "Label efficiency" not in (tmp_path / "report.html").read_text("utf-8")
    with pytest.raises(EcgevalError, match="--option encoder="):
        ecgeval.get_predictor(f"trained/{out}")
    assert ecgeval.get_predictor(f"trained/{out}", options={"encoder": tiny()}).labels == ("fast",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model baseline/random --mode full", "not a PyTorch network"),
        ("--model baseline/random --mode linear --epochs 3", "does not apply"),
        ("--model baseline/resnet --mode scrach", "Did you mean 'scratch'"),
        ("--model baseline/resnet --mode scratch --fraction 10", "fraction of 10"),
        ("--model baseline/resnet --mode scratch --learning-rate 0", "above 0"),
        ("--model baseline/resnet --mode scratch --learning-rate 1e30", "diverged in epoch 1"),
        ("--model baseline/resnet --mode scratch --limit 2", "no usable, labelled record"),
    ],
)
def test_bad_settings_are_refused(arguments, message, cli, cohort, tmp_path):
    given = "--label", "fast", "--jobs", 1, "--out", tmp_path
    outcome = cli("train", cohort, *given, *arguments.split())
    assert outcome.status == 2
    assert message in outcome.err


def test_sorting_the_keys_of_the_card_moves_no_output_to_another_target(cohort, tmp_path):
    train(cohort, tmp_path, "baseline/random", mode="linear", labels=["size", "fast"], limit=40)
    card = json.loads((file := tmp_path / "model.json").read_text())
    file.write_text(json.dumps(card, sort_keys=True))
    assert ecgeval.get_predictor(f"trained/{tmp_path}").labels == ("size", "fast")
    file.write_text(json.dumps(card | {"targets": card["targets"][1:]}))
    with pytest.raises(EcgevalError, match="names 1 targets, and the weights have 2"):
        ecgeval.get_predictor(f"trained/{tmp_path}")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.safetensors", "cut", "not the file that model.json describes"),
        ("model.json", '{"format": 2}', "Upgrade ecgeval"),
        ("model.json", "{}", r"is damaged \(mode: Field required"),
    ],
)
def test_a_damaged_model_is_refused(name, content, message, scratch, tmp_path):
    (shutil.copytree(scratch[0], tmp_path / "copy") / name).write_text(content)
    with pytest.raises(EcgevalError, match=message):
        ecgeval.get_predictor(f"trained/{tmp_path}/copy")
