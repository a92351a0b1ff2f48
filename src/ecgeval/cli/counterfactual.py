"""`ecgeval counterfactual run` and `score`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import groups, options
from ecgeval.cli.options import Texts, repeatable
from ecgeval.cli.output import print_dry_run
from ecgeval.support.errors import EcgevalError

app = typer.Typer(
    help="Change one thing in a real ECG, and see whether the model notices.", no_args_is_help=True
)


@dataclass
class EditGroup(groups.Group):
    edits: Annotated[
        Texts, repeatable("--edit", "pr, qrs, rate, axis, voltage, st or t", default="all")
    ] = None
    limit: Annotated[
        int, Option(min=1, help="Records to edit. Each makes up to 70 calls to a chat model.")
    ] = 100
    layout: Annotated[str, Option(help="The picture that a chat model is shown.")] = "3x4+1"
    save_edits: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the edited ECGs there, as WFDB.")
    ] = None


@app.command()
@groups.flattened
def run(
    data: options.OneData,
    *,
    model: options.Model,
    run: groups.Run,
    edit: EditGroup,
    fit_limit: Annotated[
        int, Option(min=1, help="Unedited records on which an encoder's probes are fitted.")
    ] = 1000,
    kind: Annotated[
        str | None,
        Option(
            metavar="chat|encoder|predictor",
            help="For a model that could be several, such as baseline/rules.",
        ),
    ] = None,
    settings: groups.ChatModel,
    reading: groups.Data,
    chat: groups.Chat,
    cluster: options.Cluster = None,
    result: groups.Result,
) -> None:
    """Edit ECGs across each threshold, put them to a model, and score it."""
    given = groups.keywords(edit, reading, chat)
    given["cluster"] = cluster
    if run.dry_run:
        if kind not in (None, "chat"):
            raise EcgevalError("--dry-run counts the calls to a chat model", cure="Leave it out.")
        given["model"] = ecgeval.get_chat_model(model, **settings.keywords())
        plan = ecgeval.dry_run_counterfactual(data, **given)
        return print_dry_run(plan, run.price, as_json=result.as_json)
    given |= settings.keywords() | {"model": model, "kind": kind, "fit_limit": fit_limit}
    return result.print(ecgeval.run_counterfactual(data, out=run.folder, **given), run.out)


@app.command()
@groups.flattened
def score(
    run: Annotated[list[Path], Argument(help="A run folder, or all its shards.")],
    *,
    out: options.ScoreOut = None,
    result: groups.Result,
) -> None:
    """Work out a run's scores and report again, without the model."""
    result.print(ecgeval.score_counterfactual(run, out=out), *[out] if out else run)
