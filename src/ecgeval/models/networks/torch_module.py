"""`torch/FILE`, `torch/MODULE:NAME`, and an `nn.Module` that is handed over."""

import copy
import hashlib
import inspect
import logging
import warnings
import zipfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ecgeval.models.config import ModelConfig
from ecgeval.models.device import run_network, usable_device
from ecgeval.models.encoders.published.checkpoints import read_tensors, under
from ecgeval.models.networks.backend import NetworkPredictor, Shape, UserNetwork, chosen_output
from ecgeval.models.networks.options import NetworkOptions, TorchOptions
from ecgeval.models.user import objects
from ecgeval.models.user.stdout import printing_to_stderr
from ecgeval.models.weights import weights_digest
from ecgeval.support.errors import EcgevalError
from ecgeval.support.text import counted, some_of

log = logging.getLogger(__name__)


class TokenNetwork(torch.nn.Module):
    """A user's `module`, from batch × leads × samples to batch × tokens × width."""

    def __init__(self, module: torch.nn.Module, options: NetworkOptions, name: str) -> None:
        super().__init__()
        self.module, self.options, self.name = module, options, name
        self.place: int | None = None

    def forward(self, windows: torch.Tensor) -> Any:
        outputs = self.module(self.options.arranged(windows).contiguous())
        if not isinstance(outputs, Mapping):
            outputs = outputs if isinstance(outputs, tuple | list) else [outputs]
            names = getattr(outputs, "_fields", range(len(outputs)))
            outputs = dict(zip(names, outputs, strict=True))
        if self.place is None:
            self.place = chosen_output([*map(str, outputs)], self.options.output, self.name)
        return self.options.as_tokens(list(outputs.values())[self.place])


class TorchEncoder(UserNetwork):
    options_type = TorchOptions

    def __init__(self, given: object, config: ModelConfig) -> None:
        self.name = objects.object_name(given, given, "torch")
        path = _file_named(given)
        factory = None if path else objects.find_object(given)
        own, arguments = objects.split_options(factory, config.options, TorchOptions, self.name)
        self._options, self.device = own, usable_device(config.device)
        wanted, identity = None, objects.recorded(arguments)
        if path:
            module, wanted = _read_program(path, self.device)
            identity["program_sha256"] = weights_digest(path)
        else:
            module = _own_copy(given, arguments)
            identity["code_sha256"] = _code_digest(module)
            self.trained_on = objects.declared_trained_on(module)
        if own.weights:
            _load_weights(module, own.weights.expanduser())
        elif inspect.isclass(factory) and not arguments:
            log.warning("%s is given no --option weights, so they may be random.", self.name)
        identity["weights_sha256"] = _state_digest(module)
        self._model = TokenNetwork(module.to(self.device, torch.float32), own, self.name)
        super().__init__(given, config, identity, wanted)

    @classmethod
    def option_names(cls, model: object) -> Collection[str]:
        factory = None if _file_named(model) else objects.find_object(model)
        return [*TorchOptions.model_fields, *objects.parameter_names(factory)]

    def network(self) -> Any:
        self._model.options = self._options
        return self._model

    def _run(self, batch: NDArray[np.float32]) -> NDArray[np.float32]:
        with printing_to_stderr:
            return run_network(self.network(), batch, self.device, self.name)


class TorchPredictor(NetworkPredictor, TorchEncoder):
    pass


def _file_named(given: object) -> Path | None:
    if not isinstance(given, str):
        return None
    path = Path(given.removeprefix("torch/")).expanduser()
    return path if path.is_file() or ":" not in path.name else None


def _read_program(path: Path, device: str) -> tuple[torch.nn.Module, Shape | None]:
    """An exported program with its declared input, or a TorchScript module."""
    if not path.is_file():
        cure = "Check the path, or write torch/MODULE:NAME. An absolute one is torch//data/m.pt2."
        raise EcgevalError("no such file", source=path, cure=cure)
    members: set[str] = set()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        members = {PurePath(name).name for name in archive.namelist()}
    if not members & {"constants.pkl", "archive_format", "serialized_exported_program.json"}:
        raise EcgevalError(
            "is neither an exported program nor TorchScript, and weights alone are no network",
            source=path,
            cure=f"Name the network's class: torch/MODULE:NAME --option weights={path}",
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            if "constants.pkl" in members:
                return torch.jit.load(path, map_location="cpu").eval(), None  # type: ignore[no-untyped-call]
            from torch.export.passes import move_to_device_pass

            with path.open("rb") as file:
                program = move_to_device_pass(torch.export.load(file), device)
            nodes = {node.name: node for node in program.graph.nodes}
            shape = nodes[program.graph_signature.user_inputs[0]].meta["val"].shape
            return program.module(), [size if isinstance(size, int) else None for size in shape]
    except Exception as error:
        raise EcgevalError(
            f"cannot be loaded ({objects.describe(error)})",
            source=path,
            cure=f"Export it again with this version of PyTorch, {torch.__version__}.",
        ) from error


def _own_copy(given: object, arguments: Mapping[str, Any]) -> torch.nn.Module:
    """A copy, so that the user's own keeps its mode, device and weights."""
    # Seeded, so that every worker makes the same network even if some weights stay random.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        module = objects.load_object(given, "forward", arguments)
    if not isinstance(module, torch.nn.Module):
        raise EcgevalError("is not an nn.Module", source=given, cure="Name one, or its factory.")
    # The older weight_norm keeps a computed tensor, which deepcopy refuses.
    computed = (each for part in module.modules() for each in vars(part).values())
    known = {id(t): t.detach() for t in computed if isinstance(t, torch.Tensor) and t.grad_fn}
    with suppress(NotImplementedError):  # An exported program has no modes.
        (module := copy.deepcopy(module, known)).eval()
    return module


def _load_weights(module: torch.nn.Module, path: Path) -> None:
    if not path.is_file():
        raise EcgevalError("no such weights file", source=path, cure="Check the path.")
    tensors, blanks = read_tensors(path), module.state_dict()
    # A training script may have saved the network as one part of a larger one.
    first = next(iter(blanks), "")
    prefixes = [key.removesuffix(first) for key in tensors if f".{key}".endswith(f".{first}")]
    whole = [prefix for prefix in prefixes if all(prefix + key in tensors for key in blanks)]
    if len(whole) > 1 and "" not in whole:
        cause = f"holds the network several times, under {some_of(whole)}"
        raise EcgevalError(cause, source=path, cure="Save the one that you mean alone.")
    prefix = min(whole or prefixes, key=len, default="")
    cure = "Check the network's class, and the options of its factory."
    try:
        missing, unused = module.load_state_dict(under(prefix, tensors), strict=False)
    except RuntimeError as error:
        cause = f"does not fit: {' '.join(str(error).split()):.400}"
        raise EcgevalError(cause, source=path, cure=cure) from error
    if missing:
        raise EcgevalError(f"does not fit: it lacks {some_of(missing)}", source=path, cure=cure)
    if unused:
        count = counted(len(unused), "tensor")
        log.warning("%s has %s that the network does not use (%s)", path, count, some_of(unused))


def _state_digest(module: torch.nn.Module) -> str:
    hashed = hashlib.sha256()
    for key, value in module.state_dict().items():
        if isinstance(value, torch.Tensor):
            hashed.update(f"{key} {tuple(value.shape)}".encode())
            hashed.update(value.cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return hashed.hexdigest()


def _code_digest(module: torch.nn.Module) -> str:
    """Of the layers and of the user's own classes, which the weights alone do not tell apart."""
    texts = {f"{name} {type(part).__qualname__}" for name, part in module.named_modules()}
    texts |= {f"{name} {part.extra_repr()}" for name, part in module.named_modules()}
    for kind in {type(part) for part in module.modules()}:
        if not kind.__module__.startswith("torch."):
            with suppress(OSError, TypeError):  # A class that was typed in has no source.
                texts.add(inspect.getsource(kind))
    return hashlib.sha256("\n".join(sorted(texts)).encode()).hexdigest()
