"""Results on standard output, with users' text kept as text."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING

import typer

from ecgeval.support.errors import Failure
from ecgeval.support.text import printable, some_of

if TYPE_CHECKING:
    from ecgeval.evaluation.dry_run import DryRun
    from ecgeval.results.scores import Score, Scores

log = logging.getLogger(__name__)

_FAILURES_SHOWN = 20
_FEWEST_OF_A_COMMON_CAUSE = 3
_PIPE_WIDTH = 200


def say(text: object = "") -> None:
    print(printable(text))


def print_json(result: object) -> None:
    """One line of JSON, in which a dataclass is an object and a path is text."""

    def plain(part: object) -> object:
        return asdict(part) if is_dataclass(part) and not isinstance(part, type) else str(part)

    print(json.dumps(result, default=plain))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_counts(what: str, unit: str, counts: Mapping[str, int]) -> None:
    """A table after a blank line, unless there is nothing to count."""
    if counts:
        say()
        print_table((what, unit), counts.items())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(Text(printable(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(table)


def print_scores(
    scores: "Scores", *, as_json: bool, shown: Sequence["Score"] | None = None
) -> None:
    """Print JSON, or a table of `shown` (the headlines by default). Exit 1 on failures."""
    if as_json:
        print_json(scores.model_dump())
    else:
        print_score_table([s for s in scores.scores if not s.by] if shown is None else shown)
        say("\n" + ", ".join(f"{name} {count:,}" for name, count in scores.counts.items()))
        print_notes(scores.notes)
    exit_on_failures(scores.failures)


def print_dry_run(plan: "DryRun", price: tuple[float, float] | None, *, as_json: bool) -> None:
    cost = price and plan.cost(*price)
    if as_json:
        turns = [vars(turn) for turn in plan.conversation.turns]
        print_json(vars(plan) | {"conversation": turns, "cost": cost})
    else:
        say(f"At these prices it would cost about {cost:,.2f}. {plan}" if price else plan)


def print_export(rows: Mapping[str, int], out: object, *, as_json: bool) -> None:
    counts = " and ".join(f"{count:,} {part}" for part, count in rows.items())
    say(json.dumps(rows) if as_json else f"Wrote {counts} rows to {out}")


def exit_on_failures(failures: Sequence[Failure]) -> None:
    """Name what failed, a common cause only once, and leave with status 1 if anything did."""
    by_cause = defaultdict(list)
    for failure in failures:
        # A cause starts with its record's file, as a rule.
        source, _, rest = failure.cause.partition(": ")
        by_cause[rest if rest and re.search(r"[/\\]", source) else failure.cause].append(failure)
    rare = []
    for cause, alike in by_cause.items():
        if len(alike) < _FEWEST_OF_A_COMMON_CAUSE:
            rare += alike
            continue
        ids = some_of([failure.id for failure in alike], _FAILURES_SHOWN)
        log.error("%s failed for one cause (%s): %s", f"{len(alike):,}", ids, cause)
    for failure in rare[:_FAILURES_SHOWN]:
        log.error("%s failed: %s", failure.id, failure.cause)
    if others := rare[_FAILURES_SHOWN:]:
        log.error("These failed too: %s", ", ".join(failure.id for failure in others))
    if failures:
        raise typer.Exit(1)


def print_score_table(scores: Sequence["Score"]) -> None:
    keys = list(dict.fromkeys(key for score in scores for key in score.by))
    marks, notes = footnotes(scores)
    has_chance = any(score.chance is not None for score in scores)
    print_table(
        ["metric", *keys, "value", "95% interval", "n", *["chance"] * has_chance],
        (
            [
                score.metric,
                *(score.by.get(key) for key in keys),
                f"{score.value:.3f}{mark}",
                None if score.low is None else f"{score.low:.3f} to {score.high:.3f}",
                f"{score.n:,}",
                *[None if score.chance is None else f"{score.chance:.3f}"] * has_chance,
            ]
            for score, mark in zip(scores, marks, strict=True)
        ),
    )
    for note in notes:
        say(note)


def footnotes(scores: Sequence["Score"]) -> tuple[list[str], list[str]]:
    """A mark to put beside each figure, and a line for each different caution."""
    cautions = list(dict.fromkeys(score.caution for score in scores if score.caution))
    marks = {caution: f"[{number}]" for number, caution in enumerate(cautions, 1)}
    return (
        [f" {marks[score.caution]}" if score.caution else "" for score in scores],
        [f"{mark} {caution}" for caution, mark in marks.items()],
    )
