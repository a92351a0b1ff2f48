"""What `onnx/` and `torch/` share: a trial of the network before the run, and its settings."""

import logging
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig
from ecgeval.models.encoders.network import NetworkBackend
from ecgeval.models.encoders.worker_copies import ReloadedBackend
from ecgeval.models.networks.options import NetworkOptions
from ecgeval.models.predictors.protocol import PredictorBackend, checked_labels
from ecgeval.models.user.objects import describe
from ecgeval.parallel import Workers
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import digest

log = logging.getLogger(__name__)

#: The input that a network declares. `None` is an axis of any size.
Shape: TypeAlias = Sequence[int | None]

#: Raise it whenever the preprocessing changes, so that cached vectors are not used.
_VERSION = 1
_TRIAL_S = 10
_INPUT_CURE = "Declare its input with --option rate, seconds, leads and channels."


class UserNetwork(NetworkBackend, ReloadedBackend):
    """A subclass loads `_model` and sets `name`, `device` and `_options`, and then calls this."""

    _options: NetworkOptions

    def __init__(
        self, given: object, config: ModelConfig, identity: Mapping[str, Any], wanted: Shape | None
    ) -> None:
        """`identity` tells these weights from others, and `wanted` is the input, if declared."""
        if self._options.labels and self.kind == "encoder":
            cure = "Leave it out, or score the model with `ecgeval predictions run`."
            raise EcgevalError("an encoder takes no labels", source=self.name, cure=cure)
        self.pooling, self._identity, self._wanted = self._options.pooling, identity, wanted
        self._fixed_batch = wanted[0] if wanted else None
        self.batch_size = self._options.batch_size
        if wanted:
            self._complete_options(wanted)
        self._try_out()
        settled = {**(config.options or {}), **self._options.model_dump(exclude_none=True)}
        super().__init__(given, replace(config, options=settled))

    @abstractmethod
    def _run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        """Batch × leads × samples to batch × tokens × width."""

    def settings(self) -> Mapping[str, Any]:
        return {**super().settings(), **self._recipe()}

    def fingerprint(self) -> str:
        return digest([_VERSION, self._recipe()])

    def runs_on(self, workers: Workers) -> bool:
        return self._arguments is not None and super().runs_on(workers)

    def windows(self, ecg: Ecg) -> NDArray[np.float32]:
        return self._options.prepared(ecg)

    def _forward(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        size = self._fixed_batch or len(batch)
        filler = -len(batch) % size
        whole = np.resize(batch, (len(batch) + filler, *batch.shape[1:])) if filler else batch
        try:
            parts = [self._run(whole[at : at + size]) for at in range(0, len(whole), size)]
        except EcgevalError:
            raise
        except Exception as error:
            cause = f"was sent {self._shape(batch)}, and raised {describe(error)}"
            raise RecordError(cause) from error
        if any(len(part) != size for part in parts):
            raise RecordError(f"gave {len(parts[0])} rows for a batch of {size}")
        return np.concatenate(parts)[: len(batch)]

    def _outputs(self, tokens: NDArray[np.float32]) -> Any:
        activation = self._options.activation
        if activation == "softmax":
            return softmax(tokens, axis=-1)
        return expit(tokens) if activation == "sigmoid" else tokens

    def _recipe(self) -> dict[str, Any]:
        options = self._options.model_dump(mode="json", exclude={"batch_size", "weights"})
        return {**self._identity, **options}

    def _shape(self, batch: NDArray[np.float32]) -> str:
        return " × ".join(map(str, ["batch", *self._options.arranged(batch).shape[1:]]))

    def _complete_options(self, wanted: Shape) -> None:
        """Take from the declared input what the user has left out."""
        options = self._options
        if len(wanted) == 2 and len(options.leads) == 1:
            options = options.model_copy(update={"channels": "none"})
        samples = wanted[1 if options.channels == "last" and len(wanted) > 1 else -1]
        if options.seconds is None and samples:
            seconds = samples / options.rate / (len(options.leads) if len(wanted) == 2 else 1)
            options = options.model_copy(update={"seconds": seconds})
            log.info("%s takes %g s at a time, at %g Hz.", self.name, seconds, options.rate)
        self._options = options

    def _try_out(self) -> None:
        """Refuse a network that does not fit its options, and learn what it does not declare."""
        options = self._options
        length = max(round((options.seconds or _TRIAL_S) * options.rate), 1)
        noise = np.random.default_rng(0).normal(0, 0.3, (2, len(options.leads), length))
        batch = (noise * [[[1]], [[3]]]).astype(np.float32)
        sent, wanted = options.arranged(batch).shape[1:], (self._wanted or ())[1:]
        fits = len(sent) == len(wanted) and all(
            size in (None, given) for size, given in zip(wanted, sent, strict=True)
        )
        if self._wanted and not fits:
            shown = " × ".join(["batch", *(str(size or "any") for size in wanted)])
            cause = f"would be sent {self._shape(batch)}, but it wants {shown}"
            raise EcgevalError(cause, source=self.name, cure=_INPUT_CURE)
        try:
            alone, again = self._forward(batch[:1]), self._forward(batch[:1])
        except RecordError as error:
            raise EcgevalError(error.cause, source=self.name, cure=_INPUT_CURE) from error
        if alone.ndim != 3:
            cause = f"gives {alone.ndim - 1} axes for each ECG, not a vector or a sequence of them"
            raise EcgevalError(cause, source=self.name, cure="Choose another --option output.")
        if not _is_same(alone, again):
            cure = "Put it in evaluation mode, with eval(), before you export it."
            raise EcgevalError("gives two outputs for one input", source=self.name, cure=cure)
        # Quantised networks scale by the batch, and some are exported for one ECG without saying.
        if not self._fixed_batch and not _is_same(alone, self._attempt(batch)[:1]):
            self._fixed_batch = 1
        if alone.shape[1] > 1 and options.time_axis is None:
            self._find_time_axis(alone.shape, self._attempt(batch[:1, :, : length // 2]).shape)
        self._width = self._forward(batch[:1]).shape[2]

    def _attempt(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        try:
            return self._forward(batch)
        except RecordError:
            return np.empty((0, 0, 0), np.float32)

    def _find_time_axis(self, whole: tuple[int, ...], half: tuple[int, ...]) -> None:
        changed = [axis for axis in (1, 2) if whole[axis] != half[axis]]
        if len(changed) != 1:
            log.warning(
                "%s gives %d × %d values for each window, which are taken as %d steps in time. "
                "If time is the other axis, add --option time_axis=2.",
                *(self.name, *whole[1:], whole[1]),
            )
        axis = changed[0] if len(changed) == 1 else 1
        self._options = self._options.model_copy(update={"time_axis": axis})


class NetworkPredictor(PredictorBackend, UserNetwork):
    """`labels` names each output in order. One whose name is empty is left out."""

    def _try_out(self) -> None:
        super()._try_out()
        names = self._options.labels or ()
        cure = f"Name its {self._width} outputs in order, with --option labels=A,B,..."
        self.labels = checked_labels([name for name in names if name], self.name, cure)
        if len(names) != self._width:
            cause = f"gives {self._width} values, and {len(names)} labels were named"
            raise EcgevalError(cause, source=self.name, cure=cure)
        if self._options.activation == "softmax" and self._width == 1:
            cause = "has one output, which softmax would always turn into 1"
            raise EcgevalError(cause, source=self.name, cure="Give --option activation=sigmoid.")

    def _outputs(self, tokens: NDArray[np.float32]) -> Any:
        return super()._outputs(tokens)[..., [bool(name) for name in self._options.labels or ()]]


def chosen_output(names: Sequence[str], chosen: int | str | None, model: str) -> int:
    """The place of the output that is `chosen` by name or by place."""
    if chosen is None:
        if len(names) > 1:
            message = "%s has the outputs %s. The first is used; --option output chooses another."
            log.warning(message, model, ", ".join(names))
        return 0
    if chosen in names:
        return names.index(str(chosen))
    if str(chosen) in map(str, range(-len(names), len(names))):
        return int(chosen) % len(names)
    cure = f"Choose from {', '.join(names)}, or give its place, counted from 0."
    raise EcgevalError(f"has no output {chosen!r}", source=model, cure=cure)


def _is_same(first: NDArray[np.float32], second: NDArray[np.float32]) -> bool:
    tolerance = 1e-4 * float(np.abs(np.nan_to_num(first)).max(initial=0))
    return first.shape == second.shape and np.allclose(first, second, 0, tolerance, equal_nan=True)
