"""The network that is trained: an encoder, its pooling and a linear head, with the loss."""

import copy
from contextlib import suppress
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ecgeval.finetune.training_set import TrainingSet
from ecgeval.models.trained.card import Mode, Tensors
from ecgeval.models.trained.pooling import pool_module

_DROPOUT = 0.2


class HeadedNetwork(nn.Module):
    """From windows to log-odds for the labels and z-scores for the numeric targets."""

    is_label: Tensor

    def __init__(
        self, network: nn.Module, width: int, mode: Mode, pooling: str, examples: TrainingSet
    ) -> None:
        super().__init__()
        self.is_frozen = mode == "attention"
        self.network = copy.deepcopy(network)
        for parameter in self.network.parameters():
            parameter.requires_grad_(not self.is_frozen and parameter.is_floating_point())
        if mode == "scratch":
            _randomise(self.network.cpu())
        self.pool, self.dropout = pool_module(pooling, width), nn.Dropout(_DROPOUT)
        self.head = nn.Linear(width, len(examples.kinds))

        truth, is_label = examples.truth[examples.train], examples.is_label
        mean, spread = np.nanmean(truth, axis=0), np.nanstd(truth, axis=0)
        self.centre, self.scale = np.where(is_label, 0, mean), np.where(is_label, 1, spread)
        self.register_buffer("is_label", torch.tensor(is_label), persistent=False)
        # It starts at each target's mean, so that no early step disturbs a pretrained encoder.
        nn.init.zeros_(self.head.weight)
        self.head.bias.data = torch.tensor(np.where(is_label, mean, 0.5)).logit().float()

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        self.pool.train(mode)
        self.dropout.train(mode)
        with suppress(NotImplementedError):  # An exported program has no modes.
            self.network.train(mode and not self.is_frozen)
        return self

    def forward(self, windows: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.dropout(self.pool(self.network(windows))))
        return outputs.float()

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy or squared error, averaged over the targets that are not NaN."""
        known, targets = targets.isfinite(), targets.nan_to_num()
        entropy = functional.binary_cross_entropy_with_logits(outputs, targets, reduction="none")
        losses = torch.where(self.is_label, entropy, (outputs - targets) ** 2 / 2)
        return (losses * known).sum() / known.sum()

    def exported(self) -> Tensors:
        """The weights, with a head that gives each numeric target in its own unit."""
        weights = {key: tensor.cpu().numpy() for key, tensor in self.state_dict().items()}
        weights["head.weight"] = weights["head.weight"] * self.scale[:, None]
        weights["head.bias"] = weights["head.bias"] * self.scale + self.centre
        return weights


@torch.no_grad()
def _randomise(network: nn.Module) -> None:
    """Replace every weight, by the layer's own rule where it has one."""
    for name, parameter in network.named_parameters():
        if parameter.is_floating_point() and parameter.ndim > 1:
            parameter.normal_(0, parameter[0].numel() ** -0.5)
        elif parameter.is_floating_point():
            parameter.fill_(0 if "bias" in name.rpartition(".")[2] else 1)
    for name, buffer in network.named_buffers():
        if name.endswith(("running_mean", "running_var")):
            buffer.fill_(name.endswith("var"))
    for module in network.modules():
        if callable(reset := getattr(module, "reset_parameters", None)):
            reset()
