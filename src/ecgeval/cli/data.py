"""`ecgeval data`: look at recordings, and download public ones."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.output import exit_on_failures, print_json, print_notes, print_table, say
from ecgeval.support.text import counted, some_of

if TYPE_CHECKING:
    from ecgeval.datasets.summary import DataInfo

app = typer.Typer(help="Look at recordings, and download public ones.", no_args_is_help=True)


@app.command()
@groups.flattened
def info(
    data: options.Data,
    *,
    limit: Annotated[int, Option(min=1, help="Read at most this many signals.")] = 10_000,
    seed: options.Seed = 0,
    reading: groups.Data,
    workers: groups.Workers,
    as_json: options.Json = False,
) -> None:
    """Count records, patients and labels, and check the signals."""
    found = ecgeval.data_info(data, limit=limit, seed=seed, **groups.keywords(reading, workers))
    if as_json:
        print_json(found)
    else:
        _print_info(found)
    exit_on_failures(found.failures)


@app.command()
def get(
    name: Annotated[str, Argument(help="Such as ptbxl. An unknown name lists the others.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="The same command resumes it.")],
    cases: Annotated[
        str | None,
        Option("--for", metavar="CASES", help="Only the records that these cases need."),
    ] = None,
    concurrency: Annotated[int, Option(min=1, max=64, help="Files at once.")] = 8,
    mirror: Annotated[
        str | None,
        Option(metavar="URL", help="A server laid out like the host or its bucket."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Download a public dataset. PhysioNet's open bucket is tried first."""
    done = ecgeval.get_data(name, folder, cases=cases, concurrency=concurrency, mirror=mirror)
    if as_json:
        print_json(done)
    else:
        say(f"{done.folder}: {counted(done.fetched, 'file')} fetched, {done.kept:,} there already")
    exit_on_failures(done.failures)


def _print_info(found: "DataInfo") -> None:
    say(f"{found.name} ({found.kind})")
    for heading, text in _facts(found).items():
        if text:
            say(f"{heading:<11}{text}")
    if found.labels:
        say()
        print_table(
            ["label", "positive", "negative", "unknown"],
            (
                [name, *(f"{n:,}" for n in asdict(count).values())]
                for name, count in found.labels.items()
            ),
        )
    if found.warnings:
        say()
        print_table(
            ["warning", "records", "which"],
            ([kind, f"{len(ids):,}", some_of(list(ids))] for kind, ids in found.warnings.items()),
        )
    print_notes(found.notes)


def _facts(found: "DataInfo") -> dict[str, str]:
    unassigned = f", and {counted(found.without_patient, 'record')} with none"
    sampled = " (a sample; --limit reads more)" if found.checked < found.present else ""
    return {
        "Records": f"{found.present:,} present of {found.listed:,} listed",
        "Patients": "not stated"
        if found.patients is None
        else f"{found.patients:,}{unassigned if found.without_patient else ''}",
        "Sex": ", ".join(f"{count:,} {sex}" for sex, count in found.sexes.items()),
        "Age": "" if found.median_age is None else f"median {found.median_age:g}",
        "Folds": ", ".join(f"{fold} ({count:,})" for fold, count in found.folds.items()),
        "Checked": f"{counted(found.checked, 'signal')}{sampled}, "
        f"{len({id for ids in found.warnings.values() for id in ids}):,} with warnings, "
        f"{len(found.failures):,} unreadable",
        "Rates": ", ".join(f"{rate} Hz ({count:,})" for rate, count in found.rates.items()),
        "Durations": " to ".join(f"{s:g} s" for s in dict.fromkeys(found.durations_s or ())),
    }
