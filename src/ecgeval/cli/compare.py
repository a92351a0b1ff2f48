"""`ecgeval compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import ecgeval
from ecgeval.cli import options
from ecgeval.cli.output import footnotes, print_json, print_notes, print_table, say

if TYPE_CHECKING:
    from ecgeval.results.comparison import Difference

app = typer.Typer()


@app.command()
def compare(
    first: Annotated[Path, typer.Argument(help="A run folder.")],
    second: Annotated[Path, typer.Argument(help="Another run of the same benchmark.")],
    more: Annotated[list[Path] | None, typer.Argument(help="Further runs.")] = None,
    every_row: Annotated[bool, typer.Option("--all", help="Show the breakdowns too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Paired differences and tests between two or more runs, on the items that they share."""
    comparison = ecgeval.compare(first, second, *more or ())
    if as_json:
        print_json(comparison.model_dump())
        return
    pairs: dict[tuple[str, str], list[Difference]] = {}
    for score in comparison.scores:
        pairs.setdefault((score.first_name, score.second_name), []).append(score)
    for scores in pairs.values():
        broadest = min(len(score.by) for score in scores)
        _print_pair([s for s in scores if every_row or len(s.by) == broadest], len(pairs) > 1)
        say()
    if len(pairs) > 1:
        say("Holm's correction is over the pairs of runs, for each score.")
    print_notes(comparison.notes)


def _print_pair(scores: Sequence["Difference"], with_holm: bool) -> None:
    keys = list(dict.fromkeys(key for score in scores for key in score.by))
    models, (marks, notes) = [scores[0].first_name, scores[0].second_name], footnotes(scores)
    tests = ["p", *["p, Holm"] * with_holm]
    print_table(
        ["metric", *keys, *models, "difference", "95% interval", *tests, "items"],
        (
            [
                score.metric,
                *map(score.by.get, keys),
                f"{score.first:.3f}",
                f"{score.second:.3f}",
                ("declined" if score.is_declined else f"{score.value:+.3f}") + mark,
                None if score.low is None else f"{score.low:+.3f} to {score.high:+.3f}",
                *(None if p is None else f"{p:.2g}" for p in (score.p, score.p_holm)[: len(tests)]),
                f"{score.n:,}",
            ]
            for score, mark in zip(scores, marks, strict=True)
        ),
    )
    for note in notes:
        say(note)
