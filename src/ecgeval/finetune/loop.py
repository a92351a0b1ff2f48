"""The training loop: AdamW on a one-cycle schedule, with a checkpoint after every epoch."""

import itertools
import logging
import math
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ecgeval.finetune.config import Schedule
from ecgeval.finetune.network import HeadedNetwork
from ecgeval.finetune.training_set import Fit, TrainingSet
from ecgeval.finetune.window_store import Samples, WindowStore
from ecgeval.models.encoders.network import NetworkBackend
from ecgeval.models.trained.card import Mode
from ecgeval.models.user.objects import describe
from ecgeval.models.user.stdout import printing_to_stderr
from ecgeval.probes.protocol import Floats
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import atomic_write, seed_for
from ecgeval.support.progress import progress

log = logging.getLogger(__name__)

_WARM_UP_SHARE = 0.2
_LARGEST_GRADIENT = 1.0


class Trainer:
    """Every random choice of an epoch comes from the seed and the epoch's number alone.

    So a checkpoint holds no generator, and a resumed training repeats an undisturbed one.
    """

    def __init__(
        self,
        encoder: NetworkBackend,
        store: WindowStore,
        examples: TrainingSet,
        *,
        mode: Mode,
        pooling: str,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self._store, self._examples, self._schedule, self._seed = store, examples, schedule, seed
        self._name, self._device, network = encoder.name, encoder.device, encoder.network()
        self._crop = getattr(network, "training_crop", None)
        with self._errors_explained(), self._seeded("weights"):
            window = next(store.windows(examples.records[0]))
            with torch.no_grad():
                _, tokens, width = network(self._on_device(window[None].copy())).shape
            if tokens == 1 and mode == "attention":
                raise EcgevalError(
                    "gives one vector for each window, so there are no tokens to attend to",
                    source=self._name,
                    cure="Choose its tokens with --option output=NAME, or give --mode linear.",
                )
            self.model = HeadedNetwork(network, width, mode, pooling, examples).to(self._device)
        self._targets = ((examples.truth - self.model.centre) / self.model.scale).astype(np.float32)
        self._optimiser = torch.optim.AdamW(self._parameter_groups(), fused=True)
        self._is_mixed = torch.device(self._device).type == "cuda"
        # GPUs from before 2020 have no bfloat16, and float16 needs its loss scaled.
        needs_scaling = self._is_mixed and not torch.cuda.is_bf16_supported(False)
        self._half = torch.float16 if needs_scaling else torch.bfloat16
        self._scaler = torch.GradScaler(enabled=needs_scaling)
        self.steps_per_epoch = math.ceil(len(examples.train) / schedule.batch_size)

    def fit(self, checkpoint: Path) -> Fit:
        """Train from where `checkpoint` stands, and give the epoch that validated best."""
        curve, best = self._restore(checkpoint) if checkpoint.exists() else ([], {})
        epochs, steps = self._schedule.epochs, self.steps_per_epoch
        with (
            progress("Training", (epochs - len(curve)) * steps) as advance,
            self._errors_explained(),
        ):
            for epoch in range(len(curve) + 1, epochs + 1):
                loss = self.train_epoch(epoch, advance)
                point = {"epoch": epoch, "training_loss": loss, **self._validated()}
                if not all(map(math.isfinite, point.values())):
                    cause = f"diverged in epoch {epoch}: its loss is not a number"
                    cure = "Give a lower --learning-rate, and another --out."
                    raise EcgevalError(cause, source=self._name, cure=cure)
                curve.append(point)
                if max(curve, key=_epoch_rank) is point:
                    best = {k: t.to("cpu", copy=True) for k, t in self.model.state_dict().items()}
                self._save(checkpoint, curve, best)
                log.debug("Finished %s", point)
            self.model.load_state_dict(best)
            outputs = self._validation_outputs() * self.model.scale + self.model.centre
        return Fit(self.model.exported(), outputs, curve, max(curve, key=_epoch_rank)["epoch"])

    def train_epoch(self, epoch: int, advance: Callable[[float], None] = lambda _: None) -> float:
        """One pass over the training records, counted from 1. It gives the mean loss."""
        random = np.random.default_rng(seed_for(self._seed, "order", epoch))
        steps, records = self.steps_per_epoch, self._examples.records
        # Batches of equal size, because a last batch of one would upset batch normalisation.
        batches = np.array_split(random.permutation(self._examples.train), steps)
        total = torch.zeros((), device=self._device)
        self.model.train()
        with self._seeded(epoch):
            for step, rows in enumerate(batches, (epoch - 1) * steps):
                factor = _one_cycle((step + 0.5) / (steps * self._schedule.epochs))
                for group in self._optimiser.param_groups:
                    group["lr"] = group["peak"] * factor
                crops = self._store.crops([records[row] for row in rows], self._crop, random)
                total += self._step(crops, self._on_device(self._targets[rows]))
                advance(1)
        return total.item() / steps

    def _step(self, crops: Sequence[Samples], targets: Tensor) -> Tensor:
        with torch.autocast("cuda", self._half, enabled=self._is_mixed):
            outputs = self._outputs(crops)
        loss = self.model.loss(outputs, targets)
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.unscale_(self._optimiser)
        parameters = [each for group in self._optimiser.param_groups for each in group["params"]]
        foreach = self._device == "cpu" or None  # On a CPU, PyTorch's default is the slower way.
        torch.nn.utils.clip_grad_norm_(parameters, _LARGEST_GRADIENT, foreach=foreach)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        return loss.detach()

    def _outputs(self, windows: Sequence[Samples]) -> Tensor:
        """Windows of different lengths go through the network apart."""
        by_shape = defaultdict(list)
        for row, window in enumerate(windows):
            by_shape[window.shape].append(row)
        parts = [
            self.model(self._on_device(np.array([windows[row] for row in rows])))
            for rows in by_shape.values()
        ]
        order = np.argsort(np.concatenate(list(by_shape.values())))
        return torch.cat(parts)[order.tolist()] if len(parts) > 1 else parts[0]

    def _validated(self) -> dict[str, float]:
        outputs, targets = self._validation_outputs(), self._targets[self._examples.validation]
        loss = self.model.loss(*map(self._on_device, (outputs.astype(np.float32), targets)))
        scores = self._examples.validation_scores(outputs * self.model.scale + self.model.centre)
        return {"validation_loss": loss.item(), **scores}

    @torch.no_grad()
    def _validation_outputs(self) -> Floats:
        """The mean over each record's windows, as the saved model will give it."""
        records = [self._examples.records[row] for row in self._examples.validation]
        sums, counts = np.zeros((len(records), self._targets.shape[1])), np.zeros((len(records), 1))
        pairs = ((at, w) for at, record in enumerate(records) for w in self._store.windows(record))
        self.model.eval()
        while batch := list(itertools.islice(pairs, self._schedule.batch_size)):
            rows = [row for row, _ in batch]
            np.add.at(sums, rows, self._outputs([window for _, window in batch]).cpu().numpy())
            np.add.at(counts, rows, 1)
        return sums / counts

    def _parameter_groups(self) -> list[dict[str, Any]]:
        """Biases and normalisation gains are not decayed."""
        schedule, groups = self._schedule, defaultdict(list)
        for name, parameter in self.model.named_parameters():
            is_encoder = name.startswith("network.")
            peak = schedule.encoder_learning_rate if is_encoder else schedule.learning_rate
            if parameter.requires_grad:
                groups[peak, schedule.weight_decay * (parameter.ndim > 1)].append(parameter)
        return [{"params": own, "peak": p, "weight_decay": d} for (p, d), own in groups.items()]

    def _on_device(self, array: Samples) -> Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=self._device[:4] == "cuda")

    def _stateful(self) -> dict[str, Any]:
        return {"model": self.model, "optimiser": self._optimiser, "scaler": self._scaler}

    def _save(self, file: Path, curve: list[dict[str, Any]], best: dict[str, Tensor]) -> None:
        states = {name: part.state_dict() for name, part in self._stateful().items()}
        with atomic_write(file) as scratch, scratch.open("wb") as out:
            torch.save({**states, "curve": curve, "best": best}, out)

    def _restore(self, file: Path) -> tuple[list[dict[str, Any]], dict[str, Tensor]]:
        try:
            saved = torch.load(file, map_location="cpu", weights_only=True)
            for name, part in self._stateful().items():
                if saved[name]:  # The scaler has no state on a device that does not need it.
                    part.load_state_dict(saved[name])
        except (EOFError, KeyError, OSError, RuntimeError, ValueError, pickle.PickleError) as error:
            cure = "Delete it to train from the first epoch."
            raise EcgevalError("is damaged", source=file, cure=cure) from error
        log.info("Resuming after epoch %d of %d.", len(saved["curve"]), self._schedule.epochs)
        return saved["curve"], saved["best"]

    @contextmanager
    def _seeded(self, name: object) -> Iterator[None]:
        """Seed PyTorch, and leave the caller's generators and settings as they were."""
        device, cudnn = torch.device(self._device), torch.backends.cudnn
        devices, was_deterministic = [device] * (device.type != "cpu"), cudnn.deterministic
        with torch.random.fork_rng(devices, device_type=device.type if devices else "cuda"):
            torch.manual_seed(seed_for(self._seed, name))
            cudnn.deterministic = True
            try:
                yield
            finally:
                cudnn.deterministic = was_deterministic

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            with printing_to_stderr:
                yield
        except torch.OutOfMemoryError as error:
            cause = f"ran out of memory on {self._device}"
            cure = f"Give --batch-size less than {self._schedule.batch_size}."
            raise EcgevalError(cause, source=self._name, cure=cure) from error
        except (AssertionError, RuntimeError, ValueError) as error:
            cause = f"cannot be trained ({describe(error)})"
            cure = "It must take batches of any size, and pass gradients. Or give --mode linear."
            raise EcgevalError(cause, source=self._name, cure=cure) from error


def _one_cycle(elapsed: float) -> float:
    """The share of the peak learning rate: a linear rise, and then a cosine down to zero."""
    if elapsed < _WARM_UP_SHARE:
        return elapsed / _WARM_UP_SHARE
    return (1 + math.cos(math.pi * (elapsed - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2


def _epoch_rank(point: dict[str, Any]) -> tuple[float, float]:
    """The validation scores choose the epoch, and the validation loss breaks a tie."""
    return point.get("macro_auroc", 0) + point.get("r2", 0), -point["validation_loss"]
