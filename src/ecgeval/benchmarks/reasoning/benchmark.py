"""ECG-Reasoning-Benchmark as a `ChatBenchmark`."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecgeval.benchmarks.reasoning import store
from ecgeval.benchmarks.reasoning.case_files import content_digest
from ecgeval.benchmarks.reasoning.cases import Case
from ecgeval.benchmarks.reasoning.differences import differences_from_paper
from ecgeval.benchmarks.reasoning.grading import JUDGED, GradedCase, grade_cases
from ecgeval.benchmarks.reasoning.metrics import METRICS, Tally
from ecgeval.benchmarks.reasoning.options import ExamOptions
from ecgeval.benchmarks.reasoning.responses import run_of_responses
from ecgeval.benchmarks.reasoning.store import ReasoningInfo, ReasoningRun
from ecgeval.evaluation.chat_benchmark import ChatBenchmark, Outcome
from ecgeval.evaluation.chat_run import Answered
from ecgeval.evaluation.judge import Judge
from ecgeval.evaluation.task import ChatConfig, ChatTask, known_options
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Score
from ecgeval.support.errors import EcgevalError, Failure
from ecgeval.support.files import digest
from ecgeval.support.text import counted

# Scoring needs no datasets, drawing, workers or pandas, so the task and the page load on demand.
if TYPE_CHECKING:
    from ecgeval.report.blocks import Block
    from ecgeval.report.runs import Run


class Reasoning(ChatBenchmark):
    name = "reasoning"
    title = "Reasoning"
    noun = "case"
    metrics = METRICS
    headlines = ("completion", "depth", "ida", "gt_rda", "ecg_accuracy")
    evidence = (("ecg_accuracy", "accuracy on the questions that need the ECG"),)
    method = (
        "In the reasoning benchmark a model answers a chain of questions that leads from criteria "
        "and findings to a diagnosis, and completes a case only if every step is right."
    )
    citation = "Oh et al. ECG-Reasoning-Benchmark. arXiv 2603.14326."
    info_type = ReasoningInfo
    samples_file = "cases.jsonl"
    to_row = staticmethod(store.to_row)
    from_row = staticmethod(store.from_row)

    def task(self, data: Any, config: ChatConfig, /, **options: Any) -> ChatTask[Case]:
        from ecgeval.benchmarks.reasoning.task import ReasoningTask

        if (ecgs := options.pop("ecgs", None)) is None:
            raise EcgevalError("the cases need their recordings", cure="Give those as `ecgs`.")
        return ReasoningTask(data, ecgs, config, known_options(options, ExamOptions))

    def import_replies(self, paths: Sequence[Path], **options: Any) -> ReasoningRun:
        return run_of_responses(paths)

    def regraded(self, info: ReasoningInfo, changes: Mapping[str, Any]) -> ReasoningInfo:
        """A judge overrules the parser, so one that is asked for alone is given without it."""
        return info.model_copy(
            update={"judge": None, "judge_all": False, **changes} if changes else {}
        )

    def grade_all(
        self, run: ReasoningRun, answered: Sequence[Answered[Case]], judge: Judge | None
    ) -> tuple[list[GradedCase], list[Failure]]:
        return grade_cases(answered, run.info.parser, judge, judge_all=run.info.judge_all)

    def measures_of(
        self, run: ReasoningRun, graded: Sequence[GradedCase], *, breakdowns: bool = True
    ) -> list[Measure]:
        return Tally(graded).measures(by_diagnosis=breakdowns)

    def outcomes(self, run: ReasoningRun, graded: Sequence[GradedCase]) -> dict[str, list[Outcome]]:
        return {
            each.case.id: [Outcome(g.choice, g.is_right) for g in each.grades] for each in graded
        }

    def measures(self, run: RunFolder) -> list[Measure]:
        graded = self.graded(self.load(run))[0]
        # Releases reuse ids for other cases, so cases are paired by their content.
        content = {each.case.id: content_digest([each.case]) for each in graded}
        measures = Tally(graded).measures()
        return [replace(each, items=[content[id] for id in each.items]) for each in measures]

    def counts(self, run: ReasoningRun, graded: Sequence[GradedCase]) -> dict[str, int]:
        grades = [grade for each in graded for grade in each.grades]
        judged = sum(grade.rule == JUDGED for grade in grades)
        return {
            "items": len(graded),
            "missing": run.info.missing,
            "unparsed": sum(grade.is_unparsed for grade in grades),
            **+Counter(judged=judged, at_100_hz=store.low_rate_count(run.samples)),
        }

    def unparsed_note(self, run: ReasoningRun) -> str:
        return f"{super().unparsed_note(run)} A --judge can settle them."

    def notes(
        self, run: ReasoningRun, graded: Sequence[GradedCase], scores: Sequence[Score]
    ) -> Iterator[str]:
        yield f"Differs from the paper: {'; '.join(differences_from_paper(run, len(graded)))}."

    def further_info(self, run: ReasoningRun, graded: Sequence[GradedCase]) -> dict[str, Any]:
        signals = {each.id: ecg.sha256 for each in run.samples if (ecg := each.shown.get(None))}
        return {
            "ecgs_sha256": digest(signals) if signals else None,
            "differences_from_paper": differences_from_paper(run, len(graded)),
        }

    def item_rows(
        self, run: ReasoningRun, graded: Sequence[GradedCase]
    ) -> Iterator[dict[str, Any]]:
        """A row for each question of each case."""
        for each in graded:
            for number, (step, grade) in enumerate(zip(each.case.steps, each.grades, strict=True)):
                yield {
                    "case": each.case.id,
                    "diagnosis": each.case.diagnosis,
                    "patient": each.patient,
                    "step": number,
                    "loop": step.loop,
                    "stage": step.stage,
                    "question": step.asked.question,
                    "answer": step.answer,
                    "reply": grade.reply,
                    "choice": grade.choice,
                    "rule": grade.rule,
                    "right": grade.is_right,
                    "reason": grade.reason,
                }

    def flags(self, run: RunFolder) -> Iterator[str]:
        """For cases that `--limit` or `--fold` left out. Missing ones have a flag of their own."""
        total, selected = run.record.info["cases_in_file"], run.record.settings.get("selected")
        if total and selected and selected + run.record.info["missing"] < total:
            yield f"sampled from {counted(total, 'case')}"

    def data_name(self, run: RunFolder) -> str:
        return run.record.info.get("cases_file") or ""

    def page(self, runs: Sequence["Run"]) -> Iterable["Block"]:
        from ecgeval.benchmarks.reasoning.page import page

        return page(runs)
