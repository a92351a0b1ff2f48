"""Reading a checkpoint without running its code, and fitting it to a network key by key."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import safetensors.torch
import torch
from torch import Tensor

from ecgeval.models.encoders.published.network import Network
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import some_of

#: Where the authors' training scripts put the tensors.
_CONTAINER_KEYS = ("state_dict", "model_state_dict", "model", "encoder")
#: What `DataParallel` and `torch.compile` put before every key.
_WRAPPERS = re.compile(r"^(module\.|_orig_mod\.)+")
#: Objects that are saved beside the tensors: scores, arguments and configurations.
_SKIPPED_OBJECTS = re.compile(r"(numpy|omegaconf|pathlib)\..*|argparse\.Namespace|.*Config")
#: PyTorch cannot list the objects in a file of its old format, so these are offered unasked.
_USUALLY_SKIPPED = ("numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar", "numpy.dtype")
_RESAVE = "If you trust the file, load it yourself and save only its tensors, as safetensors."
_FETCH_AGAIN = "Download it again; it may be cut off, or be a web page or a Git LFS pointer."

NetworkT = TypeVar("NetworkT", bound=Network)


class _Ignored:
    """Takes the place of a pickled object that is not needed, so that none of its code runs."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def load_tensors(
    build: Callable[[], NetworkT], tensors: dict[str, Tensor], path: Path, name: str
) -> NetworkT:
    """A network made of these `tensors`, which were read from `path`."""
    with torch.device("meta"):
        network = build()
        tensors = _encoder_tensors(tensors, network)
        network.adapt(tensors)
    blanks = network.state_dict()
    keys = {key: network.checkpoint_key(key) for key in blanks}
    shapes = {keys[key]: tuple(blank.shape) for key, blank in blanks.items()}
    if faults := _mismatches(shapes, tensors, network.unused):
        raise EcgevalError(
            f"does not fit {name}: {'; '.join(faults)}",
            source=path,
            cure="Check that the file is of this model and size (see `ecgeval models`).",
        )
    network.load_state_dict({key: tensors[keys[key]] for key in blanks}, assign=True)
    return network.eval().requires_grad_(False)


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The state dict in a safetensors or PyTorch file."""
    with path.open("rb") as file:
        head = file.read(9)
    content: Any
    try:
        content = safetensors.torch.load_file(path) if head[8:] == b"{" else _unpickle(path, head)
    except EcgevalError:
        raise
    except Exception as error:
        raise EcgevalError(
            f"is not a whole checkpoint ({type(error).__name__})", source=path, cure=_FETCH_AGAIN
        ) from error
    if isinstance(content, Mapping):
        inner = (content[key] for key in _CONTAINER_KEYS if isinstance(content.get(key), Mapping))
        tensors = {
            _WRAPPERS.sub("", str(key)): value
            for key, value in next(inner, content).items()
            if isinstance(value, Tensor)
        }
        if tensors:
            return tensors
    raise EcgevalError(
        "holds no state dict",
        source=path,
        cure=f"Save the tensors at the top, or under one of: {', '.join(_CONTAINER_KEYS)}.",
    )


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose keys begin with `prefix`, without it."""
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _unpickle(path: Path, head: bytes) -> Any:
    is_zip = zipfile.is_zipfile(path)
    if not (is_zip or head.startswith(pickle.PROTO)):
        raise EcgevalError("is not a whole checkpoint", source=path, cure=_FETCH_AGAIN)
    try:
        found = torch.serialization.get_unsafe_globals_in_checkpoint(path) if is_zip else []
        if code := [name for name in found if not _SKIPPED_OBJECTS.fullmatch(name)]:
            raise EcgevalError(
                f"holds pickled code ({some_of(sorted(code))}), which is never run",
                source=path,
                cure=_RESAVE,
            )
        stand_ins: list[Any] = [(_Ignored, name) for name in {*found, *_USUALLY_SKIPPED}]
        with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
            return torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
    except pickle.UnpicklingError as error:
        raise EcgevalError(
            "cannot be read without running pickled code", source=path, cure=_RESAVE
        ) from error


def _encoder_tensors(tensors: dict[str, Tensor], network: Network) -> dict[str, Tensor]:
    """The encoder's tensors, without the heads and predictors that are saved around it."""
    wanted = [network.checkpoint_key(key) for key in network.state_dict()]
    hits = {prefix: sum(prefix + key in tensors for key in wanted) for prefix in network.prefixes}
    prefix = max(hits, key=hits.__getitem__) if any(hits.values()) else ""
    return under(prefix, tensors)


def _mismatches(
    shapes: Mapping[str, tuple[int, ...]], tensors: Mapping[str, Tensor], unused: str | None
) -> list[str]:
    found = {key: tuple(tensor.shape) for key, tensor in tensors.items()}
    faults = {
        "missing": [key for key in shapes if key not in found],
        "unexpected": [
            key for key in found if key not in shapes and not (unused and re.fullmatch(unused, key))
        ],
        "of another shape": [
            f"{key} {list(found[key])} for {list(shape)}"
            for key, shape in shapes.items()
            if found.get(key, shape) != shape
        ],
        "not floating-point": [
            key for key in shapes if key in found and not tensors[key].is_floating_point()
        ],
    }
    return [f"{fault}: {some_of(keys)}" for fault, keys in faults.items() if keys]
