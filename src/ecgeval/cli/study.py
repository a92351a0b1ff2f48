"""`ecgeval run`."""

from pathlib import Path
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options
from ecgeval.cli.output import exit_on_failures, print_json, print_table, say
from ecgeval.support.text import counted

app = typer.Typer()


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the file, and count the calls and the work.")
    ] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Run a study's models on its benchmarks, and write one report."""
    done = ecgeval.run_study(study, dry_run=dry_run, jobs=jobs)
    if as_json:
        print_json(done)
    else:
        headings = ["benchmark", "data", "model", "seed", "status", *["calls", "records"] * dry_run]
        print_table(headings, ([getattr(each, name) for name in headings] for each in done.runs))
        if dry_run:
            left = counted(sum(each.status != "done" for each in done.runs), "run")
            calls = counted(sum(each.calls or 0 for each in done.runs), "call")
            say(f"\nStill to do: {left}, with {calls} to chat models.")
        elif done.report:
            say(f"\nReport: {done.report}")
    exit_on_failures(done.failures)
