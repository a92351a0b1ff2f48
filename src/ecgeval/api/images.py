"""Running, scoring, building and auditing tests of reading ECG pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from ecgeval.api.benchmarks import (
    ChatOptions,
    Grading,
    Model,
    Paths,
    dry_run_chat,
    run_chat,
    score_chat,
)
from ecgeval.api.render import PageAndDataOptions
from ecgeval.benchmarks.images.audit import audit
from ecgeval.benchmarks.images.generation.builder import BuildConfig, Built, build
from ecgeval.benchmarks.images.prompts import ImagePrompts
from ecgeval.benchmarks.images.task import ExamOptions, load_files
from ecgeval.datasets.open import Data, open_dataset
from ecgeval.datasets.options import data_options, other_options
from ecgeval.evaluation.dry_run import DryRun
from ecgeval.parallel import Workers
from ecgeval.rendering.style import DEFAULT_LAYOUT, Style
from ecgeval.results.scores import Scores
from ecgeval.support.files import StrPath


class ImagesOptions(ExamOptions, ChatOptions, total=False):
    """`run_images` describes each."""


def run_images(
    subsets: Paths,
    *,
    model: Model,
    out: StrPath,
    parser: str = "strict",
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Unpack[ImagesOptions],
) -> Scores:
    """Put ECGBench's subsets, or built tasks, to a chat model; score it and write a report.

    It takes `model`, `out`, `controls`, `shard` and the other arguments of `run_benchmark`, and
    resumes as that does. `parser` may be changed then too.

    Args:
        subsets: Names on the Hub (`cpsc-test`, or `all`), JSON or Parquet files, or their folder;
            or a table of your own questions.
        prompts: A TOML or JSON file that replaces some of the prompts.
        parser: `strict` reads a reply as a person would; `official` as the authors' scorer does.
        judge: A chat model that grades reports and Arena, served at `judge_base_url`.
        judge_options: The judge's own settings, as `options` of `get_chat_model`.
        subset: Which subset a file holds, where neither its name nor its ids show it.
        ecgs: The source recordings of published subsets, for a model that takes the signal.
        rate, unit, folds, columns, signals: As for `open_dataset`.
        limit: Take this many items of each subset, at random.
        skip_missing: Leave out items whose picture or signal is not there, instead of refusing.
    """
    grading = Grading(parser, judge, judge_base_url, judge_options)
    return run_chat("images", subsets, model, out, grading, options)


def dry_run_images(subsets: Paths, *, model: Model, **options: Unpack[ImagesOptions]) -> DryRun:
    """The number of calls that `run_images` would make, and one whole conversation."""
    return dry_run_chat("images", subsets, model, options)


def score_images(
    sources: Paths,
    *,
    gold: Paths | None = None,
    subset: str | None = None,
    parser: str | None = None,
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
) -> Scores:
    """Score replies that exist already.

    Args:
        sources: A run folder, all the shards of one run, or one model's prediction files (from
            the PULSE runner, the baseline runner or ECG-R1), or their folder.
        gold: The subsets that the predictions answer, as for `run_images`. Without it, the gold
            is that in the prediction rows, or else the Hub's.
        subset: Which subset is answered, where neither a file's name nor its ids show it.
        parser: `strict` or `official`. By default a run's own, and `strict` for predictions.
        judge: A chat model that grades reports and Arena, served at `judge_base_url`.
        judge_options: The judge's own settings, as `options` of `get_chat_model`.
        out: Keep the result as a run folder with a report. It may be the run itself.

    Returns:
        The scores. Missing, duplicate and unknown ids are counted, and named in `failures`.
    """
    grading = Grading(parser, judge, judge_base_url, judge_options)
    return score_chat("images", sources, out, grading, gold=gold, subset=subset)[1].scores


def build_images(
    data: Data,
    *,
    task: str,
    out: StrPath,
    labels: Sequence[str] | None = None,
    choices: int | None = None,
    questions: StrPath | None = None,
    limit: int | None = None,
    seed: int = 0,
    layout: str = DEFAULT_LAYOUT,
    wear: str = "clean",
    jobs: int | None = None,
    cluster: str | None = None,
    **options: Unpack[PageAndDataOptions],
) -> Built:
    """Make a picture task from recordings. The same call resumes a build that was stopped.

    In the tasks that offer options, each option of a question is equally likely to be right, so
    nothing can be scored without the picture. Records that would upset that are left out.

    Args:
        data: Files, folders, a dataset's root, a manifest or a `Dataset`.
        task: `multi-label`, `multiple-choice`, `report`; `verify`, `choose` or `query`, which
            also ask about measurements; or `ecg-qa`, which mixes those three.
        out: The folder to write into. Several tasks can share one.
        labels: The labels to ask about. By default, the dataset's most specific ones.
        choices: Options of a multiple-choice question, up to 8. By default 4, if the data allows.
        questions: For `ecg-qa`: take the questions from this file or folder of ECG-QA's own.
        limit: Make at most this many items.
        seed: Decides the questions, their records and the wear.
        layout, wear, options: As for `ecgeval.render`.
        rate, unit, folds, columns, signals: As for `open_dataset`.
        jobs: Local processes. By default, one for each core.
        cluster: The address of a Dask scheduler, whose workers must see `data` and `out`.
    """
    style, workers = Style(layout, wear, seed, **other_options(options)), Workers(jobs, cluster)
    config = BuildConfig(
        task, style, limit, labels or (), choices, Path(questions) if questions else None
    )
    return build(open_dataset(data, **data_options(options)), config, Path(out), workers)


def audit_images(
    subsets: Paths,
    *,
    subset: str | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
) -> Scores:
    """Find what subsets or tables of questions give away without their pictures.

    Args:
        subsets, subset, columns: As for `run_images`. The pictures need not be there.
        seed: Decides the five folds of the cross-validation, which keep patients apart.

    Returns:
        Each solver's score beside chance, with the best as the headline. `notes` name the items
        that contradict one another or repeat an option.
    """
    files = load_files(subsets, ImagePrompts(), {"subset": subset, "columns": columns})
    return audit(list(files.values()), seed)
