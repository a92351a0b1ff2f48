"""The network: a U-Net whose deep levels are shared by all leads.

Each lead passes two shallow levels of its own. Their features are pooled across the leads, so the
deep levels run once for a record, see every lead, and do not care how many there are or in what
order. Two shallow levels then give each lead its own boundaries.

Tensors are batch × channels × 1 × time: both PyTorch and ONNX Runtime convolve images faster than
sequences.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ecgeval.analysis.waves.preparation import KINDS, OTHER_LEAD

Decoder = Literal["plain", "full-scale"]

STRIDE = 4
FINE, COARSE = 32, 40
SHARED_WIDTHS = (64, 64, 64, 80, 80)


class Output(NamedTuple):
    waves: Tensor  # logits, leads × kinds × samples
    fibrillation: Tensor  # logits, records × blocks
    shared_levels: list[Tensor]  # the encoder's features, for each record
    lead_level: Tensor  # the last features that each lead has to itself


def convolution(inputs: int, outputs: int, kernel: int = 5, stride: int = 1) -> nn.Module:
    padding = (0, (kernel - stride) // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def halving(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(convolution(inputs, outputs, 4, 2), convolution(outputs, outputs))


def rescaled(features: Tensor, doublings: int) -> Tensor:
    if doublings > 0:
        finer: Tensor = functional.interpolate(features, scale_factor=(1.0, 2.0**doublings))
        return finer
    return functional.max_pool2d(features, (1, 2**-doublings)) if doublings else features


class PlainDecoder(nn.Module):
    """Each level adds the level below it to the encoder's features of its own scale."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(SHARED_WIDTHS))
        self.narrow = nn.ModuleList(convolution(below, width, 1) for width, below in steps)
        self.fuse = nn.ModuleList(convolution(width, width) for width, _ in steps)

    def forward(self, levels: list[Tensor]) -> Tensor:
        features = levels[-1]
        for depth in reversed(range(len(levels) - 1)):
            below = rescaled(self.narrow[depth](features), 1)
            features = self.fuse[depth](below + levels[depth])
        return features


class FullScaleDecoder(nn.Module):
    """U-Net3+: each level joins all finer encoder levels and all coarser decoder levels."""

    def __init__(self, share: int = 16) -> None:
        super().__init__()
        depths = range(len(SHARED_WIDTHS) - 1)
        self.branches = nn.ModuleList(
            convolution(width, share, 3) for _ in depths for width in SHARED_WIDTHS
        )
        joined = share * len(SHARED_WIDTHS)
        self.fuse = nn.ModuleList(convolution(joined, SHARED_WIDTHS[depth]) for depth in depths)

    def forward(self, levels: list[Tensor]) -> Tensor:
        levels = list(levels)
        for depth in reversed(range(len(levels) - 1)):
            branches = [
                self.branches[depth * len(levels) + source](rescaled(features, source - depth))
                for source, features in enumerate(levels)
            ]
            levels[depth] = self.fuse[depth](torch.cat(branches, dim=1))
        return levels[0]


class Network(nn.Module):
    def __init__(self, decoder: Decoder = "plain") -> None:
        super().__init__()
        shared = SHARED_WIDTHS[0]
        self.fine = nn.Sequential(convolution(2, FINE, 12, STRIDE), convolution(FINE, FINE))
        self.lead_identity = nn.Parameter(torch.zeros(OTHER_LEAD + 1, FINE))
        self.coarse = halving(FINE, COARSE)
        self.encoder = nn.ModuleList(
            [convolution(2 * COARSE, shared, 3), *(halving(*w) for w in pairwise(SHARED_WIDTHS))]
        )
        self.decoder = PlainDecoder() if decoder == "plain" else FullScaleDecoder()
        self.fibrillation = nn.Conv2d(SHARED_WIDTHS[-1], 1, 1)
        self.shared_coarse = convolution(shared, COARSE, 1)
        self.shared_fine = convolution(shared + 2 * FINE, FINE, 3)
        self.lead_coarse = convolution(COARSE, FINE, 3)
        self.lead_fine = nn.Sequential(convolution(FINE, FINE), convolution(FINE, FINE, 3))
        self.waves = nn.Conv2d(FINE, len(KINDS) * STRIDE, (1, 3), padding=(0, 1))

    def forward(
        self, leads: Tensor, numbers: Tensor, counts: Sequence[int] | None = None
    ) -> Output:
        """Takes `network_input` and `lead_numbers` of one record, or of `counts` leads each."""
        fine = self.fine(leads.unsqueeze(2).contiguous(memory_format=torch.channels_last))
        fine = fine + self.lead_identity[numbers][:, :, None, None]
        coarse = self.coarse(fine)
        levels = [_pooled(coarse, counts)]
        for level in self.encoder:
            levels.append(level(levels[-1]))
        shared = self.decoder(levels[1:])
        shared_fine = self.shared_fine(torch.cat([rescaled(shared, 1), _pooled(fine, counts)], 1))
        own = self.lead_coarse(coarse + _for_each_lead(self.shared_coarse(shared), counts))
        own = self.lead_fine(rescaled(own, 1) + fine + _for_each_lead(shared_fine, counts))
        # Each step of the last level speaks for STRIDE samples.
        steps = self.waves(own).squeeze(2).unflatten(1, (len(KINDS), STRIDE))
        return Output(
            waves=steps.transpose(2, 3).flatten(2),
            fibrillation=self.fibrillation(levels[-1]).flatten(1),
            shared_levels=levels[1:],
            lead_level=coarse,
        )


def _pooled(features: Tensor, counts: Sequence[int] | None) -> Tensor:
    records = [features] if counts is None else torch.split(features, list(counts))
    pooled = [
        torch.cat([leads.mean(0, keepdim=True), leads.amax(0, keepdim=True)], dim=1)
        for leads in records
    ]
    return torch.cat(pooled).contiguous(memory_format=torch.channels_last)


def _for_each_lead(features: Tensor, counts: Sequence[int] | None) -> Tensor:
    if counts is None:
        return features
    by_time = features.permute(0, 2, 3, 1)  # keeps the channels last in memory
    return by_time.repeat_interleave(torch.tensor(counts), dim=0).permute(0, 3, 1, 2)
