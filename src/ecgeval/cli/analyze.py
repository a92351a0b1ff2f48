"""`ecgeval analyze`."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import exit_on_failures, print_table, say
from ecgeval.support.text import counted

if TYPE_CHECKING:
    import pandas as pd

    from ecgeval.analysis.result import Analysis

log = logging.getLogger(__name__)

app = typer.Typer()

_WORDS = {True: "yes", False: "no", None: "cannot tell"}


@app.command()
@groups.flattened
def analyze(
    data: options.Data,
    *,
    out: Annotated[
        Path | None,
        Option(help="A .csv or .parquet table, a row a record. The same command resumes it."),
    ] = None,
    plot: Annotated[
        Path | None, Option(help="A folder for pictures with waves and evidence marked.")
    ] = None,
    sample: groups.Sample,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Measure ECGs and apply the reasoning benchmark's criteria. Not for clinical use."""
    from ecgeval.analysis.result import NOTICE

    on_record = _print_json if as_json else None if out else _print_record
    analysed = ecgeval.analyze_records(
        data, out=out, plot=plot, on_record=on_record, **groups.keywords(sample, reading, workers)
    )
    if out and not as_json and len(analysed.table):
        _print_diagnoses(analysed.table)
        say(f"\nWrote {counted(len(analysed.table), 'record')} to {out}")
    (log.info if as_json else say)(NOTICE)
    exit_on_failures(analysed.failures)


def _print_json(analysis: "Analysis") -> None:
    print(json.dumps(analysis.to_dict(), allow_nan=False))


def _print_record(analysis: "Analysis") -> None:
    from ecgeval.analysis.trees import TREES

    say(f"{analysis.id}: {analysis.summary()}\n")
    rows = []
    # What is present comes first, then what is open.
    for verdict in (True, None, False):
        for each in (d for d in analysis.diagnoses.values() if d.present is verdict):
            chain = (
                f"{name}: {_WORDS[answer]} ({analysis.findings[name].reason})"
                for name, answer in each.chain
            )
            rows.append((TREES[each.name].title, _WORDS[verdict], "\n".join(chain)))
    print_table(("diagnosis", "criteria met", "findings"), rows)
    for warning in analysis.warnings:
        say(f"Warning: {warning}")
    say()


def _print_diagnoses(table: "pd.DataFrame") -> None:
    from ecgeval.analysis.trees import TREES

    rows = []
    for name, tree in TREES.items():
        met, unknown = table[name].sum(), table[name].isna().sum()
        rows.append((tree.title, *(f"{n:,}" for n in (met, len(table) - met - unknown, unknown))))
    print_table(("diagnosis", *_WORDS.values()), rows)
