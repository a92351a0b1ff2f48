"""`ecgeval predictions`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.options import Texts, repeatable
from ecgeval.support.errors import EcgevalError

app = typer.Typer(
    help="How good is a classifier or regressor, also on shifted ECGs?", no_args_is_help=True
)


@dataclass
class ScoringGroup(groups.Group):
    """The options that both commands take."""

    labels: Annotated[
        Texts, repeatable("--label", "A label, a column, all, or ptbxl:superclass", "NAME")
    ] = None
    thresholds: Annotated[
        Texts,
        repeatable(
            "--threshold",
            "Outputs above it are positive. V may be f1 or sensitivity:0.9, with tuning records",
            "[LABEL=]V",
        ),
    ] = None
    tuning_folds: Annotated[
        list[int] | None, repeatable("--tuning-fold", "A fold to choose thresholds on", "N")
    ] = None
    tuning_data: Annotated[
        Path | None, Option(help="Other patients' labelled records, to choose thresholds on.")
    ] = None
    prevalence: Annotated[
        Texts, repeatable("--prevalence", "Also give PPV and NPV at this prevalence", "LABEL=V")
    ] = None
    by: Annotated[Texts, repeatable("--by", "Also score each of its groups", "COLUMN")] = None
    readers: Annotated[
        Texts,
        repeatable(
            "--reader", "A reader's calls, or column:HEADING for written statements", "NAME=TABLE"
        ),
    ] = None
    by_position: Annotated[
        bool, Option("--by-position", help="Join rows by their order, where they have no ids.")
    ] = False
    scale: Annotated[
        Texts,
        repeatable(
            "--scale", "logit, percent or score, for what is not a probability", "[MODEL=]SCALE"
        ),
    ] = None
    output_columns: Annotated[
        Texts,
        repeatable(
            "--output-column", "The outputs' column for a label, or for id", "LABEL=HEADING"
        ),
    ] = None

    def keywords(self) -> dict[str, Any]:
        given = self.thresholds or []
        is_in_order = len(given) > 1 and not any("=" in each for each in given)
        return vars(self) | {
            "thresholds": given if is_in_order else _pairs("--threshold", given),
            "prevalence": _pairs("--prevalence", self.prevalence),
            "readers": _pairs("--reader", self.readers, form="NAME=TABLE"),
            "scale": _pairs("--scale", self.scale),
            "output_columns": _pairs("--output-column", self.output_columns, form="LABEL=HEADING"),
        }


@app.command()
@groups.flattened
def score(
    files: Annotated[
        list[str],
        Argument(metavar="[NAME=]FILE...", help="Tables or .npy files of outputs, or run folders."),
    ],
    *,
    truth: Annotated[
        Path | None, Option(metavar="TABLE_OR_DATA", help="The labels. It needs no signals.")
    ] = None,
    scoring: ScoringGroup,
    reading: groups.Data,
    out: options.ScoreOut = None,
    result: groups.Result,
) -> None:
    """Score tables of outputs against the truth."""
    scores = ecgeval.score_predictions(files, truth, out=out, **groups.keywords(scoring, reading))
    result.print(scores, *[out] if out else files)


@app.command()
@groups.flattened
def run(
    data: Annotated[list[Path], Argument(help="Labelled ECGs: a dataset, folder or manifest.")],
    *,
    model: options.Model,
    out: options.RunOut,
    shifts: options.Shift = None,
    scoring: ScoringGroup,
    settings: groups.Model,
    cache: options.Cache = True,
    sample: groups.Sample,
    reading: groups.Data,
    workers: groups.Workers,
    result: groups.Result,
) -> None:
    """Put a model to labelled ECGs, and score it."""
    given = groups.keywords(scoring, settings, sample, reading, workers)
    scores = ecgeval.run_predictions(data, model, out=out, shifts=shifts, cache=cache, **given)
    result.print(scores, out)


def _pairs(flag: str, given: list[str] | None, form: str | None = None) -> dict[str, str]:
    """`KEY=VALUE` pairs. Unless a `form` is required, a lone value has the empty key."""
    found: dict[str, str] = {}
    for pair in given or []:
        # A label may hold an equals sign, as `sex=male` does, and so may a reader's path.
        key, _, value = pair.partition("=") if flag == "--reader" else pair.rpartition("=")
        if form and not (key and value):
            raise EcgevalError(f"{flag} {pair!r} is incomplete", cure=f"Write {flag} {form}.")
        if found.setdefault(key, value) != value:
            raise EcgevalError(f"{flag} is given twice for {key or 'all'}", cure="Keep one.")
    return found
