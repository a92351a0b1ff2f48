"""A finished run, under the name that it has in one report."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ecgeval.evaluation.benchmark import Benchmark, find_benchmark
from ecgeval.evaluation.controls import unparsed_key
from ecgeval.evaluation.metrics import MetricInfo, metric_info
from ecgeval.evaluation.scoring import conditions_of
from ecgeval.report.blocks import Block, Bullets, Folded, Row, ScoreCell, Table
from ecgeval.report.media import Media
from ecgeval.results.corrections import CODE15_DOUBLED
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.run_names import run_names
from ecgeval.results.scores import Scores
from ecgeval.support.files import digest
from ecgeval.support.tables import read_table
from ecgeval.support.text import counted

_FAILURES_SHOWN = 50
# The picture is the usual input, and needs no flag.
_TAKES = {"picture": "", "signal": "given the signal", "both": "given picture and signal"}


@dataclass(frozen=True)
class Run:
    """`media` holds the ECGs of the whole report."""

    name: str
    folder: RunFolder
    scores: Scores
    media: Media

    @property
    def benchmark(self) -> Benchmark:
        return find_benchmark(self.scores.benchmark)

    @cached_property
    def data_name(self) -> str:
        return self.benchmark.data_name(self.folder)

    def metric(self, name: str) -> MetricInfo:
        return metric_info(name, self.benchmark.metrics)

    def score(self, metric: str, **by: str | int) -> ScoreCell | None:
        return self._by_key.get((metric, frozenset(by.items())))

    def select(self, metrics: str, keys: str = "", **by: str | int) -> list[ScoreCell]:
        """The scores of these metrics that have `by` and, beyond it, exactly these other keys."""
        names, wanted = metrics.split(), {*keys.split(), *by}
        return [
            score
            for score in self._by_key.values()
            if score.metric in names
            and score.by.keys() == wanted
            and by.items() <= score.by.items()
        ]

    def items(self) -> pd.DataFrame:
        return read_table(self.folder.path / "items.parquet")

    @cached_property
    def sample(self) -> str | None:
        """Names the ECGs that the run keeps. Runs may keep the same pictures."""
        if self.benchmark.shows_signals:
            return str(self.folder.path)
        pictures = sorted(file.name for file in self.folder.path.glob("pictures/*.webp"))
        return digest(pictures) if pictures else None

    def flags(self, rivals: Sequence["Run"] = ()) -> Iterator[str]:
        """What must be known before this run is ranked, alone or among `rivals`."""
        counts, record = self.scores.counts, self.folder.record
        if seen := record.info.get("seen_in_training"):
            yield f"trained on {', '.join(seen)}"
        kinds = [
            kind
            for kind in counts
            if kind.startswith(("failed", "missing", "unasked")) and counts[kind]
        ]
        if gaps := [f"{counts[kind]:,} {kind.replace('_', ' when ')}" for kind in kinds]:
            yield f"incomplete: {', '.join(gaps)}"
        if (shard := record.settings.get("shard", "1/1")) != "1/1":
            yield f"incomplete: shard {shard}"
        yield from self.unparsed()
        if cut_off := counts.get("cut_off"):
            yield f"{cut_off:,} cut off at the token limit"
        if CODE15_DOUBLED in self.scores.notes:
            yield "CODE-15% was read at twice its voltage"
        yield from self.benchmark.flags(self.folder)
        yield from conditions_of(record.settings).values()
        for name, own in self.conditions.items():
            if own and any(rival.conditions.get(name, own) != own for rival in rivals):
                yield own

    def unparsed(self, control: str | None = None) -> list[str]:
        """A flag for replies that could not be read, which lower a score as wrong ones do."""
        count = self.scores.counts.get(unparsed_key(control) if control else "unparsed")
        return [f"{count:,} unparsed"] if count else []

    @cached_property
    def conditions(self) -> dict[str, str]:
        """In words, what bears on the scores besides the model and the choice of items."""
        settings, info = self.folder.record.settings, self.folder.record.info
        takes, marking = settings.get("model", {}).get("takes"), info.get("marking", info)
        values = {
            "layout": None if takes == "signal" else settings.get("layout"),
            "history": settings.get("history"),
            "opening": settings.get("opening"),
            "prompts": (settings.get("prompts_sha256") or "")[:6],
            "recordings": (info.get("ecgs_sha256") or "")[:6],
            "nuisances": ", ".join(settings.get("nuisances", ())),
        }
        words = {name: f"{name}: {value}" for name, value in values.items() if value}
        if takes:
            words["takes"] = _TAKES[takes]
        if "parser" in marking:
            judge, every = marking["judge"], "all " * marking.get("judge_all", False)
            words["parser"] = f"{marking['parser']} parser"
            words["judge"] = f"{every}judged by {judge['name']}" if judge else "no judge"
        return words

    def provenance(self) -> Block:
        """Its failures, counts and settings. Its notes stand beside its figures."""
        record, failures = self.folder.record, self.scores.failures
        named = [f"{failure.id} failed: {failure.cause}" for failure in failures[:_FAILURES_SHOWN]]
        if rest := len(failures) - len(named):
            named.append(f"scores.json names {counted(rest, 'more failure')}.")
        facts = {
            "created": record.created,
            **self.scores.counts,
            **record.settings,
            **record.versions,
        }
        rows = [Row([key, value]) for key, value in _flat(facts) if not key.startswith("scales.")]
        return Folded(
            f"{record.benchmark}: {self.name}",
            [Bullets(named), Table("Settings", ["name", "value"], rows)],
        )

    @cached_property
    def _by_key(self) -> dict[tuple[str, frozenset[tuple[str, str | int]]], ScoreCell]:
        return {
            (s.metric, frozenset(s.by.items())): ScoreCell(
                self.metric(s.metric),
                s.value,
                s.low,
                s.high,
                s.n,
                s.chance,
                s.metric,
                s.by,
                s.caution,
                self.folder.path,
            )
            for s in self.scores.scores
        }


def open_runs(paths: Sequence[Path], *, with_ecgs: bool = True) -> list[Run]:
    folders = [RunFolder.open(path) for path in {path.resolve(): path for path in paths}.values()]
    media = Media(with_ecgs, Counter(folder.record.benchmark for folder in folders))
    named = zip(run_names(folders), folders, strict=True)
    runs = [Run(name, folder, folder.read_scores(), media) for name, folder in named]
    media.samples.update(filter(None, (run.sample for run in runs)))
    return runs


def by_exam(
    runs: Sequence[Run],
    name_of: Callable[[Run], str],
    items_of: Callable[[Run], Hashable],
) -> dict[str, list[Run]]:
    """The runs that had the same items, under a name that is numbered where it is not enough."""
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(items_of(run), []).append(run)
    names = [name_of(own[0]) for own in groups.values()]
    return {
        f"{name} (exam {names[: at + 1].count(name)})" if names.count(name) > 1 else name: own
        for at, (name, own) in enumerate(zip(names, groups.values(), strict=True))
    }


def _flat(facts: dict[str, object], within: str = "") -> Iterator[tuple[str, str]]:
    for key, value in facts.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{within}{key}.")
        elif value not in (None, []):
            yield f"{within}{key}", str(value)
