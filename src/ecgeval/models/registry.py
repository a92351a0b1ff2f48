"""From a model's name, or a user's object, to its back end."""

import logging
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from inspect import getattr_static
from typing import Any

from ecgeval.models.backend import Backend, Kind
from ecgeval.models.config import ModelConfig
from ecgeval.models.routes import ROUTES, Route
from ecgeval.models.user.objects import as_names, find_object
from ecgeval.support.errors import EcgevalError, checked_name, unknown_name

log = logging.getLogger(__name__)

_METHODS: dict[Kind, str] = {"chat": "reply", "encoder": "embed", "predictor": "predict"}
_NOUNS: dict[Kind, str] = {"chat": "chat model", "encoder": "encoder", "predictor": "predictor"}
_SHORT_NAME = re.compile(r"(\w[^/:=]*)=(.+)", re.DOTALL)


def get_model(
    model: object, config: ModelConfig, *, kinds: Sequence[Kind], kind: str | None = None
) -> Any:
    """The back end of a model of one of `kinds`. A back end that is given is returned as it is.

    `kind` is the user's choice. Without it, a model that could be of several kinds is taken for
    the first of them, with a warning.
    """
    if kind is not None:
        kinds = [checked_name("kind", kind, kinds)]
    return get_models([model], config, kinds=kinds)[0]


def get_models(
    models: Sequence[object], config: ModelConfig, *, kinds: Sequence[Kind]
) -> list[Any]:
    """The back ends of several models that share one set of settings.

    Each option goes to the models that take it, and `NAME.KEY` to that model alone. `trained_on`
    goes to the user's own models, or to all if there is none.
    """
    short_names = [split_name(model)[0] for model in models]
    models = [split_name(model)[1] for model in models]
    routes = {
        at: find_route(model, kinds, config)
        for at, model in enumerate(models)
        if not _is_backend(model, kinds)
    }
    _refuse_unused(config, list(routes.values()))
    shares = _options_by_model(config.options or {}, models, short_names, routes)
    own = [at for at, route in routes.items() if route.info is None] or range(len(models))
    backends = []
    with ExitStack() as made:
        for at, model in enumerate(models):
            backend: Any = model
            seen = as_names(config.trained_on or None) if at in own else ()
            if route := routes.get(at):
                backend = route.load()(model, replace(config, options=shares[at]))
                made.enter_context(backend).given_options = shares[at]
                seen = (*route.info.trained_on, *seen) if route.info else seen
            backend = backend.also_trained_on(seen) if seen else backend
            backends.append(backend.renamed(short_names[at]) if short_names[at] else backend)
        made.pop_all()
    return backends


def split_name(model: object) -> tuple[str, object]:
    """The short name in `NAME=SPEC`, which is empty if there is none, and the model."""
    match = _SHORT_NAME.fullmatch(model) if isinstance(model, str) else None
    return (match[1].strip(), match[2].strip()) if match else ("", model)


def find_route(model: object, kinds: Sequence[Kind], config: ModelConfig) -> Route:
    """The row of the table for a name or for a user's object. No weights are loaded."""
    name = model if isinstance(model, str) else f"{_prefix_of(model, kinds)}/OBJECT"
    offered = [route for kind in kinds for route in ROUTES if route.kind == kind]
    routes = [route for route in offered if route.matches(name)]
    routes = [route for route in routes if route.info] or routes  # A whole name beats a prefix.
    if name.lower().partition(":")[0] == "ecg-jepa":
        forms = ", ".join(route.form for route in ROUTES if "jepa" in route.form)
        raise EcgevalError("two unrelated models are called ECG-JEPA", cure=f"Choose from: {forms}")
    if not routes:
        noun = _NOUNS[kinds[0]] if len(kinds) == 1 else "model"
        raise unknown_name(noun, name, dict.fromkeys(route.form for route in offered))
    if len(routes) > 1 and name.startswith("python/"):
        found = find_object(model)
        routes = [route for route in routes if hasattr(found, _METHODS[route.kind])] or routes
    if len(routes) > 1 and name.startswith(("onnx/", "torch/")):
        has_labels = any(key.rpartition(".")[2] == "labels" for key in config.options or ())
        routes = [route for route in routes if (route.kind == "predictor") == has_labels]
    if len(routes) > 1 and not routes[0].info:
        others = " or ".join(f"--kind {route.kind}" for route in routes[1:])
        log.warning("Taking it as --kind %s. If that is wrong, add %s.", routes[0].kind, others)
    return routes[0]


def _is_backend(model: object, kinds: Sequence[Kind]) -> bool:
    if not isinstance(model, Backend):
        return False
    return model.kind in kinds or (model.kind == "predictor" and "encoder" in kinds)


def _prefix_of(model: object, kinds: Sequence[Kind]) -> str:
    """An `nn.Module` is a bare network unless it has a model's method. A layer is not one."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(model, torch.nn.Module) or set(kinds) == {"chat"}:
        return "python"
    has_method = any(getattr_static(model, _METHODS[kind], None) for kind in kinds)
    return "python" if has_method else "torch"


def _refuse_unused(config: ModelConfig, routes: Sequence[Route]) -> None:
    usable = {setting for route in routes for setting in ("options", *route.settings)}
    if config.device == "cpu" and any(route.kind != "chat" for route in routes):
        usable.add("device")
    for setting in ("base_url", "concurrency", "device", "options"):
        if getattr(config, setting) and setting not in usable:
            what = " or ".join(route.form for route in routes) or "a model that is already made"
            cure = "Leave it out." if routes else "Give it to the call that made the model."
            if routes and setting != "device" and routes[0].kind != "chat":
                cure = f"It is for chat models. {cure}"
            raise EcgevalError(f"{config.flag(setting)} does not apply to {what}", cure=cure)


def _options_by_model(
    options: Mapping[str, Any],
    models: Sequence[object],
    short_names: Sequence[str],
    routes: Mapping[int, Route],
) -> dict[int, dict[str, Any]]:
    """Each model's options. One that nobody takes goes to all, so that it is refused."""
    if all(route.kind == "chat" for route in routes.values()):  # A server takes any key.
        return {at: dict(options) for at in routes}
    shares: dict[int, dict[str, Any]] = {at: {} for at in routes}
    names = {at: name for at, name in enumerate(models) if isinstance(name, str)}
    # Those for one model come last, so that they win.
    for full_key, value in sorted(options.items(), key=lambda item: "." in item[0]):
        scope, _, key = full_key.rpartition(".")
        named = [
            at for at, name in names.items() if scope in (name, name.split(":")[0], short_names[at])
        ]
        if not (meant := named if scope else list(routes)):
            raise EcgevalError(
                f"the option {full_key} is for a model that is not in this run",
                cure="Write --option NAME.KEY=VALUE, with NAME as in --model.",
            )
        takers = [at for at in meant if key in routes[at].load().option_names(models[at])]
        for at in takers or meant:
            shares[at][key] = value
    return shares
