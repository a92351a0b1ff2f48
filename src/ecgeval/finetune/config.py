"""The settings of a training, and their defaults."""

import math
from dataclasses import dataclass
from typing import get_args

from ecgeval.models.trained.card import Mode
from ecgeval.support.errors import EcgevalError, checked_name

RESNET = "baseline/resnet"

_EPOCHS = {"attention": 20, "full": 20, "scratch": 40}
# The small network bears a much higher rate than a transformer does.
_RESNET_LEARNING_RATE = 5e-3
_LEARNING_RATES = {"attention": 1e-3, "full": 1e-3, "scratch": 3e-4}
_ENCODER_SHARE = 0.1


@dataclass(frozen=True)
class Schedule:
    """How a network is trained. The learning rates are the peaks of one cycle."""

    epochs: int
    batch_size: int
    learning_rate: float
    encoder_learning_rate: float
    weight_decay: float = 0.05


@dataclass(frozen=True)
class TrainingConfig:
    """What a user gives. `ecgeval.train` explains the fields."""

    mode: Mode
    fraction: float = 1.0
    seed: int = 0
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    encoder_learning_rate: float | None = None

    def __post_init__(self) -> None:
        mode = checked_name("mode", self.mode, get_args(Mode))
        if not 0 < self.fraction <= 1:
            cure = "Give --fraction a share above 0 and up to 1, such as 0.1."
            raise EcgevalError(f"cannot train on a fraction of {self.fraction:g}", cure=cure)
        for name in ("epochs", "batch_size", "learning_rate", "encoder_learning_rate"):
            if (value := getattr(self, name)) is None:
                continue
            flag = f"--{name.replace('_', '-')}"
            if mode == "linear" or (name == "encoder_learning_rate" and mode != "full"):
                raise EcgevalError(f"{flag} does not apply to --mode {mode}", cure="Leave it out.")
            if not 0 < value < math.inf:
                raise EcgevalError(f"{flag} is {value}", cure="Give a number above 0.")

    def schedule(self, architecture: str) -> Schedule:
        usual = _RESNET_LEARNING_RATE if architecture == RESNET else _LEARNING_RATES[self.mode]
        rate = self.learning_rate or usual
        share = {"attention": 0, "full": _ENCODER_SHARE, "scratch": 1}[self.mode]
        epochs, batch_size = self.epochs or _EPOCHS[self.mode], self.batch_size or 32
        return Schedule(epochs, batch_size, rate, self.encoder_learning_rate or rate * share)
