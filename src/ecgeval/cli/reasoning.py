"""`ecgeval reasoning run`, `score` and `export`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import print_dry_run, print_export

app = typer.Typer(help="The step-by-step exam of ECG-Reasoning-Benchmark.", no_args_is_help=True)

Ecgs = Annotated[Path, Option(help="The recordings that the cases are about.")]


@dataclass
class ExamGroup(groups.Group):
    ecgs: Ecgs
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Leave out cases whose recording is not there.")
    ] = False
    limit: Annotated[int | None, Option(min=1, help="This many cases, even over diagnoses.")] = None
    controls: options.Control = None
    protocol: Annotated[
        str, Option(metavar="default|paper", help="paper: as near to the paper's as possible.")
    ] = "default"
    layout: Annotated[str | None, Option(help="The picture.", show_default="reasoning")] = None
    history: Annotated[str, Option(metavar="condensed|full", help="Earlier turns.")] = "condensed"
    opening: Annotated[
        str,
        Option(metavar="own|correct|dropped", help="What the history keeps of the opening turn."),
    ] = "own"


@app.command()
@groups.flattened
def run(
    cases: Annotated[str, Argument(help="A case file, or ptbxl or mimic_iv_ecg from the Hub.")],
    *,
    model: options.Model,
    run: groups.Run,
    exam: ExamGroup,
    parser: options.Parser = "strict",
    settings: groups.ChatModel,
    judge: groups.Judge,
    reading: groups.Data,
    chat: groups.Chat,
    result: groups.Result,
) -> None:
    """Put the cases to a model, score its replies, and write a report."""
    given = groups.keywords(exam, reading, chat)
    given["model"] = ecgeval.get_chat_model(model, **settings.keywords())
    if run.dry_run:
        plan = ecgeval.dry_run_reasoning(cases, **given)
        return print_dry_run(plan, run.price, as_json=result.as_json)
    given |= judge.keywords() | {"parser": parser}
    return result.print(ecgeval.run_reasoning(cases, out=run.folder, **given), run.out)


@app.command()
@groups.flattened
def score(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="RUN_OR_RESPONSES...",
            help="A run, all its shards, the authors' result folder, or JSON lines.",
        ),
    ],
    *,
    parser: options.OtherParser = None,
    judge: groups.Judge,
    judge_all: Annotated[bool, Option("--judge-all", help="Judge every reply.")] = False,
    out: options.ScoreOut = None,
    csv: Annotated[Path | None, Option(help="Write the authors' CSV files here.")] = None,
    result: groups.Result,
) -> None:
    """Score replies that exist already."""
    with nullcontext() if judge.judge else _collector_paused():
        scores = ecgeval.score_reasoning(
            sources, parser=parser, judge_all=judge_all, out=out, csv=csv, **judge.keywords()
        )
    result.print(scores, *[out] if out else sources)


@app.command()
@groups.flattened
def export(
    cases: Annotated[str, Argument(help="A case file.")],
    out: options.ExportOut,
    ecgs: Ecgs,
    sample: groups.Sample,
    prompt: groups.Prompt,
    reading: groups.Data,
    as_json: options.Json = False,
) -> None:
    """Write the exam as chat-format training data, split by patient."""
    given = groups.keywords(sample, prompt, reading)
    rows = ecgeval.export_exam("reasoning", cases, out=out, ecgs=ecgs, **given)
    print_export(rows, out, as_json=as_json)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the garbage collector, which would keep searching the cases' million objects.

    Not for work that calls a model, as that leaves cycles which must be collected.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
