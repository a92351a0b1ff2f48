"""Counterfactual edits as a `ChatBenchmark`. `vector_run.py` runs them for other models."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from ecgeval.benchmarks.counterfactual import metrics, scoring, store
from ecgeval.benchmarks.counterfactual.edited_records import EditedRecords, EditOptions, Sampling
from ecgeval.benchmarks.counterfactual.items import Item, items_of
from ecgeval.benchmarks.counterfactual.store import CounterfactualInfo, RecordEdits, Settings
from ecgeval.benchmarks.counterfactual.task import CounterfactualTask, question_of
from ecgeval.evaluation.call_plan import part_of
from ecgeval.evaluation.chat_benchmark import ChatBenchmark, GradedByControl, Outcome
from ecgeval.evaluation.chat_run import Answered, ChatRun
from ecgeval.evaluation.controls import Control
from ecgeval.evaluation.extraction.strict import read_reply
from ecgeval.evaluation.judge import Judge
from ecgeval.evaluation.shards import Shard
from ecgeval.evaluation.summary import Finding, Headline, beats_chance, plain_headlines
from ecgeval.evaluation.task import ChatConfig, Sample, known_options
from ecgeval.results.measures import Measure
from ecgeval.results.run_folder import RunFolder
from ecgeval.results.scores import Score, Scores
from ecgeval.support.errors import Failure

if TYPE_CHECKING:
    from ecgeval.report.blocks import Block
    from ecgeval.report.runs import Run

CounterfactualRun: TypeAlias = ChatRun[Item, CounterfactualInfo]
#: Rows of `items.parquet`, with those of the calls that failed and the edits that were dropped.
Rows: TypeAlias = Sequence[dict[str, Any]]


class Counterfactual(ChatBenchmark):
    name = store.BENCHMARK
    title = "Counterfactuals"
    metrics = metrics.METRICS
    headlines = ("pair_accuracy", "sham_stability", "nuisance_stability")
    kinds = ("chat", "encoder", "predictor")
    shows_signals = True
    method = (
        "In the counterfactual benchmark one quantity of an ECG is edited to either side of a "
        "diagnostic threshold, and a pair of edits counts only if both are answered right."
    )
    info_type = CounterfactualInfo
    further_files = (f"{store.PLANS}.jsonl", f"{store.EXAMPLES}/[!.]*")

    def task(self, data: Any, config: ChatConfig, /, **options: Any) -> CounterfactualTask:
        return CounterfactualTask(data, config, known_options(options, EditOptions))

    def check_arguments(self, data: Any, arguments: Mapping[str, Any]) -> None:
        sampling = Sampling(arguments.get("limit", 1), seed=0)
        EditedRecords(data, sampling, cast(EditOptions, arguments))

    def write_samples(self, folder: RunFolder, samples: Iterable[Sample[Item]]) -> None:
        """They follow from `edits.jsonl`, which every shard holds whole."""

    def read_samples(self, folder: RunFolder) -> list[Sample[Item]]:
        items = items_of(store.read_plans(folder).values(), store.read_settings(folder))
        part = folder.record.settings.get("part")
        items = [item for item in items if part in (None, part_of(item.patient))]
        own = Shard.parse(folder.record.settings.get("shard")).of(items, lambda item: item.record)
        return [Sample(item.id, item.patient, item, turns=[""]) for item in own if not item.fault]

    def grade_all(
        self, run: CounterfactualRun, answered: Sequence[Answered[Item]], judge: Judge | None
    ) -> tuple[Rows, list[Failure]]:
        scales, outcomes = Settings(**run.settings).scales, {}
        for sample, (reply,) in answered:
            choice = read_reply(reply, question_of(scales[sample.target.quantity])).choice
            outcomes[sample.id] = {
                "status": "unparsed" if choice is None else "answered",
                "answer": None if choice is None else choice == ("Yes",),
                "reply": reply,
            }
        return scoring.rows_of([sample.target for sample, _ in answered], outcomes), []

    def graded(
        self, run: CounterfactualRun, control: Control | None = None, judge: Judge | None = None
    ) -> tuple[Rows, list[Failure]]:
        rows, failures = super().graded(run, control, judge)
        outcomes = {each.id: {"status": "failed", "cause": each.cause} for each in failures}
        outcomes |= {row["id"]: row for row in rows}
        records = {sample.target.record for sample in run.samples}
        plans = (plan for plan in _plans(run) if plan.record in records)
        items = [
            i for i in items_of(plans, Settings(**run.settings)) if i.fault or i.id in outcomes
        ]
        return scoring.rows_of(items, outcomes), failures

    def outcomes(self, run: CounterfactualRun, graded: Rows) -> dict[str, list[Outcome]]:
        answered = (row for row in graded if "reply" in row)
        return {
            row["id"]: [Outcome(row["answer"], row["answer"] == row["truth"])] for row in answered
        }

    def measures_of(
        self, run: CounterfactualRun, graded: Rows, *, breakdowns: bool = True
    ) -> list[Measure]:
        measures = metrics.all_measures(scoring.table_of(graded), None, Settings(**run.settings))
        return [measure for measure in measures if breakdowns or not measure.by]

    def measures(self, run: RunFolder) -> list[Measure]:
        return scoring.measures(run)

    def scores(self, run: CounterfactualRun, graded: GradedByControl) -> list[Score]:
        return scoring.scores(scoring.table_of(graded[None]), None, Settings(**run.settings))

    def counts(self, run: CounterfactualRun, graded: Rows) -> dict[str, int]:
        return scoring.counts(scoring.table_of(graded), _plans(run), run.info)

    def unparsed_note(self, run: CounterfactualRun) -> str:
        return "Unparsed replies count as wrong and as unstable: {:,}."

    def notes(self, run: CounterfactualRun, graded: Rows, scores: Sequence[Score]) -> Iterable[str]:
        return scoring.notes(scoring.table_of(graded), _plans(run), scores, run.folders[0])

    def further_failures(self, run: CounterfactualRun) -> list[Failure]:
        return scoring.unread(_plans(run), run.info)

    def write_items(
        self, folder: RunFolder, run: CounterfactualRun, graded: GradedByControl
    ) -> None:
        store.write_tables(folder, scoring.table_of(graded[None]), None)

    def summary(self, scores: Scores) -> Iterator[Headline]:
        """With whether the model follows edits. There are no controls here."""
        for headline in plain_headlines(
            scores, ("pair_accuracy", "pair_order", *self.headlines[1:])
        ):
            found = {score.metric: score for score in (headline.score, *headline.others)}
            pairs = found.get("pair_order") or found.get("pair_accuracy")
            yield replace(headline, findings=[_on_following(pairs)] if pairs else [])

    def page(self, runs: Sequence["Run"]) -> Iterable["Block"]:
        from ecgeval.benchmarks.counterfactual.page import page

        return page(runs)


def _plans(run: CounterfactualRun) -> list[RecordEdits]:
    return list(store.read_plans(run.folders[0]).values())


def _on_following(pairs: Score) -> Finding:
    did = "its output moved the right way" if pairs.metric == "pair_order" else "it had both right"
    interval = "" if pairs.low is None else f" (95% interval {pairs.low:.0%} to {pairs.high:.0%})"
    evidence = (
        f"in {pairs.value:.0%} of the pairs of edits across a threshold{interval}, {did}. "
        f"Guessing gives {pairs.chance:.0%}."
    )
    follows = beats_chance(pairs)
    verdict = "The model follows edits" if follows else "The model was not shown to follow edits"
    return Finding(verdict, evidence, follows)
