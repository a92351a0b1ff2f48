"""Our HuBERT-ECG beside the stock `transformers` class, and what the cache saves."""

import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from transformers import HubertConfig, HubertModel

import ecgeval
from ecgeval.models.encoders.published.backend import PublishedBackend
from perf.harness import Figure, real_data, side_by_side

_RECORDS = 16
# Every run checks three cached vectors against the network, which would dominate a few records.
_CACHED_RECORDS = 160


def measure() -> list[Figure]:
    torch.manual_seed(0)
    config = HubertConfig(
        hidden_size=512,
        num_hidden_layers=8,
        num_attention_heads=8,
        intermediate_size=2048,
        conv_dim=(512,) * 5,
        conv_kernel=(10, 3, 3, 2, 2),
        conv_stride=(4, 2, 2, 2, 2),
    )
    stock = HubertModel(config).eval()
    chapman = ecgeval.open_dataset(real_data() / "chapman")
    few, many = chapman.sample(_RECORDS), chapman.sample(_CACHED_RECORDS)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, ECGEVAL_CACHE=folder),
        threadpool_limits(1),
        torch.inference_mode(),
    ):
        stock.save_pretrained(folder)
        encoder = ecgeval.get_encoder(f"hubert-ecg-small:{folder}", device="cpu")
        assert isinstance(encoder, PublishedBackend)
        windows = np.concatenate([encoder.windows(record.read()) for record in few])
        batch, out = torch.from_numpy(windows[:, 0]), Path(folder, "e.parquet")
        np.testing.assert_allclose(
            encoder.tokens([windows[0]])[0], stock(batch[:1]).last_hidden_state[0], atol=1e-4
        )
        theirs, ours, cached = side_by_side(
            lambda: stock(batch),
            lambda: encoder.tokens(list(windows)),
            lambda: ecgeval.embed(many, encoder, out=out, jobs=1),
            rounds=3,
        )
    theirs, ours, cached = theirs / _RECORDS, ours / _RECORDS, cached / _CACHED_RECORDS
    return [
        Figure(
            "HuBERT-ECG small: speed over transformers' class",
            theirs / ours,
            f"{ours * 1000:.0f} ms a record against {theirs * 1000:.0f} ms, on one thread",
            at_least=0.8,
        ),
        Figure(
            "HuBERT-ECG small: speed from the cache over its network",
            ours / cached,
            f"{cached * 1000:.1f} ms a record for {_CACHED_RECORDS}, with files and checks",
            at_least=10,
        ),
    ]
