"""`onnx/FILE`."""

import mmap
import re
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ecgeval.models.config import ModelConfig
from ecgeval.models.networks.backend import NetworkPredictor, UserNetwork, chosen_output
from ecgeval.models.networks.options import NetworkOptions
from ecgeval.models.user.objects import describe
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError

_TYPES = {"tensor(float)": "float32", "tensor(float16)": "float16", "tensor(double)": "float64"}
_CUDA = "CUDAExecutionProvider"
# In ONNX's encoding, the key `location` and the length of the file name that follows it.
_EXTERNAL_DATA = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")


class OnnxEncoder(UserNetwork):
    options_type = NetworkOptions

    def __init__(self, name: str, config: ModelConfig) -> None:
        self.name, path = name, Path(name.removeprefix("onnx/")).expanduser()
        options = NetworkOptions.parse(config.options, name)
        self._model = _session(path, config.device)
        self.device = "cuda" if _CUDA in self._model.get_providers() else "cpu"
        first, *others = inputs = self._model.get_inputs()
        if others or first.type not in _TYPES:
            raise EcgevalError(
                f"takes {', '.join(f'{each.name} ({each.type})' for each in inputs)}, "
                "and only one input of floating-point samples can be given",
                source=name,
                cure="Wrap it as python/MODULE:NAME.",
            )
        self._input, self._type = first.name, _TYPES[first.type]
        names = [output.name for output in self._model.get_outputs()]
        output = names[chosen_output(names, options.output, name)]
        self._options = options.model_copy(update={"output": output})
        wanted = [size if isinstance(size, int) and size > 0 else None for size in first.shape]
        identity = {"weights_sha256": [weights_digest(file) for file in _files(path)]}
        super().__init__(name, config, identity, wanted)

    def _run(self, batch: NDArray[np.float32]) -> Any:
        feed = {self._input: np.ascontiguousarray(self._options.arranged(batch), self._type)}
        (output,) = self._model.run([self._options.output], feed)
        return self._options.as_tokens(np.asarray(output, np.float32))


class OnnxPredictor(NetworkPredictor, OnnxEncoder):
    pass


def _session(path: Path, device: str | None) -> Any:
    if not path.is_file():
        cure = "Check the path. For an absolute one, write onnx//data/model.onnx."
        raise EcgevalError("no such file", source=path, cure=cure)
    settings = onnxruntime.SessionOptions()
    # Records are spread over processes, and one thread gives the same sums on every run.
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.enable_mem_pattern = False  # It keeps a plan for each length of record.
    settings.log_severity_level = 4
    providers: list[Any] = ["CPUExecutionProvider"]
    gpu = re.fullmatch(r"cuda(?::(\d+))?", device or "cuda")
    if gpu and _CUDA in onnxruntime.get_available_providers():
        providers.insert(0, (_CUDA, {"device_id": gpu[1] or "0", "use_tf32": "0"}))
    try:
        session = onnxruntime.InferenceSession(path, settings, providers=providers)
    except Exception as error:
        raise EcgevalError(
            f"cannot be loaded as ONNX ({describe(error)})",
            source=path,
            cure="Export it again, and keep any .data file beside it.",
        ) from error
    if device not in (None, "cpu") and _CUDA not in session.get_providers():
        raise EcgevalError(
            f"ONNX Runtime cannot use the device {device!r}",
            cure="Give --device cpu. For cuda, install onnxruntime-gpu in place of onnxruntime.",
        )
    return session


def _files(path: Path) -> list[Path]:
    """The network's file, and those beside it in which it keeps its weights."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        names = {content[m.end() : m.end() + m[1][0]] for m in _EXTERNAL_DATA.finditer(content)}
    beside = (path.parent / name.decode(errors="replace") for name in sorted(names))
    return [path, *filter(Path.is_file, beside)]
