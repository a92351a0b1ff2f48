"""`ecgeval report`."""

from pathlib import Path
from typing import Annotated

import typer

import ecgeval

app = typer.Typer()


@app.command()
def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished run folders.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    no_ecgs: Annotated[
        bool,
        typer.Option("--no-ecgs", help="Leave every ECG out, for data that may not be shared."),
    ] = False,
    notice: Annotated[str | None, typer.Option(help="A line to stand at the top.")] = None,
) -> None:
    """Join any runs into one HTML file that works offline."""
    ecgeval.write_report(runs, out=out, ecgs=not no_ecgs, notice=notice)
