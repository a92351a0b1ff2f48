"""One item of a subset, read from any of the forms in which rows have been published."""

import re
from pathlib import PurePosixPath
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

#: The version of the extra fields in the rows that `images build` writes.
BUILT_FORMAT = 1
# A public record's name, or any before a page number. In `ecg-001` the hyphen is the name's own.
_RECORD_THEN_MORE = re.compile(r"(?:\d{5}_[lh]r|(?:JS|E)\d{5}|A\d{4})(?=-)|[^-]*\d(?=-\d$)")
_IMAGE_TAG = re.compile(r"\A<image>\r?\n")

Answer: TypeAlias = str | tuple[str, ...]
Form: TypeAlias = Literal["one", "several", "letter", "number", "text"]


class Entry(BaseModel):
    """An item without its picture.

    Attributes:
        questions, answers: One of each, or two in Arena. An ECG-QA answer is a list of options.
        image, signal: Relative file names. Only built items have a signal.
        record_id: The ECG in its source dataset.
        is_patient_known: False for a built item whose `patient_id` is only its record's id.
        options: For a built item, what can be chosen; for a built report, the findings that its
            dataset can express.
        findings: For a built report, those of `options` that are true.
        form: For a user's own question, what its answer is. A number may be off by `tolerance`.
    """

    model_config = ConfigDict(frozen=True)

    id: str
    questions: tuple[str, ...]
    answers: tuple[Answer, ...]
    image: str = ""
    signal: str | None = None
    record_id: str | None = None
    patient_id: str | None = None
    # Left out of dumps, so that it does not change the digest by which a run resumes.
    is_patient_known: bool = Field(default=True, exclude=True)
    options: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    form: Form | None = None
    tolerance: float = 0

    @property
    def patient(self) -> str:
        """What is resampled, and what the swapped control must differ in."""
        return self.patient_id or self.record_id or self.image or self.id

    @property
    def answer_text(self) -> str:
        return as_text(self.answers[0])


class Asked(BaseModel):
    """An item as part of a run.

    Attributes:
        place: Its order in the file, on which the official guesses depend.
        prompt: The question as a prediction file has it.
        is_superseded: Whether a later row of a prediction file has the same id.
    """

    model_config = ConfigDict(frozen=True)

    subset: str
    entry: Entry
    place: int
    prompt: str | None = None
    is_superseded: bool = False

    @property
    def key(self) -> str:
        """Its name in the journals."""
        return f"{self.subset}/{self.entry.id}" + f" (row {self.place + 1})" * self.is_superseded


def as_text(answer: Answer) -> str:
    return answer if isinstance(answer, str) else ", ".join(answer)


def entry_from(row: dict[str, Any]) -> Entry:
    """Raises `ValueError`, in words for the user, if the row is not an item."""
    if not isinstance(row.get("id"), str | int):
        raise ValueError("it has no id")
    turns = row.get("conversations", row.get("conversation"))
    if not (isinstance(turns, list) and turns and all(isinstance(turn, dict) for turn in turns)):
        raise ValueError("it has no list of turns under 'conversations'")
    if all(turn.get("question") is not None for turn in turns):
        pairs = [(turn["question"], turn.get("answer")) for turn in turns]
    elif len(turns) == 2:
        pairs = [(turns[0].get("value"), turns[1].get("value"))]
    else:
        raise ValueError(f"it has {len(turns)} turns, not a question and its answer")
    image = next((row[key] for key in ("image_path", "image") if isinstance(row.get(key), str)), "")
    image = image.replace("\\", "/")
    built = row if "task" in row else {}
    is_own_patient = row.get("patient_id") == row.get("record_id")
    return Entry(
        id=str(row["id"]),
        questions=tuple(_IMAGE_TAG.sub("", joined(question)) for question, _ in pairs),
        answers=tuple(_answer(answer) for _, answer in pairs),
        image=image,
        signal=row.get("signal"),
        record_id=_optional(row.get("record_id")) or _record_in(image),
        patient_id=_optional(row.get("patient_id")),
        # The key is written only where a known patient has the id of a record.
        is_patient_known=built.get("is_patient_known", not built or not is_own_patient),
        options=built.get("options") or (),
        findings=built.get("findings") or (),
    )


def joined(text: object) -> str:
    """Text that may have been stored as a list of fragments."""
    if isinstance(text, list) and all(isinstance(part, str) for part in text):
        return "".join(text)
    if isinstance(text, str):
        return text
    raise ValueError(f"{text!r:.40} stands where text should")


def _answer(value: object) -> Answer:
    text = joined(value)
    return tuple(value) if isinstance(value, list) else text


def _optional(value: object) -> str | None:
    return None if value in (None, "") else str(value)


def _record_in(image: str) -> str | None:
    """`ptb-xl/02355_hr-0.png` shows record `02355_hr`. A collected picture has no record."""
    path = PurePosixPath(image)
    if re.search("mmmu|arena", image, re.IGNORECASE):
        return None
    named = _RECORD_THEN_MORE.match(path.stem)
    return (named[0] if named else path.stem) or None
