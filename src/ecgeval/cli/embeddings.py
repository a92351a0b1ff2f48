"""`ecgeval embeddings`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.options import Texts, repeatable
from ecgeval.support.errors import EcgevalError

app = typer.Typer(
    help="What a frozen encoder has learned: disease or hospital?", no_args_is_help=True
)


@dataclass
class ProtocolGroup(groups.Group):
    labels: Annotated[list[str], repeatable("--label", "A label such as af, or a numeric column")]
    sizes: Annotated[
        list[int] | None,
        repeatable("--size", "Records in a balanced subset", default="50 to 5000, as data allows"),
    ] = None
    probes: Annotated[
        Texts, repeatable("--probe", "logistic, tree, forest, xgboost or mlp", default="all")
    ] = None
    preset: Annotated[str, Option(help="quick, or full for the large grids.")] = "quick"
    splits: Annotated[int, Option(help="Folds of the cross-validation.")] = 5
    top: Annotated[int, Option(help="Leading SHAP dimensions to compare and select.")] = 50
    map: Annotated[str, Option(help="umap, tsne, pca or none.")] = "umap"
    skip: Annotated[
        Texts,
        repeatable(
            "--skip", "Leave out shap, separability, transfer, efficiency, readouts or ptbxl"
        ),
    ] = None
    equalise: Annotated[
        bool, Option(help="Strip padding, and bring several datasets to one rate and length.")
    ] = True
    shifts: options.Shift = None
    repeats: Annotated[
        int, Option(help="Fit this many times on the same records, for the mean and the spread.")
    ] = 1


@app.command()
@groups.flattened
def run(
    models: Annotated[list[str], repeatable("--model", "An encoder; see `ecgeval models`")],
    data: Annotated[list[str], repeatable("--data", "One hospital's records", "NAME=DATA")],
    out: options.RunOut,
    protocol: ProtocolGroup,
    settings: groups.Model,
    sample: groups.Sample,
    reading: groups.Data,
    workers: groups.Workers,
    result: groups.Result,
) -> None:
    """Probe encoders on datasets from several hospitals."""
    given = groups.keywords(protocol, settings, sample, reading, workers)
    result.print(ecgeval.run_embeddings(_named(data), models, out=out, **given), out)


@app.command()
@groups.flattened
def score(
    run: Annotated[Path, Argument(help="A finished run's folder.")],
    *,
    jobs: options.Jobs = None,
    result: groups.Result,
) -> None:
    """Recompute a run's scores and report, without the models or the data."""
    result.print(ecgeval.score_embeddings(run, jobs=jobs), run)


def _named(arguments: list[str]) -> dict[str, str]:
    """`NAME=DATA`, or a bare path, which is named after its last part."""
    named: dict[str, str] = {}
    for argument in arguments:
        name, equals, path = argument.partition("=")
        if not equals or Path(argument).exists():
            given = Path(argument).resolve()
            name, path = given.name if given.is_dir() else given.stem, argument
        if not (name and path):
            raise EcgevalError(f"--data {argument!r} is incomplete", cure="Write --data NAME=DATA.")
        if name in named:
            raise EcgevalError(
                f"two datasets are called {name!r}", cure="Give each its own --data NAME=DATA."
            )
        # A shell leaves a tilde alone after an equals sign.
        named[name] = str(Path(path).expanduser()) if path.startswith("~/") else path
    return named
