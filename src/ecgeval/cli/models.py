"""`ecgeval models`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options as shared
from ecgeval.cli.output import print_table, say

app = typer.Typer(help="List the models that are known by name, or check an encoder's weights.")

# Each kind's heading, what its last column holds, and how to name a model of one's own.
_KINDS = {
    "encoder": ("Encoder", "Pretraining", "python/MODULE:NAME, exec/COMMAND and file/PATH"),
    "chat": ("Chat model", "Settings", "openai/NAME, hf/ID, python/MODULE:NAME and exec/COMMAND"),
}


@app.callback(invoke_without_command=True)
def models(context: typer.Context, as_json: shared.Json = False) -> None:
    if context.invoked_subcommand is not None:
        return
    known = ecgeval.list_models()
    if as_json:
        print(json.dumps([asdict(model) for model in known]))
        return
    for kind, (heading, about, others) in _KINDS.items():
        print_table(
            [heading, "Inputs", "Licence", "Weights", "Flagged on", about],
            (
                [
                    m.name,
                    m.inputs,
                    m.licence or "unknown",
                    m.weights,
                    " ".join(m.trained_on),
                    m.about,
                ]
                for m in known
                if m.kind == kind
            ),
        )
        say(f"Also {others}.\n")


@app.command()
def check(
    name: Annotated[str, typer.Argument(help="An encoder, alone or as NAME:WEIGHTS.")],
    device: shared.Device = None,
    option: shared.ModelOption = None,
    limit: Annotated[int, typer.Option(help="Simulated ECGs of each kind.")] = 32,
    seed: shared.Seed = 0,
    as_json: shared.Json = False,
) -> None:
    """Test an encoder's weights on simulated ECGs. The status is 1 if a check fails."""
    result = ecgeval.check_model(
        name, device=device, options=shared.key_values(option), limit=limit, seed=seed
    )
    if as_json:
        print(json.dumps({**asdict(result), "passed": result.passed}))
    else:
        print_table(
            ["check", "value", "expected", "result"],
            (
                [each.name, f"{each.value:.3g}", each.expected, "ok" if each.passed else "FAILED"]
                for each in result.checks
            ),
        )
        for note in result.notes:
            say(f"Note: {note}")
    if not result.passed:
        raise typer.Exit(1)
