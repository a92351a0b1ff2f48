"""The items of a run, as samples for the chat runner."""

import json
import logging
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ecgeval.benchmarks.images import own_grading, store, strict
from ecgeval.benchmarks.images.answer_names import gold_names
from ecgeval.benchmarks.images.entries import Asked, Entry, as_text
from ecgeval.benchmarks.images.grading import strict_gold
from ecgeval.benchmarks.images.inputs import ItemInput
from ecgeval.benchmarks.images.prompts import NONE, ImagePrompts, takes_several
from ecgeval.benchmarks.images.question_table import is_question_table, load_table
from ecgeval.benchmarks.images.sources import check_options, load_sources
from ecgeval.benchmarks.images.subset_file import PICTURE_FOLDER, SubsetFile
from ecgeval.benchmarks.images.subsets import NORMAL_OR_NOT, Subset
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.options import DataOptions, data_options
from ecgeval.evaluation.picture_order import in_picture_order
from ecgeval.evaluation.prompts import fill
from ecgeval.evaluation.questions import Question
from ecgeval.evaluation.task import ChatConfig, ChatTask, Sample
from ecgeval.evaluation.views import Input
from ecgeval.rendering.photos import compact
from ecgeval.results.run_folder import RunFolder
from ecgeval.support.errors import EcgevalError, RecordError
from ecgeval.support.files import StrPath, digest, seed_for, write_file
from ecgeval.support.progress import track
from ecgeval.support.text import counted, some_of

log = logging.getLogger(__name__)

#: How many pictures a run keeps for its report, shared evenly among its subsets.
PICTURES_KEPT = 72


class ExamOptions(DataOptions, total=False):
    """What decides the questions that a model is asked. `ecgeval.run_images` describes each."""

    subset: str | None
    ecgs: Data | None
    skip_missing: bool
    prompts: StrPath | None


class ImagesTask(ChatTask[Asked]):
    """The items of some subsets and tables. `config.limit` applies to each of them."""

    def __init__(
        self, subsets: StrPath | Sequence[StrPath], config: ChatConfig, options: ExamOptions
    ) -> None:
        self.config, self._missing, self._ecgs = config, list[str](), None
        if (data := options.get("ecgs")) is not None:
            self._ecgs = open_dataset(data, **data_options(options))
        self._prompts = ImagePrompts.load(options.get("prompts"))
        if config.system is None and self._prompts.system:
            self.config = replace(config, system=self._prompts.system)
        self._files = load_files(subsets, self._prompts, options)
        for file in self._files.values():
            for entry in file.entries:
                check_options(entry, file.subset, file.file)
        self._pools = [
            {entry.id: self._sample(file, entry) for entry in self._with_ecg(file, options)}
            for file in self._files.values()
        ]
        chosen = (s for pool in self._pools for s in self._shuffled(pool.values(), config.limit))
        self._samples = sorted(chosen, key=lambda sample: sample.id)

    def samples(self) -> Sequence[Sample[Asked]]:
        return self._samples

    def settings(self) -> dict[str, Any]:
        is_reworded = self._prompts.item != ImagePrompts().item
        return ({"prompts_sha256": digest(self._prompts.item)} if is_reworded else {}) | {
            "subsets": {name: {"sha256": file.sha256} for name, file in self._files.items()},
            "limit": self.config.limit,
            "seed": self.config.seed,
            "selected": len(self._samples),
            "selection_sha256": digest([sample.id for sample in self._samples]),
        }

    def info(self, samples: Sequence[Sample[Asked]]) -> dict[str, Any]:
        return {
            "subsets": [file.subset for file in self._files.values()],
            "items_in_files": {name: len(file.entries) for name, file in self._files.items()},
            "missing": self._missing,
        }

    def pools(self) -> Iterable[Mapping[str, Sample[Asked]]]:
        return self._pools

    def datasets(self) -> Iterable[str]:
        return sorted(file.subset.source for file in self._files.values())

    def patient_notes(self) -> Iterable[str]:
        return [note for file in self._files.values() for note in file.patient_notes()]

    def needs_judge(self) -> str | None:
        ids = [each.target.entry.id for each in self._samples if each.target.entry.form == "text"]
        return (
            f"free text is graded by a judge, and is asked for in {some_of(ids)}" if ids else None
        )

    def is_costly(self) -> bool:
        return False

    def expect(self, inputs: Sequence[Input]) -> None:
        """Unpack only these inputs' pictures from Parquet files."""
        ids = {each.id for each in inputs}
        for name, file in self._files.items():
            if file.embedded:
                file.embedded.wanted = {r for id, r in file.rows.items() if f"{name}/{id}" in ids}

    def save(
        self, folder: RunFolder, samples: Sequence[Sample[Asked]], wrong: Collection[str]
    ) -> None:
        count = max(PICTURES_KEPT // len(self._files) // self.config.shard.count, 1)
        kept = []
        for name, file in self._files.items():
            own = (s for s in samples if s.target.subset == name and s.shown[None].sha256)
            kept += in_picture_order(
                self._shuffled((s for s in own if file.has_picture(s.target.entry)), None),
                lambda s: gold_names(self._files[s.target.subset].subset, s.target.entry),
                lambda s: s.id in wrong,
            )[:count]
        for sample in track(kept, "Keeping pictures for the report", len(kept)):
            copy, asked = folder.path / store.picture_name(sample), sample.target
            file = self._files[asked.subset]
            try:
                if not copy.exists():
                    if geometry := file.geometry(asked.entry):
                        write_file(copy.with_suffix(".json"), json.dumps(geometry.to_json()))
                    write_file(copy, compact(file.picture(asked.entry)))
            except RecordError as error:
                log.warning("The report has no picture of %s: %s", asked.entry.id, error)

    def _shuffled(self, samples: Iterable[Sample[Asked]], limit: int | None) -> list[Sample[Asked]]:
        """The first `limit` in a seeded order, which does not depend on the order of the rows."""
        seed = self.config.seed
        return sorted(samples, key=lambda s: (seed_for(seed, s.target.entry.id), s.id))[:limit]

    def _sample(self, file: SubsetFile, entry: Entry) -> Sample[Asked]:
        asked = Asked(subset=file.subset.name, entry=entry, place=file.rows[entry.id])
        ecg = ItemInput(asked.key, file, entry, self._ecgs)
        template = "{question}" if entry.form else self._prompts.item
        turns = [fill(template, Question(text, ())) for text in entry.questions]
        return Sample(asked.key, entry.patient, asked, ecg, turns, *_answer_key(file.subset, entry))

    def _with_ecg(self, file: SubsetFile, options: ExamOptions) -> list[Entry]:
        if not all(question.strip() for entry in file.entries for question in entry.questions):
            raise EcgevalError(
                "has items with no question, so it can only serve as --gold",
                source=file.file,
                cure="Give the whole subset.",
            )
        takes, skips = self.config.takes, options.get("skip_missing")
        lacks = {e.id: ItemInput(e.id, file, e, self._ecgs).lack(takes) for e in file.entries}
        absent = [id for id, lack in lacks.items() if lack]
        present = [entry for entry in file.entries if not lacks[entry.id]]
        if absent and not (skips and present):
            what = lacks[absent[0]]
            cure = {
                "picture": "Check its paths"
                if file.subset.kind == "questions"
                else f"Put the pictures in the {PICTURE_FOLDER} folder beside it",
                "signal": "The model takes the signal: give its dataset as --ecgs",
            }[str(what)]
            raise EcgevalError(
                f"has no {what} for {counted(len(absent), 'item')} ({some_of(absent)})",
                source=file.file,
                cure=cure + (", or add --skip-missing." if present else "."),
            )
        unreadable = file.unreadable(present, takes)
        usable = [entry for entry in present if entry.id not in unreadable]
        if unreadable and not (skips and usable):
            rows = f"{counted(len(unreadable), 'item')} ({some_of(list(unreadable))})"
            raise EcgevalError(
                f"cannot show the ECG of {rows}. See {next(iter(unreadable.values()))}",
                source=file.file,
                cure="Add --skip-missing to leave such items out." if usable else None,
            )
        self._missing += [f"{file.subset.name}/{id}" for id in (*absent, *unreadable)]
        return usable


def load_files(
    given: StrPath | Sequence[StrPath], prompts: ImagePrompts, options: ExamOptions
) -> dict[str, SubsetFile]:
    """Subsets and tables of questions, by name."""
    names = [given] if isinstance(given, str | os.PathLike) else list(given)
    tables = [name for name in names if is_question_table(Path(name))]
    others = [name for name in names if name not in tables]
    if tables and not others and options.get("subset"):
        raise EcgevalError("is a table of questions", source=tables[0], cure="Leave out --subset.")
    if not tables and (unused := prompts.model_fields_set - {"system", "item"}):
        cause = f"the template {min(unused)!r} words a table of questions, and none is given"
        raise EcgevalError(cause, source=options.get("prompts"), cure="Use `item` and `system`.")
    unused_options = [name for name, value in data_options(options).items() if value]
    if unused_options and not tables and options.get("ecgs") is None:
        log.warning("With no --ecgs and no table, this is not used: %s.", ", ".join(unused_options))
    files = [
        *(load_sources(others, options.get("subset")) if others or not tables else ()),
        *(load_table(Path(name), prompts, data_options(options)) for name in tables),
    ]
    if len(by_name := {file.subset.name: file for file in files}) < len(files):
        raise EcgevalError("two of the files have the same name", cure="Rename one.")
    return by_name


def _answer_key(subset: Subset, entry: Entry) -> tuple[list[str], list[Question | None]]:
    """A right reply to each turn, and the options of each."""
    if entry.form:
        return [own_grading.solution_of(entry)], [own_grading.question_of(entry)]
    if subset.is_judged:
        return list(map(as_text, entry.answers)), [None] * len(entry.answers)
    gold = strict_gold(subset, entry)
    if subset.kind == "labels":
        codes = tuple(strict.classes_asked(entry, subset))
        return ["; ".join(gold) or NONE], [Question("", codes, codes != NORMAL_OR_NOT)]
    options, is_lettered = strict.options_of(entry, subset), subset.kind == "letter"
    question = Question("", options, not is_lettered and takes_several(options), is_lettered)
    return [", ".join(gold)], [question if options else None]
