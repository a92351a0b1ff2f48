"""`baseline/resnet`: a small residual network, for training from scratch."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor, nn

from ecgeval.ecg.leads import STANDARD_LEADS
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig
from ecgeval.models.device import run_network, usable_device
from ecgeval.models.encoders.network import NetworkBackend
from ecgeval.models.encoders.options import PoolingOptions
from ecgeval.models.networks.options import Leads
from ecgeval.models.windows import cut, pad, select
from ecgeval.support.files import digest

#: Raise it whenever the network or its input changes. Trained models are then refused.
_VERSION = 1
_RATE, _WINDOW, _CROP = 100, 1000, 250
_WIDTHS, _KERNEL = (48, 48, 64, 96, 128), 5


class ResNet(nn.Module):
    """It reads 2.5 s at a time. A longer input is cut into crops that overlap by half."""

    #: Training shows it one random stretch of this many samples from each record.
    training_crop = _CROP

    def __init__(self, leads: int) -> None:
        super().__init__()
        blocks = itertools.starmap(_Block, itertools.pairwise(_WIDTHS))
        self.layers = nn.Sequential(_convolution(leads, _WIDTHS[0], 7, 2), nn.ReLU(), *blocks)

    def forward(self, windows: Tensor) -> Tensor:
        crops = windows.unfold(2, _CROP, _CROP // 2).transpose(1, 2).flatten(0, 1)
        features: Tensor = self.layers(crops - crops.mean(dim=2, keepdim=True))
        return features.transpose(1, 2).reshape(len(windows), -1, _WIDTHS[-1])


class _Block(nn.Module):
    """It halves the length wherever it adds channels."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = 1 if inputs == width else 2
        first, second = _convolution(inputs, width, _KERNEL, stride), _convolution(width, width)
        self.main = nn.Sequential(first, nn.ReLU(), second)
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, width, 1, stride)

    def forward(self, state: Tensor) -> Tensor:
        return torch.relu(self.main(state) + self.shortcut(state))


def _convolution(inputs: int, width: int, kernel: int = _KERNEL, stride: int = 1) -> nn.Module:
    convolution = nn.Conv1d(inputs, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(width))


class ResNetOptions(PoolingOptions):
    leads: Leads = STANDARD_LEADS
    seed: int = Field(0, ge=0, lt=2**32)


class ResNetEncoder(NetworkBackend):
    """The network on random weights."""

    name, options_type = "baseline/resnet", ResNetOptions

    def __init__(self, name: str, config: ModelConfig) -> None:
        self._options = ResNetOptions.parse(config.options, name)
        self.pooling, self.device = self._options.pooling, usable_device(config.device)

    def settings(self) -> Mapping[str, Any]:
        return {**super().settings(), "version": _VERSION, **self._options.model_dump(mode="json")}

    def fingerprint(self) -> str:
        return digest([_VERSION, torch.__version__, self._options.model_dump()])

    def windows(self, ecg: Ecg) -> NDArray[np.float32]:
        windows = cut(select(ecg.resampled(_RATE), self._options.leads), _WINDOW)
        return pad(windows, max(windows.shape[2], _CROP)).astype(np.float32)

    def network(self) -> ResNet:
        return _seeded(len(self._options.leads), self._options.seed, self.device)

    def _forward(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        return run_network(self.network(), batch, self.device, self.name)


@functools.lru_cache(maxsize=1)
def _seeded(leads: int, seed: int, device: str) -> ResNet:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return ResNet(leads).to(device).eval()
