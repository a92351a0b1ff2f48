"""A trained model's files: its card (`model.json`), its weights and its training patients."""

import logging
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ecgeval.datasets.targets import TargetKind
from ecgeval.models.config import ModelConfig, Options
from ecgeval.models.encoders.options import Pooling
from ecgeval.models.encoders.protocol import EncoderBackend
from ecgeval.models.registry import get_model
from ecgeval.models.trained.patients import PatientHashes
from ecgeval.models.user.objects import recorded
from ecgeval.models.user.secrets import HIDDEN
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import digest, write_file
from ecgeval.support.json_files import read_stored

log = logging.getLogger(__name__)

Mode: TypeAlias = Literal["linear", "attention", "full", "scratch"]
Tensors: TypeAlias = Mapping[str, NDArray[Any]]

CARD, WEIGHTS, PATIENTS = "model.json", "weights.safetensors", "patients.safetensors"
RESTORE = "Restore it from a copy, or train again."
ENCODER_CURE = "Restore the encoder, or say where it is now with --option encoder=MODEL."


class TrainedOptions(Options):
    """`encoder` is a name or an object, and takes the place of the one in the card."""

    encoder: Any = None


class EncoderRecipe(BaseModel):
    """How to make the encoder again. Its paths count from `folder`."""

    spec: str
    options: dict[str, Any]
    folder: str | None
    settings: dict[str, Any]

    @classmethod
    def of(cls, encoder: EncoderBackend) -> Self:
        options = recorded(encoder.given_options).get("arguments", {})
        for name in encoder.given_options:
            if HIDDEN in str(options.get(name, HIDDEN)):
                raise EcgevalError(
                    f"the option {name} looks like a key, so {CARD} cannot keep it",
                    source=encoder.name,
                    cure="Read a key from the environment. If it is none, rename the argument.",
                )
        folder = None if encoder.spec.startswith("baseline/") else str(Path.cwd())
        return cls(
            spec=encoder.spec, options=options, folder=folder, settings={**encoder.settings()}
        )

    def make(self, name: str, config: ModelConfig, **changes: Any) -> EncoderBackend:
        """The encoder of the trained model `name`, with `changes` to its options."""
        given = TrainedOptions.parse(config.options, name).encoder
        if isinstance(given, EncoderBackend):
            return given
        is_at_home = given is None and self.folder and Path(self.folder).is_dir()
        own = ModelConfig(device=config.device, options=self.options | changes)
        if given is None and self.spec.startswith(("exec/", "python/", "torch/")):
            log.info("%s runs the code of %s.", name, self.spec)
        try:
            with chdir(self.folder if is_at_home and self.folder else "."):
                model = self.spec if given is None else given
                encoder: EncoderBackend = get_model(model, own, kinds=["encoder"])
        except EcgevalError as error:
            cause = f"cannot make its encoder ({error})"
            raise EcgevalError(cause, source=name, cure=ENCODER_CURE) from error
        return encoder


class Target(BaseModel):
    """One output of the head. A probability above a label's `threshold` is a positive call."""

    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    kind: TargetKind
    threshold: float | None


class ModelCard(BaseModel):
    """The content of `model.json`.

    Attributes:
        pooling: How a window's tokens become one vector. The linear mode leaves it to the encoder.
        targets: In the order of the head's rows, which a JSON object would not be sure to keep.
        pretrained_on: The datasets that the encoder had seen, whose patients are not known.
        trained_on: The datasets whose patients are in the file of patients.
        sha256: Of the other two files, by name.
    """

    format: Literal[1] = 1
    mode: Mode
    encoder: EncoderRecipe
    pooling: Pooling | Literal["attention"] | None
    targets: list[Target]
    pretrained_on: list[str]
    trained_on: list[str]
    sha256: dict[str, str] = {}


class ModelFolder:
    """A finished model. Opening it checks that its files belong together."""

    def __init__(self, name: str) -> None:
        self.path = Path(name.removeprefix("trained/")).expanduser().absolute()
        if not (self.path / CARD).is_file():
            raise EcgevalError(
                f"is not a trained model (it has no {CARD})",
                source=self.path,
                cure="Give a finished training's --out. An absolute one is trained//data/model.",
            )
        self.card = read_stored(self.path / CARD, ModelCard, RESTORE)
        for file in (self.path / WEIGHTS, self.path / PATIENTS):
            if not file.is_file() or weights_digest(file) != self.card.sha256.get(file.name):
                cause = f"is missing, or is not the file that {CARD} describes"
                raise EcgevalError(cause, source=file, cure=RESTORE)

    @staticmethod
    def write(path: Path, card: ModelCard, weights: Tensors, patients: PatientHashes) -> None:
        """The card goes last, so a folder that has one is whole."""
        sha256 = {}
        for name, tensors in ((WEIGHTS, weights), (PATIENTS, {"hashes": patients})):
            content = safetensors.numpy.save(
                {k: np.array(t, order="C") for k, t in tensors.items()}
            )
            write_file(path / name, content)
            sha256[name] = digest(content)
        write_file(
            path / CARD, card.model_copy(update={"sha256": sha256}).model_dump_json(indent=1)
        )

    def tensors(self, prefix: str) -> dict[str, NDArray[Any]]:
        """The weights whose names begin with `prefix`, without it."""
        with safetensors.safe_open(self.path / WEIGHTS, "numpy") as file:
            keys = [key for key in list(file.keys()) if key.startswith(prefix)]
            return {key.removeprefix(prefix): file.get_tensor(key) for key in keys}

    def patients(self) -> PatientHashes:
        return safetensors.numpy.load_file(self.path / PATIENTS)["hashes"]
