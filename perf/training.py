"""An epoch of `ecgeval train`, beside a bare PyTorch loop on tensors in memory."""

import copy
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import nn

import ecgeval
from ecgeval.finetune.config import RESNET, TrainingConfig
from ecgeval.finetune.loop import Trainer
from ecgeval.finetune.training_set import TrainingSet
from ecgeval.finetune.window_store import WindowStore
from ecgeval.models.config import ModelConfig
from ecgeval.models.networks.resnet import ResNetEncoder
from ecgeval.parallel import Workers
from perf.harness import Figure, real_data

RECORDS, ROUNDS = 256, 9


def measure() -> list[Figure]:
    torch.set_num_threads(1)
    dataset = ecgeval.open_dataset(real_data() / "ptbxl").sample(RECORDS)
    targets, records = dataset.targets(["norm", "mi", "sttc", "cd", "hyp"]), list(dataset)
    truth, rows = targets.values.to_numpy(), np.arange(RECORDS)
    examples = TrainingSet(records, rows, 0 * rows, truth, targets.kinds)
    schedule = TrainingConfig("scratch").schedule(RESNET)
    figures = []
    for device in ["cpu", *["cuda"] * torch.cuda.is_available()]:
        encoder = ResNetEncoder(RESNET, ModelConfig(device=device))
        with tempfile.TemporaryDirectory() as folder:
            store = WindowStore(Path(folder, "windows.f32"))
            store.fill(encoder, records, Workers())
            trainer = Trainer(
                encoder, store, examples, mode="scratch", pooling="mean", schedule=schedule, seed=0
            )
            crops = store.crops(records, encoder.network().training_crop, np.random.default_rng(0))
            bare = _bare_epoch(encoder, np.array(crops), truth, schedule.batch_size)
            figures.append(_compared(trainer, bare, device))
    return figures


def _bare_epoch(
    encoder: ResNetEncoder, crops: np.ndarray, truth: np.ndarray, batch_size: int
) -> Callable[[], float]:
    """The same network and precision, with no reading, cropping, masking, clipping or schedule."""
    device, network = encoder.device, copy.deepcopy(encoder.network()).train()
    inputs, targets = (torch.tensor(each, device=device).float() for each in (crops, truth))
    head = nn.Linear(network(inputs[:2]).shape[2], targets.shape[1], device=device)
    optimiser = torch.optim.AdamW([*network.parameters(), *head.parameters()])

    def epoch() -> float:
        for batch, wanted in zip(
            *(torch.split(x, batch_size) for x in (inputs, targets)), strict=True
        ):
            with torch.autocast("cuda", torch.bfloat16, enabled=device == "cuda"):
                outputs = head(network(batch).mean(dim=1))
            loss = nn.functional.binary_cross_entropy_with_logits(outputs.float(), wanted)
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            optimiser.zero_grad()
        return loss.item()

    return epoch


def _compared(trainer: Trainer, bare: Callable[[], float], device: str) -> Figure:
    clock = time.process_time if device == "cpu" else time.perf_counter

    def step_ms(epoch: Callable[[], float]) -> float:
        start = clock()
        epoch()
        return 1000 * (clock() - start) / trainer.steps_per_epoch

    times = [(step_ms(lambda: trainer.train_epoch(1)), step_ms(bare)) for _ in range(ROUNDS + 1)]
    ours, theirs = map(statistics.median, zip(*times[1:], strict=True))
    name = f"A training step of {RESNET} on {device}, over a bare loop's"
    return Figure(name, ours / theirs, f"{ours:.1f} ms against {theirs:.1f} ms", at_most=1.15)
