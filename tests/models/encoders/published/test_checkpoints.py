"""Each documented container, and files that must be refused."""

import argparse
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import ecgeval
from ecgeval import EcgevalError
from ecgeval.models.encoders.published.backend import build_network
from ecgeval.models.encoders.published.catalogue import PUBLISHED
from ecgeval.models.encoders.published.checkpoints import load_tensors, read_tensors
from tests.models.encoders import synthetic
from tests.models.encoders.synthetic import SMALLEST

ECG = synthetic.noisy_ecg(seconds=1)
ONE = torch.ones(1)


class HuBERTECGConfig:
    def __init__(self):
        self.hidden_size, self.dtype = 512, torch.float32

    def __setstate__(self, state):
        pytest.fail("pickled code was run")


def marked(name):
    """A state dict in which each tensor is filled with a number of its own, and takes no room."""
    shapes = synthetic.shapes(name).items()
    return {key: torch.tensor(float(at)).expand(shape) for at, (key, shape) in enumerate(shapes)}


def under(prefix, tensors):
    return {prefix + key: tensor for key, tensor in tensors.items()}


def newer_names(tensors):
    newer = "parametrizations.weight.original"
    return {
        key.replace("weight_g", f"{newer}0").replace("weight_v", f"{newer}1"): tensor
        for key, tensor in tensors.items()
    }


CONTAINERS = {
    "ecgfounder": lambda t: {
        "state_dict": {**t, "first_bn.weight": ONE, "stage_list.0.block_list.1.bn2.bias": ONE},
        "optimizer": {"state": {0: {"exp_avg": ONE}}},
        "val_auroc": np.float64(0.97),
    },
    "ecgfounder-1lead in parallel": lambda t: {"state_dict": under("module.", t)},
    "hubert-ecg-small": lambda t: {
        "model_state_dict": {**t, "masked_spec_embed": ONE, "label_embedding.0.weight": ONE},
        "model_config": HuBERTECGConfig(),
    },
    "hubert-ecg-large fine-tuned": lambda t: {
        "model_state_dict": {**under("hubert_ecg.", newer_names(t)), "classifier.weight": ONE}
    },
    "ecg-fm": lambda t: {
        "args": argparse.Namespace(seed=1),
        "cfg": {"model": {"_name": "wav2vec2_cmsc"}},
        "model": {**t, "mask_emb": ONE, "quantizer.vars": ONE},
    },
    "ecg-fm fine-tuned": lambda t: {
        "model": {**under("encoder.", newer_names(t)), "proj.weight": ONE}
    },
    "ecg-jepa-kim": lambda t: {"encoder": t, "epoch": 100},
    "ecg-jepa-weimann-vitb": lambda t: {
        "model": {
            **under("encoder.", {key: ONE for key in t}),  # noqa: C420
            **under("target_encoder.", t),
            "predictor.mask_token": ONE,
        },
        "config": {"dim": 768, "opt_betas": (0.9, 0.99)},
    },
}


@pytest.mark.parametrize("layout", CONTAINERS)
def test_each_tensor_reaches_its_place(layout, tmp_path):
    name = layout.split()[0]
    tensors = marked(name)
    torch.save(CONTAINERS[layout](tensors), tmp_path / "w.pt")

    saved = read_tensors(file := tmp_path / "w.pt")
    network = load_tensors(lambda: build_network(PUBLISHED[name]), saved, file, name)

    firsts = [float(tensor[(0,) * tensor.ndim]) for tensor in network.state_dict().values()]
    assert firsts == list(range(len(tensors)))


def _as_numpy_1_wrote_it(tensors, path):
    torch.save({"state_dict": tensors, "val_auroc": np.float32(0.9)}, path.with_name("new.pt"))
    with zipfile.ZipFile(path.with_name("new.pt")) as new, zipfile.ZipFile(path, "w") as old:
        for member in new.namelist():
            old.writestr(member, new.read(member).replace(b"numpy._core.", b"numpy.core."))


@pytest.mark.parametrize(
    "save",
    [
        safetensors.torch.save_file,
        _as_numpy_1_wrote_it,
        lambda t, path: torch.save({key: each.double() for key, each in t.items()}, path),
        lambda t, path: torch.save(
            {"model": t, "loss": np.float64(1)}, path, _use_new_zipfile_serialization=False
        ),
    ],
)
def test_every_file_format_gives_the_same_vector(save, smallest, tmp_path):
    save(synthetic.weights(SMALLEST), tmp_path / "w.bin")

    encoder = ecgeval.get_encoder(SMALLEST, options={"weights": tmp_path / "w.bin"})

    assert np.array_equal(encoder.embed([ECG]), ecgeval.get_encoder(smallest).embed([ECG]))


def test_older_weimann_checkpoints_have_their_norm_biases_applied(smallest, tmp_path):
    tensors = synthetic.weights(SMALLEST)
    biases = {k.replace("weight", "bias"): t * 0 for k, t in tensors.items() if "norm" in k}
    biases["norm.bias"] += 1
    torch.save({"model": under("target_encoder.", tensors | biases)}, tmp_path / "w.pt")

    shifted = ecgeval.get_encoder(f"{SMALLEST}:{tmp_path}").embed([ECG])

    np.testing.assert_allclose(shifted, ecgeval.get_encoder(smallest).embed([ECG]) + 1, atol=1e-5)


def test_a_mismatch_names_the_keys(tmp_path):
    tensors = marked("hubert-ecg-small")
    del tensors["encoder.layers.7.attention.k_proj.bias"]
    tensors["encoder.layers.8.layer_norm.bias"] = tensors["encoder.layer_norm.bias"] = ONE
    tensors["feature_projection.layer_norm.bias"] = torch.ones(512, dtype=torch.int8)
    torch.save(tensors, tmp_path / "w.pt")

    with pytest.raises(EcgevalError) as refusal:
        ecgeval.get_encoder(f"hubert-ecg-small:{tmp_path / 'w.pt'}")

    assert refusal.value.cause == (
        "does not fit hubert-ecg-small: missing: encoder.layers.7.attention.k_proj.bias; "
        "unexpected: encoder.layers.8.layer_norm.bias; "
        "of another shape: encoder.layer_norm.bias [1] for [512]; "
        "not floating-point: feature_projection.layer_norm.bias"
    )


@pytest.mark.parametrize(
    ("saved", "asked"),
    [("ecgfounder", "ecgfounder-1lead"), ("hubert-ecg-base", "ecg-fm"), ("ecg-jepa-kim", SMALLEST)],
)
def test_another_models_weights_are_refused(saved, asked, tmp_path):
    torch.save(marked(saved), tmp_path / "w.pt")

    with pytest.raises(EcgevalError, match=f"does not fit {asked}"):
        ecgeval.get_encoder(f"{asked}:{tmp_path / 'w.pt'}")


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickled_code_is_never_run(is_zip, tmp_path):
    class Touching:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    content = {"model": marked(SMALLEST), "extra": Touching()}
    torch.save(content, tmp_path / "w.pt", _use_new_zipfile_serialization=is_zip)

    with pytest.raises(EcgevalError, match="pickled code"):
        ecgeval.get_encoder(f"{SMALLEST}:{tmp_path / 'w.pt'}")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path, whole: None, "no such weights file"),
        (lambda path, whole: path.mkdir(), "holds 0 checkpoints"),
        (lambda path, whole: path.touch(), "not a whole checkpoint"),
        (lambda path, whole: path.write_bytes(whole[:9999]), "not a whole checkpoint"),
        (lambda path, whole: path.write_text("version git-lfs"), "Git LFS pointer"),
        (lambda path, whole: path.write_bytes(safetensors.torch.save({"a": ONE})[:-1]), "whole"),
        (lambda path, whole: torch.save({"weights": {"a": ONE}}, path), "holds no state dict"),
    ],
)
def test_a_file_that_is_no_checkpoint_is_refused(write, message, smallest, tmp_path):
    write(tmp_path / "w.pt", Path(smallest.partition(":")[2]).read_bytes())

    with pytest.raises(EcgevalError, match=f"w.pt: .*{message}"):
        ecgeval.get_encoder(f"{SMALLEST}:{tmp_path / 'w.pt'}")


@pytest.fixture
def hub_cache(tmp_path, monkeypatch):
    """The Hub's client, offline, on an empty cache."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.mark.parametrize("repo", [None, "moved/elsewhere"])
def test_weights_come_from_the_hub_by_name(repo, hub_cache, caplog):
    folder = hub_cache / f"models--{(repo or 'PKUDigitalHealth/ECGFounder').replace('/', '--')}"
    file = folder / "snapshots" / ("a" * 40) / "12_lead_ECGFounder.pth"
    file.parent.mkdir(parents=True)
    torch.save({"state_dict": marked("ecgfounder")}, file)
    (folder / "refs").mkdir()
    (folder / "refs" / "main").write_text("a" * 40)

    assert ecgeval.get_encoder("ecgfounder", options={"repo": repo}).path == file
    assert "differs from the one that others report" in caplog.text


def test_a_revision_is_not_ignored_beside_local_weights(smallest):
    with pytest.raises(EcgevalError, match="revision do not apply"):
        ecgeval.get_encoder(smallest, options={"revision": "v2"})


@pytest.mark.parametrize(
    ("name", "message"),
    [("ecg-fm", "from wanglab/ecg-fm on the Hub"), ("ecg-jepa-kim", "sehunfromdaegu/ECG_JEPA")],
)
def test_weights_that_cannot_be_fetched_come_with_a_way_out(name, message, hub_cache):
    with pytest.raises(EcgevalError, match=f"{message}.*{name}:PATH"):
        ecgeval.get_encoder(name)
