"""`ecgeval counterfactual run` and `score`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import ecgeval
from ecgeval.cli import options as shared
from ecgeval.cli.output import print_scores

app = typer.Typer(
    help="Change one thing in a real ECG, and see whether the model notices.", no_args_is_help=True
)


@app.command()
def run(
    data: Annotated[Path, Argument(help="A file, folder, dataset root or manifest.")],
    model: shared.Model,
    out: shared.RunOut,
    edit: Annotated[
        list[str] | None,
        Option(help="pr, qrs, rate, axis, voltage, st or t (repeatable).", show_default="all"),
    ] = None,
    limit: Annotated[
        int, Option(min=1, help="Records to edit. Each makes up to 70 calls to a chat model.")
    ] = 100,
    fit_limit: Annotated[
        int, Option(min=1, help="Unedited records on which an encoder's read-outs are fitted.")
    ] = 1000,
    layout: Annotated[str, Option(help="The picture that a chat model is shown.")] = "3x4+1",
    save_edits: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the edited ECGs there, as WFDB.")
    ] = None,
    kind: Annotated[
        str | None,
        Option(
            metavar="chat|encoder",
            help="For a model that could be either, such as baseline/random.",
        ),
    ] = None,
    base_url: shared.BaseUrl = None,
    concurrency: shared.Concurrency = None,
    device: shared.Device = None,
    option: shared.ModelOption = None,
    trained_on: shared.TrainedOn = None,
    fold: shared.Fold = None,
    rate: shared.Rate = None,
    unit: shared.Unit = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    cluster: shared.Cluster = None,
    as_json: shared.Json = False,
) -> None:
    """Edit ECGs across each threshold, put them to a chat model or an encoder, and score it."""
    scores = ecgeval.run_counterfactual(
        data,
        model=model,
        out=out,
        kind=kind,
        edits=edit,
        limit=limit,
        fit_limit=fit_limit,
        layout=layout,
        save_edits=save_edits,
        base_url=base_url,
        concurrency=concurrency,
        device=device,
        options=shared.key_values(option),
        trained_on=trained_on,
        folds=fold,
        seed=seed,
        rate=rate,
        unit=unit,
        jobs=jobs,
        cluster=cluster,
    )
    _show(scores, as_json)


@app.command()
def score(
    run: Annotated[Path, Argument(help="A run folder.")], as_json: shared.Json = False
) -> None:
    """Work out a run's scores and report again, without the model."""
    _show(ecgeval.score_counterfactual(run), as_json)


def _show(scores: "ecgeval.Scores", as_json: bool) -> None:
    by_edit = ("pair_accuracy", "sham_stability", "threshold", "sharpness", "slope", "leakage")
    shown = [
        score
        for score in scores.scores
        if set(score.by) <= {"nuisance"} or (set(score.by) == {"edit"} and score.metric in by_edit)
    ]
    metrics = list(dict.fromkeys(score.metric for score in shown))
    print_scores(
        scores, as_json=as_json, shown=sorted(shown, key=lambda s: metrics.index(s.metric))
    )
