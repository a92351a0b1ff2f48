"""`ecgeval images run`, `score`, `build`, `export` and `audit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.options import Texts, repeatable
from ecgeval.cli.output import (
    exit_on_failures,
    print_counts,
    print_dry_run,
    print_export,
    print_json,
    print_notes,
    print_scores,
    say,
)
from ecgeval.cli.render import PaperGroup
from ecgeval.support.text import counted

app = typer.Typer(help="ECGBench, and picture tasks from your own ECGs.", no_args_is_help=True)

Subsets = Annotated[
    list[str],
    Argument(
        metavar="SUBSET_OR_FILE...",
        help="all, a subset, a JSON or Parquet file, a folder of them, or a table of questions.",
    ),
]
SubsetName = Annotated[
    str | None, Option(help="Which subset a file is, if its name and ids do not show it.")
]


@dataclass
class ExamGroup(groups.Group):
    limit: Annotated[int | None, Option(min=1, help="This many items of each subset.")] = None
    controls: options.Control = None
    subset: SubsetName = None
    skip_missing: Annotated[
        bool, Option("--skip-missing", help="Leave out items whose picture or signal is not there.")
    ] = False
    ecgs: Annotated[
        list[Path] | None, repeatable("--ecgs", "Source recordings, for a model of signals")
    ] = None


@dataclass
class TaskGroup(groups.Group):
    task: Annotated[
        str, Option(help="multi-label, multiple-choice, report, verify, choose, query or ecg-qa.")
    ]
    labels: Annotated[Texts, repeatable("--label", "A label to ask about")] = None
    choices: Annotated[
        int | None, Option(help="Options of a multiple-choice question.", show_default="4")
    ] = None
    questions: Annotated[
        Path | None, Option(help="ECG-QA's own file or folder of questions, for ecg-qa.")
    ] = None
    limit: Annotated[int | None, Option(min=1, help="Make at most this many items.")] = None
    seed: options.Seed = 0


@app.command()
@groups.flattened
def run(
    subsets: Subsets,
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
    """Put the items to a model, score its replies, and write a report."""
    given = groups.keywords(exam, reading, chat)
    given["model"] = ecgeval.get_chat_model(model, **settings.keywords())
    if run.dry_run:
        plan = ecgeval.dry_run_images(subsets, **given)
        return print_dry_run(plan, run.price, as_json=result.as_json)
    given |= judge.keywords() | {"parser": parser}
    return result.print(ecgeval.run_images(subsets, out=run.folder, **given), run.out)


@app.command()
@groups.flattened
def score(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="RUN_OR_PREDICTIONS...",
            help="A run, all its shards, or one model's prediction files.",
        ),
    ],
    gold: Annotated[
        Texts, repeatable("--gold", "The subset's file or folder", default="the Hub's")
    ] = None,
    subset: SubsetName = None,
    *,
    parser: options.OtherParser = None,
    judge: groups.Judge,
    out: options.ScoreOut = None,
    result: groups.Result,
) -> None:
    """Score replies that exist already."""
    scores = ecgeval.score_images(
        sources, gold=gold, subset=subset, parser=parser, out=out, **judge.keywords()
    )
    result.print(scores, *[out] if out else sources)


@app.command()
@groups.flattened
def build(
    data: options.Data,
    out: Annotated[Path, Option(help="A folder, which tasks can share. The command resumes.")],
    task: TaskGroup,
    paper: PaperGroup,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Make a picture task from recordings."""
    built = ecgeval.build_images(data, out=out, **groups.keywords(task, paper, reading, workers))
    if as_json:
        print_json(built)
    else:
        say(f"Built {counted(built.items, 'item')}: {built.file}")
        print_counts("right answer", "items", built.answers)
        print_counts("left out because", "count", built.dropped)
        print_notes(built.notes)
    exit_on_failures(built.failures)


@app.command()
@groups.flattened
def export(
    subsets: Subsets,
    out: options.ExportOut,
    sample: groups.Sample,
    prompt: groups.Prompt,
    reading: groups.Data,
    as_json: options.Json = False,
) -> None:
    """Write the exam as chat-format training data, split by patient."""
    rows = ecgeval.export_exam(
        "images", subsets, out=out, **groups.keywords(sample, prompt, reading)
    )
    print_export(rows, out, as_json=as_json)


@app.command()
def audit(
    subsets: Subsets,
    subset: SubsetName = None,
    seed: options.Seed = 0,
    column: options.Column = None,
    as_json: options.Json = False,
) -> None:
    """Find what can be scored without the pictures, and faults in the questions."""
    columns = options.column_roles(column)
    scores = ecgeval.audit_images(subsets, subset=subset, seed=seed, columns=columns)
    shown = [score for score in scores.scores if "solver" in score.by]
    print_scores(scores, as_json=as_json, shown=shown)
