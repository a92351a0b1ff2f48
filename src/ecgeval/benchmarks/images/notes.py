"""What a reader must know before quoting a run's scores."""

from collections.abc import Iterator, Sequence

from ecgeval.benchmarks.images.grading import GradedItem
from ecgeval.benchmarks.images.metrics import classes_in_gold
from ecgeval.benchmarks.images.official import CRASH
from ecgeval.benchmarks.images.store import ImagesRun
from ecgeval.benchmarks.images.subsets import Subset, in_order
from ecgeval.results.scores import Score
from ecgeval.support.text import counted, some_of

_ITEMS_NAMED = 20


def on_run(run: ImagesRun, is_judged: bool) -> list[str]:
    info, notes = run.info, []
    for ids, what in (
        (info.missing, "Missing, and left out of the scores"),
        (info.unknown, "Unknown ids, left out of the scores"),
    ):
        if ids:
            notes.append(f"{what}: {len(ids):,} ({some_of(ids)}).")
    if info.duplicate:
        notes.append(
            f"Duplicate ids: {len(info.duplicate):,} ({some_of(info.duplicate)}). The strict "
            "parser scores the last row of each; the official one scores every row."
        )
    if any(subset.kind != "dialogue" for subset in info.subsets):
        notes.append("Chance is the score of the best constant answer, which needs no picture.")
    if any(subset.kind == "labels" for subset in info.subsets):
        notes.append(
            "The AUC is balanced accuracy, as replies are yes-or-no decisions. It cannot be "
            "compared with an AUROC from probabilities."
        )
    if is_judged and info.judge:
        notes.append(
            f"judge_score runs from 0 to 100. It is from {info.judge.get('name')} with our own "
            "rubric, so it cannot be compared with the leaderboard's."
        )
    groups = [
        f"{domain}: {', '.join(names)}"
        for domain in ("in-domain", "out-of-domain")
        if (
            names := [
                s.name for s in in_order(info.subsets) if s.is_published and s.domain == domain
            ]
        )
    ]
    if groups:
        notes.append(f"Domains are those of PULSE's training data ({'; '.join(groups)}).")
    return notes


def on_subset(
    run: ImagesRun, subset: Subset, graded: Sequence[GradedItem], scores: Sequence[Score]
) -> list[str]:
    notes = [*_on_coverage(run, subset, graded), *_on_parsers(run, subset, graded, scores)]
    return [f"{subset.name}: {note}" for note in notes]


def _on_coverage(run: ImagesRun, subset: Subset, graded: Sequence[GradedItem]) -> Iterator[str]:
    count = len({each.asked.entry.id for each in graded})
    if subset.size not in (None, count):
        yield (
            f"Scored on {counted(count, 'item')}, where the published subset has {subset.size:,}, "
            "so this is not the leaderboard's test."
        )
    if subset.is_judged and not run.info.judge:
        yield "It has no judge_score until it is scored with --judge."
    grades = [grade for each in graded if (grade := each.grade(run.info.parser))]
    if subset.kind == "report" and (empty := sum(not grade.gold for grade in grades)):
        yield f"finding_f1 leaves out {counted(empty, 'reference')} with no finding that we know."
    scored = classes_in_gold(subset, grades)
    if grades and (absent := [code for code in subset.classes if code not in scored]):
        treatment = {
            "strict": ". Such a label counts as 0 in macro_f1 if a reply names it",
            "official": ", which the scores therefore leave out",
        }
        yield f"No scored item has {', '.join(absent)}{treatment[run.info.parser]}."


def _on_parsers(
    run: ImagesRun, subset: Subset, graded: Sequence[GradedItem], scores: Sequence[Score]
) -> Iterator[str]:
    if others := [score for score in scores if "parser" in score.by]:
        figures = ", ".join(f"{score.metric} {score.value:.3f}" for score in others)
        ids = list(dict.fromkeys(each.asked.entry.id for each in graded if each.parsers_differ))
        cause = f", through {counted(len(ids), 'item')}: {some_of(ids, _ITEMS_NAMED)}" * bool(ids)
        yield f"The {others[0].by['parser']} parser gives {figures}{cause}."
    if run.info.parser == "official" and subset.kind == "letter":
        if subset.size not in (None, len(graded)):
            yield f"The authors' scorer gives no figure unless a file has {subset.size:,} rows."
        crashes = [each.asked.entry.id for each in graded if CRASH in each.grades["official"].rule]
        if crashes:
            yield f"The authors' scorer crashes on {some_of(crashes)}, guessed here instead."
