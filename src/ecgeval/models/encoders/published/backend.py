"""Running a published encoder: preprocessing, batches on a device, and pooling."""

import functools
import logging
import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig
from ecgeval.models.device import run_network, usable_device
from ecgeval.models.encoders.network import NetworkBackend
from ecgeval.models.encoders.published import inputs
from ecgeval.models.encoders.published.catalogue import (
    PUBLISHED,
    Family,
    PublishedEncoder,
    WeimannOptions,
)
from ecgeval.models.encoders.published.checkpoints import load_tensors, read_tensors
from ecgeval.models.encoders.published.ecgfounder import EcgFounder
from ecgeval.models.encoders.published.jepa import KimJepa, WeimannJepa
from ecgeval.models.encoders.published.network import Network
from ecgeval.models.encoders.published.wav2vec import EcgFm, HubertEcg
from ecgeval.models.encoders.published.weights import find_weights
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest

log = logging.getLogger(__name__)

#: Raise it whenever a family's vectors change, so that cached ones are not used.
_VERSION = 1
_NETWORKS: dict[Family, Callable[..., Network]] = {
    "ecgfounder": EcgFounder,
    "hubert": HubertEcg,
    "ecg_fm": EcgFm,
    "jepa_kim": KimJepa,
    "jepa_weimann": WeimannJepa,
}
# A Dask worker may have several threads, and should still load a model once.
_LOADING = threading.Lock()
_NOT_IN_THE_FINGERPRINT = {"weights", "repo", "revision", "batch_size"}


class PublishedBackend(NetworkBackend):
    """Checks its weights when it is made, and loads them when it is first asked."""

    def __init__(self, name: str, config: ModelConfig) -> None:
        weights = name.partition(":")[2]
        model = self.model = _published(name)
        self.name = f"{model.name}:{weights}" if weights else model.name
        given = config.options or {}
        if weights and given.get("weights"):
            raise EcgevalError("is given weights twice", source=name, cure="Leave out the option.")
        given = {**given, "weights": weights} if weights else given
        options = self._options = model.options.parse(given, name)
        self.batch_size, self.pooling = options.batch_size, options.pooling
        self.device = usable_device(config.device)
        self.path = find_weights(model, options)
        _read_network(model, self.path)
        self.sha256 = weights_digest(self.path)
        if options.weights is None and model.sha256 not in (None, self.sha256):
            log.warning("%s: the Hub's file differs from the one that others report using.", name)

    @classmethod
    def option_names(cls, model: str) -> Collection[str]:
        return _published(model).options.model_fields

    def settings(self) -> Mapping[str, Any]:
        return {**super().settings(), **self._recipe()}

    def fingerprint(self) -> str:
        return digest([_VERSION, self.model.name, self._recipe()])

    def close(self) -> None:
        _loaded.cache_clear()

    def windows(self, ecg: Ecg) -> NDArray[np.float32]:
        if isinstance(self._options, WeimannOptions):
            windows = inputs.jepa_weimann(ecg, self._options.mean, self._options.std)
        elif self.model.family == "ecgfounder":
            windows = inputs.ecgfounder(ecg, STANDARD_LEADS[: self.model.sizes["leads"]])
        else:
            prepare = {"hubert": inputs.hubert_ecg, "ecg_fm": inputs.ecg_fm}
            windows = prepare.get(self.model.family, inputs.jepa_kim)(ecg)
        return windows[: 1 if self._options.windows == "first" else None].astype(np.float32)

    def network(self) -> Network:
        with _LOADING:
            return _loaded(self.model.name, self.path, self.sha256, self.device)

    def _forward(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        return run_network(self.network(), batch, self.device, self.name)

    def _recipe(self) -> dict[str, Any]:
        options = self._options.model_dump(mode="json", exclude=_NOT_IN_THE_FINGERPRINT)
        return {"weights_sha256": self.sha256, **options}


def build_network(model: PublishedEncoder) -> Network:
    """The model's network, without its weights."""
    return _NETWORKS[model.family](**model.sizes)


def _published(name: str) -> PublishedEncoder:
    return PUBLISHED[name.partition(":")[0].lower()]


def _read_network(model: PublishedEncoder, path: Path) -> Network:
    """Its tensors still lie in the mapped file."""
    return load_tensors(lambda: build_network(model), read_tensors(path), path, model.name)


@functools.lru_cache(maxsize=1)
def _loaded(name: str, path: Path, sha256: str, device: str) -> Network:
    if not path.is_file() or weights_digest(path) != sha256:
        raise EcgevalError(
            "has changed since the run began, or is not the same on every worker",
            source=path,
            cure="Keep the weights as they are, on a disk that all workers share.",
        )
    network = _read_network(PUBLISHED[name], path)
    for tensor in network.parameters():
        # A copy, so that nothing that later happens to the mapped file can reach the model.
        tensor.data = tensor.data.to(device, torch.float32, copy=True)
    return network
