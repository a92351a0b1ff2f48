"""Our networks and preprocessing against outputs of the authors' own code."""

import json

import numpy as np
import pytest
import torch
from torch.utils.serialization import config as serialization_config

import ecgeval
from ecgeval.models.encoders.options import pool
from ecgeval.models.encoders.published import inputs
from tests.models.encoders import synthetic

TOLERANCE = 1e-4
# Each model, its parity file, and the key under which its authors save the tensors.
MODELS = [
    ("ecgfounder", "ecgfounder", "state_dict"),
    ("ecgfounder-1lead", "ecgfounder_1lead", "state_dict"),
    ("hubert-ecg-small", "hubert_ecg_small", "model_state_dict"),
    ("hubert-ecg-base", "hubert_ecg_base", "model_state_dict"),
    ("hubert-ecg-large", "hubert_ecg_large", "model_state_dict"),
    ("ecg-fm", "ecg_fm", "model"),
    ("ecg-jepa-kim", "ecg_jepa_kim", "encoder"),
    ("ecg-jepa-weimann-vits", "ecg_jepa_weimann_vits", "model"),
    ("ecg-jepa-weimann-vitb", "ecg_jepa_weimann_vitb", "model"),
]


@pytest.mark.parametrize(("name", "file", "container"), MODELS)
def test_network_equals_the_authors(name, file, container, test_data, tmp_path, record_property):
    expected = json.loads((test_data / "parity" / f"{file}.json").read_text())
    path = tmp_path / "weights.pt"
    tensors = {key: synthetic.tensor(key, shape) for key, shape in expected["manifest"].items()}
    with serialization_config.patch({"save.compute_crc32": False}):
        torch.save({container: tensors}, path)
    del tensors
    rule = expected["input_rule"]
    windows = [synthetic.signal(example, rule["C"], rule["T"], rule["fs"]) for example in (0, 1)]
    if rule["flatten"]:
        windows = [window.reshape(1, -1) for window in windows]

    with ecgeval.get_encoder(f"{name}:{path}", device="cpu") as encoder:
        tokens = np.stack(encoder.tokens(windows))
        found = {
            key: np.stack([pool(example, pooling) for example in tokens])
            for key, pooling in [
                ("embedding", "mean"),
                ("embedding_max", "max"),
                ("embedding_last", "last"),
            ]
        }
        if "logits" in expected:
            found["logits"] = encoder.network().dense(torch.from_numpy(found["embedding"])).numpy()
    path.unlink()

    assert list(tokens.shape) == expected["tokens_shape"]
    assert tokens.shape[2] == encoder.model.width
    error = max(np.abs(values - expected[key]).max() for key, values in found.items())
    record_property("largest_error", float(error))
    assert error < TOLERANCE


@pytest.mark.parametrize(
    ("key", "prepare"),
    [
        ("ecgfounder", lambda ecg: inputs.ecgfounder(ecg)[0]),
        ("hubert_ecg", lambda ecg: inputs.hubert_ecg(ecg)[0, 0]),
        ("ecg_fm", inputs.ecg_fm),
        ("ecg_jepa_kim", lambda ecg: inputs.jepa_kim(ecg)[0]),
    ],
)
def test_preprocessing_equals_the_authors(key, prepare, test_data, record_property):
    expected = json.loads((test_data / "parity" / "preprocessing.json").read_text())[key]

    prepared = prepare(synthetic.noisy_ecg())

    assert list(prepared.shape) == expected["shape"]
    error = np.abs(prepared.ravel()[:: expected["step"]] - expected["values"]).max()
    record_property("largest_error", float(error))
    assert error < TOLERANCE
