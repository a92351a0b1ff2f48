"""ECGBench, and picture tasks of its kind, as a `ChatBenchmark`."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecgeval.benchmarks.images import notes, store
from ecgeval.benchmarks.images.entries import Asked
from ecgeval.benchmarks.images.grading import FINDINGS, GradedItem, grade_subset, with_verdicts
from ecgeval.benchmarks.images.metrics import measures_of, set_f1
from ecgeval.benchmarks.images.official import GUESS_ORDER, GUESS_SEED
from ecgeval.benchmarks.images.own_grading import grade_own
from ecgeval.benchmarks.images.predictions import run_of_predictions
from ecgeval.benchmarks.images.store import ImagesInfo, ImagesRun
from ecgeval.benchmarks.images.subsets import SUBSETS, Subset, in_order
from ecgeval.benchmarks.images.task import ExamOptions, ImagesTask
from ecgeval.evaluation.chat_benchmark import ChatBenchmark, GradedByControl, Outcome
from ecgeval.evaluation.chat_run import Answered, Parser
from ecgeval.evaluation.controls import Control
from ecgeval.evaluation.judge import Judge
from ecgeval.evaluation.metrics import STANDARD_METRICS, MetricInfo
from ecgeval.evaluation.summary import Headline
from ecgeval.evaluation.task import ChatConfig, known_options
from ecgeval.results.measures import Measure, scores_of
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Score, Scores
from ecgeval.support.errors import Failure

if TYPE_CHECKING:
    from ecgeval.report.blocks import Block
    from ecgeval.report.runs import Run

METRICS = {
    "macro_auc": MetricInfo(
        "Balanced accuracy (AUC)",
        "The mean over labels of balanced accuracy, which ECGBench calls AUC. It is not an AUROC.",
    ),
    "macro_f1": MetricInfo("F1", "The mean over labels of F1, which weighs all errors alike."),
    "hamming_loss": MetricInfo("Hamming loss", "The share of wrong label decisions.", "lower"),
    "accuracy": STANDARD_METRICS["accuracy"],
    "judge_score": MetricInfo.number(
        "Judge's grade", "A judging model's grade against the reference, from 0 to 100.", decimals=1
    ),
    "finding_f1": MetricInfo("Findings F1", "F1 over the findings that a report names."),
}


class Images(ChatBenchmark):
    name = "images"
    title = "Pictures"
    metrics = METRICS
    evidence = (
        ("accuracy", "accuracy"),
        ("macro_auc", "balanced accuracy"),
        ("judge_score", "judge's score"),
        ("finding_f1", "F1 over findings"),
    )
    method = (
        "In the picture benchmark a model answers questions about printed ECGs, which are scored "
        "as in ECGBench; its AUC is the mean balanced accuracy over labels."
    )
    citation = (
        "Liu, Bai, Yue and Zhang. Teach Multimodal LLMs to Comprehend Electrocardiographic Images. "
        "arXiv 2410.19008."
    )
    info_type = ImagesInfo
    samples_file = "questions.jsonl"
    to_row = staticmethod(store.to_row)
    from_row = staticmethod(store.from_row)
    item_rows = staticmethod(store.item_rows)

    def task(self, data: Any, config: ChatConfig, /, **options: Any) -> ImagesTask:
        return ImagesTask(data, config, known_options(options, ExamOptions))

    def import_replies(self, paths: Sequence[Path], **options: Any) -> ImagesRun:
        return run_of_predictions(paths, options.get("gold"), options.get("subset"))

    def graded(
        self, run: ImagesRun, control: Control | None = None, judge: Judge | None = None
    ) -> tuple[Sequence[GradedItem], list[Failure]]:
        graded, failures = super().graded(run, control, judge)
        superseded = {sample.id for sample in run.samples if sample.target.is_superseded}
        return graded, [failure for failure in failures if failure.id not in superseded]

    def grade_all(
        self, run: ImagesRun, answered: Sequence[Answered[Asked]], judge: Judge | None
    ) -> tuple[list[GradedItem], list[Failure]]:
        graded, failures, guesser = [], [], random.Random(GUESS_SEED)
        # Any other subset guesses last, so that it leaves the published ones' guesses as they were.
        for subset in sorted(
            run.info.subsets, key=lambda s: ([*GUESS_ORDER, s.name].index(s.name), s.name)
        ):
            own = [(s.target, replies) for s, replies in answered if s.target.subset == subset.name]
            is_own = subset.kind == "questions"
            items, failed = grade_own(own, judge) if is_own else grade_subset(subset, own, guesser)
            if subset.is_judged and judge:
                items, failed = with_verdicts(subset, _latest(items), judge)
            graded += items
            failures += failed
        return graded, failures

    def measures_of(
        self, run: ImagesRun, graded: Sequence[GradedItem], *, breakdowns: bool = True
    ) -> list[Measure]:
        return _measures(run, graded, run.info.parser, breakdowns)

    def outcomes(self, run: ImagesRun, graded: Sequence[GradedItem]) -> dict[str, list[Outcome]]:
        return {
            each.asked.key: [_outcome(each, run.info.parser)] * len(each.replies) for each in graded
        }

    def scores(self, run: ImagesRun, graded: GradedByControl) -> list[Score]:
        """With the other parser's headlines, where they differ."""
        scores = super().scores(run, graded)
        ours = {(each.metric, *each.by.values()): round(each.value, 12) for each in scores}
        other: Parser = "official" if run.info.parser == "strict" else "strict"
        # The official parser's figure is of use only beside the leaderboard.
        names = {s.name for s in run.info.subsets if s.is_published or other == "strict"}
        scores += scores_of(
            [
                replace(each, by={**each.by, "parser": other})
                for each in _measures(
                    run, [i for i in graded[None] if i.asked.subset in names], other
                )
                if round(each.value(), 12) != ours.get((each.metric, *each.by.values()))
            ]
        )
        order: list[object] = [None, *(subset.name for subset in in_order(run.info.subsets))]
        return sorted(scores, key=lambda score: order.index(score.by.get("subset")))

    def paired_measures(self, runs: Sequence[RunFolder]) -> list[list[Measure]]:
        stored, paired = [self.load(run) for run in runs], []
        # Two builds of a task number their items alike, whichever ECGs they drew.
        first: dict[str, str] = {}
        for run in stored:
            renamed = {
                each.id: f"{each.id} of {record}"
                for each in run.samples
                if (record := each.target.entry.record_id)
                and first.setdefault(each.id, record) != record
            }
            # A run of one subset leaves that key out.
            is_named = any(len(each.info.subsets) > 1 for each in stored)
            by = {"subset": run.info.subsets[0].name} if is_named else {}
            paired.append(
                [
                    replace(m, items=[renamed.get(id, id) for id in m.items], by={**by, **m.by})
                    for m in self.measures_of(run, self.graded(run)[0])
                ]
            )
        return paired

    def counts(self, run: ImagesRun, graded: Sequence[GradedItem]) -> dict[str, int]:
        latest = _latest(graded)
        return {
            "items": len(latest),
            "missing": len(run.info.missing),
            "unparsed": sum(m.is_unparsed for each in latest if (m := each.grade(run.info.parser))),
            **+Counter(duplicate=len(run.info.duplicate), unknown=len(run.info.unknown)),
            **+Counter(judged=sum(each.verdict is not None for each in latest)),
        }

    def unparsed_note(self, run: ImagesRun) -> str:
        if run.info.parser == "official" and any(s.kind != "questions" for s in run.info.subsets):
            return "Unparsed replies get a random letter, as in the authors' scorer: {:,}."
        return "Unparsed replies count as wrong, or as naming no label: {:,}."

    def notes(
        self, run: ImagesRun, graded: Sequence[GradedItem], scores: Sequence[Score]
    ) -> Iterator[str]:
        yield from notes.on_run(run, any(each.verdict for each in graded))
        for subset in in_order(run.info.subsets):
            own = [score for score in scores if score.by.get("subset", subset.name) == subset.name]
            yield from notes.on_subset(run, subset, _of(subset, graded), own)

    def further_failures(self, run: ImagesRun) -> list[Failure]:
        """Items that a run was told to skip are no fault, but gaps in a prediction file are."""
        causes = (
            (run.info.missing if run.is_imported else [], "it has no prediction"),
            (run.info.unknown, "no item has this id"),
            (run.info.duplicate, "it is predicted more than once"),
        )
        return [Failure(id, cause) for ids, cause in causes for id in ids]

    def summary(self, scores: Scores) -> Iterator[Headline]:
        """A published subset goes by its title and its domain."""
        for headline in super().summary(scores):
            known = SUBSETS.get(headline.part)
            part = f"{known.title} ({known.domain})" if known else headline.part
            yield replace(headline, part=part)

    def data_name(self, run: RunFolder) -> str:
        """With several subsets, each score names its own."""
        subsets = run.record.info.get("subsets", ())
        return str(subsets[0]["title"]) if len(subsets) == 1 else ""

    def page(self, runs: Sequence["Run"]) -> Iterable["Block"]:
        from ecgeval.benchmarks.images.page import page

        return page(runs)


def _measures(
    run: ImagesRun, graded: Sequence[GradedItem], parser: Parser, breakdowns: bool = False
) -> list[Measure]:
    is_named = len(run.info.subsets) > 1
    return [
        replace(measure, by={"subset": subset.name, **measure.by}) if is_named else measure
        for subset in in_order(run.info.subsets)
        for measure in measures_of(subset, _of(subset, graded), parser)
        if breakdowns or not measure.by
    ]


def _outcome(item: GradedItem, parser: Parser) -> Outcome:
    if (grade := item.grade(parser)) is None:
        return Outcome(None, None)
    if grade.rule == FINDINGS:
        return Outcome(grade.choice, set_f1(grade.choice or (), grade.gold) if grade.gold else None)
    return Outcome(None if grade.is_unparsed else frozenset(grade.choice or ()), grade.is_right)


def _of(subset: Subset, graded: Sequence[GradedItem]) -> list[GradedItem]:
    return [each for each in graded if each.asked.subset == subset.name]


def _latest(graded: Sequence[GradedItem]) -> list[GradedItem]:
    return [each for each in graded if not each.asked.is_superseded]
