"""`ecgeval render`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import exit_on_failures, print_json, say
from ecgeval.support.text import counted

app = typer.Typer()


@dataclass
class PaperGroup(groups.Group):
    """How a page looks, here and in `images build`."""

    layout: Annotated[
        str, Option(help="3x4, 3x4+1, 3x4+3, 6x2, 12x1, exam, reasoning or ecg-plot.")
    ] = "3x4+1"
    wear: Annotated[str, Option(help="clean, scan or photo, or effects as in scan,shadow=0.5.")] = (
        "clean"
    )
    strength: Annotated[float, Option(help="Multiplies the wear: 0 to 3.")] = 1.0
    order: Annotated[str, Option(help="Order of the limb leads: standard or cabrera.")] = "standard"
    speed: Annotated[float, Option(help="Millimetres a second.")] = 25.0
    gain: Annotated[float, Option(help="Millimetres a millivolt.")] = 10.0
    dpi: Annotated[float | None, Option(help="Pixels an inch.", show_default="200 for a page")] = (
        None
    )
    grid: Annotated[str, Option(help="red, pink, orange, brown, green, blue, grey or none.")] = (
        "red"
    )
    header: Annotated[
        bool, Option(help="Print a made-up header, which says nothing of the record.")
    ] = False


@dataclass
class PictureGroup(PaperGroup):
    pulse: Annotated[
        bool | None, Option(help="Draw calibration pulses.", show_default="on a page")
    ] = None
    names: Annotated[bool, Option(help="Name the leads.")] = True
    start: Annotated[float, Option(help="The first second to show.")] = 0.0
    format: Annotated[str, Option(help="png, jpeg or pdf.")] = "png"


@app.command()
@groups.flattened
def render(
    data: options.Data,
    out: Annotated[Path, Option(help="The folder for the pictures. The same command resumes.")],
    picture: PictureGroup,
    sample: groups.Sample,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Draw ECGs on paper: clean, scanned or photographed."""
    done = ecgeval.render_records(
        data, out=out, **groups.keywords(picture, sample, reading, workers)
    )
    if as_json:
        print_json(done)
    else:
        kept = f", and kept {done.kept:,} from before" if done.kept else ""
        say(f"Drew {counted(done.drawn, 'picture')} in {done.out}{kept}.")
    exit_on_failures(done.failures)
