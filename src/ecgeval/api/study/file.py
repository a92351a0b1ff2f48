"""The shape of a study file, and errors that name the key at fault."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, ValidationError

from ecgeval.models.backend import Kind
from ecgeval.support.errors import EcgevalError, unknown_name
from ecgeval.support.text import read_text


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class DataEntry(_Table):
    """The arguments of `ecgeval.open_dataset`. Plain text stands for `path`."""

    path: str | list[str]
    rate: float | None = None
    unit: str | None = None
    folds: list[int] | None = None
    columns: dict[str, str] | None = None
    signals: str | None = None


class ModelEntry(_Table):
    """A model's name and its settings. Plain text stands for `model`."""

    model: str
    kind: Kind | None = None
    base_url: str | None = None
    concurrency: int | None = None
    device: str | None = None
    options: dict[str, Any] | None = None
    trained_on: list[str] | None = None


class BenchmarkEntry(BaseModel):
    """Its further keys are the keyword arguments of the benchmark's function."""

    model_config = ConfigDict(extra="allow", strict=True)

    name: str
    #: Names its folder, where a study has one benchmark twice.
    id: str | None = None
    models: list[str] | None = None


def _or_plain(key: str) -> BeforeValidator:
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {key: given})


class StudyFile(_Table):
    out: str = "runs"
    seeds: list[NonNegativeInt] = Field(default=[0], min_length=1)
    data: dict[str, Annotated[DataEntry, _or_plain("path")]] = {}
    models: dict[str, Annotated[ModelEntry, _or_plain("model")]] = Field(min_length=1)
    benchmarks: list[BenchmarkEntry] = Field(min_length=1)

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        try:
            return cls.model_validate(tomllib.loads(text))
        except ValidationError as error:
            # A misspelt key also makes the right one missing, and is the better thing to name.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        except (ValueError, RecursionError) as error:
            cause = f"is not valid TOML ({error})"
            if place := re.search(r"at line (\d+)", str(error)):
                # In ASCII, so that a no-break space or a curly quote shows.
                cause += ": " + ascii(text.split("\n")[int(place[1]) - 1])[:100]
            cure = (
                "Use plain spaces, put text in straight quotes, and write a Windows path with / or "
                "in single quotes."
            )
            raise EcgevalError(cause, source=path, cure=cure) from error
        with blaming(path, key_of(first["loc"])):
            if first["type"] == "extra_forbidden":
                tables: dict[object, type[_Table]] = {"data": DataEntry, "models": ModelEntry}
                table = tables.get(first["loc"][0], cls)
                raise unknown_name("key", first["loc"][-1], table.model_fields)
            if first["type"] == "missing":
                raise EcgevalError("is missing", cure="Add it, as docs/studies.md shows.")
            raise EcgevalError(f"cannot be {first['input']!r:.60}", cure=f"{first['msg']}.")


def key_of(place: tuple[str | int, ...]) -> str:
    """`benchmarks[2].labels`, counting from 1."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place)
    return "".join(parts).removeprefix(".")


@contextmanager
def blaming(path: Path, key: str) -> Iterator[None]:
    """Name the study file and this key in any refusal."""
    try:
        yield
    except EcgevalError as error:
        cause = ": ".join(filter(None, (key, error.source, error.cause)))
        raise EcgevalError(cause, source=path, cure=error.cure) from error
