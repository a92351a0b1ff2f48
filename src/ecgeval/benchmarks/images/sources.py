"""Loading subsets: by name from the Hub, or from Parquet files and the local JSON layout."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import ascii_uppercase
from typing import Any, get_args

from pydantic import ValidationError

from ecgeval.benchmarks.images.entries import BUILT_FORMAT, Entry, entry_from
from ecgeval.benchmarks.images.lexicon import classes_for
from ecgeval.benchmarks.images.pictures import EmbeddedPictures
from ecgeval.benchmarks.images.prompts import NONE, lettered_options, listed_options
from ecgeval.benchmarks.images.strict import gold_labels, gold_options, is_mixed, options_of
from ecgeval.benchmarks.images.subset_file import PICTURE_FOLDER, SubsetFile
from ecgeval.benchmarks.images.subsets import (
    REPOSITORY,
    SUBSETS,
    Kind,
    Subset,
    find_subset,
    subset_named,
    subset_of_file,
    subset_of_id,
)
from ecgeval.ecg.reader import TABLE_SUFFIXES, extension
from ecgeval.results.corrections import pictures_corrections
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath
from ecgeval.support.json_files import read_json_rows
from ecgeval.support.text import some_of

log = logging.getLogger(__name__)

_ALL = "all"


def load_sources(given: StrPath | Sequence[StrPath], subset: str | None = None) -> list[SubsetFile]:
    """Each name, file or folder of files. `subset` says what a file of another name holds."""
    names = [given] if isinstance(given, str | os.PathLike) else given
    if not names:
        raise EcgevalError("no subset is named", cure=f"Give {_ALL}, or: {', '.join(SUBSETS)}.")
    groups = [files for name in names for files in _files_of(name)]
    if subset is not None and len(groups) > 1:
        wanted = find_subset(subset)
        groups = [
            files
            for files in groups
            if files[0].stem == subset or (wanted and subset_of_file(files[0]) == wanted)
        ]
        if not groups:
            raise EcgevalError(f"no file is named for {subset}", cure="Give just its file.")
    sources = [_load(files, subset) for files in groups]
    for source in sources:
        for note in pictures_corrections(source.file, source.subset.source):
            log.warning("%s: %s", source.file, note)
    twice = [name for name, n in Counter(s.subset.name for s in sources).items() if n > 1]
    if twice:
        raise EcgevalError(
            f"the subset {twice[0]} is given twice", cure="Leave one out, or rename a built file."
        )
    return sources


def _files_of(name: StrPath) -> list[list[Path]]:
    """For each subset, its file or the pieces of its Parquet table."""
    path = Path(name)
    if extension(path.name) in TABLE_SUFFIXES and path.suffix.lower() != ".txt":  # It may be JSON.
        cure = "Put it to a model with `ecgeval images run`, and score that run."
        raise EcgevalError("is a table of questions, and not a subset", source=path, cure=cure)
    if path.is_file():
        return [[path]]
    if path.is_dir() and (groups := _files_in(path)):
        return groups
    if str(name) == _ALL:
        return [[_download(subset)] for subset in SUBSETS.values()]
    if not path.suffix and len(path.parts) == 1:
        return [[_download(subset_named(str(name)))]]
    raise EcgevalError(
        "holds no subset" if path.is_dir() else "does not exist",
        source=path,
        cure="Give a subset's name, its JSON or Parquet file, or the folder of such files.",
    )


def _files_in(folder: Path) -> list[list[Path]]:
    groups = [
        [file]
        for file in sorted(folder.glob("[!.]*"))
        if file.suffix.lower() in (".json", ".jsonl", ".parquet")
        and (find_subset(file.stem) or (folder / PICTURE_FOLDER / file.stem).is_dir())
    ]
    found = [find_subset(files[0].stem) for files in groups]
    for place in (folder, *(folder / name for name, it in SUBSETS.items() if it not in found)):
        groups += [pieces] if (pieces := sorted(place.glob("test-*.parquet"))) else []
    return groups


def _download(subset: Subset) -> Path:
    from huggingface_hub import hf_hub_download

    name = f"{subset.name}/test-00000-of-00001.parquet"
    try:
        return Path(hf_hub_download(REPOSITORY, name, repo_type="dataset"))
    except Exception as error:  # The Hub's client raises its HTTP library's errors too.
        reason = str(error).strip().partition("\n")[0]
        raise EcgevalError(
            f"{subset.name} could not be fetched ({reason})",
            source=f"huggingface.co/datasets/{REPOSITORY}",
            cure=f"Download its {subset.name} folder another way, and give that path.",
        ) from error


def _load(files: list[Path], named: str | None) -> SubsetFile:
    is_parquet = files[0].suffix.lower() == ".parquet"
    entries: list[Entry] = []
    first_row, seen = None, Counter[str]()
    for file in files:
        for place, row in _parquet_rows(file) if is_parquet else read_json_rows(file):
            entry = checked_entry(row, place, file)
            first_row = first_row or row
            seen[entry.id] += 1
            if seen[entry.id] > 1:
                entry = entry.model_copy(update={"id": f"{entry.id} (row {len(entries) + 1})"})
            entries.append(entry)
    if first_row is None:
        raise EcgevalError("holds no items", source=files[0], cure="Check that it is whole.")
    subset = subset_for(files[0], first_row, entries[0], named)
    for entry in entries:
        check_entry(entry, subset, files[0])
    if repeated := [id for id, count in seen.items() if count > 1]:
        log.warning("%s repeats the ids %s, which gain their row.", files[0], some_of(repeated))
    return SubsetFile(
        subset, entries, files[0], repeated, EmbeddedPictures(files) if is_parquet else None
    )


def checked_entry(row: dict[str, Any], place: str, file: Path) -> Entry:
    try:
        return entry_from(row)
    except ValueError as error:
        cause = "a field has the wrong type" if isinstance(error, ValidationError) else error
        raise EcgevalError(
            f"{place} is not an item: {cause}",
            source=file,
            cure="Give rows with `id`, `image` and `conversations`, as ECGBench has them.",
        ) from error


def _parquet_rows(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(file) as table:
            # A picture's bytes stay on disk, but its name may stand only beside them.
            leaves = {table.schema.column(i).path for i in range(len(table.schema))}
            columns = [name for name in table.schema_arrow.names if name != "image"]
            rows = table.read(columns + ["image.path"] * ("image.path" in leaves)).to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise EcgevalError(
            f"is not a whole Parquet file ({error})", source=file, cure="Fetch it again."
        ) from error
    for number, row in enumerate(rows, 1):
        yield f"row {number}", row | {"image": (row.get("image") or {}).get("path")}


def subset_for(file: Path, row: dict[str, Any], entry: Entry, named: str | None) -> Subset:
    """What a file holds: by its own word, the user's, its name, its ids, or its first item."""
    if "task" in row and row.get("kind") in get_args(Kind):
        if row.get("format") != BUILT_FORMAT:
            raise EcgevalError(
                f"has format {row.get('format')}, and this ecgeval reads {BUILT_FORMAT}",
                source=file,
                cure="Upgrade ecgeval, or build it again.",
            )
        return Subset(
            name=file.stem,
            title=file.stem,
            kind=row["kind"],
            source=str(row.get("source", "")),
            classes=classes_for(entry.options) if row["kind"] == "labels" else {},
        )
    if named is not None:
        return subset_named(named)
    if subset := find_subset(file.stem) or subset_of_file(file) or subset_of_id(entry.id):
        return subset
    question = entry.questions[0]
    kinds: dict[Kind, object] = {
        "dialogue": len(entry.questions) > 1,
        "letter": lettered_options(question),
        "options": listed_options(question),
    }
    if kind := next((kind for kind, fits in kinds.items() if fits), None):
        return Subset(name=file.stem, title=file.stem, kind=kind)
    raise EcgevalError(
        "does not show which subset it is",
        source=file,
        cure=f"Give --subset, one of: {', '.join(SUBSETS)}.",
    )


def check_options(entry: Entry, subset: Subset, file: Path) -> None:
    """Refuse, before any call is paid for, an item to which no reply could be graded right."""
    if subset.kind not in ("letter", "options") or subset.is_published:
        return
    options = options_of(entry, subset)
    if subset.kind == "letter":
        absent = {entry.answer_text.strip()[:1]} - set(ascii_uppercase[: len(options)])
    else:
        absent = set(gold_options(entry.answers[0], options)) - set(options)
    if absent:
        lack = f"does not offer its answer {min(absent)!r}" if options else "lists no options"
        raise EcgevalError(
            f"item {entry.id} {lack}",
            source=file,
            cure="List them after `Options:`, or on lines that start A., B. and so on. For open "
            "questions, give a table with the columns picture, question and answer.",
        )


def check_entry(entry: Entry, subset: Subset, file: Path) -> None:
    """Refuse gold that cannot be of this subset, which would make every reply wrong."""
    gold = entry.answer_text.strip()
    fits = subset.kind == "dialogue" or len(entry.questions) == 1
    if subset.kind == "letter":
        fits &= gold[:1].isupper() and not gold[1:2].isalnum()
    elif subset.kind == "labels" and subset.is_published and not is_mixed(subset):
        fits &= bool(gold_labels(gold, subset)) or gold.lower() in ("", NONE)
    if not fits:
        raise EcgevalError(
            f"item {entry.id} has the answer {gold!r:.60}, which does not fit {subset.name}",
            source=file,
            cure="Check --subset and the file's name.",
        )
