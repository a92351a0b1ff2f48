"""`ecgeval models`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

import ecgeval
from ecgeval.cli import options
from ecgeval.cli.output import print_json, print_notes, print_table, say

if TYPE_CHECKING:
    from ecgeval.models.routes import ModelInfo

app = typer.Typer(help="List the models that are known by name, or check an encoder's weights.")

_HEADINGS = {"encoder": "Encoder", "predictor": "Predictor", "chat": "Chat model"}


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: options.Json = False) -> None:
    if context.invoked_subcommand is not None:
        return
    from ecgeval.models.routes import ROUTES

    known = ecgeval.list_models()
    if as_json:
        print_json(known)
        return
    for kind, heading in _HEADINGS.items():
        rows = ([model.name, _described(model)] for model in known if model.kind == kind)
        print_table([heading, "Inputs | licence | weights"], rows)
        others = (route.form for route in ROUTES if route.kind == kind and not route.info)
        say(f"Also {', '.join(others)}.\n")


def _described(model: "ModelInfo") -> str:
    lines = [f"{model.inputs} | {model.licence or 'licence unknown'} | {model.weights}"]
    is_pretraining = model.kind == "encoder" and not model.name.startswith("baseline/")
    lines.append(f"  pretraining: {model.about}" if is_pretraining else f"  {model.about}")
    if model.trained_on:
        lines.append(f"  scores are flagged on: {', '.join(model.trained_on)}")
    return "\n".join(lines)


@app.command()
def check(
    name: Annotated[str, typer.Argument(help="An encoder, alone or as NAME:WEIGHTS.")],
    device: options.Device = None,
    option: options.ModelOption = None,
    limit: Annotated[int, typer.Option(help="Simulated ECGs of each kind.")] = 32,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Test an encoder's weights on simulated ECGs. The status is 1 if a check fails."""
    result = ecgeval.check_model(
        name, device=device, options=options.key_values(option), limit=limit, seed=seed
    )
    if as_json:
        print_json({**asdict(result), "passed": result.passed})
    else:
        print_table(
            ["check", "value", "expected", "result"],
            (
                [each.name, f"{each.value:.3g}", each.expected, "ok" if each.passed else "FAILED"]
                for each in result.checks
            ),
        )
        print_notes(result.notes)
    if not result.passed:
        raise typer.Exit(1)
