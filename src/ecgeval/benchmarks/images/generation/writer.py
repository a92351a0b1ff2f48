"""A built task on disk, in ECGBench's local layout, which Hugging Face `datasets` also loads."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from ecgeval.benchmarks.images.entries import BUILT_FORMAT
from ecgeval.benchmarks.images.generation.survey import Candidate, shown_part
from ecgeval.benchmarks.images.generation.tasks import TASKS, Draft
from ecgeval.benchmarks.images.subset_file import PICTURE_FOLDER
from ecgeval.datasets.pictures import is_picture
from ecgeval.ecg.writer import write_wfdb
from ecgeval.parallel import Workers
from ecgeval.rendering.photos import read_picture_file, without_metadata
from ecgeval.rendering.picture import SUFFIXES
from ecgeval.rendering.render import draw
from ecgeval.rendering.style import Style
from ecgeval.results.resumable import FileStore, resumable_map
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import PARTIAL_SUFFIX, digest, write_file

_CARD = "README.md"
_CARD_TITLE = "# ECG picture tasks, built by ecgeval"
_METADATA = "metadata.jsonl"


@dataclass(frozen=True)
class Output:
    """The files of the task `name` in `folder`, which other tasks may share."""

    folder: Path
    name: str
    style: Style

    @property
    def file(self) -> Path:
        return self.folder / f"{self.name}.json"

    @property
    def state(self) -> Path:
        """The settings and finished measurements, by which a build resumes."""
        return self.folder / ".build" / self.name

    @property
    def is_begun(self) -> bool:
        return (self.folder / PICTURE_FOLDER / self.name).exists() or any(
            self.state.glob("*.jsonl")
        )

    @property
    def kind(self) -> str:
        return "jpeg" if "jpeg" in self.style.effects() else "png"

    def picture(self, candidate: Candidate) -> str:
        path, kind = candidate.record.path, self.kind
        if is_picture(path):
            kind = "jpeg" if path.suffix.lower() in (".jpg", ".jpeg") else "png"
        return f"{self._stem(candidate)}{SUFFIXES[kind]}"

    def signal(self, candidate: Candidate) -> str | None:
        """A photo has none."""
        return None if is_picture(candidate.record.path) else f"signals/{self._stem(candidate)}.hea"

    def _stem(self, candidate: Candidate) -> str:
        # A record's name may tell its diagnosis, and an old file must not pass for a new signal.
        return f"{self.name}/{digest([candidate.record.id, candidate.sha256])[:16]}"

    def refuse_to_overwrite(self) -> None:
        card = self.folder / _CARD
        is_foreign = card.exists() and _CARD_TITLE.encode() not in card.read_bytes()
        if is_foreign or (self.file.exists() and not self.state.exists()):
            raise EcgevalError(
                "is in the way, and ecgeval did not build it",
                source=card if is_foreign else self.file,
                cure="Choose another --out.",
            )

    def draw_all(self, drafts: Sequence[Draft], workers: Workers) -> list[Failure]:
        for leftover in self.folder.glob(f"*/{self.name}/.*{PARTIAL_SUFFIX}"):
            leftover.unlink()
        candidates = {draft.candidate.record.id: draft.candidate for draft in drafts}
        outcomes = resumable_map(
            self._write_ecg,
            candidates.values(),
            store=FileStore(self._picture_file),
            workers=workers,
            label="Drawing",
            id_of=attrgetter("record.id"),
            chunk_size=8,
            writes_to=self.folder,
        )
        return [outcome for outcome in outcomes if isinstance(outcome, Failure)]

    def _picture_file(self, candidate: Candidate) -> Path:
        return self.folder / PICTURE_FOLDER / self.picture(candidate)

    def _write_ecg(self, candidate: Candidate) -> None:
        if (signal := self.signal(candidate)) is None:
            photo = read_picture_file(candidate.record.path)
            write_file(self._picture_file(candidate), without_metadata(photo))
            return
        ecg = candidate.record.read()
        picture = draw(ecg, self.style)
        # The picture goes last, as it is what marks the record as done.
        header = write_wfdb(shown_part(ecg, picture.geometry), self.folder / signal)
        # Not beside the picture, where `datasets` would take it for data.
        write_file(header.with_suffix(".json"), json.dumps(picture.sidecar()))
        write_file(self._picture_file(candidate), picture.encoded(self.kind))

    def write(self, task: str, source: str, drafts: Sequence[Draft]) -> None:
        rows = [self._row(task, source, number, draft) for number, draft in enumerate(drafts, 1)]
        records = [draft.candidate.record for draft in drafts]
        # Otherwise a `patient_id` that repeats the record's id means that the patient is unknown.
        if any(record.patient_id == record.id for record in records):
            for row, record in zip(rows, records, strict=True):
                row["is_patient_known"] = record.patient_id is not None
        described = (
            {"file_name": Path(row["image"]).name, "image_path": row["image"]}
            | {key: value for key, value in row.items() if key != "image"}
            for row in rows
        )
        pictures = self.folder / PICTURE_FOLDER
        write_file(
            pictures / self.name / _METADATA, "".join(json.dumps(r) + "\n" for r in described)
        )
        write_file(self.file, "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n")
        names = sorted(file.parent.name for file in pictures.glob(f"*/{_METADATA}"))
        write_file(self.folder / _CARD, _card(names))

    def _row(self, task: str, source: str, number: int, draft: Draft) -> dict[str, Any]:
        record = draft.candidate.record
        # Where the answer is a list, so is the question: Arrow needs one type for both.
        question = draft.question if isinstance(draft.answer, str) else [draft.question]
        row = {
            "id": f"{self.name}-{number}",
            "image": self.picture(draft.candidate),
            "conversations": [
                {"from": "human", "value": question},
                {"from": "gpt", "value": draft.answer},
            ],
            "format": BUILT_FORMAT,
            "task": task,
            "kind": TASKS[task].kind,
            "source": source,
            "record_id": record.id,
            "patient_id": record.patient,
            "signal": self.signal(draft.candidate),
            "labelled_by": draft.labelled_by,
            "options": list(draft.options),
        }
        if task == "report":
            row["findings"] = list(draft.findings)
        return row | ({"question_type": draft.question_type} if draft.question_type else {})


def _card(names: Sequence[str]) -> str:
    configs = "".join(
        f'- config_name: "{name}"\n  data_files:\n  - split: test\n'
        f'    path: "{PICTURE_FOLDER}/{name}/*"\n'
        for name in names
    )
    return (
        f"---\nconfigs:\n{configs}---\n{_CARD_TITLE}\n\n"
        "Run them with `ecgeval images run FOLDER`, or load one with "
        "`datasets.load_dataset(FOLDER, NAME)`.\nThe source dataset's licence applies to them.\n"
    )
