"""Grading each reply: by both parsers, and by the judge."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ecgeval.benchmarks.images import official, strict
from ecgeval.benchmarks.images.entries import Asked, Entry
from ecgeval.benchmarks.images.finding_names import findings_in
from ecgeval.benchmarks.images.subsets import Subset
from ecgeval.benchmarks.images.verdicts import TOP_SCORE, Verdict, material_for, rubric_for
from ecgeval.evaluation.chat_run import Parser
from ecgeval.evaluation.extraction.strict import Extraction
from ecgeval.evaluation.judge import Judge
from ecgeval.support.errors import Failure

GUESSED = "guessed"
FINDINGS = "findings named"


@dataclass(frozen=True)
class ParserGrade:
    """What one parser extracted from a reply and from its gold. Unparsed, it has no `choice`."""

    choice: tuple[str, ...] | None
    gold: tuple[str, ...]
    rule: str
    #: Decides in place of equality, for a number within its tolerance or for judged text.
    is_accepted: bool | None = None

    @classmethod
    def of(cls, extraction: Extraction, gold: Sequence[str]) -> "ParserGrade":
        return cls(extraction.choice, tuple(gold), extraction.rule)

    @property
    def is_right(self) -> bool:
        if self.is_accepted is not None:
            return self.is_accepted
        return self.choice is not None and set(self.choice) == set(self.gold)

    @property
    def is_unparsed(self) -> bool:
        return self.choice is None or self.rule.startswith(GUESSED)


@dataclass(frozen=True)
class GradedItem:
    """An answered item. A report has one grade, of the findings that it names; Arena has none."""

    asked: Asked
    replies: Sequence[str]
    grades: Mapping[Parser, ParserGrade]
    parsers_differ: bool = False
    verdict: Verdict | None = None

    def grade(self, parser: Parser) -> ParserGrade | None:
        return self.grades.get(parser) or self.grades.get("strict")

    @property
    def judge_score(self) -> float | None:
        """From 0 to 100."""
        if self.verdict is None:
            return None
        scores = [dimension["score"] for dimension in self.verdict.values()]
        return float(100 / TOP_SCORE * sum(scores) / len(scores))


def grade_subset(
    subset: Subset, answered: Sequence[tuple[Asked, Sequence[str]]], guesser: random.Random
) -> tuple[list[GradedItem], list[Failure]]:
    """Grade items in the order of their file, which decides what the official parser guesses."""
    graded, failures = [], []
    for asked, replies in sorted(answered, key=lambda pair: pair[0].place):
        if subset.kind == "options" and not strict.options_of(asked.entry, subset, asked.prompt):
            failures.append(Failure(asked.key, "neither the item nor its row lists the options"))
            continue
        grades = _grades(subset, asked, replies[0], guesser)
        graded.append(GradedItem(asked, replies, grades, _differ(subset, asked, grades)))
    return graded, failures


def with_verdicts(
    subset: Subset, graded: Sequence[GradedItem], judge: Judge
) -> tuple[list[GradedItem], list[Failure]]:
    materials = [material_for(subset.kind, each.asked.entry, each.replies) for each in graded]
    judged, failures = [], []
    verdicts = judge.verdicts(rubric_for(subset.kind), materials)
    for each, verdict in zip(graded, verdicts, strict=True):
        if isinstance(verdict, Failure):
            failures.append(Failure(each.asked.key, verdict.cause))
            judged.append(each)
        else:
            judged.append(replace(each, verdict=verdict))
    return judged, failures


def strict_gold(subset: Subset, entry: Entry, prompt: str | None = None) -> tuple[str, ...]:
    """The right codes, letter or options; for a report, the reference's findings."""
    if subset.kind == "labels":
        return strict.gold_labels(entry.answer_text, subset)
    if subset.kind == "letter":
        return (strict.gold_letter(entry.answer_text),)
    if subset.kind == "options":
        return strict.gold_options(entry.answers[0], strict.options_of(entry, subset, prompt))
    return entry.findings if entry.options else tuple(sorted(findings_in(entry.answer_text)))


def _grades(
    subset: Subset, asked: Asked, reply: str, guesser: random.Random
) -> dict[Parser, ParserGrade]:
    entry = asked.entry
    if subset.kind == "dialogue":
        return {}
    gold = strict_gold(subset, entry, asked.prompt)
    if subset.kind == "report":
        # A dataset's labels cannot deny a finding for which it has no code.
        named = [name for name in findings_in(reply) if name in entry.options or not entry.options]
        return {"strict": ParserGrade(tuple(sorted(named)), gold, FINDINGS)}
    if subset.kind == "labels":
        ours = strict.read_labels(reply, entry, subset)
        theirs = ParserGrade.of(
            official.read_labels(reply, subset), official.gold_labels(entry.answer_text, subset)
        )
    elif subset.kind == "letter":
        options = strict.options_of(entry, subset, asked.prompt)
        ours = strict.read_letter(reply, options, subset.letters)
        theirs = _official_letter(subset, entry, reply, guesser)
    else:
        ours = strict.read_options(reply, strict.options_of(entry, subset, asked.prompt))
        # Gold that is one string becomes a set of characters there too.
        theirs = ParserGrade.of(
            official.read_options(reply, asked.prompt or entry.questions[0]), entry.answers[0]
        )
    return {"strict": ParserGrade.of(ours, gold), "official": theirs}


def _official_letter(
    subset: Subset, entry: Entry, reply: str, guesser: random.Random
) -> ParserGrade:
    extraction, gold = official.read_letter(reply), entry.answer_text
    if extraction.choice is None:
        letters = subset.letters[: len(entry.options) or None]
        extraction = Extraction((guesser.choice(letters),), f"{GUESSED} ({extraction.rule})")
    return ParserGrade.of(extraction, [gold if subset.name == "mmmu-ecg" else gold[:1]])


def _differ(subset: Subset, asked: Asked, grades: Mapping[Parser, ParserGrade]) -> bool:
    if "official" not in grades:
        return False
    ours, theirs = grades["strict"], grades["official"]
    if subset.kind != "labels":
        return asked.is_superseded or ours.is_right != theirs.is_right
    is_same = set(ours.choice or ()) == set(theirs.choice or ()) and set(ours.gold) == {
        *theirs.gold
    }
    return asked.is_superseded or not is_same
