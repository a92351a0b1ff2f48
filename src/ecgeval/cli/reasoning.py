"""`ecgeval reasoning run` and `score`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import options as shared
from ecgeval.cli.output import print_dry_run, print_scores
from ecgeval.support.errors import EcgevalError

if TYPE_CHECKING:
    from ecgeval.api.reasoning import ExamOptions

app = typer.Typer(help="The step-by-step exam of ECG-Reasoning-Benchmark.", no_args_is_help=True)


@app.command()
def run(
    cases: Annotated[str, Argument(help="A case file, or ptbxl or mimic_iv_ecg from the Hub.")],
    ecgs: Annotated[Path, Option(help="The recordings that the cases are about.")],
    model: shared.Model,
    out: Annotated[Path | None, Option(help="The run folder. The same command resumes it.")] = None,
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Leave out cases whose recording is not there.")
    ] = False,
    limit: Annotated[
        int | None, Option(min=1, help="This many cases, even over diagnoses.")
    ] = None,
    control: shared.Control = None,
    dry_run: shared.DryRun = False,
    protocol: Annotated[
        str,
        Option(metavar="default|paper", help="paper: as near to it as we can."),
    ] = "default",
    layout: Annotated[str | None, Option(help="The picture.", show_default="reasoning")] = None,
    history: Annotated[str, Option(metavar="condensed|full", help="Earlier turns.")] = "condensed",
    opening: Annotated[
        str,
        Option(metavar="own|correct|dropped", help="What the history keeps of the opening turn."),
    ] = "own",
    prompts: Annotated[Path | None, Option(help="TOML or JSON that replaces prompts.")] = None,
    parser: Annotated[str, Option(metavar="strict|official", help="The reply reader.")] = "strict",
    judge: shared.Judge = None,
    judge_base_url: shared.JudgeBaseUrl = None,
    base_url: shared.BaseUrl = None,
    concurrency: shared.Concurrency = None,
    device: shared.Device = None,
    option: shared.ModelOption = None,
    trained_on: shared.TrainedOn = None,
    fold: shared.Fold = None,
    rate: shared.Rate = None,
    unit: shared.Unit = None,
    seed: shared.Seed = 0,
    shard: shared.Shard = None,
    jobs: shared.Jobs = None,
    as_json: shared.Json = False,
) -> None:
    """Put the cases to a model, score its replies, and write a report."""
    chat_model = ecgeval.get_chat_model(
        model,
        base_url=base_url,
        concurrency=concurrency,
        device=device,
        options=shared.key_values(option),
        trained_on=trained_on,
    )
    exam: ExamOptions = {
        "limit": limit,
        "seed": seed,
        "skip_missing": skip_missing,
        "folds": fold,
        "rate": rate,
        "unit": unit,
        "protocol": protocol,
        "layout": layout,
        "history": history,
        "opening": opening,
        "prompts": prompts,
        "controls": control,
        "shard": shard,
    }
    if dry_run:
        plan = ecgeval.dry_run_reasoning(cases, ecgs=ecgs, model=chat_model, **exam)
        print_dry_run(plan, as_json=as_json)
        return
    if out is None:
        raise EcgevalError("a run needs a folder", cure="Give --out DIR.")
    scores = ecgeval.run_reasoning(
        cases,
        ecgs=ecgs,
        model=chat_model,
        out=out,
        parser=parser,
        judge=judge,
        judge_base_url=judge_base_url,
        jobs=jobs,
        **exam,
    )
    _show(scores, as_json)


@app.command()
def score(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="RUN_OR_RESPONSES...",
            help="A run, all its shards, the authors' result folder, or JSON lines.",
        ),
    ],
    parser: Annotated[
        str | None,
        Option(metavar="strict|official", help="The reply reader.", show_default="the run's own"),
    ] = None,
    judge: shared.Judge = None,
    judge_base_url: shared.JudgeBaseUrl = None,
    judge_all: Annotated[bool, Option("--judge-all", help="Judge every reply.")] = False,
    out: Annotated[Path | None, Option(help="Keep the result as a run with a report.")] = None,
    csv: Annotated[Path | None, Option(help="Write the authors' CSV files here.")] = None,
    as_json: shared.Json = False,
) -> None:
    """Score replies that exist already."""
    with nullcontext() if judge else _collector_paused():
        scores = ecgeval.score_reasoning(
            sources,
            parser=parser,
            judge=judge,
            judge_base_url=judge_base_url,
            judge_all=judge_all,
            out=out,
            csv=csv,
        )
    _show(scores, as_json)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Cases are a million lasting objects, which are costly to keep searching for cycles.

    For short work only: whatever calls a model leaves cycles that must be collected.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def _show(scores: "ecgeval.Scores", as_json: bool) -> None:
    shown = [
        score
        for score in scores.scores
        if score.metric != "stage_accuracy_without_gt"
        and "diagnosis" not in score.by
        and len(score.by) < 2
    ]
    print_scores(scores, as_json=as_json, shown=shown)
