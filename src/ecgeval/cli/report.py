"""`ecgeval report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options

log = logging.getLogger(__name__)

app = typer.Typer()


@app.command()
def report(
    runs: options.Runs,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    no_ecgs: Annotated[
        bool,
        typer.Option("--no-ecgs", help="Leave every ECG out. Ids stay: see --anonymous."),
    ] = False,
    anonymous: Annotated[
        bool,
        typer.Option("--anonymous", help="Replace every id, and leave out ECGs and free text."),
    ] = False,
    notice: Annotated[str | None, typer.Option(help="A line to stand at the top.")] = None,
) -> None:
    """Join any runs into one HTML file that works offline."""
    ecgeval.write_report(runs, out=out, ecgs=not no_ecgs, anonymous=anonymous, notice=notice)
    if no_ecgs and not anonymous:
        log.warning(
            "The report still holds record ids, file names and replies, in which there may be "
            "hospital numbers. --anonymous leaves those out."
        )
