"""Back ends whose loaded model stays behind when they are sent to a worker."""

import functools
import threading
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import cloudpickle

from ecgeval.ecg.value import Ecg
from ecgeval.models.config import ModelConfig
from ecgeval.models.encoders.protocol import EncoderBackend, Vector
from ecgeval.support.errors import EcgevalError

# A Dask worker may have several threads, which share one copy of a model that may not expect them.
_ONE_AT_A_TIME = threading.Lock()


class ReloadedBackend(EncoderBackend):
    """It is pickled without `_model`. A worker loads it again, if it was given by name."""

    _model: Any

    def __init__(self, given: object, config: ModelConfig) -> None:
        recipe = type(self), given, config, Path.cwd()
        self._arguments = cloudpickle.dumps(recipe) if isinstance(given, str) else None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_model": None}

    def embed_each(self, ecgs: Sequence[Ecg]) -> list[Vector | str]:
        if self._model is not None or not ecgs:
            return super().embed_each(ecgs)
        with _ONE_AT_A_TIME:
            return _workers_copy(self._arguments, self.fingerprint()).embed_each(ecgs)


@functools.lru_cache(maxsize=1)
def _workers_copy(arguments: bytes, fingerprint: str | None) -> EncoderBackend:
    make, name, config, folder = cloudpickle.loads(arguments)
    with chdir(folder if folder.is_dir() else "."):
        copy: EncoderBackend = make(name, config)
    if copy.fingerprint() != fingerprint:
        raise EcgevalError(
            f"has the fingerprint {copy.fingerprint()!r} on a worker, and {fingerprint!r} here",
            source=copy.name,
            cure="Give every worker the same model, or use --jobs 1.",
        )
    return copy
