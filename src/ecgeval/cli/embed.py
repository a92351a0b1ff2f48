"""`ecgeval embed`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import exit_on_failures, print_json, say
from ecgeval.support.text import counted

app = typer.Typer()


@app.command()
@groups.flattened
def embed(
    data: options.OneData,
    *,
    model: options.Model,
    out: Annotated[Path, Option(help="The Parquet file. The same command resumes it.")],
    cache: options.Cache = True,
    settings: groups.Model,
    sample: groups.Sample,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Write an encoder's embedding of each record."""
    given = groups.keywords(settings, sample, reading, workers)
    written = ecgeval.embed(data, model, out=out, cache=cache, **given)
    if as_json:
        print_json(written)
    else:
        say(f"Wrote {counted(written.count, 'embedding')} of {written.width:,} values to {out}")
    exit_on_failures(written.failures)
