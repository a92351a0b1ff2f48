"""`trained/DIR` as a predictor: a linear head on an encoder's vector, in every mode."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ecgeval.datasets.record import Record
from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig
from ecgeval.models.encoders.protocol import EncoderBackend, Vector, ragged
from ecgeval.models.predictors.protocol import PredictorBackend, checked_labels
from ecgeval.models.registry import find_route
from ecgeval.models.trained.card import CARD, ENCODER_CURE, RESTORE, ModelFolder, TrainedOptions
from ecgeval.models.trained.patients import count_known
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import digest


class TrainedPredictor(PredictorBackend):
    """It gives a probability for each label, and a number in its own unit for any other target.

    Attributes:
        thresholds: Those that the validation records chose, by label.
    """

    options_type = TrainedOptions

    def __init__(self, name: str, config: ModelConfig) -> None:
        self.name, self.folder = name, ModelFolder(name)
        card = self.folder.card
        self.labels = checked_labels([target.name for target in card.targets], name, RESTORE)
        self.thresholds = {t.name: t.threshold for t in card.targets if t.threshold is not None}
        self.trained_on = tuple(card.pretrained_on)
        self._head = self.folder.tensors("head.")
        self._is_label = np.array([target.kind == "label" for target in card.targets])
        if len(self.labels) != (rows := len(self._head["bias"])):
            cause = f"names {len(self.labels)} targets, and the weights have {rows}"
            raise EcgevalError(cause, source=self.folder.path / CARD, cure=RESTORE)
        self._encoder: EncoderBackend
        if card.mode == "linear":
            self._encoder = card.encoder.make(name, config)
            if self._encoder.fingerprint() != card.encoder.settings.get("fingerprint"):
                self._encoder.close()
                cause = f"was trained on the vectors of {card.encoder.spec}, which has changed"
                raise EcgevalError(cause, source=name, cure=ENCODER_CURE)
        else:  # Through the table, so that a linear probe needs no PyTorch.
            self._encoder = find_route(name, ["encoder"], config).load()(name, config)
        self.batch_size, self.reads_signal = self._encoder.batch_size, self._encoder.reads_signal

    def trained_patients(self, records: Iterable[Record]) -> int:
        """How many of these records' patients it was trained or validated on."""
        return count_known(self.folder.patients(), records)

    def fingerprint(self) -> str | None:
        own, weights = self._encoder.fingerprint(), self.folder.card.sha256
        return own and digest([self.kind, own, weights, self._is_label.tolist()])

    def runs_on(self, workers: Workers) -> bool:
        return self._encoder.runs_on(workers)

    def close(self) -> None:
        self._encoder.close()

    def compute(self, ecgs: Sequence[Ecg]) -> list[Vector]:
        return [self._applied(vector) for vector in self._encoder.embed(ecgs)]

    def embed_each(self, ecgs: Sequence[Ecg]) -> list[Vector | str]:
        return [self._outcome(vector) for vector in self._encoder.embed_each(ecgs)]

    def look_up(self, record: Record, dataset: str | None) -> Vector | str:
        return self._outcome(self._encoder.look_up(record, dataset))

    def _outcome(self, vector: Vector | str) -> Vector | str:
        try:
            return vector if isinstance(vector, str) else self._checked(self._applied(vector))
        except RecordError as error:
            return error.cause

    def _applied(self, vector: Vector) -> Vector:
        weight, bias = self._head["weight"], self._head["bias"]
        if len(vector) != weight.shape[1]:
            raise RecordError(ragged(self._encoder.name, len(vector), weight.shape[1]))
        return activated(weight.astype(np.float64) @ vector + bias, self._is_label)


def activated(outputs: NDArray[Any], is_label: NDArray[np.bool_]) -> NDArray[np.float32]:
    """The head's outputs, with the labels' log-odds turned into probabilities."""
    return np.where(is_label, expit(outputs), outputs).astype(np.float32)
