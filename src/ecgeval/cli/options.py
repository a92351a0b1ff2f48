"""Single options that several commands take, and the parsers of `KEY=VALUE` ones."""

import json
import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ecgeval.support.errors import EcgevalError

log = logging.getLogger(__name__)

Texts = list[str] | None


def repeatable(flag: str, help: str, metavar: str | None = None, default: str = "") -> Any:
    return Option(flag, help=f"{help} (repeatable).", metavar=metavar, show_default=default or True)


Data = Annotated[list[Path], Argument(help="Files, folders, a dataset's root or a manifest.")]
OneData = Annotated[Path, Argument(help="A file, a folder, a dataset's root or a manifest.")]
Runs = Annotated[
    list[Path], Argument(metavar="RUN...", help="Finished run folders, or folders that hold them.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option(min=0, help="Seed of every random choice.")]
RunOut = Annotated[Path, Option(help="The run folder. The same command resumes it.")]
ScoreOut = Annotated[Path | None, Option(help="Keep the result as a run with a report.")]
ExportOut = Annotated[Path, Option(help="A new folder, which gets train/ and test/.")]
Jobs = Annotated[int | None, Option(min=1, help="Local processes.", show_default="one a core")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")]
Cache = Annotated[bool, Option(help="Use and fill the cache of the model's outputs.")]
Model = Annotated[str, Option(help="See `ecgeval models`. NAME=MODEL gives it a short name.")]
Device = Annotated[str | None, Option(help="cpu, cuda or mps.", show_default="the best there is")]
ModelOption = Annotated[Texts, repeatable("--option", "A setting of the model", "KEY=VALUE")]
Shift = Annotated[
    Texts,
    repeatable(
        "--shift",
        "Repeat on altered ECGs: fewer_leads, swapped_arms, swapped_left_arm_leg, "
        "swapped_right_arm_leg, swapped_chest, wander, muscle_noise, hum, gain, narrow_filter, "
        "low_rate or all",
        "NAME[:SEVERITY]",
    ),
]
Control = Annotated[
    Texts, repeatable("--control", "Also run with no ECG, or another patient's", "blind|swapped")
]
Column = Annotated[
    Texts,
    repeatable(
        "--column", "A table's column for path, id, patient_id, labels and so on", "ROLE=HEADING"
    ),
]
Parser = Annotated[str, Option(metavar="strict|official", help="The answer extractor.")]
OtherParser = Annotated[
    str | None,
    Option(metavar="strict|official", help="The answer extractor.", show_default="the run's own"),
]


def column_roles(pairs: Texts) -> dict[str, str]:
    """`ROLE=HEADING` pairs."""
    columns: dict[str, str] = {}
    for pair in pairs or []:
        role, equals, heading = map(str.strip, pair.partition("="))
        if not equals or columns.setdefault(role, heading) != heading:
            raise EcgevalError(
                f"--column {role!r} has {'two headings' if equals else 'no heading'}",
                cure="Give each role once, as in --column patient_id=MRN.",
            )
    return columns


def key_values(pairs: Texts, flag: str = "--option") -> dict[str, Any]:
    """`KEY=VALUE` pairs. A value is read as JSON where it can be, and as text otherwise."""
    options = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not (key and equals):
            raise EcgevalError(f"{flag} {key!r} has no value", cure=f"Write {flag} KEY=VALUE.")
        if key in options:
            log.warning("%s %s is given more than once, and only the last counts.", flag, key)
        try:
            options[key] = json.loads(value.lower() if value in ("True", "False") else value)
        except (ValueError, RecursionError):
            options[key] = value
    return options
