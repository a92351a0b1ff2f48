"""`ecgeval compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import ecgeval
from ecgeval.cli import options as shared
from ecgeval.cli.output import print_table, say

app = typer.Typer()


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(help="A run folder.")],
    second: Annotated[Path, typer.Argument(help="Another run of the same benchmark.")],
    every_row: Annotated[bool, typer.Option("--all", help="Show the breakdowns too.")] = False,
    as_json: shared.Json = False,
) -> None:
    """Paired differences between two runs, on the items that both have."""
    comparison = ecgeval.compare(first, second)
    if as_json:
        say(json.dumps(comparison.model_dump()))
        return
    broadest = min(len(score.by) for score in comparison.scores)
    shown = [score for score in comparison.scores if every_row or len(score.by) == broadest]
    keys = list(dict.fromkeys(key for score in shown for key in score.by))
    print_table(
        ["metric", *keys, "first", "second", "difference", "95% interval", "items"],
        (
            [
                score.metric,
                *map(score.by.get, keys),
                f"{score.first:.3f}",
                f"{score.second:.3f}",
                f"{score.value:+.3f}",
                None if score.low is None else f"{score.low:+.3f} to {score.high:+.3f}",
                f"{score.n:,}",
            ]
            for score in shown
        ),
    )
    for note in comparison.notes:
        say(f"Note: {note}")
