"""`ecgeval reasoning build` and `audit`."""

from dataclasses import astuple, dataclass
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
    print_json,
    print_notes,
    print_scores,
    print_table,
    say,
)
from ecgeval.support.text import counted

app = typer.Typer()


@dataclass
class CasesGroup(groups.Group):
    diagnoses: Annotated[
        Texts, repeatable("--diagnosis", "A diagnosis to ask about", default="all")
    ] = None
    per_answer: Annotated[
        int, Option(min=1, help="Most cases for each answer of each diagnosis.")
    ] = 100
    limit: Annotated[int | None, Option(min=1, help="Make at most this many cases.")] = None
    borderline: Annotated[
        bool, Option("--borderline", help="Make cases that are too close to call instead.")
    ] = False
    with_clear: Annotated[
        bool, Option("--with-clear", help="Mix clear cases into the borderline ones.")
    ] = False
    plot: Annotated[
        Path | None, Option(help="Draw each case, with its evidence marked, into this folder.")
    ] = None
    seed: options.Seed = 0


@app.command()
@groups.flattened
def build(
    data: options.Data,
    out: Annotated[Path, Option(help="The case file (.jsonl). The same command resumes.")],
    cases: CasesGroup,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Make cases from recordings."""
    built = ecgeval.build_reasoning(data, out=out, **groups.keywords(cases, reading, workers))
    if as_json:
        print_json(built)
    else:
        print_table(("diagnosis", "path", "answer", "records", "cases"), map(astuple, built.paths))
        print_counts("no case, because", "records × diagnoses", built.dropped)
        print_counts("asked", "questions", built.questions)
        print_counts("not asked, because", "questions", built.unasked)
        say()
        print_notes(built.notes)
        say(f"Built {counted(built.cases, 'case')} from {counted(built.records, 'record')}: {out}")
    exit_on_failures(built.failures)


@app.command()
def audit(
    cases: Annotated[str, Argument(help="A case file, or ptbxl or mimic_iv_ecg.")],
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find what can be scored without the ECGs, and faults in the questions."""
    scores = ecgeval.audit_reasoning(cases, seed=seed)
    if not as_json and scores.scores:
        solvers = list(dict.fromkeys(s.by["solver"] for s in scores.scores if "solver" in s.by))
        print_table(
            ("without the ECG", "n", "chance", *map(str, solvers)),
            (
                (
                    best.by.get("stage", best.metric),
                    f"{best.n:,}",
                    f"{best.chance:.3f}",
                    *(f"{scores.get(best.metric, **best.by, solver=s).value:.3f}" for s in solvers),
                )
                for best in scores.scores
                if "solver" not in best.by
            ),
        )
        say()
    print_scores(scores, as_json=as_json)
