"""What an images run keeps in its folder. docs/images.md describes the files."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from ecgeval.benchmarks.images.entries import Asked, as_text
from ecgeval.benchmarks.images.grading import FINDINGS, GradedItem
from ecgeval.benchmarks.images.subsets import Subset
from ecgeval.evaluation.chat_run import PICTURES, ChatInfo, ChatRun
from ecgeval.evaluation.controls import Control
from ecgeval.evaluation.task import Sample
from ecgeval.evaluation.views import Shown

_SHOWN_KEYS: dict[Control | None, str] = {None: "shown", "swapped": "swapped"}


class ImagesInfo(ChatInfo):
    """The `info` of `run.json`.

    `missing`, `unknown` and `duplicate` name the items that have no picture or prediction, the
    predictions that match no item, and the ids that were predicted more than once.
    """

    subsets: list[Subset] = []
    items_in_files: dict[str, int] = {}
    missing: list[str] = []
    unknown: list[str] = []
    duplicate: list[str] = []
    is_imported: bool = False


ImagesRun: TypeAlias = ChatRun[Asked, ImagesInfo]


def to_row(sample: Sample[Asked]) -> dict[str, Any]:
    shown = {_SHOWN_KEYS[control]: it.sha256 for control, it in sample.shown.items() if it.sha256}
    return sample.target.model_dump(exclude_defaults=True) | shown


def from_row(row: dict[str, Any]) -> Sample[Asked]:
    asked = Asked.model_validate(row)
    shown = {c: Shown(asked.key, row[key]) for c, key in _SHOWN_KEYS.items() if row.get(key)}
    return Sample(asked.key, asked.entry.patient, asked, None, asked.entry.questions, shown=shown)


def picture_name(sample: Sample[Asked]) -> str:
    """Where in the folder the report's copy of a picture lies, if the run has kept one."""
    shown = sample.shown.get(None)
    return f"{PICTURES}/{str(shown and shown.sha256)[:16]}.webp"


def item_rows(run: ImagesRun, graded: Sequence[GradedItem]) -> Iterator[dict[str, Any]]:
    """A row for each answered item."""
    pictures = {sample.id: picture_name(sample) for sample in run.samples}
    for each in graded:
        entry, grade = each.asked.entry, each.grade(run.info.parser)
        picture = pictures[each.asked.key]
        yield {
            "subset": each.asked.subset,
            "id": entry.id,
            "record_id": entry.record_id,
            "patient": entry.patient,
            "questions": entry.questions,
            "answers": [as_text(answer) for answer in entry.answers],
            "replies": each.replies,
            # The right codes, letter or options. For a report, the reference's findings.
            "gold": grade and grade.gold,
            "choice": grade and grade.choice,
            "rule": grade and grade.rule,
            "right": grade.is_right if grade and grade.rule != FINDINGS else None,
            "strict_choice": (strict := each.grades.get("strict")) and strict.choice,
            "official_choice": (official := each.grades.get("official")) and official.choice,
            "readers_differ": each.parsers_differ,
            "judge_score": each.judge_score,
            "verdict": each.verdict and json.dumps(each.verdict),
            "picture": picture if (run.folders[0].path / picture).exists() else None,
        }
