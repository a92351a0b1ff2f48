"""The content of a report: a summary, and a view for each benchmark."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ecgeval.report.blocks import (
    Block,
    Bullets,
    Charts,
    Folded,
    Section,
    Table,
    Text,
    Viewer,
    Warnings,
)
from ecgeval.report.cards import cards
from ecgeval.report.leaderboard import default_page
from ecgeval.report.repeats import repeat_tables
from ecgeval.report.runs import Run
from ecgeval.report.significance import PairedTests
from ecgeval.report.traversal import leaves, mapped


def sections_of(runs: Sequence[Run]) -> list[Section]:
    benchmarks = {run.benchmark.name: run.benchmark for run in runs}
    pages = {}
    # Signals first, so that the room which they do not use goes to the pictures.
    for benchmark in sorted(benchmarks.values(), key=lambda each: not each.shows_signals):
        pages[benchmark.name] = _page([run for run in runs if run.benchmark is benchmark])
    return [
        Section("summary", "Summary", [cards(runs)]),
        *(Section(name, each.title or name, pages[name]) for name, each in benchmarks.items()),
    ]


def simulation_notice(runs: Sequence[Run]) -> str | None:
    """Says which of the runs were on simulated ECGs."""
    simulated = [run for run in runs if run.folder.record.info.get("is_simulated")]
    if not simulated:
        return None
    names = "; ".join(f"{run.benchmark.name}, {run.name}" for run in simulated)
    which = "These results are" if len(simulated) == len(runs) else f"Some results ({names}) are"
    return f"{which} on simulated ECGs, and say nothing about real patients."


def _page(runs: Sequence[Run]) -> list[Block]:
    blocks, tests = list(runs[0].benchmark.page(runs) or default_page(runs)), PairedTests(runs)
    # What is said of every run follows the leaderboards and their verdicts.
    end = next((at for at, block in enumerate(blocks) if not _is_leading(block)), len(blocks))
    repeats = [table for run in runs for table in repeat_tables(run)]
    blocks[end:end] = [Warnings(list(_notes_not_shown(runs, blocks))), *repeats]
    has_one_model = len(runs) == 1 and len(runs[0].folder.record.settings.get("models", ())) < 2

    def finished(block: Block, choices: Sequence[str]) -> Block:
        names = [*[runs[0].name] * has_one_model, *choices]
        if isinstance(block, Table):
            block = replace(block, notice=simulation_notice(runs) or "")
        match block:
            case Table(is_ranked=True):
                return tests.marked(block)
            case Table() | Viewer():
                return replace(block, title=_named(block.title, names))
            case Charts(charts=charts):
                return Charts([replace(it, title=_named(it.title, names)) for it in charts])
        return block

    return mapped(blocks, finished)


def _is_leading(block: Block) -> bool:
    match block:
        case Table(is_ranked=True) | Text(is_verdict=True):
            return True
        case Folded(blocks=blocks):
            return all(map(_is_leading, blocks))
    return False


def _notes_not_shown(runs: Sequence[Run], blocks: Sequence[Block]) -> Iterator[str]:
    """Each note once, with the runs that it is about."""
    shown: list[str] = []
    for block in leaves(blocks):
        if isinstance(block, Text):
            shown.append(block.text)
        elif isinstance(block, Bullets | Warnings):
            shown += block.items
    names: dict[str, list[str]] = {}
    for run in runs:
        for note in [*run.scores.notes, *run.folder.reuse_notes()]:
            if not any(text.endswith(note) for text in shown):
                names.setdefault(note, []).append(run.name)
    for note, own in names.items():
        yield note if len(own) == len(runs) else f"{', '.join(own)}: {note}"


def _named(title: str, names: Sequence[str]) -> str:
    """A title that says whose figures these are, wherever it is printed or exported."""
    for part in (part for name in names for part in name.split(" · ")):
        if not re.search(rf" {re.escape(part)}[:,]? ", f" {title} "):
            title += f" · {part}"
    return title
