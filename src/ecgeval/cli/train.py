"""`ecgeval train`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.options import repeatable

app = typer.Typer()


@dataclass
class TrainingGroup(groups.Group):
    labels: Annotated[
        list[str], repeatable("--label", "A label, a column or a set such as ptbxl:superclass")
    ]
    mode: Annotated[
        str, Option(metavar="linear|attention|full|scratch", help="How much of it is trained.")
    ]
    fraction: Annotated[float, Option(help="The share of the training patients to use.")] = 1.0
    epochs: Annotated[
        int | None, Option(help="Passes over the records.", show_default="20; 40 from scratch")
    ] = None
    batch_size: Annotated[int | None, Option(help="Records in a step.", show_default="32")] = None
    learning_rate: Annotated[
        float | None, Option(help="The peak learning rate.", show_default="by mode and network")
    ] = None
    encoder_learning_rate: Annotated[
        float | None, Option(help="The encoder's, in full mode.", show_default="a tenth of that")
    ] = None
    test: Annotated[bool, Option(help="Score the test part at the end.")] = True
    split_seed: Annotated[
        int | None, Option(min=0, help="Seed of the split alone.", show_default="--seed")
    ] = None
    cache: options.Cache = True
    jobs: options.Jobs = None


@app.command()
@groups.flattened
def train(
    data: Annotated[Path, Argument(help="A dataset root, folder or manifest with labels.")],
    model: options.Model,
    out: Annotated[Path, Option(help="The model's folder. The same command resumes it.")],
    training: TrainingGroup,
    settings: groups.Model,
    sample: groups.Sample,
    reading: groups.Data,
    result: groups.Result,
) -> None:
    """Train a predictor from an encoder, for use as trained/DIR."""
    given = groups.keywords(training, settings, sample, reading)
    result.print(ecgeval.train(data, model, out=out, **given), out)
