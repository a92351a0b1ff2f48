"""Case files: local ones however they were saved, and the published ones by name."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ecgeval.benchmarks.reasoning.cases import Case
from ecgeval.benchmarks.reasoning.releases import SOURCES, download, release_of
from ecgeval.results.corrections import cases_corrections
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath, digest, file_digest
from ecgeval.support.json_files import read_json_rows
from ecgeval.support.text import some_of

log = logging.getLogger(__name__)

_CURE = "Give cases in ECG-Reasoning-Benchmark's schema (see docs/reasoning.md)."


@dataclass(frozen=True)
class CaseFile:
    path: Path
    cases: Sequence[Case]

    @cached_property
    def file_sha256(self) -> str | None:
        return file_digest(self.path) if self.path.is_file() else None

    @cached_property
    def content_sha256(self) -> str:
        return content_digest(self.cases)

    @property
    def release(self) -> str | None:
        """The published release that this is, whole, if it is one."""
        return release_of(self.file_sha256) or release_of(self.content_sha256)


def load_cases(cases: StrPath, *, release: str | None = None) -> CaseFile:
    """A file, a folder of one file for each case, or `ptbxl` / `mimic_iv_ecg` from the Hub.

    With `release`, any other content is refused.
    """
    path = Path(cases)
    # A folder called ptbxl is far likelier to hold the recordings than the cases.
    if isinstance(cases, str) and cases in SOURCES and not path.is_file():
        path = download(cases, release)
    elif not path.exists():
        raise EcgevalError(
            "there is no such case file",
            source=path,
            cure=f"Check the path, or name a published set: {', '.join(SOURCES)}.",
        )
    loaded = CaseFile(
        path, unique([case for file in files_in(path) for case in cases_in(file)], path)
    )
    for note in cases_corrections(path):
        log.warning("%s: %s", path, note)
    if release and release != loaded.release:
        raise EcgevalError(
            f"is not release {release} of the published cases, which the paper used",
            source=path,
            cure=f"Give that release's whole file, or its name: {' or '.join(SOURCES)}.",
        )
    return loaded


def files_in(path: Path) -> list[Path]:
    """The file itself, or the JSON files below a folder."""
    if not path.is_dir():
        return [path]
    files = (file for file in path.rglob("*") if file.suffix.lower() in (".json", ".jsonl"))
    return sorted(
        file
        for file in files
        if not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def cases_in(file: Path) -> Iterator[Case]:
    for place, row in _rows(file):
        if isinstance(metadata := row.get("metadata"), dict) and file.suffix.lower() == ".json":
            # The earliest layout has a file for each case, named by its id.
            metadata.setdefault("id", int(file.stem) if file.stem.isdecimal() else file.stem)
        try:
            yield Case.model_validate(row)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"])) or "the case"
            cause = first["msg"].removeprefix("Value error, ")
            raise EcgevalError(
                f"{place} is not a valid case ({key}: {cause})", source=file, cure=_CURE
            ) from error


def unique(cases: list[Case], source: object) -> list[Case]:
    """The cases, which must be at least one and must differ in their ids."""
    if not cases:
        raise EcgevalError("holds no cases", source=source, cure=_CURE)
    if repeated := [id for id, count in Counter(case.id for case in cases).items() if count > 1]:
        raise EcgevalError(
            f"holds a case more than once: {some_of(repeated)}",
            source=source,
            cure="Keep one of each, so that none is counted twice.",
        )
    return cases


def published_source(cases: Sequence[Case]) -> str | None:
    """The published set that the cases are from. Built ones are told by naming a layout."""
    sources = {None if case.metadata.layout else case.metadata.data_source for case in cases}
    return next((source for source in SOURCES if sources == {source}), None)


def content_digest(cases: Iterable[Case]) -> str:
    """A hash of what is asked and answered, whatever the file's encoding, order or spelling."""
    return digest(
        {
            case.id: [
                case.metadata.ecg_id,
                case.diagnosis,
                [(step.asked.question, step.asked.options, step.answer) for step in case.steps],
            ]
            for case in cases
        }
    )


def _rows(file: Path) -> Iterable[tuple[str, dict[str, Any]]]:
    if file.suffix.lower() != ".parquet":
        return read_json_rows(file)
    from pyarrow import parquet

    try:
        rows = parquet.read_table(file).to_pylist()
    except ValueError as error:
        raise EcgevalError(f"is not Parquet ({error})", source=file, cure=_CURE) from error
    return [(f"row {number}", row) for number, row in enumerate(rows, 1)]
