"""`ecgeval export`."""

from pathlib import Path
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options
from ecgeval.cli.output import print_json, say
from ecgeval.support.text import counted

app = typer.Typer()


@app.command()
def export(
    runs: options.Runs,
    out: Annotated[Path, typer.Option(help="The folder to write to.")],
    figures: Annotated[bool, typer.Option(help="Draw the figures, as PDF and SVG.")] = True,
    quoted: Annotated[
        bool, typer.Option("--quoted", help="Add the papers' own figures, marked as quoted.")
    ] = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Write tables, figures and a methods paragraph for a paper."""
    files = ecgeval.export(runs, out=out, figures=figures, quoted=quoted, jobs=jobs)
    if as_json:
        print_json({"files": files})
        return
    tables, drawn = (sum(file.suffix == end for file in files) for end in (".csv", ".pdf"))
    say(f"Wrote {counted(tables, 'table')}, {counted(drawn, 'figure')} and the methods to {out}")
    say("To see the leaderboards typeset, run `pdflatex results` there.")
