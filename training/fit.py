"""The training loop."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from training.augment import Phases, view
from training.example import Example
from training.network import Network

log = logging.getLogger(__name__)

Mixture = Sequence[tuple[float, Sequence[Example]]]
"""Groups of examples, each with its share of the draws."""


class _Regime(NamedTuple):
    """`lead_counts` is a batch: that many leads of each of its records."""

    lead_counts: tuple[int, ...]
    degraded_share: float
    filter_rate: float


# Few and noisy leads are cheap, and teach which waves there are. Whole records, mostly as the
# cardiologists saw them, then teach where those put each lead's boundaries.
_HARD = _Regime((1, 1, 2, 2, 3, 4, 5, 10), degraded_share=1, filter_rate=0.02)
_AS_MARKED = _Regime((1, 2, 3, 6, 12, 12, 12, 12), degraded_share=0.3, filter_rate=0.006)

_KIND_WEIGHTS = torch.tensor([1.5, 2.0, 1.0]).view(1, 3, 1)
_FIBRILLATION_WEIGHT = 0.03
_WARM_UP_STEPS = 40


def fit(network: Network, mixture: Mixture, steps: int, rng: Generator) -> None:
    """Train in place: `steps` of hard views, and then a seventh as many of easy ones."""
    _descend(network, mixture, _HARD, steps, rng)
    _descend(network, mixture, _AS_MARKED, steps // 7, rng)


def _descend(
    network: Network, mixture: Mixture, regime: _Regime, steps: int, rng: Generator
) -> None:
    """The rate warms up, holds, and falls to zero over the last 70% of steps."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    filters = [p for name, p in network.named_parameters() if p.ndim == 4 and _is_inner(name)]
    others = [p for p in network.parameters() if not any(p is inner for inner in filters)]
    muon, adam = _Muon(filters), torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
    losses = []
    for step, batch in zip(range(steps), _batches(mixture, regime, rng), strict=False):
        leads, numbers, target, weight, fibrillation = batch
        output = network(leads, numbers, regime.lead_counts)
        loss = cross_entropy(output.waves, target, weight * _KIND_WEIGHTS)
        rhythm_loss = cross_entropy(
            output.fibrillation, fibrillation.expand_as(output.fibrillation)
        )
        network.zero_grad()
        torch.autograd.backward(loss + _FIBRILLATION_WEIGHT * rhythm_loss)
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (steps - step) / (0.7 * steps))
        adam.param_groups[0]["lr"] = 0.006 * pace
        adam.step()
        muon.step(regime.filter_rate * pace)
        losses.append((loss.item(), rhythm_loss.item()))
        if (step + 1) % 200 == 0:
            means = np.mean(losses[-200:], axis=0)
            log.info("step %d of %d: loss %.4f (waves), %.3f (rhythm)", step + 1, steps, *means)
    network.eval()


def _is_inner(name: str) -> bool:
    return not name.startswith(("waves.", "fibrillation."))


class _Muon:
    """Momentum, orthogonalised (Jordan et al., 2024).

    `torch.optim.Muon` takes no convolutions and works in bfloat16, which most CPUs emulate.
    """

    def __init__(self, filters: Sequence[Tensor]) -> None:
        self._filters = filters
        self._momenta = [torch.zeros_like(weights) for weights in filters]

    @torch.no_grad()
    def step(self, rate: float, decay: float = 0.03) -> None:
        for weights, momentum in zip(self._filters, self._momenta, strict=True):
            assert weights.grad is not None
            momentum.lerp_(weights.grad, 0.08)
            update = weights.grad.lerp(momentum, 0.92).flatten(1)
            update = update / (update.norm() + 1e-12)
            for _ in range(4):
                gram = update @ update.T
                polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                update = torch.addmm(update, polynomial, update, beta=3.4445)
            weights.mul_(1 - rate * decay).sub_(update.view(weights.shape), alpha=rate)


def _batches(mixture: Mixture, regime: _Regime, rng: Generator) -> Iterator[tuple[Tensor, ...]]:
    groups = [[(example, Phases.of(example)) for example in examples] for _, examples in mixture]
    shares = np.array([share if examples else 0 for share, examples in mixture])
    lead_counts = regime.lead_counts
    while True:
        drawn = [
            groups[group][rng.integers(len(groups[group]))]
            for group in rng.choice(len(groups), len(lead_counts), p=shares / shares.sum())
        ]
        views = [
            view(example, phases, count, rng, regime.degraded_share)
            for (example, phases), count in zip(drawn, lead_counts, strict=True)
        ]
        leads, numbers, target, weight = (
            torch.from_numpy(np.concatenate(part)) for part in zip(*views, strict=True)
        )
        # Between weighing every lead alike and every record alike.
        counts = torch.tensor(lead_counts)
        lead_weights = counts.float().rsqrt().repeat_interleave(counts)
        weight *= (lead_weights / lead_weights.mean()).view(-1, 1, 1)
        yield (
            leads,
            numbers,
            target,
            weight,
            torch.tensor([[float(one.fibrillation)] for one, _ in drawn]),
        )
