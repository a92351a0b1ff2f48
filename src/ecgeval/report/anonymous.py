"""A report with no id of a record and no free text, for any benchmark's page."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

from ecgeval.report.blocks import (
    Block,
    Bullets,
    Chart,
    Charts,
    Exchange,
    Exhibit,
    ScoreCell,
    Section,
    Viewer,
    Warnings,
)
from ecgeval.report.runs import Run
from ecgeval.report.traversal import mapped
from ecgeval.support.text import counted

_LONG_NUMBER = re.compile(r"\d{3}")


def anonymous(sections: Sequence[Section], runs: Sequence[Run]) -> list[Section]:
    """Notes are left out too, as they name records."""
    numbers: dict[str, int] = {}

    def alias(id: str) -> str:
        return f"record {numbers.setdefault(id, len(numbers) + 1)}"

    def change(block: Block, _: Sequence[str]) -> Block:
        match block:
            case Viewer(exhibits=exhibits):
                own = [_exhibit(each, alias(each.title)) for each in exhibits]
                return replace(block, exhibits=own)
            case Charts(charts=charts):
                return Charts([_chart(chart, alias) for chart in charts])
            case Bullets(items=notes) | Warnings(items=notes) if notes:
                left_out = f"This anonymous report leaves out {counted(len(notes), 'note')} here"
                return Warnings([f"{left_out}. Each run's own report has them."])
        return block

    kept = [replace(section, blocks=mapped(section.blocks, change)) for section in sections]
    # A dataset may be named after its one file, and so after a patient.
    names = dict.fromkeys(run.data_name for run in runs if _LONG_NUMBER.search(run.data_name))
    aliases = {name: f"dataset {at}" for at, name in enumerate(sorted(names, key=len)[::-1], 1)}
    return [_renamed(section, aliases) for section in kept] if aliases else kept


def _exhibit(exhibit: Exhibit, title: str) -> Exhibit:
    exchanges = [
        Exchange(it.label, "", "", it.answer, "", it.is_right, it.options, it.choice)
        if it.options
        else Exchange(it.label, "", "", (), "", it.is_right)
        for it in exhibit.exchanges
    ]
    return Exhibit(title, exhibit.facets, exchanges)


def _chart(chart: Chart, alias: Callable[[str], str]) -> Chart:
    traces = [
        trace | {"text": list(map(alias, trace["text"]))}
        if isinstance(trace.get("text"), list)
        else trace
        for trace in chart.figure["data"]
    ]
    return replace(chart, figure=chart.figure | {"data": traces}, signals=None)


def _renamed(part: Any, aliases: Mapping[str, str]) -> Any:
    if isinstance(part, str):
        for name, alias in aliases.items():
            part = part.replace(name, alias)
    elif isinstance(part, list | tuple):
        return [_renamed(each, aliases) for each in part]
    elif isinstance(part, dict):
        return {_renamed(key, aliases): _renamed(each, aliases) for key, each in part.items()}
    elif is_dataclass(part) and not isinstance(part, type | ScoreCell):
        return replace(
            part, **{f.name: _renamed(getattr(part, f.name), aliases) for f in fields(part)}
        )
    return part
