"""A user's own table of questions. Every row is checked before the first call."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase

import pandas as pd

from ecgeval.benchmarks.images.entries import Entry, Form
from ecgeval.benchmarks.images.numbers import Quantity, quantity_of
from ecgeval.benchmarks.images.prompts import ImagePrompts, lettered_options
from ecgeval.benchmarks.images.subset_file import SubsetFile
from ecgeval.benchmarks.images.subsets import Subset
from ecgeval.datasets.file_finder import FileFinder
from ecgeval.datasets.options import DataOptions
from ecgeval.datasets.patients import BY_COLUMN, lookalike_patients
from ecgeval.datasets.pictures import is_picture
from ecgeval.datasets.record import Record
from ecgeval.datasets.tables import thousands
from ecgeval.datasets.tables.roles import ROLES
from ecgeval.datasets.tables.rows import PARQUET, head_of, is_table
from ecgeval.datasets.tables.user_table import UserTable, read_user_table
from ecgeval.datasets.tables.values import TEXT, identifier, patient_of, truth_of, value_of
from ecgeval.ecg.reader import extension
from ecgeval.evaluation.prompts import fill
from ecgeval.evaluation.questions import Question
from ecgeval.evaluation.views import RecordInput
from ecgeval.models.chat.protocol import Takes
from ecgeval.rendering.arrange import arrange
from ecgeval.rendering.geometry import Geometry
from ecgeval.rendering.style import Style
from ecgeval.support.errors import EcgevalError, Failure, attempt, checked_name
from ecgeval.support.progress import track
from ecgeval.support.text import some_of

log = logging.getLogger(__name__)

_ROLES = {
    "picture": "picture image photo (picture|image|photo)(path|file|filename)",
    "path": "path filepath file filename (ecg|signal|record)(path|file|filename)",
    "question": "question prompt",
    "answer": "answer gold (right|correct)answer",
    "options": "options choices",
    "type": "type (question|answer)type",
    "tolerance": "tolerance",
    "id": "id questionid",
    "patient_id": ROLES["patient_id"],
}
# With such a start, the answers 1 and 0 mean yes and no. Otherwise they may be counts.
_CLOSED_QUESTION = re.compile(r"(is|are|was|were|do|does|did|has|have|can|could|should)\b", re.I)
_TYPES: tuple[Form, ...] = ("one", "several", "number", "text")


@dataclass
class QuestionTable(SubsetFile):
    """A row with only a signal is drawn. `lines` gives each question's line in the file."""

    data: DataOptions = field(default_factory=DataOptions)
    lines: dict[str, int] = field(default_factory=dict)

    patient_cure = f"a patient_id column, or {BY_COLUMN}"

    def record(self, entry: Entry) -> Record | None:
        if (file := self._found(entry.signal)) is None:
            return None
        return Record(entry.id, file, rate=self.data.get("rate"), unit=self.data.get("unit"))

    def has_picture(self, entry: Entry) -> bool:
        return bool(self._found(entry.image or entry.signal))

    def picture(self, entry: Entry) -> bytes:
        if not entry.image and (record := self.record(entry)):
            return RecordInput(record).view("picture").picture or b""
        return super().picture(entry)

    def geometry(self, entry: Entry) -> Geometry | None:
        if not entry.image and (record := self.record(entry)):
            return arrange(record.read(), Style())
        return super().geometry(entry)

    def unreadable(self, entries: Sequence[Entry], takes: Takes) -> dict[str, str]:
        distinct = {(entry.image, entry.signal): entry for entry in entries}
        outcomes = {
            files: attempt(entry.id, self._read, entry, takes)
            for files, entry in track(distinct.items(), "Checking the files", len(distinct))
        }
        return {
            entry.id: f"line {self.lines[entry.id]}: {outcome.cause}"
            for entry in entries
            if isinstance(outcome := outcomes[entry.image, entry.signal], Failure)
        }

    def _read(self, entry: Entry, takes: Takes) -> None:
        if takes != "signal" and entry.image:
            self.picture(entry)
        elif takes != "signal":
            self.geometry(entry)  # It raises whatever drawing would, in a fraction of the time.
        if takes != "picture" and (record := self.record(entry)):
            record.read()

    def _picture_file(self, entry: Entry) -> Path | None:
        return self._found(entry.image)

    def _found(self, name: str | None) -> Path | None:
        return file if name and (file := self._finder.find(name)).is_file() else None

    @cached_property
    def _finder(self) -> FileFinder:
        folder = self.data.get("signals")
        return FileFinder(Path(folder or self.file.parent).absolute(), search=bool(folder))


def is_question_table(path: Path) -> bool:
    """A Parquet file may be a subset too. The reader of subsets says why one is damaged."""
    if extension(path.name) != PARQUET:
        return is_table(path)
    return any({"conversations", "conversation"}.isdisjoint(row) for row in head_of(path, len))


def load_table(path: Path, prompts: ImagePrompts, data: DataOptions) -> QuestionTable:
    if data.get("folds"):
        raise EcgevalError("has no folds", source=path, cure="Leave out --fold.")
    table = read_user_table(path, data.get("columns"), _ROLES, shows_percent=True)
    _check_columns(table)
    rows = {
        line: {role: _plain(role, cell) for role, cell in row.items()}
        for line, row in table.entries()
    }
    # What a question asks for must not depend on its row's own answer, which would give that away.
    answers = defaultdict(set)
    for row in rows.values():
        answers[row["question"]].add(row["answer"])
    _settle_thousands(table, rows, answers)
    entries, lines = [], dict[str, int]()
    for number, (line, row) in enumerate(rows.items(), 1):
        with table.blaming(line):
            id = identifier(row.get("id")) or f"row {number}"
            entries.append(_entry(id, row, answers[row["question"]], prompts))
            if lines.setdefault(id, line) != line:
                cure = "Give each question an id of its own, or give --column id= to use none."
                raise EcgevalError(f"the id {id} is used again", cure=cure)
    if exact := [each.id for each in entries if each.form == "number" and not each.tolerance]:
        log.warning(
            "%s: with no tolerance, only the exact number is right (%s).", path, some_of(exact)
        )
    subset = Subset(name=path.stem, title=path.stem, kind="questions")
    questions = QuestionTable(subset, entries, path, data=data, lines=lines)
    for note in lookalike_patients({each.patient_id: 0 for each in entries if each.patient_id}):
        log.warning("%s: %s", path, note)
    for note in questions.patient_notes():
        log.warning("%s", note)
    return questions


def _check_columns(table: UserTable) -> None:
    for roles in (("picture", "path"), ("question",), ("answer",)):
        if not table.roles.keys() & set(roles):
            raise EcgevalError(
                f"has no column {' or '.join(roles)}",
                source=table.path,
                cure=f"Add it, or name it with --column {roles[0]}=HEADING.",
            )
    for note in table.notes:
        log.warning("%s", note)
    if unused := list(map(str, table.others.columns)):
        log.warning("%s: these columns are not used: %s.", table.path, some_of(unused, 20))


def _plain(role: str, cell: str) -> str:
    if role not in ("picture", "path"):
        cell = unicodedata.normalize("NFC", cell).replace("\u00a0", " ")
    # R writes `NA` in an empty cell. As an answer, it may be meant.
    return cell if role == "answer" else value_of(cell) or ""


def _settle_thousands(
    table: UserTable, rows: Mapping[int, dict[str, str]], answers: Mapping[str, Set[str]]
) -> None:
    """Rewrite a number such as `1,200` by the decimal mark of the other answers and tolerances."""
    places = []
    for line, row in rows.items():
        with table.blaming(line):
            if _form(row, answers[row["question"]])[0] == "number":
                places += [(line, row, role) for role in ("answer", "tolerance") if role in row]
    numbers = (n for _, row, role in places for n in re.findall(r"\d[\d.,]*\d", row[role]))
    shown, guesses = thousands.decimal_mark([pd.Series(list(numbers), dtype=TEXT)]), []
    for line, row, role in places:
        decimal = thousands.stored_mark(table.path, row[role]) or shown
        for number in thousands.AMBIGUOUS.findall(row[role]):
            plain = f"{number}0" if number[-4] == (decimal or ".") else number[:-4] + number[-3:]
            row[role] = re.sub(rf"{re.escape(number)}(?!\d)", plain, row[role], count=1)
            guesses += [] if decimal else [f"{number} as {quantity_of(plain)} (line {line})"]
    if guesses:
        log.warning("%s: read %s. %s", table.path, some_of(guesses), thousands.HOW_TO_BE_PLAIN)


def _entry(id: str, row: Mapping[str, str], alike: Set[str], prompts: ImagePrompts) -> Entry:
    picture, signal = (row.get(role, "").replace("\\", "/") for role in ("picture", "path"))
    if not picture and is_picture(Path(signal)):
        picture, signal = signal, ""
    for name, cell in (
        ("picture or path", picture or signal),
        *((r, row[r]) for r in ("question", "answer")),
    ):
        if not cell:
            raise EcgevalError(f"it has no {name}", cure="Fill it in, or delete the row.")
    form, options = _form(row, alike)
    question, gold, tolerance = Question(row["question"], options), row["answer"], 0.0
    answer: str | tuple[str, ...] = gold
    if form == "number":
        quantity, tolerance = _number(gold, row.get("tolerance", ""))
        question = Question(
            f"{question.text} (in {quantity.unit})" if quantity.unit else question.text, ()
        )
        answer = str(quantity)
    elif row.get("tolerance"):
        raise EcgevalError("it has a tolerance, but its answer is no number", cure="Remove one.")
    elif form == "text" and not value_of(gold):
        raise EcgevalError(f"its answer is {gold}", cure="Fill it in, or delete the row.")
    elif form != "text":
        answer = _chosen(gold, options, form)
    template = {"one": prompts.single, "several": prompts.multiple, "letter": prompts.item}
    return Entry(
        id=id,
        questions=(fill(template.get(form) or getattr(prompts, form), question),),
        answers=(answer,),
        image=picture,
        signal=signal or None,
        record_id=signal or picture,
        patient_id=(patient := patient_of(row.get("patient_id"))),
        is_patient_known=patient is not None,
        options=options,
        form=form,
        tolerance=tolerance,
    )


def _form(row: Mapping[str, str], alike: Set[str]) -> tuple[Form, tuple[str, ...]]:
    """The kind of answer, and the options. `alike` are all the answers to the same question."""
    stated = row.get("type") and checked_name("type", row["type"].lower(), _TYPES)
    if options := _split(row.get("options", "")):
        if len(options) < 2 or len({option.casefold() for option in options}) < len(options):
            cure = "Give two or more different ones, with semicolons between them."
            raise EcgevalError(f"its options are {row['options']!r:.80}", cure=cure)
        if stated in ("number", "text"):
            raise EcgevalError(f"its type is {stated}, but it has options", cure="Remove one.")
        return stated or (
            "several" if any(len(_split(each)) > 1 for each in alike) else "one"
        ), options
    if stated in ("number", "text"):
        return stated, ()
    if lettered := lettered_options(row["question"]):
        return "letter", lettered
    if _is_yes_or_no(row, alike):
        return "one", ("Yes", "No")
    if stated:
        raise EcgevalError("it lists no options", cure="Give them, with semicolons between them.")
    is_number = row.get("tolerance") or quantity_of(_split_tolerance(row["answer"])[0])
    return "number" if is_number else "text", ()


def _is_yes_or_no(row: Mapping[str, str], alike: Set[str]) -> bool:
    answer = row["answer"].casefold().rstrip(".")
    if answer in ("yes", "no", "true", "false"):
        return True
    is_closed = answer in ("y", "n") or _CLOSED_QUESTION.match(row["question"])
    return bool(is_closed) and all(truth_of(each.rstrip(".")) is not None for each in alike)


def _chosen(answer: str, options: tuple[str, ...], form: Form) -> tuple[str, ...]:
    """The options that an answer names, in their words or by their letters."""
    known = dict(zip(ascii_uppercase.lower(), options, strict=False))
    known |= {option.casefold(): option for option in options}
    truth = truth_of(answer.rstrip("."))
    if truth is not None and {option.casefold() for option in options} == {"yes", "no"}:
        answer = "yes" if truth else "no"
    chosen = [
        known.get(p.casefold()) or known.get(p.casefold().rstrip(".")) for p in _split(answer)
    ]
    if None in chosen or not chosen or (len(set(chosen)) > 1 and form != "several"):
        what = "among" if None in chosen else "one of"
        raise EcgevalError(
            f"its answer {answer!r:.80} is not {what} its options ({some_of(list(options), 8)})",
            cure="Spell it as the option is, with semicolons between several.",
        )
    return tuple(option for option in options if option in chosen)


def _number(answer: str, tolerance: str) -> tuple[Quantity, float]:
    value, margin = _split_tolerance(answer)
    if margin and tolerance:
        raise EcgevalError("it has two tolerances", cure="Remove one.")
    margin = margin or tolerance or "0"
    quantity, width = quantity_of(value), quantity_of(margin)
    if quantity and width and width.value >= 0:
        if width.unit == "%" != quantity.unit:
            return quantity, abs(quantity.value) * width.value / 100
        quantity = quantity._replace(unit=quantity.unit or width.unit)
        if (allowed := width.in_unit(quantity.unit)) is not None:
            return quantity, allowed
    raise EcgevalError(
        f"{answer!r:.40} with the tolerance {margin!r:.40} is not a number",
        cure="Write it as 160 or 160 ms, and the tolerance as 20 or 10%.",
    )


def _split_tolerance(answer: str) -> tuple[str, str]:
    value, _, margin = answer.replace("+/-", "±").partition("±")
    return value.strip(), margin.strip()


def _split(cell: str) -> tuple[str, ...]:
    return tuple(filter(None, (" ".join(part.split()) for part in cell.split(";"))))
