"""Other people's prediction files, in each dialect, as a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from ecgeval.benchmarks.images.entries import Asked, Entry, joined
from ecgeval.benchmarks.images.sources import check_entry, checked_entry, load_sources, subset_for
from ecgeval.benchmarks.images.store import ImagesInfo, ImagesRun
from ecgeval.benchmarks.images.subset_file import SubsetFile
from ecgeval.benchmarks.images.subsets import find_subset, subset_of_file, subset_of_id
from ecgeval.evaluation.task import Sample
from ecgeval.evaluation.transcript import Transcript
from ecgeval.models.chat.protocol import Reply
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath, digest
from ecgeval.support.json_files import read_json_rows
from ecgeval.support.text import some_of

_REPLY_KEYS = ("predict_convs", "text", "response", "reply")


@dataclass(frozen=True)
class _Prediction:
    """`id` is `None` in ECG-R1's output, which names only the picture."""

    place: str
    row: dict[str, Any]
    id: str | None
    picture: str | None

    @property
    def prompt(self) -> str | None:
        prompt = self.row.get("prompt")
        try:
            return joined(prompt.get("prompt") if isinstance(prompt, dict) else prompt)
        except ValueError:
            return None

    @property
    def replies(self) -> list[object]:
        """Text, or what the runner wrote in place of it when a call failed."""
        value = next((self.row[key] for key in _REPLY_KEYS if key in self.row), None)
        return [_reply_in(turn) for turn in (value if isinstance(value, list) else [value])]

    @property
    def own_item(self) -> dict[str, Any] | None:
        """The item, where the row carries its gold."""
        row = self.row | {"id": self.id}
        if "golden_convs" in row:
            return row | {"conversations": row["golden_convs"]}
        if "gold" in row:
            return row | {"conversations": [{"value": self.prompt or ""}, {"value": row["gold"]}]}
        return row if "conversations" in row or "conversation" in row else None


def _reply_in(turn: object) -> object:
    if not isinstance(turn, dict):
        return turn
    return next((turn[key] for key in ("response", "answer") if key in turn), turn)


def run_of_predictions(
    paths: Sequence[Path], gold: StrPath | Sequence[StrPath] | None, subset: str | None
) -> ImagesRun:
    """Gold is `gold` if given, else the rows' own, else the Hub's."""
    files = [file for path in paths for file in _files_in(path)]
    sources = load_sources(gold, subset) if gold else []
    by_subset: dict[str, tuple[SubsetFile, list[_Prediction]]] = {}
    for file in files:
        predictions = _read(file)
        source = _source_of(file, predictions, sources, subset)
        if source.subset.name in by_subset:
            raise EcgevalError(
                f"is a second file of predictions for {source.subset.name}",
                source=file,
                cure="Score one model's files at a time. Join the parts of one run into one file.",
            )
        by_subset[source.subset.name] = source, predictions
    info, transcript = ImagesInfo(is_imported=True), Transcript()
    asked = [each for pair in by_subset.values() for each in _matched(*pair, info, transcript)]
    first_row = next(iter(by_subset.values()))[1][0].row
    settings = {
        "model": {"name": str(first_row.get("model_id") or paths[0].resolve().stem)},
        "subsets": {name: {"sha256": source.sha256} for name, (source, _) in by_subset.items()},
        "replies_sha256": digest([p.row for _, rows in by_subset.values() for p in rows]),
    }
    samples = [Sample(a.key, a.entry.patient, a, turns=a.entry.questions) for a in asked]
    return ImagesRun(settings, info, samples, {None: transcript})


def _files_in(path: Path) -> list[Path]:
    files = sorted(path.rglob("[!.]*.jsonl")) if path.is_dir() else [path]
    if not files:
        raise EcgevalError(
            "holds no run and no .jsonl file", source=path, cure="Give a file of predictions."
        )
    return files


def _read(file: Path) -> list[_Prediction]:
    predictions = []
    for place, row in read_json_rows(file):
        id, images = row.get("question_id", row.get("id")), row.get("images")
        image = images[0] if isinstance(images, list) and images else None
        picture = image.get("path") if isinstance(image, dict) else image
        if id is None and not isinstance(picture, str):
            raise EcgevalError(
                f"{place} has no question_id and no id", source=file, cure="Give each row its id."
            )
        predictions.append(_Prediction(place, row, None if id is None else str(id), picture))
    if not any(key in each.row for each in predictions for key in _REPLY_KEYS):
        raise EcgevalError(
            "holds no replies",
            source=file,
            cure="Give JSON lines with `question_id` and `text`, or with `id` and `response`.",
        )
    return predictions


def _source_of(
    file: Path, predictions: list[_Prediction], sources: list[SubsetFile], named: str | None
) -> SubsetFile:
    if len(sources) == 1:
        return sources[0]
    first = predictions[0]
    items = [each.own_item for each in predictions]
    if not sources and first.id and all(items):
        entries = [
            checked_entry(item or {}, each.place, file)
            for item, each in zip(items, predictions, strict=True)
        ]
        subset = subset_for(file, items[0] or {}, entries[0], named)
        for entry in entries:
            check_entry(entry, subset, file)
        return SubsetFile(subset, list({entry.id: entry for entry in entries}.values()), file)
    subset_ = find_subset(named or "") or subset_of_file(file) or subset_of_id(first.id or "")
    if not sources and (named or subset_):
        return load_sources(subset_.name if subset_ else named or "")[0]
    fitting = [s for s in sources if s.subset == subset_] or [
        s for s in sources if first.id in s.rows
    ]
    if len(fitting) != 1:
        raise EcgevalError(
            "does not show which subset it answers",
            source=file,
            cure="Give --subset NAME, and --gold FILE if you have the subset's file.",
        )
    return fitting[0]


def _matched(
    source: SubsetFile, predictions: list[_Prediction], info: ImagesInfo, transcript: Transcript
) -> list[Asked]:
    """Each prediction's item. Replies go into `transcript`, and ids at fault into `info`."""
    name = source.subset.name
    entries = _entries_of(source, predictions)
    if not any(entries):
        ids = some_of([str(each.id or each.picture) for each in predictions], 3)
        raise EcgevalError(
            f"has none of the predicted ids ({ids})",
            source=source.file,
            cure="Check --gold and --subset.",
        )
    last = {entry.id: place for place, entry in enumerate(entries) if entry}
    asked = []
    for place, (prediction, entry) in enumerate(zip(predictions, entries, strict=True)):
        if entry is None:
            info.unknown.append(f"{name}/{prediction.id or prediction.picture}")
            continue
        each = Asked(
            subset=name,
            entry=entry,
            place=place,
            prompt=prediction.prompt,
            is_superseded=place != last[entry.id],
        )
        asked.append(each)
        replies = [*prediction.replies, None]
        for step, reply in enumerate(replies[: len(entry.questions)]):
            if isinstance(reply, str):
                transcript.add(each.key, step, Reply(reply))
            else:
                cause = f"{prediction.place} holds {reply!r:.120} in place of a reply"
                transcript.add_error(each.key, step, cause)
    times = Counter(each.entry.id for each in asked)
    info.subsets.append(source.subset)
    info.items_in_files[name] = len(source.entries)
    info.missing += [f"{name}/{entry.id}" for entry in source.entries if entry.id not in times]
    info.duplicate += [f"{name}/{id}" for id, count in times.items() if count > 1]
    return asked


def _entries_of(source: SubsetFile, predictions: list[_Prediction]) -> list[Entry | None]:
    by_id = {entry.id: entry for entry in source.entries}
    by_picture: dict[str, Entry | None] = {}
    for entry in source.entries:
        name = _base_name(entry.image)
        # A picture that several items share names none of them.
        by_picture[name] = None if name in by_picture else entry
    return [
        by_picture.get(_base_name(each.picture or "")) if each.id is None else by_id.get(each.id)
        for each in predictions
    ]


def _base_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name
