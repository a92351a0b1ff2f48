"""`ecgeval digitize`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import exit_on_failures, print_json, say
from ecgeval.support.text import counted

app = typer.Typer()

Layout = Annotated[
    str | None,
    Option(help="3x4, 3x4+1, 3x4+3, 6x2, 12x1, exam, reasoning or ecg-plot.", show_default="found"),
]
Speed = Annotated[float | None, Option(help="Millimetres a second.", show_default="25")]
Gain = Annotated[
    float | None, Option(help="Millimetres a millivolt.", show_default="the pulse's height, or 10")
]


@app.command()
@groups.flattened
def digitize(
    pictures: Annotated[list[Path], Argument(help="Picture files, folders or a manifest.")],
    *,
    out: Annotated[Path, Option(help="The folder for the records. The same command resumes.")],
    layout: Layout = None,
    speed: Speed = None,
    gain: Gain = None,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Trace ECGs from pictures, as WFDB records with an overlay to check by eye."""
    done = ecgeval.digitize_pictures(
        pictures, out=out, layout=layout, speed=speed, gain=gain, **workers.keywords()
    )
    if as_json:
        print_json(done)
    else:
        say(
            f"{done.out} holds the signals and overlays of {counted(len(done.records), 'picture')}."
        )
        kinds = Counter((each["layout"], each["speed"], each["gain"]) for each in done.records)
        for (name, mm_per_s, mm_per_mv), count in kinds.most_common():
            say(f"  {count:,} read as {name}, at {mm_per_s:g} mm/s and {mm_per_mv:g} mm/mV")
    exit_on_failures(done.failures)
