"""The ECG-QA dataset's own questions, for the records that are at hand."""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ecgeval.benchmarks.images.prompts import NONE, YES_NO
from ecgeval.datasets.dataset import Dataset
from ecgeval.datasets.origins import ANONYMOUS_KINDS, origin_of
from ecgeval.datasets.record import Record
from ecgeval.datasets.tables.user_table import read_user_table
from ecgeval.support.errors import EcgevalError
from ecgeval.support.json_files import read_json_rows

TEMPLATES = "answers_for_each_template.csv"
_SOURCES = ("ptbxl", "mimic_iv_ecg", *ANONYMOUS_KINDS)


class _Row(BaseModel):
    template_id: int
    question_type: str
    question: str
    answer: list[str]
    ecg_id: list[int | str]
    attribute: list[str | None] | None = None


@dataclass(frozen=True)
class Published:
    record: Record
    question: str
    type: str
    options: tuple[str, ...]
    answer: tuple[str, ...]


def read_questions(path: Path, dataset: Dataset, dropped: Counter[str]) -> list[Published]:
    """From one of ECG-QA's JSON files, or a folder of them. `dropped` counts the rest."""
    templates = _templates(path)
    questions, records = [], dict[int | str, Record | None]()
    for row in _rows(path):
        options, answer = _options(row, templates), tuple(row.answer) or (NONE,)
        if len(row.ecg_id) != 1:
            dropped["the question compares two ECGs"] += 1
            continue
        if (id := row.ecg_id[0]) not in records:
            records[id] = _record_numbered(id, dataset)
        if (record := records[id]) is None:
            dropped["the question's record is not in the data"] += 1
        elif not set(answer) <= set(options):
            dropped[f"the question's options are not in a {TEMPLATES} nearby"] += 1
        else:
            type = row.question_type.removeprefix("single-")
            questions.append(Published(record, row.question, type, options, answer))
    return questions


def _record_numbered(id: int | str, dataset: Dataset) -> Record | None:
    """LUDB and CODE-15% have a record 40 too, and ECG-QA's answers are not about that one."""
    record = dataset.find(id)
    return record if record and origin_of(record.path, record.source) in _SOURCES else None


def _rows(path: Path) -> Iterator[_Row]:
    for file in sorted(path.rglob("[!.]*.json")) if path.is_dir() else [path]:
        for place, row in read_json_rows(file):
            try:
                yield _Row.model_validate(row)
            except ValidationError as error:
                raise EcgevalError(
                    f"{place} is not a question of ECG-QA (see its {error.errors()[0]['loc'][0]})",
                    source=file,
                    cure="Give a file from ECG-QA's template or paraphrased folder.",
                ) from error


def _options(row: _Row, templates: dict[int, tuple[str, ...]]) -> tuple[str, ...]:
    if row.question_type.endswith("choose"):
        # The two that the question names, and not all that its template could have named.
        named = [name for name in row.attribute or () if name]
        if len(named) == 2 and set(row.answer) <= {*named, NONE}:
            return (*named, NONE)
    if options := templates.get(row.template_id):
        is_query = row.question_type.endswith("query")
        return (*options, NONE) if is_query and NONE not in options else options
    return YES_NO if row.question_type.endswith("verify") else ()


def _templates(path: Path) -> dict[int, tuple[str, ...]]:
    """ECG-QA keeps each template's answers up to three folders above its questions."""
    folders = (path, *path.absolute().parents[:3])
    file = next((folder / TEMPLATES for folder in folders if (folder / TEMPLATES).is_file()), None)
    if file is None:
        return {}
    rows = read_user_table(file, roles={"id": "templateid", "classes": "classes"}).entries()
    try:
        return {int(row["id"]): tuple(ast.literal_eval(row["classes"])) for _, row in rows}
    except (KeyError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        raise EcgevalError(
            "is not ECG-QA's table of template_id and classes", source=file, cure="Fetch it again."
        ) from error
