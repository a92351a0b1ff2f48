"""Running and scoring the reasoning benchmark."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from ecgeval.api.benchmarks import (
    ChatOptions,
    Grading,
    Model,
    Paths,
    dry_run_chat,
    run_chat,
    score_chat,
)
from ecgeval.benchmarks.reasoning.differences import PAPER_JUDGE
from ecgeval.benchmarks.reasoning.options import ExamOptions
from ecgeval.evaluation.dry_run import DryRun
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError
from ecgeval.support.files import StrPath

if TYPE_CHECKING:
    from ecgeval.datasets.open import Data


class ReasoningOptions(ExamOptions, ChatOptions, total=False):
    """`run_reasoning` describes each."""


def run_reasoning(
    cases: StrPath,
    *,
    ecgs: "Data",
    model: Model,
    out: StrPath,
    parser: str = "strict",
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Unpack[ReasoningOptions],
) -> Scores:
    """Put reasoning cases to a chat model, score its replies, and write a report.

    It takes `model`, `out`, `controls`, `shard` and the other arguments of `run_benchmark`, and
    resumes as that does. `parser` may be changed then too.

    Args:
        cases: A case file, or `ptbxl` or `mimic_iv_ecg` for the published ones.
        ecgs: The recordings that the cases are about.
        parser: `strict` reads a reply as a person would; `official` as the authors' matcher does.
        judge: A chat model that settles unparsed replies, served at `judge_base_url`.
        judge_options: The judge's own settings, as `options` of `get_chat_model`.
        limit: Take this many cases, evenly over diagnoses.
        skip_missing: Leave out cases whose recording is not there, instead of refusing.
        folds: Keep the cases whose recording is in one of these folds.
        rate, unit, columns, signals: As for `open_dataset`.
        protocol: `paper` pins the paper's release of the cases, draws with `ecg-plot`, and has
            `judge` grade every reply.
        layout: The picture. The default is `reasoning`, or the one that built cases ask for.
        history: `condensed` (the default) shortens earlier turns to the question; `full` does not.
        opening: What the history keeps of the opening turn: the model's `own` reply (the default,
            and the paper's), the `correct` answer, or nothing (`dropped`).
        prompts: A TOML or JSON file that replaces some of the prompts.
    """
    is_paper = options.get("protocol") == "paper"
    if is_paper and judge is None:
        raise EcgevalError(
            "the paper's protocol has a model judge every reply",
            cure=f"Give --judge MODEL. The paper's was {PAPER_JUDGE}.",
        )
    grading = Grading(parser, judge, judge_base_url, judge_options, judge_all=is_paper)
    return run_chat("reasoning", cases, model, out, grading, {**options, "ecgs": ecgs})


def dry_run_reasoning(
    cases: StrPath, *, ecgs: "Data", model: Model, **options: Unpack[ReasoningOptions]
) -> DryRun:
    """The number of calls that `run_reasoning` would make, and one whole conversation."""
    return dry_run_chat("reasoning", cases, model, {**options, "ecgs": ecgs})


def score_reasoning(
    sources: Paths,
    *,
    parser: str | None = None,
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    judge_all: bool = False,
    out: StrPath | None = None,
    csv: StrPath | None = None,
) -> Scores:
    """Score replies that exist already.

    Args:
        sources: A run folder, all the shards of one run, the authors' result folder for one
            model, or JSON lines of cases with `model_response`.
        parser: `strict` or `official`. With neither this nor `judge`, a run is graded as it was
            before, kept verdicts included, and other replies are read by `strict`.
        judge: A chat model that settles unparsed replies, served at `judge_base_url`.
        judge_options: The judge's own settings, as `options` of `get_chat_model`.
        judge_all: Have the judge grade every reply, as the paper did.
        out: Keep the result as a run folder with a report. It may be the run itself.
        csv: Write the authors' CSV files into this folder.
    """
    grading = Grading(parser, judge, judge_base_url, judge_options, judge_all)
    run, result = score_chat("reasoning", sources, out, grading)
    if csv is not None:
        from ecgeval.benchmarks.reasoning.authors_csv import write_authors_csv

        write_authors_csv(run.settings["model"]["name"], result.graded[None], Path(csv))
    return result.scores
