"""The cards that open a report: each model's main scores, between floor and ceiling."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ecgeval.evaluation.controls import UNDER
from ecgeval.evaluation.summary import Finding, Headline
from ecgeval.report.blocks import Bound, Card, CardLine, Cards, Row, ScoreCell, Table
from ecgeval.report.controls import controls_of
from ecgeval.report.runs import Run
from ecgeval.report.tables import bare
from ecgeval.results.run_names import model_name
from ecgeval.support.files import digest

# How `baseline/rules` is known, under whatever name it was given.
_RULES_FINGERPRINT = re.compile(r"rules \d+, analyser ")
# Settings that change how a model is asked, and not the ECGs that it is shown.
_PROMPT_SETTINGS = re.compile(r"model|system|shots|structured|prompts_sha256")
# Settings that may follow from the seed. What identifies the model or the exam does not.
_SEEDED_SETTINGS = re.compile(r".*seed|selected|digest|(?!cases|prompts|weights|code).+_sha256")


@dataclass(frozen=True)
class _Entry:
    run: Run
    headline: Headline | None

    @property
    def model(self) -> str:
        return (self.headline and self.headline.model) or model_name(self.run.folder)

    @property
    def seed(self) -> object:
        return self.run.folder.record.settings.get("seed")

    def score(self, run: Run | None = None, **more: str) -> ScoreCell | None:
        """The main score, or the same one of another run or under a control."""
        main = self.headline and self.headline.score
        return (run or self.run).score(main.metric, **main.by, **more) if main else None


def cards(runs: Sequence[Run]) -> Cards:
    """A card for each model. Its runs that differ only in their seeds share a line."""
    models: dict[str, list[list[_Entry]]] = {}
    for run in runs:
        headlines: list[Headline | None] = [*run.benchmark.summary(run.scores)]
        for headline in headlines or [None]:
            entry = _Entry(run, headline)
            lines = models.setdefault(entry.model, [])
            if alike := next((line for line in lines if _is_another_seed(entry, line)), None):
                alike.append(entry)
            else:
                lines.append([entry])
    return Cards([Card(model, list(_lines(lines, runs))) for model, lines in models.items()])


def cards_table(block: Cards) -> Table:
    """The same, for export."""
    rows = []
    for card in block.cards:
        for line in card.lines:
            score = line.score
            bounds = [
                bare(score.info, each.value) if each and score else None
                for each in (line.floor, line.ceiling)
            ]
            names = [card.model, line.title, score.info.heading if score else None]
            found = "; ".join(finding.verdict for finding in line.findings)
            flags = [*filter(None, [line.seeds]), *line.flags]
            rows.append(Row([*names, score, *bounds, found], flags=flags))
    headings = ["model", "benchmark", "metric", "score", "floor", "ceiling", "findings"]
    return Table("Summary", headings, rows)


def _is_another_seed(entry: _Entry, line: Sequence[_Entry]) -> bool:
    def design(each: _Entry) -> object:
        score, run = each.score(), each.run
        settings = digest(_without(run.folder.record.settings, _SEEDED_SETTINGS))
        grading = run.conditions.get("parser"), run.conditions.get("judge")
        # The title names the labels of an average, which are no setting of every benchmark.
        return _title(each), settings, grading, score and (score.metric, score.by)

    return design(entry) == design(line[0]) and all(entry.seed != each.seed for each in line)


def _without(settings: Mapping[str, Any], keys: re.Pattern[str]) -> dict[str, Any]:
    return {
        key: _without(value, keys) if isinstance(value, Mapping) else value
        for key, value in settings.items()
        if not keys.fullmatch(key)
    }


def _lines(lines: Sequence[Sequence[_Entry]], runs: Sequence[Run]) -> Iterator[CardLine]:
    titles = [_title(line[0]) for line in lines]
    for title, line in zip(titles, lines, strict=True):
        run = line[0].run
        rivals = [own[0].run for own, its in zip(lines, titles, strict=True) if its == title]
        flags = [flag for entry in line for flag in _flags(entry.run, rivals)]
        score, seeds = _over_seeds([score for entry in line if (score := entry.score())])
        yield CardLine(
            title=title + f" ({_name_among(run, rivals)})" * (len(rivals) > 1),
            view=run.benchmark.name,
            run=run.name,
            score=score,
            floor=_mean([_floor(entry) for entry in line]),
            ceiling=_mean([_ceiling(entry, runs) for entry in line]),
            seeds=seeds,
            findings=_findings(line),
            flags=list(dict.fromkeys(flags)),
        )


def _title(entry: _Entry) -> str:
    part = entry.headline.part if entry.headline else None
    where = ", ".join(filter(None, [entry.run.data_name, part]))
    benchmark = entry.run.benchmark
    return (benchmark.title or benchmark.name) + f" · {where}" * bool(where)


def _name_among(run: Run, rivals: Sequence[Run]) -> str:
    """Its folder's name, unless others share that, as in a study."""
    own, *names = (each.folder.path.resolve().name for each in (run, *rivals))
    detail = run.name.removeprefix(model_name(run.folder)).strip(" ()")
    return own if names.count(own) == 1 else detail or run.name


def _flags(run: Run, rivals: Sequence[Run]) -> Iterator[str]:
    yield from run.flags(rivals)
    yield from filter(None, [run.conditions.get("takes")])
    for control in controls_of(run):
        yield from (f"{flag} {UNDER[control]}" for flag in run.unparsed(control))


def _over_seeds(scores: Sequence[ScoreCell]) -> tuple[ScoreCell | None, str]:
    """The mean has no interval, as the seeds' samples may overlap."""
    if len(scores) < 2:
        return next(iter(scores), None), ""
    first, values = scores[0], [score.value for score in scores]
    caution = next((score.caution for score in scores if score.caution), None)
    low, high = map(first.info.written, (min(values), max(values)))
    mean = ScoreCell(first.info, statistics.fmean(values), metric=first.metric, caution=caution)
    return mean, f"mean of {len(values)} seeds, which range from {low} to {high}"


def _floor(entry: _Entry) -> Bound | None:
    """The better of the blind control and chance: either can be had without looking."""
    if not (score := entry.score()):
        return None
    floors = [Bound(UNDER["blind"], it.value) for it in [entry.score(control="blind")] if it]
    floors += [Bound("chance", chance) for chance in [score.chance] if chance is not None]
    better = min if score.info.better == "lower" else max
    return better(floors, key=lambda floor: floor.value, default=None)


def _ceiling(entry: _Entry, runs: Sequence[Run]) -> Bound | None:
    """What `baseline/rules` scored on the same items, given the same kind of input."""

    def inputs(run: Run) -> object:
        record = run.folder.record
        takes, ecgs = record.settings.get("model", {}).get("takes"), record.info.get("ecgs_sha256")
        return record.benchmark, takes, ecgs, _without(record.settings, _PROMPT_SETTINGS)

    def is_rules(run: Run) -> bool:
        model = run.folder.record.settings.get("model", {})
        return "takes" in model and bool(_RULES_FINGERPRINT.match(model.get("fingerprint") or ""))

    for run in () if is_rules(entry.run) else filter(is_rules, runs):
        if inputs(run) == inputs(entry.run) and (score := entry.score(run)):
            takes = run.folder.record.settings["model"]["takes"]
            return Bound(f"rules on the same {'input' if takes == 'both' else takes}s", score.value)
    return None


def _mean(bounds: Sequence[Bound | None]) -> Bound | None:
    """A bound of a mean over seeds must be known under each of them."""
    if len(known := [bound for bound in bounds if bound]) < len(bounds):
        return None
    name = " or ".join(dict.fromkeys(bound.name for bound in known))
    return Bound(name, statistics.fmean(bound.value for bound in known))


def _findings(line: Sequence[_Entry]) -> list[Finding]:
    found = [finding for entry in line if entry.headline for finding in entry.headline.findings]
    if len(line) == 1:
        return found
    counts = Counter(finding.verdict for finding in found)
    return [
        replace(finding, evidence=f"under {counts[verdict]} of {len(line)} seeds.")
        for verdict, finding in {finding.verdict: finding for finding in found}.items()
    ]
