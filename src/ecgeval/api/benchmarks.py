"""Running and scoring any chat benchmark, built in or from another package."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, get_args

from ecgeval.api.chat_models import get_chat_model, get_judge
from ecgeval.evaluation import merge, scoring
from ecgeval.evaluation.benchmark import find_benchmark
from ecgeval.evaluation.chat_benchmark import AnyRun, ChatBenchmark
from ecgeval.evaluation.chat_run import Parser
from ecgeval.evaluation.controls import checked_controls
from ecgeval.evaluation.dry_run import DryRun
from ecgeval.evaluation.exam import Exam
from ecgeval.evaluation.model_identity import model_settings
from ecgeval.evaluation.runner import Runner
from ecgeval.evaluation.shards import Shard
from ecgeval.evaluation.task import ChatConfig, ChatTask
from ecgeval.evaluation.transcript import has_replies
from ecgeval.models.chat.protocol import ChatBackend, ChatModel, Takes
from ecgeval.results.run_folder import RunFolder, locked
from ecgeval.results.scores import Scores
from ecgeval.support.errors import EcgevalError, checked_name
from ecgeval.support.files import StrPath

Model: TypeAlias = str | ChatModel | ChatBackend
Paths: TypeAlias = StrPath | Sequence[StrPath]


class ChatOptions(TypedDict, total=False):
    """The keyword arguments of every chat benchmark. `run_benchmark` describes each."""

    limit: int | None
    seed: int
    controls: Sequence[str] | None
    shard: str | None
    jobs: int | None
    cluster: str | None
    part: str | None
    system: str | None
    shots: int
    max_side: int | None
    structured: bool
    repeats: int
    max_calls: int | None


@dataclass(frozen=True)
class Grading:
    """How replies are to be graded. What is `None` stays as the run has it."""

    parser: str | None = None
    judge: Model | None = None
    judge_base_url: str | None = None
    judge_options: Mapping[str, Any] | None = None
    judge_all: bool = False

    def open_judge(self) -> AbstractContextManager[ChatBackend | None]:
        if self.judge is not None:
            return get_judge(self.judge, base_url=self.judge_base_url, options=self.judge_options)
        if self.judge_base_url is not None or self.judge_all or self.judge_options:
            flag = "--judge-all" if self.judge_all else "--judge-base-url"
            flag = "--judge-option" if self.judge_options else flag
            raise EcgevalError(f"{flag} needs a judge", cure="Give --judge MODEL.")
        return nullcontext()

    def info(self, judge: ChatBackend | None) -> dict[str, Any]:
        """The changes to a run's `info`. Verdicts stay in force when the judge is left off."""
        info = {"judge": model_settings(judge), "judge_all": self.judge_all} if judge else {}
        if self.parser is None:
            return info
        return {**info, "parser": checked_name("parser", self.parser, get_args(Parser))}


def run_benchmark(
    benchmark: str,
    data: Any,
    *,
    model: Model,
    out: StrPath,
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Scores:
    """Put a chat benchmark to a model, score the replies, and write a report.

    The same call resumes a run that was stopped. The judge, the controls and the repeats may be
    changed or added then; any other change is refused.

    Args:
        benchmark: The name under which a package has registered it.
        data: What the benchmark makes its samples from.
        model: A chat model's name, an object with `reply`, or what `get_chat_model` gave.
        out: The run folder.
        judge: A chat model that grades replies, served at `judge_base_url`.
        judge_options: The judge's own settings, as `options` of `get_chat_model`.
        limit: Take only this many samples.
        seed: Decides that sample, and the patients of the swapped control.
        controls: Also run `blind`, with no ECG, or `swapped`, with another patient's.
        shard: `I/N`: take only that part. `score_benchmark` joins the parts.
        jobs, cluster: Local processes (by default, one for each core) or a Dask scheduler's
            address, for drawing the ECGs.
        part: `test` or `train`: take only the patients that `export_exam` puts in that part.
        system: A system prompt, in place of the benchmark's own. Empty text removes that.
        shots: Put this many solved examples from other patients before each conversation.
        max_side: Shrink each picture until its longer side has at most this many pixels.
        structured: Send a JSON schema of each question's options, which the reply must follow.
        repeats: Make every call this often, for a mean and spread, a majority vote and pass@k.
        max_calls: Stop after this many new calls to the model. The same call goes on from there.
        options: The benchmark's own keyword arguments.

    Returns:
        The scores. Samples with a failed call are left out, and named in `failures`.
    """
    grading = Grading(None, judge, judge_base_url, judge_options)
    return run_chat(benchmark, data, model, out, grading, options)


def score_benchmark(
    runs: Paths,
    *,
    judge: Model | None = None,
    judge_base_url: str | None = None,
    judge_options: Mapping[str, Any] | None = None,
    out: StrPath | None = None,
) -> Scores:
    """Score a run of any chat benchmark again, or join its shards. `out` keeps the result."""
    name = RunFolder.open(next(iter(as_paths(runs)), "")).record.benchmark
    grading = Grading(None, judge, judge_base_url, judge_options)
    return score_chat(name, runs, out, grading)[1].scores


def open_exam(benchmark: str, data: Any, *, takes: str = "picture", **options: Any) -> Exam:
    """A chat benchmark's conversations and its grading, for use inside other tools.

    It needs no model and writes no file. Iterate over it for each call with a right reply, use
    `grade` on one reply, give `reward` to TRL's GRPO trainer, or `score` a whole set of replies.

    Args:
        benchmark: `reasoning`, `images`, or another chat benchmark.
        data, options: As for that benchmark's own function, such as `ecgs` and `limit`.
        takes: What a conversation carries: `picture`, `signal` or `both`.
    """
    if unused := {"controls", "repeats", "max_calls"} & {key for key in options if options[key]}:
        raise EcgevalError(f"{min(unused)} applies only to a run", cure="Leave it out.")
    found = _chat_benchmark(benchmark)
    return Exam(found, _task(found, data, checked_name("input", takes, get_args(Takes)), options))


def export_exam(benchmark: str, data: Any, *, out: StrPath, **options: Any) -> dict[str, int]:
    """Write an exam's pictures, prompts and right replies as chat-format training data.

    A fifth of the patients go to `out/test`, and the others to `out/train`. A run with
    `part="test"` asks only about the former. The arguments are those of `open_exam`.

    Returns:
        The number of rows in each part.
    """
    from ecgeval.evaluation.training_data import write_training_data

    if options.get("shots") or options.get("structured"):
        raise EcgevalError("examples and schemas cannot be exported", cure="Leave them out.")
    return write_training_data(open_exam(benchmark, data, takes="picture", **options), Path(out))


def run_chat(
    name: str, data: Any, model: Model, out: StrPath, grading: Grading, options: Any
) -> Scores:
    with grading.open_judge() as judge:
        changes, runner = grading.info(judge), runner_for(name, data, model, options)
        with RunFolder.start(
            out, name, runner.settings(), has_work=has_replies, keeps_measurements=True
        ) as folder:
            with runner.model:
                run = runner.run(folder, changes)
            return _finish(runner.benchmark, folder, run, judge, runner).scores


def dry_run_chat(name: str, data: Any, model: Model, options: Any) -> DryRun:
    runner = runner_for(name, data, model, options)
    with runner.model:
        return runner.dry_run()


def score_chat(
    name: str, sources: Paths, out: StrPath | None, grading: Grading, **options: Any
) -> tuple[AnyRun, scoring.Result]:
    """With no `out`, a run folder gains the verdicts that were paid for, and nothing else."""
    benchmark, paths = _chat_benchmark(name), as_paths(sources)
    is_one_run = len(paths) == 1 and RunFolder.exists_at(paths[0])
    is_in_place = is_one_run and out is not None and Path(out).resolve() == paths[0].resolve()
    writes = is_in_place or (is_one_run and grading.judge is not None)
    with locked(paths[0]) if writes else nullcontext(), grading.open_judge() as judge:
        run = merge.gather(benchmark, paths, **options)
        run.info = benchmark.regraded(run.info, grading.info(judge))
        if out is None:
            return run, scoring.score(benchmark, run, judge)
        if is_in_place:
            return run, _finish(benchmark, run.folders[0], run, judge)
        with RunFolder.start(out, name, run.settings) as folder:
            return run, _finish(benchmark, folder, merge.copy_into(benchmark, folder, run), judge)


def as_paths(given: Paths) -> list[Path]:
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def _chat_benchmark(name: str) -> ChatBenchmark:
    if not isinstance(benchmark := find_benchmark(name), ChatBenchmark):
        raise EcgevalError(f"{name} is not a chat benchmark", cure="Use its own functions.")
    return benchmark


def runner_for(name: str, data: Any, model: Model, options: Any) -> Runner:
    benchmark, backend = _chat_benchmark(name), get_chat_model(model)
    return Runner(benchmark, _task(benchmark, data, backend.takes, options), backend)


def _task(benchmark: ChatBenchmark, data: Any, takes: Takes, given: Any) -> ChatTask[Any]:
    from ecgeval.parallel import Workers  # Slow to import, and scoring does not need it.

    shared = {name: given[name] for name in given if name in ChatOptions.__annotations__}
    own = {name: given[name] for name in given if name not in shared}
    config = ChatConfig(
        takes,
        Workers(shared.pop("jobs", None), shared.pop("cluster", None)),
        controls=checked_controls(shared.pop("controls", None)),
        shard=Shard.parse(shared.pop("shard", None)),
        **shared,
    )
    return benchmark.task(data, config, **own)


def _finish(
    benchmark: ChatBenchmark,
    folder: RunFolder,
    run: AnyRun,
    judge: ChatBackend | None,
    runner: Runner | None = None,
) -> scoring.Result:
    from ecgeval.report.write import write_run_report

    result = scoring.score(benchmark, run, judge)
    if runner:
        runner.keep_pictures(folder, run, result.graded[None])
    scoring.save(benchmark, folder, run, result)
    write_run_report(folder.path)
    return result
