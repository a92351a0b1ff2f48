"""A user's Python model: finding `MODULE:NAME`, and reading what it declares."""

import importlib
import inspect
import json
import re
import sys
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ecgeval.models.config import Options
from ecgeval.models.user.secrets import KEY_LIKE, without_keys
from ecgeval.models.user.stdout import printing_to_stderr
from ecgeval.support.errors import EcgevalError, unknown_name
from ecgeval.support.files import digest

OptionsT = TypeVar("OptionsT", bound=Options)


def load_object(model: object, method: str, arguments: Mapping[str, Any] | None = None) -> Any:
    """The object that `model` is, names or makes, which must have `method`.

    `model` is the object, a class or function that makes it, or `python/MODULE:NAME` for either.
    A class or function is called with `arguments`.
    """
    source = model if isinstance(model, str) else "the model"
    found = find_object(model)
    if _is_factory(found, method):
        try:
            with printing_to_stderr:
                found = found(**(arguments or {}))
        except (Exception, SystemExit) as error:
            raise EcgevalError(
                f"calling it with {', '.join(arguments or ['no arguments'])} raised "
                f"{describe(error)}",
                source=source,
                cure="Give its arguments as --option KEY=VALUE. Add --debug for the traceback.",
            ) from error
    if not callable(getattr(found, method, None)):
        raise EcgevalError(
            f"a {type(found).__name__} has no {method}() method",
            source=source,
            cure="Add one, or name another object.",
        )
    return found


def parameter_names(factory: object) -> list[str]:
    """The keywords that a class or function takes. `**` stands for any."""
    if not (inspect.isclass(factory) or inspect.isroutine(factory) or isinstance(factory, partial)):
        return []
    try:
        parameters = inspect.signature(factory).parameters.values()
    except ValueError:
        return []
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.POSITIONAL_ONLY))
    return ["**" if each.kind == each.VAR_KEYWORD else each.name for each in named]


def split_options(
    factory: object, given: Mapping[str, Any] | None, own: type[OptionsT], model: str
) -> tuple[OptionsT, dict[str, Any]]:
    """The back end's `own` options, and the others, which must be the factory's arguments."""
    given, names = given or {}, parameter_names(factory)
    arguments = {key: value for key, value in given.items() if key not in own.model_fields}
    for key in arguments:
        if key not in names and "**" not in names:
            raise unknown_name("option", key, [*own.model_fields, *names], model)
    return own.parse({key: given[key] for key in given if key not in arguments}, model), arguments


def recorded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """What a run's settings say of a factory's arguments. Keys are left out."""
    shown = {
        name: value
        for name, value in arguments.items()
        if isinstance(value, bool) or not KEY_LIKE.fullmatch(name)  # `cls_token=true` is no key.
    }
    return {"arguments": json.loads(without_keys(json.dumps(shown, default=str)))} if shown else {}


def find_object(source: object) -> Any:
    """What `PREFIX/MODULE:NAME` names, without calling it. The current folder is importable."""
    if not isinstance(source, str):
        return source
    module_name, _, name = source.partition("/")[2].rpartition(":")
    if not (module_name and name):
        raise EcgevalError(
            "does not name a module and an object",
            source=source,
            cure="Write python/MODULE:NAME, as in python/my_model:MyModel.",
        )
    found = _import(module_name, source)
    for part in name.split("."):
        if not hasattr(found, part):
            raise EcgevalError(
                f"{module_name} has no {name!r}", source=source, cure="Check the spelling."
            )
        found = getattr(found, part)
    return found


def object_name(given: object, model: object, prefix: str = "python") -> str:
    """The name that was `given`, or else one for the class of the `model` made from it."""
    kind = type(model)
    return given if isinstance(given, str) else f"{prefix}/{kind.__module__}:{kind.__qualname__}"


def declared_fingerprint(model: object, arguments: Mapping[str, Any] | None = None) -> str | None:
    """The model's `fingerprint`, be it an attribute or a method, with its factory's arguments."""
    value = _declared(model, "fingerprint")
    if value is None or value == "":
        return None
    return digest([str(value), recorded(arguments)]) if arguments else str(value)


def declared_trained_on(model: object) -> tuple[str, ...]:
    """The model's `trained_on`, be it an attribute or a method."""
    return as_names(_declared(model, "trained_on"))


def declared_labels(model: object) -> tuple[str, ...]:
    """The model's `labels`, be it an attribute or a method."""
    return as_names(_declared(model, "labels"))


def as_names(value: object) -> tuple[str, ...]:
    """None, one name or several, as a tuple."""
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def seen_among(trained_on: Iterable[str], datasets: Iterable[str]) -> list[str]:
    """The `datasets` that `trained_on` names, however spelt: `PTB-XL` is `ptbxl`."""

    def bare(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    seen = {bare(part) for name in trained_on for part in (name, *name.split(","))}
    return [name for name in dict.fromkeys(datasets) if bare(name) in seen]


def describe(error: BaseException) -> str:
    """An exception from a user's code, on one short line and with no key in it."""
    text = without_keys(f"{type(error).__name__}: {error}")
    return " ".join(text.split()).removesuffix(":")[:500]


def _is_factory(found: object, method: str) -> bool:
    return inspect.isclass(found) or (callable(found) and not hasattr(found, method))


def _declared(model: object, name: str) -> object:
    value = getattr(model, name, None)
    return value() if callable(value) else value


def _import(module_name: str, source: str) -> Any:
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    importlib.invalidate_caches()
    # People write the file's path as readily as the module's name.
    dotted = module_name.removeprefix("./").removesuffix(".py").replace("/", ".")
    try:
        with printing_to_stderr:
            return importlib.import_module(dotted)
    except (Exception, SystemExit) as error:
        is_absent = dotted.startswith(".") or (
            isinstance(error, ModuleNotFoundError) and f"{dotted}.".startswith(f"{error.name}.")
        )
        if is_absent:
            raise EcgevalError(
                f"there is no module {module_name!r}",
                source=source,
                cure="Run ecgeval from the folder that holds it, or put that on PYTHONPATH.",
            ) from error
        raise EcgevalError(
            f"importing {module_name} raised {describe(error)}",
            source=source,
            cure="Add --debug for the traceback.",
        ) from error
